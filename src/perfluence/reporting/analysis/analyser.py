"""From a table of runs to everything that the report and the summary show."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from perfluence.compare.changes.comparison import history
from perfluence.compare.changes.result import Changes
from perfluence.compare.pairing import is_suite
from perfluence.compare.workloads.analysis import analyse_workloads
from perfluence.compare.workloads.result import Workloads
from perfluence.core.deadline import is_over, seconds_left, unless_late, within
from perfluence.core.errors import InputError
from perfluence.core.metric import Metric
from perfluence.core.parallel import Workers
from perfluence.core.progress import SILENT, Progress
from perfluence.data.dataset import Dataset
from perfluence.data.details import Details
from perfluence.data.study import Study
from perfluence.learning.borrowing.choice import richer_runs
from perfluence.learning.threads import one_thread
from perfluence.reporting.analysis import scope
from perfluence.reporting.analysis.functions import Functions, functions_of
from perfluence.reporting.analysis.models import ViewContext
from perfluence.reporting.analysis.outcomes import failure_groups, named_as_in_changes, noise_of
from perfluence.reporting.analysis.over_time import with_history
from perfluence.reporting.analysis.plan import Subject, asked_for, with_full_model
from perfluence.reporting.analysis.result import Analysis, Commands, View
from perfluence.reporting.analysis.views import view_of
from perfluence.reporting.wording import cuts

# A view is a metric on a workload. Further ones would make the page slow and no more useful.
_MOST_VIEWS = 120
_LEAST_TO_CLUSTER = 3
_MOST_PICKED = 10
# Of the time left under a deadline: for what failed runs have in common, and for the main metric's versions.
_FAILURES_SHARE, _VERSIONS_SHARE = 0.3, 0.7
# Past the deadline, further views show their measurements only while they have this few values of options in all.
_CELLS_IF_LATE = 50_000
# So few runs are searched for a pattern of failures in no time.
_FEW_RUNS = 30


def analyse(
    data: Dataset,
    *,
    study: Study | None = None,
    details: Details | None = None,
    seed: int = 0,
    progress: Progress = SILENT,
    functions: Functions | None = None,
) -> Analysis:
    """Too little data is no error here: the analysis then says what it cannot tell.

    `functions` is by default what all the study's profiles show. Under a deadline the main metric comes first,
    and `cut_short` says what was left undone.
    """
    if not len(data):
        raise InputError("there are no runs to report on", where=data.source, remedy="Measure some first.")
    version = scope.newest_that_ran(data)
    newest = data.select(version=version)
    newest = replace(newest, space=scope.space_of(newest))
    metrics = [m for m in data.metrics if np.isfinite(data.values[m.name]).any()] or [data.metric()]
    by_interest = dict.fromkeys([*asked_for(metrics), *metrics])
    wanted = [(metric, workload) for metric in by_interest for workload in scope.workloads_with_runs(data)]
    if study is not None and study.is_suite and data.workloads:  # each benchmark has its own metrics
        wanted = [(m, w) for m, w in wanted if not data.lacks(m, data.workload_index(w or ""))]
    context = ViewContext(
        scope.default_of(newest.space, study), scope.listed_configurations(newest), len(wanted), seed
    )
    with within(_FAILURES_SHARE * seconds_left()):
        failures = (
            failure_groups(data) if len(data) <= _FEW_RUNS else unless_late(lambda: failure_groups(data))
        )
    if failures is None:
        failures = failure_groups(data, search=False)
    runs = {
        name: scope.runs_on(name, data, newest) for name in dict.fromkeys(w for _, w in wanted[:_MOST_VIEWS])
    }
    subjects = [Subject(metric, runs[workload]) for metric, workload in wanted[:_MOST_VIEWS]]
    views, attempts, alike = _computed(data, subjects, context, newest.codes.size, progress)
    views = [scope.saying_why_empty(view, data) for view in views]
    views.sort(key=lambda view: metrics.index(view.metric))
    viewed = list(dict.fromkeys(view.metric for view in views))
    changes = {metric.name: found for metric in viewed if (found := attempts.get(metric)) is not None}
    if len(data.versions) > 1:
        defaults = scope.defaults_by_version(data, study)
        views = [with_history(view, data, defaults, changes.get(view.metric.name)) for view in views]
    if study and functions is None:
        functions = functions_of(study, seed, progress=progress)
    undone = (
        *cuts.of_views(views, wanted[len(views) : _MOST_VIEWS]),
        *cuts.of_versions([metric for metric, found in attempts.items() if found is None]),
        *[cuts.FAILURES] * (not all(group.searched for group in failures)),
        *[cuts.WORKLOADS] * any(found is None for found in alike.values()),
        *[cuts.FUNCTIONS] * any(found.unfinished for found in (functions.breakdowns if functions else ())),
    )
    return Analysis(
        data=data,
        version=version,
        space=newest.space,
        listed=context.listed,
        views=views,
        changes=changes,
        alike={name: found for name, found in alike.items() if found and found.changes},
        failures=named_as_in_changes(failures, data, changes.values()),
        noise={metric.name: noise for metric in viewed if (noise := noise_of(data, metric.name))},
        commands=_commands(replace(study, space=data.space), views) if study else {},
        study=study,
        details=details or Details(),
        seed=seed,
        is_suite=study is None and is_suite(data.space),
        notes=(*([cuts.note(undone, study)] if undone else []), *_notes(data, version, len(wanted))),
        functions=functions,
        cut_short=undone,
    )


def _computed(
    data: Dataset, subjects: Sequence[Subject], context: ViewContext, cells: int, progress: Progress
) -> tuple[list[View], dict[Metric, Changes | None], dict[str, Workloads | None]]:
    """The costly parts: the views, each metric's changes, and which workloads show them. None where too late."""
    main = subjects[0].metric
    compared = list(dict.fromkeys(each.metric for each in subjects)) if np.ptp(data.version) else []
    comparing = {
        each: partial(history, data, metric=each.name, watch_others=each == main) for each in compared
    }
    to_keep = min(_MOST_PICKED, len(data.workloads) // _LEAST_TO_CLUSTER)  # how many workloads to suggest
    clustering = {
        each: partial(analyse_workloads, data, metric=each.name, pick=to_keep) for each in compared if to_keep
    }
    learning = list(_learning(data, subjects, context))
    with one_thread(), Workers([*learning, *comparing.values(), *clustering.values()]) as workers:

        def changes_in(metric: Metric) -> Changes | None:
            return unless_late(partial(workers.result, comparing[metric], progress=progress))

        with within(_VERSIONS_SHARE * seconds_left()):
            changes = {main: changes_in(main)} if compared else {}
        views: list[View] = []
        for done, task in enumerate(learning):
            if done and is_over() and done * cells > _CELLS_IF_LATE:
                break
            progress.update(done, len(learning), "Learning")
            views.append(workers.result(task))
        viewed = {view.metric for view in views}
        changes |= {each: changes_in(each) for each in compared if each in viewed and each != main}
        alike = {
            each.name: unless_late(partial(workers.result, task))
            for each, task in clustering.items()
            if changes.get(each) is not None
        }
    return views, changes, alike


def _learning(
    data: Dataset, subjects: Sequence[Subject], context: ViewContext
) -> Iterator[Callable[[], View]]:
    in_full = with_full_model(subjects)
    for at, (metric, runs) in enumerate(subjects):
        # Under a deadline, the metric's workloads get equal time.
        share = 1 / sum(other.metric == metric for other in subjects[at:])
        # A workload that has every configuration finds none richer among the others, and looking takes time.
        is_whole = not data.earlier and len(runs.distinct[0]) == len(data.distinct[0])
        others = partial(richer_runs, data, next(iter(runs.versions), None))
        own = context if is_whole else replace(context, others=others)
        yield partial(view_of, runs, metric, own, in_full=at in in_full, share=share)


def _commands(study: Study, views: Sequence[View]) -> dict[str | None, Commands]:
    # Imported here, so that a table's report does not load the code for measuring.
    from perfluence.reporting.analysis.commands import commands_of

    return commands_of(study, views)


def _notes(data: Dataset, version: str | None, views: int) -> Iterator[str]:
    if version is not None and version != data.versions[int(data.version.max())]:
        yield f"No run of a version after {version} succeeded, so the effects and the best are those of {version}."
    if views > _MOST_VIEWS:
        yield (
            f"The report has the first {_MOST_VIEWS} of {views:,} pairs of metric and workload. "
            "Name another with --metric and --workload."
        )
