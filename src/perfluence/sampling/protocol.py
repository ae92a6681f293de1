"""What a sampler is asked, and what it answers."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from perfluence.core.errors import InputError
from perfluence.core.progress import SILENT, Progress
from perfluence.core.types import Codes
from perfluence.spaces.solve.pools import stack
from perfluence.spaces.space import Space

# Beyond these, a sample is neither measured nor opened.
MAX_ROWS = 1_000_000
_MAX_CELLS = 200_000_000
# Work that is over sooner needs no progress bar.
_QUIET_SECONDS = 2.0


@dataclass(frozen=True, eq=False)
class Sample:
    codes: Codes  # valid and distinct
    notes: tuple[str, ...] = ()
    strength: int = 0  # every valid combination of this many values is known to be in it


@dataclass(frozen=True, eq=False)
class Request:
    space: Space  # not empty
    n: int  # strategies with a size of their own ignore it
    seed: int
    t: int
    distribution: str
    given: Codes  # rows that are measured anyway; a sampler may repeat them
    time_limit: float | None = None
    progress: Progress = SILENT
    started: float = field(default_factory=time.monotonic)

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def advance(self, done: float, total: float) -> None:
        """Report progress, and stop once the time is up."""
        spent = time.monotonic() - self.started
        if self.time_limit is not None and spent > self.time_limit:
            raise InputError(
                f"the sample was not finished within the time limit of {self.time_limit:g} s",
                remedy="Raise --time-limit, or ask for a smaller sample.",
            )
        if spent > _QUIET_SECONDS:
            self.progress.update(done, total, "sampling")

    def take(self, rows: Iterator[Codes]) -> Codes:
        """The first n of these rows."""
        taken = []
        for row in islice(rows, self.n):
            taken.append(row)
            self.advance(len(taken), self.n)
        return stack(self.space, taken)


def most_rows(space: Space) -> int:
    return min(MAX_ROWS, _MAX_CELLS // max(1, len(space.options)))
