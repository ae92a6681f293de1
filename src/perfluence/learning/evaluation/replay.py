"""Samples as rows of a fully measured table."""

import re
from collections.abc import Sequence

import numpy as np

from perfluence import sampling
from perfluence.core.errors import InputError
from perfluence.core.types import Codes, Ints
from perfluence.learning.examples import LEAST_EXAMPLES, Examples
from perfluence.sampling.informative import pick_informative
from perfluence.spaces.rows import find_rows


class Replay:
    """Draws samples as rows of the table."""

    def __init__(self, population: Examples) -> None:
        self.population = population
        self._notes: dict[str, None] = {}
        self._stand_ins: dict[str, list[int]] = {}  # by strategy: replaced, and drawn

    def sizes(self, given: Sequence[int | str], t: int | None) -> dict[int, int | None]:
        """Each size, with the t that t-wise strategies take at it."""
        total, sizes = len(self.population), {}
        for text in map(str, given or [max(min(total // 4, 50), LEAST_EXAMPLES)]):
            if (match := re.fullmatch(r"(t?)([1-9]\d{0,8})", text)) is None:
                raise InputError(f"'{text}' is not a sample size", remedy="Give a number, or t1, t2 or t3.")
            size, strength = int(match[2]), t
            if match[1]:
                size, strength = len(sampling.draw(self.population.space, "t-wise", t=size).codes), size
                size = min(size, total)
            if not LEAST_EXAMPLES <= size <= total:
                raise InputError(
                    f"a sample of {size:,} cannot be replayed on {total:,} measured configurations",
                    remedy=f"Give -n from {LEAST_EXAMPLES} to {total:,}.",
                )
            sizes[size] = strength
        return sizes

    def draw(self, strategy: str, n: int | None, t: int | None, seed: int) -> Ints:
        space, codes = self.population.space, self.population.codes
        if strategy in ("auto", "random"):
            # These can take the table itself as their pool, whatever is known about its constraints.
            order = np.random.default_rng(seed).permutation(len(codes))
            return order[:n] if strategy == "random" else order[pick_informative(space, codes[order], n)]
        sample = sampling.draw(
            space, strategy, n=n, seed=seed, t=t if sampling.STRATEGIES[strategy].takes_t else None
        )
        self._notes.update(dict.fromkeys(sample.notes))
        rows = find_rows(sample.codes, codes)
        counts = self._stand_ins.setdefault(strategy, [0, 0])
        counts[0] += int((rows < 0).sum())
        counts[1] += len(rows)
        for at in np.flatnonzero(rows < 0):
            rows[at] = self._nearest(sample.codes[at], rows[rows >= 0])
        return rows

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
        return [*self._notes, *replaced]
