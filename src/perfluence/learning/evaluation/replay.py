"""Samples as rows of a fully measured table."""

import re
import statistics
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from perfluence import sampling
from perfluence.core.errors import InputError
from perfluence.core.types import Codes, Ints
from perfluence.learning.examples import LEAST_EXAMPLES, Examples
from perfluence.sampling.informative import pick_informative
from perfluence.spaces.rows import find_rows

# The median of three leaves out the imports that only the first draw pays for.
_TIMED_DRAWS = 3


class Size(NamedTuple):
    by_seed: dict[int, int]  # they differ only where they are those of t-wise samples
    t: int | None  # for the strategies that take one

    @property
    def n(self) -> int:
        return round(statistics.mean(self.by_seed.values()))


class Replay:
    def __init__(self, population: Examples) -> None:
        self.population = population
        self._notes: dict[tuple[int | None, str], str] = {}
        self._stand_ins: dict[str, list[int]] = {}  # by strategy: replaced, and drawn

    def sizes(self, given: Sequence[int | str], t: int | None, seeds: Sequence[int]) -> dict[str, Size]:
        """By the text that asks for each."""
        if not given:
            return {
                "default": self._size(str(max(min(len(self.population) // 4, 50), LEAST_EXAMPLES)), t, seeds)
            }
        return {text: self._size(text, t, seeds) for text in map(str, given)}

    def _size(self, text: str, t: int | None, seeds: Sequence[int]) -> Size:
        if (match := re.fullmatch(r"(t?)([1-9]\d{0,8})", text)) is None:
            raise InputError(f"'{text}' is not a sample size", remedy="Give a number, or t1, t2 or t3.")
        total, sizes = len(self.population), dict.fromkeys(seeds, int(match[2]))
        if match[1]:
            t = int(match[2])
            for seed in seeds:
                sizes[seed] = min(
                    len(sampling.draw(self.population.space, "t-wise", t=t, seed=seed).codes), total
                )
        for size in sizes.values():
            if not LEAST_EXAMPLES <= size <= total:
                raise InputError(
                    f"a sample of {size:,} cannot be replayed on {total:,} measured configurations",
                    remedy=f"Give -n from {LEAST_EXAMPLES} to {total:,}.",
                )
        return Size(sizes, t)

    def draw(self, strategy: str, n: int | None, t: int | None, seed: int) -> Ints:
        """`n` may be None for a strategy with a size of its own."""
        space, codes = self.population.space, self.population.codes
        if n is not None and strategy in ("auto", "random"):
            # These can take the table itself as their pool, whatever is known about its constraints.
            order = np.random.default_rng(seed).permutation(len(codes))
            return order[:n] if strategy == "random" else order[pick_informative(space, codes[order], n)]
        sample = sampling.draw(
            space, strategy, n=n, seed=seed, t=t if sampling.STRATEGIES[strategy].takes_t else None
        )
        for note in sample.notes:  # once, though its numbers may vary with the seed
            self._notes.setdefault((n, re.sub(r"[\d,]+", "", note)), note)
        rows = find_rows(sample.codes, codes)
        counts = self._stand_ins.setdefault(strategy, [0, 0])
        counts[0] += int((rows < 0).sum())
        counts[1] += len(rows)
        for at in np.flatnonzero(rows < 0):
            rows[at] = self._nearest(sample.codes[at], rows[rows >= 0])
        return rows

    def seconds(self, strategy: str, size: Size) -> float:
        """The CPU time that `sample` would take: from the space and not the table, counting included."""
        times = []
        for seed, n in list(size.by_seed.items())[:_TIMED_DRAWS]:
            space = replace(self.population.space)  # what is cached for a space goes by its identity
            start = time.process_time()
            sampling.draw(space, strategy, n=n, seed=seed, t=size.t)
            times.append(time.process_time() - start)
        return statistics.median(times)

    def _nearest(self, row: Codes, taken: Ints) -> int:
        distance = (self.population.codes != row).sum(axis=1)
        distance[taken] = len(row) + 1
        return int(distance.argmin())

    def notes(self) -> list[str]:
        remedy = "; give the real constraints with --space" if self.population.space.inferred else ""
        replaced = (
            f"{strategy}: {missing:,} of {drawn:,} configurations drawn are not in the table, and the nearest "
            f"measured ones stood in for them{remedy}"
            for strategy, (missing, drawn) in self._stand_ins.items()
            if missing
        )
        return [*dict.fromkeys(self._notes.values()), *replaced]
