"""The measurements of two versions, side by side."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from perfluence.core.metric import Metric
from perfluence.core.types import INACTIVE, Bools, Codes, Floats, Ints
from perfluence.data.dataset import Cells, Dataset, pool
from perfluence.data.run import Status
from perfluence.spaces.rows import distinct_rows
from perfluence.spaces.space import Space


@dataclass(frozen=True, eq=False)
class Side:
    """One version's results for one metric on one workload, a row per configuration."""

    configuration: Ints  # among the dataset's distinct ones
    codes: Codes
    mean: Floats  # NaN without a value
    deviation: Floats  # of single runs; NaN if unknown
    count: Ints
    broken: Bools  # no run succeeded
    timed_out: Bools  # broken, and by nothing but timeouts

    @property
    def measured(self) -> Bools:
        return np.isfinite(self.mean)

    def take(self, rows: Bools | Ints) -> "Side":
        return Side(*(column[rows] for column in vars(self).values()))


@dataclass(frozen=True, eq=False)
class Matched:
    space: Space
    metric: Metric
    limit: float | None  # of timed-out runs, in the metric's unit
    codes: Codes  # an option that only one version has takes its value from that one
    old: Side
    new: Side

    @cached_property
    def measured(self) -> Bools:
        return self.old.measured & self.new.measured

    @property
    def worse_sign(self) -> int:
        """The sign of new minus old in a change for the worse."""
        return -1 if self.metric.higher_is_better else 1

    def take(self, rows: Bools | Ints) -> "Matched":
        sides = self.old.take(rows), self.new.take(rows)
        return Matched(self.space, self.metric, self.limit, self.codes[rows], *sides)


class Measurements:
    """A dataset's pooled runs, by index of version and workload."""

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self._pooled: dict[str, Cells] = {}
        self._matches: dict[tuple[int, int, int], tuple[Ints, Ints, Codes]] = {}
        cells = self._layout = self._cells(data.metric())
        self._broken = np.bincount(cells.cell_of_row, data.status == Status.OK, len(cells.mean)) == 0
        self._timed_out = self._broken & (cells.failed == 0)
        order = np.lexsort((cells.configuration, cells.workload, cells.version))
        starts = np.flatnonzero(np.diff(cells.version[order]) | np.diff(cells.workload[order])) + 1
        self._groups = {
            (int(cells.version[group[0]]), int(cells.workload[group[0]])): group
            for group in np.split(order, starts)
            if len(group)
        }

    @property
    def workloads(self) -> range:
        return range(max(len(self.data.workloads), 1))

    def workload_name(self, workload: int) -> str | None:
        return self.data.workloads[workload] if self.data.workloads else None

    def steps(self, workload: int) -> list[tuple[int, int]]:
        """Consecutive versions. One that was not run on the workload is passed over, lest it hide a change."""
        present = [
            version for version in range(len(self.data.versions)) if (version, workload) in self._groups
        ]
        return list(pairwise(present))

    def limit(self, metric: Metric) -> float | None:
        return (
            self.data.timeout_limit if metric == self.data.metric() and not metric.higher_is_better else None
        )

    def side(self, version: int, workload: int, metric: Metric) -> Side:
        return self._side(self._group(version, workload), metric)

    def matched(self, old: int, new: int, workload: int, metric: Metric) -> Matched:
        if (old, new, workload) not in self._matches:
            self._matches[old, new, workload] = self._match(
                self._group(old, workload), self._group(new, workload)
            )
        left, right, codes = self._matches[old, new, workload]
        sides = self._side(left, metric), self._side(right, metric)
        return Matched(self.data.space, metric, self.limit(metric), codes, *sides)

    def _group(self, version: int, workload: int) -> Ints:
        return self._groups.get((version, workload), np.zeros(0, np.int64))

    def _cells(self, metric: Metric) -> Cells:
        if metric.name not in self._pooled:
            self._pooled[metric.name] = pool(self.data, metric.name)
        return self._pooled[metric.name]

    def _side(self, at: Ints, metric: Metric) -> Side:
        cells = self._cells(metric)
        columns = cells.configuration, cells.codes, cells.mean, cells.deviation, cells.count
        return Side(*(column[at] for column in (*columns, self._broken, self._timed_out)))  # type: ignore[arg-type]

    def _match(self, old: Ints, new: Ints) -> tuple[Ints, Ints, Codes]:
        """Cells that agree on every option that both versions have. One cell may have several partners."""
        codes, ids = self._layout.codes, self._layout.configuration
        old_has, new_has = ((codes[cells] != INACTIVE).any(axis=0) for cells in (old, new))
        if (old_has == new_has).all():
            _, left, right = np.intersect1d(ids[old], ids[new], assume_unique=True, return_indices=True)
            return old[left], new[right], codes[new[right]]
        _, keys = distinct_rows(codes[np.concatenate([old, new])][:, old_has & new_has])
        old_keys, new_keys = keys[: len(old)], keys[len(old) :]
        links = np.concatenate([_links(old_keys, new_keys), _links(new_keys, old_keys)[:, ::-1]])
        left, right = np.unique(links, axis=0).T
        return old[left], new[right], np.where(new_has, codes[new[right]], codes[old[left]])


def _links(keys: Ints, partners: Ints) -> Ints:
    """Each position in `keys` with the first position in `partners` that has its key."""
    known, first = np.unique(partners, return_index=True)
    found = np.flatnonzero(np.isin(keys, known))
    return np.column_stack([found, first[np.searchsorted(known, keys[found])]])
