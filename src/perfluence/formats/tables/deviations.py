"""Relative standard deviations from a second table, joined to the measurements by key."""

from dataclasses import replace

import numpy as np

from perfluence.core.errors import InputError, listed
from perfluence.core.types import INACTIVE, Codes, Floats, Ints
from perfluence.data.dataset import Dataset
from perfluence.data.run import Status
from perfluence.formats.columns import Column, Grid, read_numbers
from perfluence.formats.tables.labels import with_pointed_versions
from perfluence.formats.tables.matching import columns_of_space, encode_in_space
from perfluence.formats.tables.roles import find_labels
from perfluence.spaces.rows import distinct_rows

_NO_SUCH = -2  # a label or value that the measurements do not have


def read_deviations(grid: Grid, column: Column) -> Floats:
    """As fractions: 0.03, or 3 %."""
    numbers = read_numbers(grid, column)
    negative = numbers.values < 0
    grid.refuse_any(column, negative, "is no standard deviation", "Give fractions, such as 0.03 for 3 %.")
    return numbers.values / 100 if numbers.unit == "%" else numbers.values


def join_deviations(data: Dataset, measurements: Grid, grid: Grid, workloads: str | None) -> Dataset:
    """`data` has the rows of `measurements`."""
    main = data.metrics[0].name
    columns = {metric.name: column for metric in data.metrics if (column := grid.find(metric.name))}
    if main not in columns:
        raise InputError(
            f"there is no column '{main}' with that metric's deviations",
            where=grid.source,
            remedy=f"Name it as in the measurements; the columns are {listed(grid.header)}.",
        )
    labels = find_labels(grid, columns_of_space(grid, data.space), workloads)
    versions = _label_index(
        with_pointed_versions(grid, labels.version), labels.version, data.versions, "version"
    )
    theirs = np.column_stack(
        [_codes(grid, data), versions, _label_index(grid, labels.workload, data.workloads, "workload")]
    )
    ours = np.column_stack([data.codes, data.version, data.workload])
    first, key = distinct_rows(np.vstack([theirs, ours]).astype(np.int32))
    partner = first[key[len(grid) :]]
    matched = partner < len(grid)
    if not matched.any():
        raise InputError(
            f"no row has the options, version and workload of a row of {data.source}",
            where=grid.source,
            remedy="Check that the two files belong together.",
        )
    notes = []
    deviations = {}
    for name, column in columns.items():
        values = read_deviations(grid, column)
        deviations[name] = np.where(matched, values[np.where(matched, partner, 0)], np.nan)
    if (unknown := np.isnan(deviations[main]) & (data.status == Status.OK)).any():
        notes.append(
            f"{grid.source} has no deviation for {measurements.count_rows(unknown)} of {data.source}"
        )
    if (again := first[key[: len(grid)]] != np.arange(len(grid))).any():
        notes.append(f"{grid.source} repeats a key in {grid.count_rows(again)}; the first of each is used")
    return replace(data, deviations={**data.deviations, **deviations}).noting(*notes)


def _codes(grid: Grid, data: Dataset) -> Codes:
    encoded = encode_in_space(grid, data.space)
    codes = encoded.space.deactivate(encoded.codes)
    for at, (theirs, ours) in enumerate(zip(encoded.space.options, data.space.options, strict=True)):
        if theirs.values != ours.values:
            known = [ours.code_of(value) if ours.has_value(value) else _NO_SUCH for value in theirs.values]
            codes[:, at] = np.array([*known, INACTIVE])[codes[:, at]]
    return codes


def _label_index(grid: Grid, name: str | None, known: tuple[str, ...], what: str) -> Ints:
    if name is None and len(known) > 1:
        raise InputError(
            f"there is no {what} column", where=grid.source, remedy="Add it, as in the measurements."
        )
    if name is None or not known:
        return np.zeros(len(grid), np.int64)
    column = grid.by_name[name]
    places = {label.removeprefix("v"): at for at, label in enumerate(known)}
    places |= {label: at for at, label in enumerate(known)}
    index = [places.get(text, places.get(text.removeprefix("v"), _NO_SUCH)) for text in column.texts]
    return np.array(index, np.int64)[column.index]
