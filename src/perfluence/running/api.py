"""The main job: sample, measure, learn, compare, report."""

import math
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from perfluence.core.deadline import unless_late, within
from perfluence.core.errors import InputError, located, require_known
from perfluence.core.progress import SILENT, Progress
from perfluence.data.dataset import Dataset
from perfluence.data.record import MAIN_PURPOSE
from perfluence.data.run import Status
from perfluence.data.study import Study
from perfluence.formats.files import PathLike
from perfluence.measure.executors import EXECUTORS
from perfluence.measure.preflight import study_notes
from perfluence.measure.shown import planned_steps
from perfluence.running import wording
from perfluence.running.arguments import StoppingRule, adjusted, limits_of
from perfluence.running.plan.cells import Tally
from perfluence.running.plan.loop import NewRuns, follow, trials_of
from perfluence.running.plan.order import RunKind
from perfluence.running.plan.sample import Shard, sampled_plan
from perfluence.running.result import DryRun, RunCounts, RunResult
from perfluence.session.current_runs import CurrentRuns, current_runs
from perfluence.session.function_study import function_study
from perfluence.session.measuring import Session, checked_catalogue, open_session
from perfluence.session.stored import (
    as_study,
    details_of,
    disregard_outputs,
    refuse_overwriting,
    require_options,
)
from perfluence.spaces import solve
from perfluence.store import open_store

_COMMANDS_SHOWN = 5
# Seconds past the budget in which a first valid configuration may still be found.
_LEAST_SETUP = 1.0


def run(
    target: Study | PathLike | Callable[..., object],
    *,
    options: Mapping[str, Any] | None = None,
    constraints: Sequence[str] = (),
    metric: str | None = None,
    higher_is_better: bool = False,
    folder: PathLike | None = None,
    n: int | None = None,
    seed: int | None = None,
    repeat: int | None = None,
    max_repeat: int | None = None,
    warmup: int | None = None,
    timeout: float | str | None = None,
    budget: float | str | None = None,
    target_error: float | str | None = None,
    shard: str | None = None,
    output: PathLike | None = None,
    executor: str = "local",
    fresh: bool = False,
    retry_failed: bool = False,
    keep_going: bool = False,
    progress: Progress = SILENT,
) -> RunResult:
    """Measure what the study still lacks, and analyse all its runs.

    `target` is a study file, or a function that takes `options` as keywords and may return a dict of
    metrics. A function's runs are kept, and its report is written, only if `folder` or `output` says where.
    `metric`, `n`, `seed`, `repeat`, `max_repeat`, `warmup` and `timeout` replace the study's own. With a `budget`
    or a `target_error`, each next run is chosen by what it would teach, and not from a fixed sample.
    """
    limits = limits_of(budget, target_error, n, shard)
    share = None if shard is None else Shard.parse(shard)
    with ExitStack() as stack:
        if callable(target):
            home = folder or stack.enter_context(tempfile.TemporaryDirectory())
            study = function_study(target, options, constraints, metric, higher_is_better, Path(home))
        elif options is not None or constraints or higher_is_better or folder:
            cause = "options, constraints, higher_is_better and folder describe a function"
            raise InputError(cause, remedy="For a study file, write them in the file.")
        else:
            study = _about(as_study(target), metric)
        study = adjusted(study, n, seed, repeat=repeat, max_repeat=max_repeat, warmup=warmup, timeout=timeout)
        if limits is not None:
            require_options(study, "a budget or a target error")
        if output is not None:
            refuse_overwriting(study, output)
        with located(study.name), within(limits.seconds_left + _LEAST_SETUP if limits else math.inf):
            if unless_late(lambda: solve.default_configuration(study.space)) is None:
                raise InputError(
                    "the budget ran out before a valid configuration was found", remedy="Allow more time."
                )
        with open_session(study, executor=executor, progress=progress) as session:
            session.keep_going = keep_going
            stored = _set_aside(session, fresh=fresh, failures=retry_failed)
            if limits is None:
                result, left = _follow_plan(session, stored, share, keep_going, progress), math.inf
            else:
                result, left = _spend(session, stored, limits, keep_going, progress)
    if output is None and (folder or not callable(target)):
        output = study.store_path.with_name(f"{study.store_path.stem}-report.html")
    with within(left):
        return _analysed(result, output)


def _about(study: Study, metric: str | None) -> Study:
    if not study.is_suite:
        require_known("metric", metric, [each.name for each in study.possible_metrics], "--metric")
    return replace(study, metric=metric or study.metric)


