"""Our own table: the options, `version`, `workload`, `repetition`, `status`, the metrics.

What these cannot say follows in columns named after the one they describe, such as `speed.unit`.
They are written only where needed, so the file stays a plain table for every other program.
"""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from perfluence.core.errors import InputError, listed
from perfluence.core.metric import BUILT_IN_METRICS, Metric
from perfluence.core.types import Floats
from perfluence.data.dataset import SIZE_KEY, Dataset
from perfluence.data.provenance import Provenance
from perfluence.data.run import Status
from perfluence.formats.columns import Grid, unit_in_name
from perfluence.formats.tables.directions import implied_direction
from perfluence.formats.tables.guessing import names_rate_or_quality
from perfluence.formats.tables.typed import READ_AS, written_values
from perfluence.formats.version_order import GIVEN, Order, inferred_order
from perfluence.spaces.rows import occurrences

VERSION, WORKLOAD, REPETITION, STATUS = FIXED_COLUMNS = ("version", "workload", "repetition", "status")
UNIT, BETTER, DEVIATION = METRIC_SUFFIXES = (".unit", ".better", ".deviation")
DEFAULT = ".default"  # of an option: its value in the versions that lack it
VERSION_ORDER = "version.order"  # 1 for the oldest
ORDER_BASIS, GUESS = "version.basis", "guess: "  # what that order rests on, and the mark in front of a guess
FILE_COUNT, SET_ASIDE = "version.files", "version.set_aside"
INCOMPLETE, REASON = (
    "incomplete",
    "status.reason",
)  # the status of a row that stands for a gap, and its column
RUN_COUNT = "repetition.count"  # how many runs a summary row stands for
TIMEOUT_LIMIT = "status.limit"
WORKLOAD_SIZE = f"{WORKLOAD}.{SIZE_KEY}"
DESCRIBING_COLUMNS = (
    VERSION_ORDER, ORDER_BASIS, FILE_COUNT, SET_ASIDE, REASON, RUN_COUNT, TIMEOUT_LIMIT, WORKLOAD_SIZE,
)  # fmt: skip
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
        if name.lower() in (*FIXED_COLUMNS, *DESCRIBING_COLUMNS, *(each.name for each in BUILT_IN_METRICS)):
            return name.lower()
        is_describing = dot + suffix.lower() in (*METRIC_SUFFIXES, DEFAULT)
        return spelled(stem) + dot + suffix.lower() if is_describing else name

    return replace(grid, columns=tuple(replace(column, name=spelled(column.name)) for column in grid.columns))


def built_in(name: str) -> Metric:
    """What a metric's name alone says in this layout."""
    return next((metric for metric in BUILT_IN_METRICS if metric.name == name), Metric(name))


def direction(metric: Metric) -> str:
    return "higher" if metric.higher_is_better else "lower"


def with_provenance(
    columns: dict[str, list[Any]], versions: tuple[str, ...], provenance: Provenance, empty: str | None
) -> dict[str, list[Any]]:
    """With a row for each gap, and the columns that describe versions. `empty` is an empty cell."""
    if gaps := provenance.gaps:
        added: dict[str, list[Any]] = {
            VERSION: [gap.version or empty for gap in gaps],
            STATUS: [INCOMPLETE] * len(gaps),
            REASON: [gap.reason for gap in gaps],
        }
        columns = columns | {REASON: [empty] * len(columns[STATUS])}
        columns = {name: [*cells, *added.get(name, [empty] * len(gaps))] for name, cells in columns.items()}
    described: dict[str, Mapping[str, object]] = {}
    if not _order_is_implied(Order(versions, provenance.order, provenance.order_is_guess)):
        described[VERSION_ORDER] = {label: at for at, label in enumerate(versions, 1)}
        if provenance.order != GIVEN or provenance.order_is_guess:
            basis = GUESS * provenance.order_is_guess + provenance.order
            described[ORDER_BASIS] = dict.fromkeys(versions, basis)
    described |= {FILE_COUNT: provenance.files, SET_ASIDE: provenance.set_aside}
    return columns | {
        name: [cells.get(label or "", empty) for label in columns[VERSION]]
        for name, cells in described.items()
        if cells
    }


def _order_is_implied(order: Order) -> bool:
    """Whether the labels alone give this order, however the rows are sorted."""
    implied = inferred_order(reversed(order.labels))
    return implied == order or (
        implied.labels == order.labels and not implied.is_guess and not order.is_guess
    )


def dataset_columns(data: Dataset) -> dict[str, list[Any]]:
    """Each column's cells; None, or NaN among numbers, stands for an empty one."""
    options = [
        (option.name, codes, *written_values(option))
        for option, codes in zip(data.space.options, data.codes.T, strict=True)
    ]
    columns = [
        *((name, _labels([*cells, None], codes)) for name, codes, cells, _ in options),
        (VERSION, _labels(data.versions or [None], data.version)),
        (WORKLOAD, _labels(data.workloads or [None], data.workload)),
        (
            REPETITION,
            (occurrences(np.column_stack([data.distinct[1], data.version, data.workload])) + 1).tolist(),
        ),
        (STATUS, _labels([status.label for status in Status], data.status)),
        *((metric.name, _numbers(data.values[metric.name])) for metric in data.metrics),
        *_describing_columns(data),
        *((name + READ_AS, _labels([*kinds, None], codes)) for name, codes, _, kinds in options if kinds),
    ]
    if twice := [name for name, count in Counter(name for name, _ in columns).items() if count > 1]:
        raise InputError(
            f"the table would have two columns named {listed(twice)}", remedy="Rename that option or metric."
        )
    return with_provenance(dict(columns), data.versions, data.provenance, None)


def _describing_columns(data: Dataset) -> list[tuple[str, list[Any]]]:
    columns: list[tuple[str, list[Any]]] = []
    for metric in data.metrics:
        name, is_undirected = metric.name, metric.name in data.provenance.undirected
        sounds_higher = implied_direction(name) or names_rate_or_quality(name)
        if metric != built_in(name) or is_undirected or sounds_higher or unit_in_name(name):
            columns.append((name + UNIT, [metric.unit or None] * len(data)))
            columns.append((name + BETTER, [None if is_undirected else direction(metric)] * len(data)))
        if metric.name in data.deviations:
            columns.append((metric.name + DEVIATION, data.deviations[metric.name].tolist()))
    if (data.repetitions != 1).any():
        columns.append((RUN_COUNT, data.repetitions.tolist()))
    for option in data.space.options if data.space.inferred else ():
        if option.default_value != option.values[0]:
            columns.append((option.name + DEFAULT, [option.default_value] * len(data)))
    if data.timeout_limit is not None and (data.status == Status.TIMEOUT).any():
        columns.append(
            (TIMEOUT_LIMIT, np.where(data.status == Status.TIMEOUT, data.timeout_limit, np.nan).tolist())
        )
    if any(sizes := [data.workload_keys.get(name, {}).get(SIZE_KEY) for name in data.workloads]):
        columns.append((WORKLOAD_SIZE, _labels(sizes, data.workload)))
    return columns


def _labels(labels: Sequence[object], index: Any) -> list[Any]:
    return list(np.array(labels, object)[index])


def _numbers(values: Floats) -> list[int | float]:
    """Counts and sizes without a fraction."""
    whole = bool(np.all(np.isnan(values) | ((values == np.round(values)) & (np.abs(values) < 2**53))))
    return [int(value) if whole and value == value else value for value in values.tolist()]
