"""What a report is about: which version and workloads, with which options and which default."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from perfluence.core import errors
from perfluence.core.deadline import unless_late
from perfluence.core.errors import InputError
from perfluence.core.types import INACTIVE, Codes
from perfluence.data.dataset import Dataset
from perfluence.data.run import Status
from perfluence.data.study import Study
from perfluence.reporting.analysis.result import View
from perfluence.spaces import solve
from perfluence.spaces.constraints import expression as tree
from perfluence.spaces.space import Space

# Up to this many configurations, the page carries the full model's prediction for each.
_MOST_LISTED = 5000


def newest_that_ran(data: Dataset) -> str | None:
    ran = data.version[data.status == Status.OK]
    return data.versions[int((ran if len(ran) else data.version).max())] if data.versions else None


def workloads_with_runs(data: Dataset) -> Sequence[str | None]:
    return [data.workloads[at] for at in np.unique(data.workload)] if data.workloads else [None]


def runs_on(workload: str | None, data: Dataset, newest: Dataset) -> Dataset:
    """Those of the newest version, or if it has none, of the newest that has some and the same options."""
    runs = newest.select(workload=workload)
    if len(runs):
        return runs
    other = data.select(version=newest_that_ran(data.select(workload=workload)))
    # The page has one set of options and one list of configurations for all views.
    if space_of(other).options != newest.space.options:
        return runs
    return replace(other, space=newest.space).select(workload=workload)


def saying_why_empty(view: View, data: Dataset) -> View:
    if len(view.tried) or not data.versions:
        return view
    having = [data.versions[at] for at in np.unique(data.select(workload=view.workload).version)]
    if view.version in having:
        return view
    why = (
        f"Version {view.version} has no runs on {view.workload}, which was last measured with other options."
    )
    return replace(view, refusal=f"{why} Versions that have it: {errors.listed(having[::-1])}.")


def space_of(data: Dataset) -> Space:
    """The space of one version's data: an option that the version lacks is never active."""
    never = (data.codes == INACTIVE).all(axis=0)
    options = tuple(
        replace(option, when=tree.FALSE)
        if unset and (option.when is None or option.since or option.until)
        else option
        for option, unset in zip(data.space.options, never, strict=True)
    )
    return data.space if options == data.space.options else replace(data.space, options=options)


def default_of(space: Space, study: Study | None) -> Codes | None:
    """A table has no default configuration unless its space states a default."""
    if study is None and not any(option.default_stated for option in space.options):
        return None
    try:
        return solve.default_configuration(space)
    except InputError:
        return None  # rules that allow nothing were noted when the table was read


def defaults_by_version(data: Dataset, study: Study | None) -> dict[int, Codes]:
    """By version, since versions may have different options."""
    by_options: dict[bytes, Codes | None] = {}
    defaults = {}
    for version in np.unique(data.version).tolist():
        rows = data.version == version
        lacking = (data.codes[rows] == INACTIVE).all(axis=0).tobytes()
        if lacking not in by_options:
            by_options[lacking] = default_of(space_of(data.take(rows)), study)
        if (default := by_options[lacking]) is not None:
            defaults[version] = default
    return defaults


def listed_configurations(data: Dataset) -> Codes | None:
    listed = unless_late(lambda: solve.list_all(data.space, _MOST_LISTED)) if data.space.options else None
    if listed is None and data.space.inferred and len(data.distinct[0]) <= _MOST_LISTED:
        return data.distinct[0]
    return listed
