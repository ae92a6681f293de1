"""Evaluating configurations within an allowance of runs or seconds."""

import math
from collections.abc import Callable

import numpy as np

from perfluence.core.progress import Progress
from perfluence.core.types import Codes
from perfluence.data.run import Measure, Run, Trial
from perfluence.session.allowance import portions
from perfluence.tuning.ledger import Entry, Evaluation, Ledger

# A run is cut off at this many times the best one, plus a margin for the scheduler's whims.
_CUTOFF_FACTOR, _CUTOFF_MARGIN = 3.0, 0.25


class TrialRunner:
    def __init__(
        self,
        ledger: Ledger,
        measure: Measure,
        runs: int | None,
        seconds: float | None,
        clock: Callable[[], float],
        progress: Progress,
        batch: int,
    ) -> None:
        self.batch = batch
        self.ledger, self._measure, self._clock, self._progress = ledger, measure, clock, progress
        self._runs, self._seconds, self._started = runs or math.inf, seconds or math.inf, clock()
        goal = ledger.goal
        self._runs_each = len(goal.workloads) * (1 + goal.warmup * goal.warm_each)
        self._cold = not goal.warm_each
        self.made: list[Run] = []
        self._overhead = 0.0  # seconds that an evaluation takes besides its runs: hooks, builds, restarts

    def seconds_left(self) -> float:
        return self._seconds - (self._clock() - self._started)

    def seconds_for(self, entry: Entry) -> float:
        return (
            sum(entry.longest.values()) * self._runs_each / len(self.ledger.goal.workloads) + self._overhead
        )

    def evaluations_left(self, seconds_each: float = 0.0) -> float:
        goal = self.ledger.goal
        by_runs = (
            self._runs - len(self.made) - self._cold * goal.warmup * len(goal.workloads)
        ) / self._runs_each
        return float(np.floor(max(min(by_runs, self.seconds_left() / max(seconds_each, 1e-3)), 0)))

    def evaluate(
        self, codes: Codes, *, against: Entry | None = None, reserve: float = 0.0
    ) -> list[Evaluation | None]:
        """Runs far slower than those of `against` are cut off, and none goes on into the last `reserve` seconds."""
        goal, trials = self.ledger.goal, []
        for configuration in goal.space.decode(codes):
            for workload in goal.workloads:
                cutoff = None
                if against is not None and goal.is_run_time:
                    cutoff = _CUTOFF_FACTOR * against.longest[workload] + _CUTOFF_MARGIN
                warmups = [True] * goal.warmup * (self._cold or goal.warm_each)
                trials += [
                    Trial(configuration, goal.version, workload, cutoff, warm) for warm in (*warmups, False)
                ]
            self._cold = False
        before = self._clock()
        timed = portions(trials, lambda: self.seconds_left() - reserve, parallel=self.batch > 1)
        runs = [run for portion in timed for run in self._measure(portion)]
        self._overhead = max(self._clock() - before - sum(run.seconds for run in runs), 0.0) / len(codes)
        self.made += runs
        if math.isfinite(self._runs):
            self._progress.update(len(self.made), self._runs, "tuning")
        else:
            self._progress.update(self._seconds - self.seconds_left(), self._seconds, "tuning, in seconds")
        kept = [run for run, trial in zip(runs, trials, strict=True) if not trial.warmup]
        size = len(goal.workloads)
        return [self.ledger.add(row, kept[at * size : (at + 1) * size]) for at, row in enumerate(codes)]
