"""Which runs went wrong, and how much the others vary."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from perfluence.compare.changes.result import Changes
from perfluence.compare.finding import FindingKind
from perfluence.core.types import Codes, Floats, Ints
from perfluence.data.dataset import Cells, Dataset, pool
from perfluence.data.run import Status
from perfluence.regression.conditions.fit import common_conditions
from perfluence.reporting.analysis.result import FailureGroup, RunVariation
from perfluence.spaces.condition import Condition
from perfluence.spaces.space import Space

# Runs by their status and condition, and then by version and workload.
_Places: TypeAlias = dict[tuple[Status, Condition | None], dict[tuple[str | None, str | None], int]]


def relative_deviations(cells: Cells) -> Floats:
    """NaN where unknown. Runs that are all zero do not vary."""
    with np.errstate(invalid="ignore", divide="ignore"):
        relative = np.where(cells.deviation == 0, 0.0, cells.deviation / np.abs(cells.mean))
    return np.where(np.isfinite(relative) & (cells.count > 0), relative, np.nan)


def noise_of(data: Dataset, metric: str) -> RunVariation | None:
    cells = pool(data, metric)
    deviations = relative_deviations(cells)
    known = np.isfinite(deviations)
    return RunVariation(deviations[known], cells.workload[known]) if known.any() else None


def failure_groups(data: Dataset, *, search: bool = True) -> list[FailureGroup]:
    """Each version and workload is searched apart, since a configuration may fail in only one of them."""
    if (data.status == Status.OK).all():
        return []
    cells = pool(data)
    versions, workloads = data.versions or (None,), data.workloads or (None,)
    found: _Places = defaultdict(dict)
    for status, runs in ((Status.FAILED, cells.failed), (Status.TIMEOUT, cells.timeouts)):
        for version, workload in np.unique(
            np.column_stack([cells.version, cells.workload])[runs > 0], axis=0
        ):
            own = (cells.version == version) & (cells.workload == workload)
            unsearched = [(None, int(runs[own].sum()))]
            for condition, count in (
                _runs_by_condition(data.space, cells.codes[own], runs[own]) if search else unsearched
            ):
                found[status, condition][versions[version], workloads[workload]] = count
    return _in_order(found, data, search)


def named_as_in_changes(
    groups: Sequence[FailureGroup], data: Dataset, changes: Iterable[Changes]
) -> list[FailureGroup]:
    """Failures too few for a pattern of their own may have one that comparing versions has found."""
    known: dict[str | None, list[Condition]] = defaultdict(list)
    for pair in (pair for each in changes for pair in each.pairs):
        known[pair.workload] += [
            one.condition for one in pair.findings if one.kind is not FindingKind.SHIFT and not one.cases
        ]
    found: _Places = defaultdict(dict, {(one.status, one.condition): dict(one.places) for one in groups})
    for group in (one for one in groups if one.condition is None and one.searched):
        for version, workload in (place for place in group.places if known[place[1]]):
            place, runs = (version, workload), data.select(version=version, workload=workload)
            cells = pool(runs)
            counts = cells.failed if group.status is Status.FAILED else cells.timeouts
            left = counts > 0
            for one in groups:
                if one.condition is not None and one.status is group.status and place in one.places:
                    left &= ~one.condition.mask(runs.space, cells.codes)
            for condition in known[workload]:
                meets = condition.mask(runs.space, cells.codes)
                if (left & meets).any() and (cells.failed + cells.timeouts)[meets].all():
                    count, named = int(counts[left & meets].sum()), found[group.status, condition]
                    named[place] = named.get(place, 0) + count
                    found[group.status, None][place] -= count
                    left &= ~meets
    return _in_order(found, data, all(one.searched for one in groups))


def _in_order(found: _Places, data: Dataset, searched: bool) -> list[FailureGroup]:
    age = {name: at for at, name in enumerate((None, *data.versions))}
    failures = []
    for kind, places in found.items():
        oldest_first = sorted(places.items(), key=lambda entry: age[entry[0][0]])
        failures.append(FailureGroup(*kind, {place: runs for place, runs in oldest_first if runs}, searched))
    return sorted((one for one in failures if one.runs), key=lambda one: (one.condition is None, -one.runs))


def _runs_by_condition(space: Space, codes: Codes, runs: Ints) -> Iterator[tuple[Condition | None, int]]:
    """What configurations with such runs have in common, and how many runs each condition accounts for."""
    left = runs > 0
    for condition in [Condition()] if left.all() else common_conditions(space, codes, left):
        meets = condition.mask(space, codes)
        if (left & meets).any():
            yield condition, int(runs[left & meets].sum())
        left = left & ~meets
    if left.any():
        yield None, int(runs[left].sum())
