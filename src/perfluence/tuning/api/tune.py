"""Measuring one's way to the best configuration."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from perfluence.core.deadline import command_start
from perfluence.core.errors import InputError, located, require_known
from perfluence.core.metric import BLIND_SPOTS, INSTRUCTIONS, Metric
from perfluence.core.progress import SILENT, Progress
from perfluence.core.types import Codes, as_list
from perfluence.data.run import Trial
from perfluence.data.study import Study
from perfluence.formats.files import PathLike
from perfluence.session.allowance import Allowance, Budget, budget_seconds
from perfluence.session.function_study import function_study
from perfluence.session.measuring import Session, open_session
from perfluence.session.stored import as_study, require_options
from perfluence.spaces import solve
from perfluence.spaces.constraints import expression as tree
from perfluence.spaces.rows import recoded
from perfluence.spaces.space import Constraint, Space
from perfluence.tuning import loop
from perfluence.tuning.earlier import evaluations, good_before
from perfluence.tuning.gain import Tuned
from perfluence.tuning.goal import Goal
from perfluence.tuning.result import Choice, FrontPoint, TuneResult
from perfluence.tuning.suite import Objective

DEFAULT_RUNS = 60


def tune(
    target: Study | PathLike | Callable[..., object],
    *,
    runs: int | None = None,
    budget: str | float | None = None,
    require: str | Sequence[str] = (),
    metric: str | Sequence[str] | None = None,
    version: str | None = None,
    workload: str | None = None,
    options: Mapping[str, Any] | None = None,
    constraints: Sequence[str] = (),
    higher_is_better: bool = False,
    executor: str = "local",
    seed: int | None = None,
    progress: Progress = SILENT,
) -> TuneResult:
    """Search for the best configuration with at most `runs` executions, or within `budget`.

    `target` is a study file, or a function that takes `options` as keywords. `require` may speak of options and
    of other metrics. Without `workload`, the geometric mean over all workloads counts. With two metrics, the
    result's `front` holds their best trade-offs.
    """
    started, seconds = command_start(), budget_seconds(budget)
    first, second = _objectives(metric)
    with ExitStack() as stack:
        if callable(target):
            folder = Path(stack.enter_context(TemporaryDirectory()))
            study = function_study(target, options, constraints, first, higher_is_better, folder, second)
        elif options is not None or constraints or higher_is_better:
            cause = "options, constraints and higher_is_better describe a function"
            raise InputError(cause, remedy="For a study file, write them in the file.")
        else:
            study = as_study(target)
            study = replace(study, metric=first or study.metric)
        first = study.metric
        require_options(study, "`tune`")
        if second == INSTRUCTIONS.name and not study.is_suite:  # they are counted only as the main metric
            study = replace(study, metric=second)
        session = stack.enter_context(
            open_session(study, executor=executor, purpose="tune", progress=progress)
        )
        current = session.current()
        if len(current.data):
            session.explain_reuse(current.checked)
        runs = DEFAULT_RUNS if runs is None and budget is None else runs
        allowance = Allowance(session.budget(math.inf if runs is None else runs, seconds, started), progress)
        known, own, suite = study.metrics, study.workload_of(workload), None
        with located(study.name):
            if study.is_suite:
                suite = _objective(session, allowance, version, workload, is_metric_given=bool(metric))
                known, first = suite.metrics, suite.metrics[0].name if suite.mixes else first
            goal = _goal(
                session, current.data.space, known, [first, *as_list(second)], as_list(require), version, own
            )
        _check_runs(allowance.budget, goal, allowance.executed)
        tuned = loop.tune(
            goal,
            _default(session, goal),
            (lambda trials: list(map(suite.scored, session.measure(trials)))) if suite else session.measure,
            allowance.rest,
            np.random.default_rng(study.sample.seed if seed is None else seed),
            stored=evaluations(
                current.executions,
                goal,
                current.columns.seconds,
                (lambda row: suite.scored(current.suite_runs[row])) if suite else None,
            ),
            starts=good_before(current.executions, goal),
            progress=progress,
        )
        if suite is None:
            return _result(session, goal, tuned)
        tuned = replace(tuned, runs=tuned.runs + allowance.executed, notes=(*tuned.notes, *suite.notes()))
        return replace(_result(session, goal, tuned), workloads=tuple(chain(*suite.benchmarks.values())))


def _objective(
    session: Session,
    allowance: Allowance,
    version: str | None,
    workload: str | None,
    *,
    is_metric_given: bool,
) -> Objective:
    """Only a run tells a suite's benchmarks and metrics, so the default configuration gets one more warm-up."""
    study, own = session.study, session.study.workload_of(workload)
    require_known("workload", own, session.catalogue.workloads)
    space = _in_version(session, study.space, version)
    default = space.decode(solve.default_configuration(space))[0]
    workloads: list[str | None] = [own] if own or not study.workloads else [*session.catalogue.workloads]
    trials = [Trial(default, version, name, warmup=True) for name in workloads]
    runs = allowance.spend(session.measure, trials, "finding the benchmarks")
    return Objective.of(study, runs, None if workload == own else workload, is_metric_given=is_metric_given)


