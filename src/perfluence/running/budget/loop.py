"""Measuring against the clock: always what lowers the model's uncertainty most per second."""

import math
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import pairwise

import numpy as np

from perfluence.core.types import Codes, Ints
from perfluence.data.record import CUTOFF
from perfluence.data.run import Run, Status, Trial
from perfluence.running.budget.planner import BatchSize, Planner
from perfluence.running.budget.reserve import Reserve
from perfluence.running.plan.cells import Plan
from perfluence.running.plan.loop import NewRuns, Stream, cell_key, trials_of
from perfluence.running.plan.order import arrange
from perfluence.session.allowance import FAILURES_BEFORE_STOP, Allowance

# A batch is a small share of what is known, so that each choice uses nearly all earlier runs,
_BATCH_SHARE = 0.1
# but it lasts long enough that choosing takes at most about this share of the time.
_THINKING_SHARE = 0.2
_LARGEST_BATCH = 200
# Fewer configurations than this give a held-out error that is itself mostly luck.
_LEAST_FOR_ERROR = 12
_ASKING_GROWTH = 1.2
# Without a budget, the search for a target error gives up here.
_MOST_CONFIGURATIONS = 2000
# Ever smaller shares of the time left would never reach the deadline.
_SHORTEST_CUTOFF = 1e-3


class End(StrEnum):
    BUDGET = "budget"
    TARGET = "target"
    EXHAUSTED = "exhausted"  # no further run would teach anything
    FAILING = "failing"


@dataclass
class BudgetLoop:
    """Each chosen configuration runs once in every version and on every workload, side by side."""

    planner: Planner
    plan_for: Callable[[Codes], Plan]
    stream: Stream
    allowance: Allowance
    rng: np.random.Generator
    keep_going: bool = False
    grace: float = 0.0  # seconds past the deadline in which versions may catch up with the first
    reserve: Reserve | None = None  # moves the deadline and the grace as runs come in
    measured: NewRuns = field(default_factory=NewRuns)
    warmed_up: bool = False  # a warm-up ran to its end

    def spend(self, target_reached: Callable[[], bool | None] | None = None) -> End:
        planner, allowance, budget = self.planner, self.allowance, self.allowance.budget
        thinking, asked_at = 0.0, 0
        while self._seconds_left() > 0:
            before = allowance.elapsed
            known = len(planner.up_to_date)
            is_due = planner.visits >= _ASKING_GROWTH * asked_at
            if target_reached and is_due and planner.passed_in_newest >= _LEAST_FOR_ERROR:
                asked_at = planner.visits
                if target_reached():
                    return End.TARGET
            if math.isinf(budget.seconds) and known >= _MOST_CONFIGURATIONS:
                return End.EXHAUSTED
            least = min(max(budget.batch_size, round(_BATCH_SHARE * known)), _LARGEST_BATCH)
            # A large batch could run far past the target.
            most = _LARGEST_BATCH if target_reached is None else max(least, known // 3)
            size = BatchSize(least, most, thinking / _THINKING_SHARE, allowance.seconds_left)
            with self.reserve.thinking(size.within) if self.reserve else nullcontext():
                codes = planner.choose(size)
            thinking = allowance.elapsed - before
            if not len(codes):
                return End.EXHAUSTED if planner.exhausted else End.BUDGET
            self._visit(codes)
            if math.isinf(budget.seconds):
                allowance.progress.update(
                    planner.visits, planner.visits + least, "measuring towards the target"
                )
            # What older versions have passed says nothing for the one that the answer is about.
            is_hopeless = not planner.passed_in_newest and planner.tried_in_newest >= FAILURES_BEFORE_STOP
            if is_hopeless and not self.keep_going:
                self.measured.stopped_early = True
                return End.FAILING
        return End.BUDGET

    def _seconds_left(self) -> float:
        if (reserve := self.reserve) is not None:
            allowance, known = self.allowance, self.planner.successes
            allowance.budget = replace(allowance.budget, seconds=reserve.measuring_ends(known))
            self.grace = reserve.grace(known)
        return self.allowance.seconds_left

    def _visit(self, codes: Codes) -> None:
        before, busy = self.allowance.elapsed, 0.0
        plan = self.plan_for(codes)
        cold = np.array([self.planner.is_new(plan.sample[row]) for row in plan.configuration])
        cells = zip(plan.configuration.tolist(), plan.version.tolist(), strict=True)
        wanted = [version not in self.planner.versions_ahead(plan.sample[row]) for row, version in cells]
        order = arrange(plan, np.array(wanted, np.int64), cold, self.rng, watch_drift=False)
        trials = list(trials_of(plan, *order))
        cell_of = dict(zip(map(cell_key, trials), order.cell.tolist(), strict=True))
        for block in self._blocks(plan, order.cell, trials):
            for run in self._side_by_side(block):
                busy += run.seconds
                if not run.trial.warmup:
                    self._count(plan, cell_of[cell_key(run.trial)], run)
                self.warmed_up |= run.trial.warmup and run.stage != CUTOFF
                self.allowance.show("measuring")
        self.planner.overhead = max(self.allowance.elapsed - before - busy, 0.0) / len(codes)

    def _blocks(self, plan: Plan, cells: Ints, trials: list[Trial]) -> list[list[Trial]]:
        """The trials in stretches, each of which holds all versions of what it measures."""
        if self.allowance.budget.batched:
            return [trials]
        workload = plan.workload[cells] * (not plan.grouped)
        starts = np.flatnonzero(np.diff(plan.configuration[cells]) | np.diff(workload)) + 1
        return [trials[start:end] for start, end in pairwise([0, *starts.tolist(), len(trials)])]

    def _side_by_side(self, block: list[Trial]) -> Iterator[Run]:
        """The first version gets only its share of the time left, so that the others can still follow it."""
        allowance, versions = self.allowance, len({trial.version for trial in block})
        if (left := allowance.seconds_left) <= 0:
            return
        deadline = allowance.budget.seconds
        limit = deadline if allowance.budget.batched else allowance.elapsed + left / versions
        failed, is_cut = set(), False
        portions = allowance.portions(block, lambda: max(limit - allowance.elapsed, _SHORTEST_CUTOFF))
        for portion in portions:
            for run in self.stream([trial for trial in portion if cell_key(trial) not in failed]):
                yield run
                if run.status is not Status.OK:
                    failed.add(cell_key(run.trial))
                if versions > 1 and not run.trial.warmup:
                    limit = deadline + self.grace  # for the later portions
                is_cut |= run.stage == CUTOFF
            if is_cut:
                return

    def _count(self, plan: Plan, cell: int, run: Run) -> None:
        if run.stage != CUTOFF:
            self.measured.statuses[run.status] += 1
        value = run.metrics[plan.study.metric] if run.status is Status.OK else None
        place = int(plan.version[cell]), int(plan.workload[cell])
        self.planner.add(plan.sample[plan.configuration[cell]], place, value, run.seconds)
