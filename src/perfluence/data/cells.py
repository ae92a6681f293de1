"""A dataset's repetitions pooled: one cell for each configuration, version and workload."""

from dataclasses import dataclass

import numpy as np

from perfluence.core.types import Bools, Codes, Floats, Ints
from perfluence.data.dataset import Dataset, distinct_rows
from perfluence.data.run import Status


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