def _objectives(metric: str | Sequence[str] | None) -> tuple[str | None, str | None]:
    first, second, *more = *dict.fromkeys(as_list(metric)), None, None
    if any(more):
        remedy = 'Give one or two, and bound the others, as in --require "memory <= 1e9".'
        raise InputError("a front of more than two metrics is not sought", where="--metric", remedy=remedy)
    return first, second


def _default(session: Session, goal: Goal) -> Codes:
    """It is what the gain is measured against, whether or not it meets the requirements."""
    space = _in_version(session, session.study.space, goal.version)
    return np.asarray(recoded(solve.default_configuration(space), space, goal.space)[0])


def _in_version(session: Session, space: Space, version: str | None) -> Space:
    """The options that the version lacks stay at their default, so that no run is spent on them."""
    absent = (space[name] for name in session.catalogue.absent_options(version or session.catalogue.newest))
    pinned = (
        tree.Implies(tree.Active(option.name), tree.In(tree.Name(option.name), (option.default_value,)))
        for option in absent
    )
    return space.constrained(*map(Constraint, pinned))


def _goal(
    session: Session,
    space: Space,
    measured: Sequence[Metric],
    metrics: Sequence[str],
    require: Sequence[str],
    version: str | None,
    workload: str | None,
) -> Goal:
    """`space` has the numbers of the stored runs too."""
    study = session.study
    known = {metric.name: metric for metric in measured}
    for name in metrics:
        require_known("metric", name, known)
    metric, second = known[metrics[0]], known[metrics[1]] if len(metrics) > 1 else None
    workloads = [each.name for each in study.workloads]
    require_known("workload", workload, workloads)
    return Goal(
        space=_in_version(session, space, version),
        metric=metric,
        version=version or (study.versions[-1].name if study.versions else None),
        workloads=(workload,) if workload is not None or not workloads else tuple(workloads),
        # A slow run is worth its time if it may be the best in a second metric.
        is_run_time=study.built_in_metric == "time" and second is None,
        second=second,
    ).requiring(require, known)


def _check_runs(budget: Budget, goal: Goal, spent: int) -> None:
    least = spent + len(goal.workloads) * (1 + budget.warmup + budget.runs_each)
    if budget.runs < least:
        raise InputError(
            f"{budget.runs} runs cannot compare two configurations, with warm-ups and on every workload",
            where="--runs",
            remedy=f"Allow at least {least}, and better ten times as many.",
        )


def _result(session: Session, goal: Goal, tuned: Tuned) -> TuneResult:
    space = goal.space

    def recommend(row: Codes) -> Choice:
        narrowed = session.catalogue.narrow(
            np.array([row, tuned.default]), goal.version or session.catalogue.newest, space
        )
        configuration, default = space.decode(narrowed)
        usual = {
            name: space[name].default_value if value is None else value for name, value in default.items()
        }
        changes = {name: value for name, value in configuration.items() if value not in (None, usual[name])}
        command = session.command_line(Trial(configuration, goal.version, goal.workloads[0]))
        return Choice(configuration, changes, command)

    assumed = [option.name for option in space.options if not option.default_stated]
    return TuneResult(
        space=space,
        metric=goal.metric,
        workloads=tuple(filter(None, goal.workloads)),
        tuned=replace(tuned, notes=(*tuned.notes, *[BLIND_SPOTS] * session.study.counts)),
        winner=None if tuned.winner is None else recommend(tuned.winner),
        default=recommend(tuned.default),
        shortcut=recommend(tuned.shortcut.row) if tuned.shortcut else None,
        assumed_defaults=tuple(assumed),
        second=goal.second,
        front=tuple(
            FrontPoint(**vars(recommend(point.row)), intervals=point.measured, runs=point.evaluations)
            for point in tuned.front
        ),
    )
