"""Keeping runs within a deadline."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from perfluence.data.run import Trial

_SHORTEST_CUTOFF = 1e-3


# If half of all configurations worked, the first eight would all fail once in 256 studies.
FAILURES_BEFORE_STOP = 8


# Configurations that a cluster is given at once.
PARALLEL_BATCH = 8


def portions(
    trials: Sequence[Trial], seconds_left: Callable[[], float], *, parallel: bool
) -> Iterator[list[Trial]]:
    """The trials, each cut off when time runs out. Unless they run in parallel, they come one by one, so that
    each limit allows for the runs before it."""
    size = max(len(trials), 1) if parallel or math.isinf(seconds_left()) else 1
    for start in range(0, len(trials), size):
        left = max(seconds_left(), _SHORTEST_CUTOFF)
        yield [
            trial if math.isinf(left) else replace(trial, cutoff=min(trial.cutoff or left, left))
            for trial in trials[start : start + size]
        ]
