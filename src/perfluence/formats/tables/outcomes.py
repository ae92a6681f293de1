"""What was measured in each row: its status, and the metrics with their units and directions."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from perfluence.core.errors import InputError
from perfluence.core.metric import Metric
from perfluence.core.types import Floats, Ints
from perfluence.data.run import Status
from perfluence.formats.column_numbers import read_numbers
from perfluence.formats.columns import Grid, capped
from perfluence.formats.tables import layout
from perfluence.formats.tables.options import TableOptions
from perfluence.formats.tables.roles import Roles
from perfluence.formats.tables.statuses import read_statuses, without_status_words
from perfluence.formats.tables.vocabulary import suggests_higher_is_better


@dataclass(frozen=True, eq=False)
class Outcomes:
    values: dict[Metric, Floats]
    status: Ints
    timeout_limit: float | None
    notes: tuple[str, ...]


def read_outcomes(grid: Grid, roles: Roles, table: TableOptions, declared: Sequence[Metric]) -> Outcomes:
    """`declared` are a study's metrics, which tell what the table does not."""
    names, ours = roles.metrics, roles.ours
    status = read_statuses(grid, grid.by_name[names[0]], roles.status)
    values: dict[Metric, Floats] = {}
    notes: list[str] = []
    for name in names:
        column = without_status_words(grid.by_name[name])
        try:
            numbers = read_numbers(grid, column)
        except InputError as error:
            if name == names[0]:
                raise
            notes.append(f"left out the metric {name}: {error}")
            continue
        stated = table.get("higher_is_better") if name == names[0] else None
        known = next((metric for metric in declared if metric.name == name), None)
        # Another program's `time` need not be in seconds.
        built_in = layout.built_in(name)
        metric, guessed = _metric(
            grid,
            name,
            numbers.unit,
            known if known and known != built_in else built_in if ours else None,
            stated,
        )
        if guessed:
            notes.append(f"going by its name or unit, higher is better for {name}")
        values[metric] = numbers.values
    main = next(iter(values.values()))
    limit = _mark_timeouts(main, status, table, notes)
    # The stated limit is in the unit of the metric that was written first.
    if (
        limit is None
        and layout.TIMEOUT_LIMIT in grid.by_name
        and (layout.STATUS, names[0]) in itertools.pairwise(grid.header)
    ):
        limits = read_numbers(grid, grid.by_name[layout.TIMEOUT_LIMIT]).values
        limit = float(np.nanmin(limits)) if np.isfinite(limits).any() else None
    for metric, measured in values.items():
        absent = np.isnan(measured) & (status == Status.OK)
        if ours and layout.BENCHMARK in grid.by_name:  # not every benchmark has every metric
            absent &= grid.by_name[metric.name].where(bool)
        absent &= ~np.isin(grid.lines, grid.lines[np.isfinite(measured)])
        if absent.any():
            notes.append(f"{metric.name} is missing or not finite in {grid.count_rows(absent)}")
    return Outcomes(values, status, limit, capped(notes))


def _described(grid: Grid, name: str) -> str | None:
    """The one text in a column such as time.unit; None without the column."""
    column = grid.by_name.get(name)
    if column is None:
        return None
    first = next(filter(None, column.texts), "")
    if (other := column.where(lambda text: text not in ("", first))).any():
        raise grid.refuse(column, other, f"contradicts '{first}' above", "Make the whole column agree.")
    return first


def _metric(
    grid: Grid, name: str, unit: str, known: Metric | None, stated: bool | None
) -> tuple[Metric, bool]:
    """Also tells whether the direction is our guess."""
    own_unit, better = _described(grid, name + layout.UNIT), _described(grid, name + layout.BETTER)
    if better and better.lower() not in ("higher", "lower"):
        column = grid.by_name[name + layout.BETTER]
        raise grid.refuse(column, column.where(bool), "is not a direction", "Write higher or lower.")
    unit = own_unit if own_unit is not None else unit or (known.unit if known else "")
    if stated is not None or better:
        return Metric(name, unit, stated if stated is not None else str(better).lower() == "higher"), False
    if known is not None and known != Metric(name):
        return Metric(name, unit, known.higher_is_better), False
    guess = suggests_higher_is_better(name, unit)
    return Metric(name, unit, guess), guess


def _mark_timeouts(main: Floats, status: Ints, table: TableOptions, notes: list[str]) -> float | None:
    """Changes `status`, and gives the limit."""
    marker, limit = table.get("timeout_value"), table.get("timeout_limit")
    if limit is not None and not (math.isfinite(limit) and limit > 0):
        raise InputError(
            f"{limit:g} is no limit", where="--timeout-limit", remedy="Give a number above zero."
        )
    if marker is not None:
        marked = main == marker
        status[marked] = Status.TIMEOUT
        notes.append(f"{marked.sum():,} rows hold the timeout value {marker:g}, and count as timed out")
    # A marker such as -1 or 0 says nothing about the limit.
    return marker if limit is None and marker is not None and marker > 0 else limit
