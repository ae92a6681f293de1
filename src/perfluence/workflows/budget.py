"""The measuring of `run --budget` and `run --target-error`."""

import math
import time
from dataclasses import dataclass

import numpy as np

from perfluence import learning, solve
from perfluence.core.errors import InputError, located
from perfluence.core.progress import Progress
from perfluence.core.quantities import parse_duration, parse_percent
from perfluence.core.types import Codes
from perfluence.reporting.words import percent
from perfluence.search.adaptive.planner import Planner
from perfluence.search.budget import End, Spender
from perfluence.search.plan import DEFAULT_MAX_REPEAT, Plan, make_plan
from perfluence.search.plan_loop import Measured
from perfluence.workflows.current_runs import CurrentRuns
from perfluence.workflows.session import Session

# Kept back for learning and the report: so many seconds plus a share, but never over the largest share.
_REPORT_SECONDS, _REPORT_SHARE, _LARGEST_REPORT_SHARE = 4.0, 0.02, 0.35
# Configurations that a cluster is given at once.
PARALLEL_BATCH = 8


@dataclass(frozen=True)
class Budget:
    """When to stop. The clock runs from the moment that this is made."""

    deadline: float  # for measuring
    target_error: float | None  # a share

    @staticmethod
    def of(budget: str | float | None, target_error: str | float | None) -> "Budget | None":
        if budget is None and target_error is None:
            return None
        with located("--target-error"):
            target = None if target_error is None else parse_percent(target_error)
        if budget is None:
            return Budget(math.inf, target)
        with located("--budget"):
            seconds = parse_duration(budget)
        kept = min(_REPORT_SECONDS + _REPORT_SHARE * seconds, _LARGEST_REPORT_SHARE * seconds)
        return Budget(time.monotonic() + seconds - kept, target)


def measure_on_budget(
    session: Session, stored: CurrentRuns, budget: Budget, *, keep_going: bool, progress: Progress
) -> tuple[Measured, tuple[str, ...]]:
    """What was measured, and notes on why it ended."""
    study, catalogue = session.study, session.catalogue
    rng = np.random.default_rng([study.sample.seed, len(stored.data)])
    planner = Planner(
        study.space,
        solve.default_configuration(study.space)[0],
        rng,
        most_visits=study.run.max_repeat or DEFAULT_MAX_REPEAT,
        first_visit_runs=1 + study.run.warmup,
        later_visit_runs=1 + study.run.warmup * catalogue.switching_is_costly,
    )
    planner.add_stored(stored.data, stored.columns.seconds)

    def plan_for(codes: Codes) -> Plan:
        return make_plan(study, codes, catalogue.narrow, grouped=catalogue.switching_is_costly)

    def target_reached() -> bool:
        return _is_within(session, budget.target_error or 0.0)

    batch = 1 if session.executor.is_local else PARALLEL_BATCH
    spender = Spender(planner, plan_for, session.stream, rng, batch, keep_going, progress=progress)
    end = spender.spend(
        budget.deadline - time.monotonic(), None if budget.target_error is None else target_reached
    )
    if end is End.BUDGET and not planner.successes and not spender.measured.statuses:
        raise InputError("no run ended within the budget", where="--budget", remedy="Allow more time.")
    notes = (
        ["No further run would teach the model anything, so it ended early."] if end is End.EXHAUSTED else []
    )
    if budget.target_error is not None and end is not End.FAILING:
        outcome = "reached" if end is End.TARGET or target_reached() else "not reached"
        notes.append(f"The target of {percent(budget.target_error)} held-out error was {outcome}.")
    return spender.measured, tuple(notes)


def _is_within(session: Session, target: float) -> bool:
    """Whether the newest version's model of the main metric is that accurate on every workload."""
    data = session.current().data
    try:
        return all(
            learning.fit(data, workload=workload, seed=session.study.sample.seed).error.value <= 100 * target
            for workload in data.workloads or [None]
        )
    except InputError:  # too few runs to learn from
        return False
