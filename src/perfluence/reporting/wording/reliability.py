"""Noise and failures in sentences."""

from collections.abc import Iterator

import numpy as np

from perfluence.core import words
from perfluence.core.metric import Metric
from perfluence.data.dataset import Dataset
from perfluence.data.details import Caution
from perfluence.data.run import Status
from perfluence.reporting.analysis.result import NOISY, Analysis, FailureGroup, RunVariation, View
from perfluence.reporting.wording.answer import LEAST_SHARE, NEGLIGIBLE, joined

_FAILURE_GROUPS_SHOWN, _WORKLOADS_SHOWN = 3, 3
# Kinds of warning that are about some metrics only.
_ONLY_ABOUT = {"short": ("time", "cpu"), "output": ("time", "cpu"), "memory-floor": ("memory",)}


def warnings_for(analysis: Analysis, view: View) -> list[Caution]:
    """The reasons to doubt this metric on this workload."""
    details, study, metric = analysis.details, analysis.study, view.metric.name
    main = (study.metric if study else analysis.data.metrics[0].name) == metric

    def applies(kind: str) -> bool:
        if kind in ("drift", "slow-nodes"):
            return main
        return kind != "outliers" and metric in _ONLY_ABOUT.get(kind, (metric,))

    outliers = details.outliers.get((metric, study.workload_of(view.workload) if study else view.workload))
    return [*(one for one in details.warnings if applies(one.kind)), *([outliers] if outliers else [])]


def noise_on(analysis: Analysis, metric: Metric, workload: str | None) -> RunVariation | None:
    """On one workload, or with None on all."""
    noise = analysis.noise.get(metric.name)
    return noise.on(analysis.workload_index(workload)) if noise and workload is not None else noise


def failures_on(analysis: Analysis, workload: str | None) -> list[FailureGroup]:
    """On one workload, or with None on all. Those with a pattern come first, the most runs first."""
    own = (one if workload is None else one.on(workload) for one in analysis.failures)
    return sorted((one for one in own if one.runs), key=lambda one: (one.condition is None, -one.runs))


def noise_in_words(analysis: Analysis, metric: Metric, workload: str | None = None) -> str:
    noise = noise_on(analysis, metric, workload)
    if noise is None:
        return "No run was repeated, so the noise is not known."
    if not noise.deviations.any():
        return f"Repeated runs give exactly the same {metric.name}."
    typical = words.percent(noise.median) if noise.median >= LEAST_SHARE else NEGLIGIBLE
    text = f"Repeated runs typically vary by {typical}"
    if not noise.noisy:
        return f"{text}."
    return (
        f"{text}, and by over {words.percent(NOISY)} in {noise.noisy:,} of {len(noise.deviations):,} cases."
    )


def row_count(data: Dataset) -> str:
    """A table's row may be the mean of several runs."""
    return words.counted(len(data), "measurement" if (data.repetitions > 1).any() else "run")


def failures_in_words(analysis: Analysis, workload: str | None = None) -> Iterator[str]:
    """The count, and then what the runs have in common; on one workload, if it is named."""
    data = analysis.data.select(workload=workload)
    failed, late = (int((data.status == status).sum()) for status in (Status.FAILED, Status.TIMEOUT))
    if not failed + late:
        return
    counts = [f"{count:,} {what}" for count, what in ((failed, "failed"), (late, "timed out")) if count]
    yield f"Of {row_count(data)}, {' and '.join(counts)}."
    own = failures_on(analysis, workload)
    shared = [one for one in own if one.condition is not None]
    for one in shared[:_FAILURE_GROUPS_SHOWN]:
        verb = "fail" if one.status is Status.FAILED else "time out"
        where = f"{failure_condition(analysis, one)}{_places(analysis, one, workload is None)}"
        yield f"Runs {verb} {where}{_how_often(analysis.data, one)}."
    if not shared and all(one.searched for one in own):
        yield f"No setting of the options sets {'it' if failed + late == 1 else 'them'} apart."


def _how_often(data: Dataset, group: FailureGroup) -> str:
    """Empty if no such run worked."""
    assert group.condition is not None
    meets = np.zeros((len(data.versions) or 1, len(data.workloads) or 1), bool)
    for version, workload in group.places:
        meets[
            0 if version is None else data.version_index(version),
            0 if workload is None else data.workload_index(workload),
        ] = True
    status = data.status[meets[data.version, data.workload] & group.condition.mask(data.space, data.codes)]
    if not (status == Status.OK).any():
        return ""
    return f", though not always: {(status == group.status).sum():,} of {len(status):,} did"


def failure_condition(analysis: Analysis, group: FailureGroup) -> str:
    if group.condition is None:
        return "with no pattern" if group.searched else "not looked into, for lack of time"
    return group.condition.phrase(analysis.space)


def _places(analysis: Analysis, group: FailureGroup, with_workloads: bool) -> str:
    if len(group.places) < len(group.versions) * len(group.workloads):  # not on each workload in each version
        return f", in {joined([f'{version} on {workload}' for version, workload in group.places], _WORKLOADS_SHOWN)}"
    places = []
    if len(group.versions) < len(analysis.data.versions):
        places.append(f", in {joined(group.versions)}")
    if with_workloads and len(group.workloads) < len(analysis.data.workloads):
        places.append(f", on {joined(group.workloads, _WORKLOADS_SHOWN)}")
    return "".join(places)
