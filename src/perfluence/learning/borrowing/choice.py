"""Which runs a model may borrow from."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from perfluence.core.errors import InputError
from perfluence.data.dataset import Dataset, Origin, OtherRuns
from perfluence.learning.borrowing.source import Source, is_informative
from perfluence.learning.examples import Examples

# The nearest so many are compared with our runs. Of those, only a few may need a model of their own for that.
_MOST_COMPARED, _MOST_MODELLED = 64, 8


def other_runs(data: Dataset, version: str | None, workload: str | None) -> Iterator[OtherRuns]:
    """The rest of the table and the runs that no longer count, the likeliest sources first.

    Versions come by their distance, and at equal distance the older one first.
    """
    own = data.version_index(version) if version else 0, data.workload_index(workload) if workload else 0

    def remoteness(cell: tuple[int, int]) -> tuple[int, bool, int, bool]:
        distance, is_other = abs(cell[0] - own[0]), cell[1] != own[1]
        return (distance > 1) + (distance > 0 and is_other), is_other, distance, cell[0] > own[0]

    yield from (each for each in data.earlier if each.data.workloads in ((), (workload,)))
    width = max(len(data.workloads), 1)
    cells = {divmod(cell, width) for cell in np.unique(data.version * width + data.workload).tolist()}
    for cell in sorted(sorted(cells - {own}), key=remoteness):
        origin = Origin(
            version=data.versions[cell[0]] if cell[0] != own[0] else None,
            workload=data.workloads[cell[1]] if cell[1] != own[1] else None,
        )
        yield OtherRuns(
            origin, data.select(version=origin.version or version, workload=origin.workload or workload)
        )
    yield from (each for each in data.earlier if each.data.workloads not in ((), (workload,)))


def richer_runs(data: Dataset, version: str | None, workload: str | None) -> Iterator[OtherRuns]:
    """Those with more configurations than ours. The others gain too little for a command that is short of time."""
    ours = len(data.select(version=version, workload=workload).distinct[0])
    nearest = islice(other_runs(data, version, workload), _MOST_COMPARED)
    yield from (each for each in nearest if len(each.data.distinct[0]) > ours)


def sources_among(offered: Iterable[OtherRuns], ours: Examples) -> list[Source]:
    """Those that have something to say about our metric."""
    sources, modelled = [], 0
    for origin, data in islice(offered, _MOST_COMPARED):
        try:
            source = Source(origin, Examples.of(data, ours.metric.name), data)
        except InputError:  # too few runs have the metric
            continue
        if is_informative(source.examples):
            needs_model = bool(source.find(ours.space, ours.codes).min() < 0)
            modelled += needs_model
            if not needs_model or modelled <= _MOST_MODELLED:
                sources.append(source)
    return sources
