"""Runs that were made before the search: as evaluations, or as places to start from."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from perfluence.core.types import Codes, Floats
from perfluence.data.dataset import Dataset, Origin
from perfluence.data.run import Run, Status, Trial
from perfluence.learning.borrowing.choice import other_runs
from perfluence.learning.borrowing.translation import carried
from perfluence.spaces import solve
from perfluence.spaces.configuration import Configuration
from perfluence.spaces.rows import recoded
from perfluence.tuning.goal import Goal
from perfluence.tuning.ledger import Ledger

# Misleading sources cost this many runs at the most.
_STARTS = 3
_MOST_SOURCES, _MOST_LOOKED_AT = 2, 8


def evaluations(
    data: Dataset, goal: Goal, seconds: Floats, scored: Callable[[int], Run] | None = None
) -> Iterator[tuple[Codes, Sequence[Run]]]:
    """The runs of the goal's version, put together into one for each of its workloads.

    `scored` gives a row's run, where that is not the row's own numbers.
    """
    version = data.version_index(goal.version) if goal.version and data.versions else 0
    own = np.flatnonzero(data.version == version)
    codes = goal.space.settled(recoded(data.codes[own], data.space, goal.space))
    by_workload: dict[bytes, dict[str | None, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for at, row in zip(own.tolist(), codes, strict=True):
        workload = data.workloads[data.workload[at]] if data.workloads else None
        metrics = {name: float(column[at]) for name, column in data.values.items() if np.isfinite(column[at])}
        run = Run(
            Trial(Configuration(), goal.version, workload),
            Status(data.status[at]),
            metrics,
            float(seconds[at]),
        )
        by_workload[row.tobytes()][workload].append(scored(at) if scored else run)
    for key, runs in by_workload.items():
        for evaluation in zip(*(runs[workload] for workload in goal.workloads), strict=False):
            yield np.frombuffer(key, np.int32), evaluation


def good_before(data: Dataset, goal: Goal) -> dict[Origin, Codes]:
    """The best configurations of other versions, workloads and machines, and of stale runs."""
    others = other_runs(data, goal.version if data.versions else None, goal.workloads[0])
    elsewhere = (each for each in others if each.origin not in (Origin(workload=w) for w in goal.workloads))
    ranked = ((origin, _best_of(runs, goal)) for origin, runs in islice(elsewhere, _MOST_LOOKED_AT))
    found = list(islice(((origin, rows) for origin, rows in ranked if len(rows)), _MOST_SOURCES))
    return {
        origin: rows[: _STARTS - len(found) + 1 if at == 0 else 1] for at, (origin, rows) in enumerate(found)
    }


def _best_of(runs: Dataset, goal: Goal) -> Codes:
    """Those that are allowed now and met the requirements then, best first."""
    codes = carried(runs.codes, runs.space, goal.space, solve.default_configuration(goal.space))
    then = replace(goal, version=None, workloads=runs.workloads or (None,))
    ledger = Ledger(then)
    for row, evaluation in evaluations(
        replace(runs, space=goal.space, codes=codes), then, np.zeros(len(runs))
    ):
        if all(run.status is Status.OK for run in evaluation):
            ledger.add(row, evaluation)
    return ledger.rows_of(ledger.contenders()[:_STARTS])
