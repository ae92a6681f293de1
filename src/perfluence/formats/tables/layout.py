"""Our own table: the options, `version`, `workload`, `repetition`, `status`, the metrics.

What these cannot say follows in columns named after the one they describe, such as `speed.unit`.
They are written only where needed, so the file stays a plain table for every other program.
"""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from perfluence.core.errors import InputError, listed
from perfluence.core.metric import BUILT_IN_METRICS, Metric
from perfluence.core.types import Floats, Ints
from perfluence.data.dataset import Dataset
from perfluence.data.run import Status
from perfluence.formats.columns import Grid, unit_in_name
from perfluence.formats.tables.guessing import suggests_higher_is_better
from perfluence.formats.version_order import natural_order
from perfluence.spaces.rows import distinct_rows

VERSION, WORKLOAD, REPETITION, STATUS = FIXED_COLUMNS = ("version", "workload", "repetition", "status")
UNIT, BETTER, DEVIATION = METRIC_SUFFIXES = (".unit", ".better", ".deviation")
VERSION_ORDER = "version.order"  # 1 for the oldest
RUN_COUNT = "repetition.count"  # how many runs a summary row stands for
TIMEOUT_LIMIT = "status.limit"
DESCRIBING_COLUMNS = (VERSION_ORDER, RUN_COUNT, TIMEOUT_LIMIT)
BENCHMARK = "benchmark"  # the first option of imported results


def is_ours(header: Sequence[str]) -> bool:
    """The empty ones of the fixed columns may have been dropped, but nothing stands between these two."""
    return (REPETITION, STATUS) in itertools.pairwise(header[:-1])


def in_our_spelling(grid: Grid) -> Grid:
    """Undoes a change of case in the names that this layout gives a meaning."""
    if is_ours(grid.header) or not is_ours([name.lower() for name in grid.header]):
        return grid

    def spelled(name: str) -> str:
        stem, dot, suffix = name.rpartition(".")
        if name.lower() in (*FIXED_COLUMNS, *DESCRIBING_COLUMNS):
            return name.lower()
        return stem + dot + suffix.lower() if dot + suffix.lower() in METRIC_SUFFIXES else name

    return replace(grid, columns=tuple(replace(column, name=spelled(column.name)) for column in grid.columns))


def built_in(name: str) -> Metric:
    """What a metric's name alone says in this layout."""
    return next((metric for metric in BUILT_IN_METRICS if metric.name == name), Metric(name))


def direction(metric: Metric) -> str:
    return "higher" if metric.higher_is_better else "lower"


def order_is_natural(versions: tuple[str, ...]) -> bool:
    """Whether the labels alone give this order, however the rows are sorted."""
    return natural_order(reversed(versions)) == versions


def dataset_columns(data: Dataset) -> dict[str, list[Any]]:
    """Each column's cells; None, or NaN among numbers, stands for an empty one."""
    columns = [
        *(
            (option.name, _labels([*option.values, None], codes))
            for option, codes in zip(data.space.options, data.codes.T, strict=True)
        ),
        (VERSION, _labels(data.versions or [None], data.version)),
        (WORKLOAD, _labels(data.workloads or [None], data.workload)),
        (REPETITION, _repetition_numbers(data).tolist()),
        (STATUS, _labels([status.label for status in Status], data.status)),
        *((metric.name, _numbers(data.values[metric.name])) for metric in data.metrics),
        *_describing_columns(data),
    ]
    if twice := [name for name, count in Counter(name for name, _ in columns).items() if count > 1]:
        raise InputError(
            f"the table would have two columns named {listed(twice)}", remedy="Rename that option or metric."
        )
    return dict(columns)


def _describing_columns(data: Dataset) -> list[tuple[str, list[Any]]]:
    columns: list[tuple[str, list[Any]]] = []
    for metric in data.metrics:
        if (
            metric != built_in(metric.name)
            or suggests_higher_is_better(metric.name, "")
            or unit_in_name(metric.name)
        ):
            columns.append((metric.name + UNIT, [metric.unit or None] * len(data)))
            columns.append((metric.name + BETTER, [direction(metric)] * len(data)))
        if metric.name in data.deviations:
            columns.append((metric.name + DEVIATION, data.deviations[metric.name].tolist()))
    if (data.repetitions != 1).any():
        columns.append((RUN_COUNT, data.repetitions.tolist()))
    if not order_is_natural(data.versions):
        columns.append((VERSION_ORDER, (data.version + 1).tolist()))
    if data.timeout_limit is not None and (data.status == Status.TIMEOUT).any():
        columns.append(
            (TIMEOUT_LIMIT, np.where(data.status == Status.TIMEOUT, data.timeout_limit, np.nan).tolist())
        )
    return columns


def _labels(labels: Sequence[object], index: Any) -> list[Any]:
    return list(np.array(labels, object)[index])


def _numbers(values: Floats) -> list[int | float]:
    """Counts and sizes without a fraction."""
    whole = bool(np.all(np.isnan(values) | ((values == np.round(values)) & (np.abs(values) < 2**53))))
    return [int(value) if whole and value == value else value for value in values.tolist()]


def _repetition_numbers(data: Dataset) -> Ints:
    """1, 2, 3… within each configuration, version and workload."""
    _, cell = distinct_rows(np.column_stack([data.distinct[1], data.version, data.workload]))
    order = np.argsort(cell, kind="stable")
    numbers = np.empty(len(data), np.int64)
    numbers[order] = np.arange(len(data)) - np.searchsorted(cell[order], cell[order]) + 1
    return numbers
