"""The measuring of `run --budget` and `run --target-error`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from perfluence.core.deadline import unless_late, within
from perfluence.core.errors import InputError
from perfluence.core.progress import Progress
from perfluence.core.types import Codes
from perfluence.core.words import percent
from perfluence.data.run import Run, Trial
from perfluence.learning.borrowing.choice import richer_runs
from perfluence.learning.model import fit
from perfluence.pages.page import load_libraries
from perfluence.running.arguments import StoppingRule
from perfluence.running.budget.loop import BudgetLoop, End
from perfluence.running.budget.planner import Planner
from perfluence.running.budget.reserve import Reserve
from perfluence.running.plan.cells import DEFAULT_MAX_REPEAT, Plan, make_plan
from perfluence.running.plan.loop import NewRuns
from perfluence.session.allowance import Allowance
from perfluence.session.current_runs import CurrentRuns
from perfluence.session.measuring import Session
from perfluence.spaces import solve

# Of the time left, what asking for the held-out error may take.
_TARGET_SHARE = 0.4
_OUTCOMES = {True: "reached", False: "not reached", None: "not checked at the end, for lack of time"}


def measure_on_budget(
    session: Session, stored: CurrentRuns, limits: StoppingRule, *, keep_going: bool, progress: Progress
) -> tuple[NewRuns, tuple[str, ...], Reserve]:
    """What was measured, notes on why it ended, and what the rest will take."""
    study, catalogue = replace(session.study, space=stored.data.space), session.catalogue
    budget = session.budget(math.inf, limits.seconds, limits.started)
    rng = np.random.default_rng([study.sample.seed, len(stored.data)])
    executions = stored.executions
    version, workload = (
        next(reversed(labels), None) for labels in (executions.versions, executions.workloads)
    )
    # Workloads are measured together, so none of them is ahead of the others.
    others = [
        each
        for each in richer_runs(executions, version, workload)
        if each.origin.workload in (None, workload)
    ]
    planner = Planner(
        study.space,
        solve.default_configuration(study.space)[0],
        rng,
        most_visits=study.run.max_repeat or DEFAULT_MAX_REPEAT,
        first_visit_runs=1 + budget.warmup,
        later_visit_runs=budget.runs_each,
        newest=max(len(executions.versions) - 1, 0),
        others=others,
    )
    reserve = Reserve(study, limits.seconds, benchmarks=set(stored.data.workloads))
    with reserve.thinking():
        planner.add_stored(
            executions,
            stored.columns.seconds,
            lambda codes: catalogue.narrow(codes, catalogue.newest, study.space),
        )
        may_answer = len(stored.data) or reserve.measuring_ends(0) > limits.seconds - limits.seconds_left
        if math.isfinite(limits.seconds) and may_answer:  # done first, this need not be guessed at
            load_libraries("perfluence.reporting")

    def plan_for(codes: Codes) -> Plan:
        return make_plan(study, codes, catalogue.narrow, grouped=catalogue.switching_is_costly)

    def stream(trials: Sequence[Trial]) -> Iterator[Run]:
        for run in session.stream(trials):
            reserve.benchmarks.update(run.benchmarks)
            yield run

    def target_reached() -> bool | None:
        with within(_TARGET_SHARE * limits.seconds_left):
            return unless_late(lambda: _is_within(session, limits.target_error or 0.0))

    allowance = Allowance(budget, progress)
    reserve.ready = allowance.elapsed
    loop = BudgetLoop(
        planner,
        plan_for,
        stream,
        allowance,
        rng,
        keep_going,
        reserve=reserve if math.isfinite(limits.seconds) else None,
    )
    end = loop.spend(None if limits.target_error is None else target_reached)
    if end is End.BUDGET and not planner.successes and not loop.measured.statuses:
        if loop.warmed_up:
            remedy = "Allow more time, or set warmup = 0 under [run]."
            raise InputError("only warm-ups ended within the budget", where="--budget", remedy=remedy)
        raise InputError("no run ended within the budget", where="--budget", remedy="Allow more time.")
    notes = (
        ["No further run would teach the model anything, so it ended early."] if end is End.EXHAUSTED else []
    )
    if end is End.BUDGET and not loop.measured.statuses:
        notes.append("No new run ended within the budget, so the answer is from the stored ones.")
    if limits.target_error is not None and end is not End.FAILING:
        outcome = _OUTCOMES[end is End.TARGET or target_reached()]
        notes.append(f"The target of {percent(limits.target_error)} held-out error was {outcome}.")
    return loop.measured, tuple(notes), reserve


def _is_within(session: Session, target: float) -> bool:
    """Whether the newest version's model of the main metric is that accurate on every workload."""
    data, seed = session.current().data, session.study.sample.seed
    version = data.versions[-1] if data.versions else None
    newest = data.select(version=version)
    try:
        return all(
            fit(newest, workload=each, seed=seed, others=richer_runs(data, version, each)).error.value
            <= 100 * target
            for each in data.workloads or [None]
        )
    except InputError:  # too few runs to learn from
        return False
