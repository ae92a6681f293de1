"""The one table that every analysis reads: configuration × version × workload → runs, in columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from perfluence.core.errors import require_known
from perfluence.core.metric import Metric
from perfluence.core.types import Bools, Codes, Floats, Ints
from perfluence.data.provenance import Provenance
from perfluence.data.run import Status
from perfluence.spaces.rows import distinct_rows
from perfluence.spaces.space import Space

SIZE_KEY = "size"  # of a workload: how large its input is


@dataclass(frozen=True)
class Origin:
    """What sets some runs apart from a model's own."""

    version: str | None = None
    workload: str | None = None
    table: str | None = None
    machine: str | None = None
    measured: str | None = None  # when, for stored runs that no longer count

    def __str__(self) -> str:
        labels = {"version ": self.version, "workload ": self.workload, "machine ": self.machine}
        named = ", ".join(f"{word}{label}" for word, label in labels.items() if label)
        whole = f"the runs of {self.measured}" if self.measured else self.table
        return f"{whole} [{named}]" if whole and named else whole or named


class OtherRuns(NamedTuple):
    """One version on one workload. They may inform a model, and are no measurements of its subject."""

    origin: Origin
    data: "Dataset"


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
    # The relative standard deviation of the runs behind a row that is a mean.
    deviations: Mapping[str, Floats] = field(default_factory=dict)
    timeout_limit: float | None = None  # in the main metric's unit
    timeout_penalty: float | None = None  # learn from a timeout as this many times the limit
    source: str = ""  # the file's name, for messages
    notes: tuple[str, ...] = ()  # what the user should know about how it was read
    provenance: Provenance = field(default_factory=Provenance)
    workload_keys: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # as a study states them
    earlier: tuple[OtherRuns, ...] = ()  # a study's stale runs, and those of other machines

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
        require_known(what, name, known, self.source)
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
            data = replace(data, provenance=data.provenance.about(data.versions))
        if workload is not None:
            data = data.take(data.workload == data.workload_index(workload))
            data = replace(data, workloads=(workload,), workload=np.zeros_like(data.workload))
        return data

    def lacks(self, metric: Metric, workload: int) -> bool:
        """Whether the workload's runs succeed and have only other metrics, as a suite's benchmarks may."""
        ok = (self.workload == workload) & (self.status == Status.OK)
        return bool(ok.any()) and not np.isfinite(self.values[metric.name][ok]).any()

    def noting(self, *notes: str) -> "Dataset":
        return replace(self, notes=(*self.notes, *notes))

    @cached_property
    def distinct(self) -> tuple[Codes, Ints]:
        """The distinct configurations in order of first appearance, and each row's index among them."""
        first, index = distinct_rows(self.codes)
        return self.codes[first], index

    def configurations_in(self, rows: Bools) -> int:
        """How many distinct ones these rows have."""
        return len(np.unique(self.distinct[1][rows]))


@dataclass(frozen=True, eq=False)
class Cells:
    """Columns of equal length, in order of first appearance."""

    codes: Codes
    configuration: Ints  # index into the dataset's distinct configurations
    version: Ints
    workload: Ints
    mean: Floats  # NaN without a successful run
    deviation: Floats  # standard deviation of single runs, in the metric's unit; NaN if unknown
    count: Ints  # successful runs that have the metric
    failed: Ints
    timeouts: Ints
    cell_of_row: Ints  # for each row of the dataset


def pool(data: Dataset, metric: str | None = None) -> Cells:
    name = data.metric(metric).name
    configurations, configuration = data.distinct
    first, cell = distinct_rows(np.column_stack([configuration, data.version, data.workload]))

    def total(weights: Floats | Ints | Bools) -> Floats:
        return np.bincount(cell, weights, len(first)).astype(float)

    measured = np.isfinite(data.values[name])
    value = np.where(measured, data.values[name], 0.0)
    runs = np.where(measured, data.repetitions, 0)
    count = total(runs)
    stated = np.abs(value) * data.deviations.get(name, np.full(len(data), np.nan))
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = total(runs * value) / count
        within = np.where(runs > 1, (runs - 1) * stated**2, 0.0)
        between = np.where(measured, runs * (value - mean[cell]) ** 2, 0.0)
        pooled = np.sqrt(total(within + between) / np.maximum(count - 1, 0))
    # A lone row's stated deviation stands even when its number of runs is not known.
    deviation = np.where(total(measured) == 1, total(np.where(measured, stated, 0.0)), pooled)
    return Cells(
        codes=configurations[configuration[first]],
        configuration=configuration[first],
        version=data.version[first],
        workload=data.workload[first],
        mean=mean,
        deviation=deviation,
        count=count.astype(np.int64),
        failed=total(data.status == Status.FAILED).astype(np.int64),
        timeouts=total(data.status == Status.TIMEOUT).astype(np.int64),
        cell_of_row=cell,
    )
