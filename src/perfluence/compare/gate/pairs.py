"""Measuring two versions in adjacent pairs, within a budget."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from perfluence.compare.gate.cases import CaseSpace
from perfluence.core.progress import SILENT, Progress
from perfluence.core.types import Codes
from perfluence.data.record import CUTOFF
from perfluence.data.run import Measure, Run, Status, Trial

# Warm-ups beyond this share of the runs are skipped: a cold pair is only one more stray value.
_WARMUP_SHARE = 0.15
# Under a time limit, one call of `measure` should take no more than this share of the time left.
_BATCH_SHARE = 0.2
# Stands in for a number of pairs that nothing limits yet.
_MANY = 100_000
# A run that lasts this many times the longest so far may never end.
_HANGING = 2.0

Stored = Callable[[Sequence[Trial]], list[list[Run]]]


@dataclass(frozen=True)
class Budget:
    runs: int | None = None  # executions, warm-ups included
    seconds: float | None = None
    warmup: int = 0  # before the first run of each version on each workload
    warm_every_run: bool = False  # a service starts cold whenever the version changes
    batched: bool = False  # each call of `measure` is costly, as on a cluster, so hand it many pairs
    clock: Callable[[], float] = time.monotonic


@dataclass(frozen=True, eq=False)
class RunPair:
    row: Codes
    base: Run
    head: Run


@dataclass(frozen=True, eq=False)
class _Planned:
    row: Codes
    base_first: bool
    trials: list[Trial]
    stored: list[Run]


class PairRunner:
    """The only caller of `measure`, so nothing can overspend. With `stored`, earlier runs come first."""

    def __init__(
        self,
        measure: Measure,
        cases: CaseSpace,
        budget: Budget,
        rng: np.random.Generator,
        progress: Progress = SILENT,
        stored: Stored | None = None,
    ) -> None:
        self.cases, self.budget = cases, budget
        self.executed = self.reused = 0
        self.stage = "measuring"
        #: A run that the end of the budget stopped, long after any other would have ended.
        self.hanging: Run | None = None
        self._longest = 0.0
        self._measure, self._rng, self._progress, self._stored = measure, rng, progress, stored
        self._started = budget.clock()
        self._share = 1.0
        self._warm: set[tuple[str | None, str | None]] = set()
        self._warmups = self._pairs = self._replayed = 0
        self._batches: list[tuple[int, float]] = []  # pairs, seconds
        self._earlier: dict[Trial, deque[Run]] = {}

    def limit_to(self, share: float) -> None:
        """Keep the rest of the budget for later. Within a share, stored runs count, so that it replays."""
        self._share = share

    @property
    def seconds(self) -> float:
        return self.budget.clock() - self._started

    @property
    def pairs_made(self) -> int:
        return self._pairs

    @property
    def pairs_left(self) -> int:
        """Exact for a number of runs, a forecast for a time."""
        cost = 2 * (1 + self.budget.warmup * self.budget.warm_every_run)
        left = min(self._runs_left / cost, _MANY)
        if self._seconds_left <= 0:
            return 0
        # The first batch includes the builds, so it says little about the rest.
        later = self._batches[1:]
        if later and (spent := sum(seconds for _, seconds in later)) > 0:
            left = min(left, self._seconds_left * sum(pairs for pairs, _ in later) / spent)
        return int(left)

    @property
    def _runs_left(self) -> float:
        if self.budget.runs is None:
            return math.inf
        return int(self.budget.runs * self._share) - self.executed - self._replayed * (self._share < 1)

    @property
    def _seconds_left(self) -> float:
        return math.inf if self.budget.seconds is None else self.budget.seconds * self._share - self.seconds

    def compare(self, base: str, head: str, rows: Sequence[Codes]) -> list[RunPair]:
        """A pair for each row, or for as many of the first as the budget allows."""
        pairs: list[RunPair] = []
        waiting = deque(rows)
        while waiting and self.pairs_left:
            batch: list[_Planned] = []
            for _ in range(self._batch_size()):
                if not waiting or not self.pairs_left:
                    break
                batch.append(self._plan(base, head, waiting.popleft()))
            runs = iter(self._execute([trial for planned in batch for trial in planned.trials], len(batch)))
            for planned in batch:
                made = planned.stored or [next(runs) for _ in planned.trials]
                # A run stopped by the end of the budget says nothing about its version.
                if all(run.stage != CUTOFF for run in made):
                    both = [run for run in made if not run.trial.warmup]
                    pairs.append(RunPair(planned.row, *(both if planned.base_first else both[::-1])))
        return pairs

    def _plan(self, base: str, head: str, row: Codes) -> _Planned:
        configuration, workload = self.cases.configuration(row), self.cases.workload(row)
        # A fair coin for each pair is what makes drift, load and cache effects cancel.
        base_first = bool(self._rng.random() < 0.5)
        trials = [
            Trial(configuration, version, workload) for version in (base, head)[:: 1 if base_first else -1]
        ]
        self._pairs += 1
        if stored := self._take_stored(trials):
            self.reused += len(stored)
            # Charged as when they were made, so that the same choices follow.
            self._replayed += len(self._with_warmups(trials))
            return _Planned(row, base_first, [], stored)
        trials = self._with_warmups(trials)
        self.executed += len(trials)
        return _Planned(row, base_first, trials, [])

    def _batch_size(self) -> int:
        if not self.budget.batched:
            return 1
        if self.budget.seconds is None:
            return _MANY
        if len(self._batches) < 2:
            return 1
        slowest = max(seconds / pairs for pairs, seconds in self._batches[1:])
        affordable = _BATCH_SHARE * self._seconds_left / slowest if slowest else _MANY
        return max(1, int(min(affordable, self._pairs)))

    def _with_warmups(self, trials: list[Trial]) -> list[Trial]:
        count = self.budget.warmup
        if self.budget.warm_every_run:
            return [step for trial in trials for step in (*[replace(trial, warmup=True)] * count, trial)]
        cold = [trial for trial in trials if (trial.version, trial.workload) not in self._warm]
        self._warm.update((trial.version, trial.workload) for trial in cold)
        allowed = min(_WARMUP_SHARE * (self.budget.runs or _MANY) - self._warmups, self._runs_left - 2)
        warmups = [replace(trial, warmup=True) for trial in cold] * min(count, int(allowed // 2))
        self._warmups += len(warmups)
        return warmups + trials

    def _take_stored(self, trials: list[Trial]) -> list[Run]:
        if self._stored is None:
            return []
        unseen = [trial for trial in trials if trial not in self._earlier]
        for trial, runs in zip(unseen, self._stored(unseen), strict=True):
            self._earlier[trial] = deque(runs)
        # Half a pair is of no use: its partner would come from another time.
        if all(self._earlier[trial] for trial in trials):
            return [self._earlier[trial].popleft() for trial in trials]
        return []

    def _execute(self, trials: list[Trial], pairs: int) -> list[Run]:
        if not trials:
            return []
        before = self.seconds
        if self.budget.seconds is None:
            runs = self._measure(trials)
        else:
            # One by one, each run gets only the time that the one before it left.
            calls = [trials] if self.budget.batched else [[trial] for trial in trials]
            runs = [run for call in calls for run in self._until_the_end(call)]
        self._batches.append((pairs, self.seconds - before))
        if self.budget.runs is not None:
            self._progress.update(self.executed, self.budget.runs, self.stage)
        elif self.budget.seconds is not None:
            self._progress.update(self.seconds, self.budget.seconds, f"{self.stage} (seconds)")
        return runs

    def _until_the_end(self, trials: list[Trial]) -> list[Run]:
        left = self._seconds_left
        if left <= 0:
            self.executed -= len(trials)
            return [Run(trial, Status.TIMEOUT, stage=CUTOFF) for trial in trials]
        runs = self._measure([replace(trial, cutoff=left) for trial in trials])
        for run in runs:
            if run.stage != CUTOFF:
                self._longest = max(self._longest, run.seconds)
            elif run.seconds > _HANGING * self._longest:
                self.hanging = run
        return runs