def _follow_plan(
    session: Session, stored: CurrentRuns, shard: Shard | None, keep_going: bool, progress: Progress
) -> RunResult:
    plan, notes = sampled_plan(session.catalogue, shard)
    tally = Tally(plan, stored.executions, stored.columns.seconds)
    rng = np.random.default_rng(session.study.sample.seed)
    measured = follow(plan, tally, session.stream, rng, keep_going=keep_going, progress=progress)
    complete = not tally.failed.any()
    if not measured.statuses:
        notes = (wording.NOTHING_LEFT, *([] if complete else [wording.FAILURES_ARE_KEPT]), *notes)
    result = _result(session, stored, measured, int(tally.reused.sum()), notes)
    complete &= result.complete or not session.study.is_suite
    return replace(result, configurations=len(plan.sample), complete=complete)


def _spend(
    session: Session, stored: CurrentRuns, limits: StoppingRule, keep_going: bool, progress: Progress
) -> tuple[RunResult, float]:
    """With the seconds that are left for the analysis."""
    import perfluence.reporting.api  # noqa: F401  (loaded before the measuring, which then gets what is left)
    from perfluence.running.budget.measuring import measure_on_budget

    first = study_notes(session.catalogue)
    measured, notes, reserve = measure_on_budget(
        session, stored, limits, keep_going=keep_going, progress=progress
    )
    result = _result(session, stored, measured, len(stored.executions), (*first, *notes))
    return result, limits.seconds_left - reserve.for_page(result.configurations)


def _configurations(data: Dataset) -> int:
    """In the version that has most, since one that lacks an option runs the same configuration in another form."""
    each = (data.configurations_in(data.version == version) for version in np.unique(data.version))
    return max(each, default=0)


def _result(
    session: Session, stored: CurrentRuns, measured: NewRuns, reused: int, notes: tuple[str, ...]
) -> RunResult:
    current = session.current() if measured.statuses else stored
    return RunResult(
        study=session.study,
        data=current.data,
        details=details_of(session.study, session.store, current),
        runs=RunCounts(reused=reused, **{status.label: measured.statuses[status] for status in Status}),
        configurations=_configurations(current.data),
        complete=not current.went_wrong.any(),
        stopped_early=measured.stopped_early,
        plan_notes=(*notes, *[stored.checked] * bool(reused)),
    )


def _set_aside(session: Session, *, fresh: bool, failures: bool) -> CurrentRuns:
    """The stored runs that count, after retiring those that the user wants measured again."""
    current = session.current()
    if not (fresh or failures):
        return current
    runs = current.columns
    session.store.retire([*runs.id, *current.drift_checks.id] if fresh else runs.id[current.went_wrong])
    return session.current()


def _analysed(result: RunResult, output: PathLike | None) -> RunResult:
    from perfluence.reporting.analysis.analyser import analyse
    from perfluence.reporting.api import write_report

    if not (result.data.status == Status.OK).any():
        return result
    analysis = analyse(result.data, study=result.study, details=result.details, seed=result.study.sample.seed)
    if output is not None:
        write_report(analysis, output)
        disregard_outputs(result, output)
    return replace(result, analysis=analysis, report=None if output is None else Path(output).absolute())


def dry_run(
    study: Study | PathLike,
    *,
    metric: str | None = None,
    n: int | None = None,
    seed: int | None = None,
    budget: float | str | None = None,
    target_error: float | str | None = None,
    shard: str | None = None,
    executor: str = "local",
) -> DryRun:
    """What `run` would measure. Nothing is built, run or stored."""
    adaptive = [] if limits_of(budget, target_error, n, shard) is None else [wording.PLAN_IS_ADAPTIVE]
    study = adjusted(_about(as_study(study), metric), n, seed)
    chosen = EXECUTORS[executor](study, SILENT)
    catalogue = checked_catalogue(study, chosen)
    plan, notes = sampled_plan(catalogue, None if shard is None else Shard.parse(shard))
    with open_store(study.store_path) as store:
        current = current_runs(catalogue, store, (MAIN_PURPOSE,), chosen.machine)
    tally = Tally(plan, current.executions, current.columns.seconds)
    others = np.random.default_rng(study.sample.seed).permutation(
        np.delete(np.arange(len(plan)), plan.reference)
    )
    cells = np.array([plan.reference, *others[: _COMMANDS_SHOWN - 1]])
    commands = [
        (trial, dict(planned_steps(*catalogue.resolve(trial), chosen.machine)))
        for trial in trials_of(plan, cells, np.full(len(cells), RunKind.MEASUREMENT))
    ]
    missing = tally.missing()
    return DryRun(
        study=study,
        configurations=len(plan.sample),
        runs=int(missing.sum()),
        warmups=study.run.warmup * int(np.count_nonzero(missing)),
        reused=int(tally.reused.sum()),
        seconds_per_run=float(current.columns.seconds.mean()) if len(current.data) else None,
        commands=tuple(commands),
        notes=(*adaptive, *notes, *[current.checked] * bool(tally.reused.any()), *current.data.notes),
    )
