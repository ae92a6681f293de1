"""The one table that every analysis reads: configuration × version × workload → runs, in columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from perfluence.core.errors import InputError, suggest
from perfluence.core.metric import Metric
from perfluence.core.types import Bools, Codes, Floats, Ints
from perfluence.data.run import Status
from perfluence.spaces.space import Space


@dataclass(frozen=True, eq=False)
class Dataset:
    """A row is one run, or the mean of `repetitions` runs. Build one with `Dataset.of`."""

    space: Space
    codes: Codes  # an option that a row's version lacks is inactive
    metrics: tuple[Metric, ...]  # the main one first
    values: Mapping[str, Floats]  # NaN where the run was not OK, or has no such metric
    status: Ints  # of Status
    versions: tuple[str, ...]  # oldest first; empty if the data has none
    version: Ints  # index into `versions`, or 0
    workloads: tuple[str, ...]
    workload: Ints
    repetitions: Ints
    deviations: Mapping[str, Floats] = field(
        default_factory=dict
    )  # relative standard deviation of a mean row
    timeout_limit: float | None = None  # in the main metric's unit
    timeout_penalty: float | None = None  # learn from a timeout as this many times the limit
    source: str = ""  # the file's name, for messages
    notes: tuple[str, ...] = ()  # what the user should know about how it was read

    @staticmethod
    def of(
        space: Space,
        codes: Codes,
        values: Mapping[Metric, Floats],
        *,
        status: Ints | None = None,
        versions: Sequence[str] = (),
        version: Ints | None = None,
        workloads: Sequence[str] = (),
        workload: Ints | None = None,
    ) -> "Dataset":
        def or_zeros(column: Ints | None) -> Ints:
            return np.zeros(len(codes), np.int64) if column is None else np.asarray(column, np.int64)

        ok = or_zeros(status) == Status.OK
        return Dataset(
            space=space,
            codes=np.asarray(codes, np.int32),
            metrics=tuple(values),
            values={metric.name: np.where(ok, column, np.nan) for metric, column in values.items()},
            status=or_zeros(status),
            versions=tuple(versions),
            version=or_zeros(version),
            workloads=tuple(workloads),
            workload=or_zeros(workload),
            repetitions=np.ones(len(codes), np.int64),
        )

    def __len__(self) -> int:
        return len(self.codes)

    def __repr__(self) -> str:
        return (
            f"<Dataset: {len(self):,} rows, {len(self.space.options)} options, "
            f"{len(self.versions)} versions, {len(self.workloads)} workloads, {len(self.metrics)} metrics>"
        )

    def metric(self, name: str | None = None) -> Metric:
        """The metric of that name, or the main one."""
        names = [metric.name for metric in self.metrics]
        return self.metrics[0 if name is None else self._position("metric", name, names)]

    def version_index(self, name: str) -> int:
        return self._position("version", name, self.versions)

    def workload_index(self, name: str) -> int:
        return self._position("workload", name, self.workloads)

    def _position(self, what: str, name: str, known: Sequence[str]) -> int:
        if name not in known:
            raise InputError(f"there is no {what} '{name}'", where=self.source, remedy=suggest(name, known))
        return known.index(name)

    def take(self, rows: Bools | Ints) -> "Dataset":
        """Those rows, under the same labels."""
        return replace(
            self,
            codes=self.codes[rows],
            values={name: column[rows] for name, column in self.values.items()},
            status=self.status[rows],
            version=self.version[rows],
            workload=self.workload[rows],
            repetitions=self.repetitions[rows],
            deviations={name: column[rows] for name, column in self.deviations.items()},
        )

    def select(self, *, version: str | None = None, workload: str | None = None) -> "Dataset":
        """The rows of one version, one workload or both, with the other labels gone."""
        data = self
        if version is not None:
            data = data.take(data.version == data.version_index(version))
            data = replace(data, versions=(version,), version=np.zeros_like(data.version))
        if workload is not None:
            data = data.take(data.workload == data.workload_index(workload))
            data = replace(data, workloads=(workload,), workload=np.zeros_like(data.workload))
        return data

    def noting(self, *notes: str) -> "Dataset":
        return replace(self, notes=(*self.notes, *notes))

    @cached_property
    def distinct(self) -> tuple[Codes, Ints]:
        """The distinct configurations in order of first appearance, and each row's index among them."""
        first, index = distinct_rows(self.codes)
        return self.codes[first], index


def distinct_rows(table: Codes | Ints) -> tuple[Ints, Ints]:
    """Where each distinct row first appears, ascending, and every row's index among those."""
    if table.size == 0:
        return np.zeros(min(len(table), 1), np.int64), np.zeros(len(table), np.int64)
    _, first, index = np.unique(_sort_keys(table), return_index=True, return_inverse=True)
    order = np.argsort(first)
    return first[order].astype(np.int64), np.argsort(order)[index].astype(np.int64)


def _sort_keys(table: Codes | Ints) -> NDArray[Any]:
    """One value for each row: a number where that fits, since those sort many times faster than bytes."""
    if table.dtype.kind == "i":
        low = table.min(axis=0).astype(np.int64)
        spans = table.max(axis=0) - low + 1
        if np.log2(spans).sum() < 62:
            return np.asarray((table - low) @ (np.cumprod(spans) // spans))
    return np.ascontiguousarray(table).view(np.dtype((np.void, table.itemsize * table.shape[1]))).ravel()
