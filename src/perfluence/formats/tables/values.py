"""An option's column as its values."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from perfluence.core.types import INACTIVE
from perfluence.formats.column_numbers import (
    holds_numbers,
    holds_switch,
    marks_elsewhere,
    read_numbers,
    switch_values,
)
from perfluence.formats.columns import Column, Grid
from perfluence.formats.numbers import is_known_unit, is_missing
from perfluence.formats.tables.layout import BENCHMARK
from perfluence.spaces.constraints.expression import Value
from perfluence.spaces.option import Kind, Option, ascending, plain_number

_SPACED_UNIT = re.compile(r"\s(\S+)$|(%)$")


def infer_option(grid: Grid, column: Column) -> tuple[Option, list[Value | None]]:
    """The option that the cells suggest, and the value of each of the column's texts."""
    values: list[Value | None]
    is_name = column.name == BENCHMARK  # even the command `true`
    if holds_switch(column) and not is_name:
        return Option(column.name), list(switch_values(column))
    if _holds_quantities(grid, column) and not is_name:
        values = number_values(grid, column)
        numbers = ascending(float(value) for value in values if value is not None)
        return Option(column.name, Kind.NUMBER, numbers), values
    # Among words, "none" and "null" are words too.
    values = [None if text.lower() in ("", "na", "n/a", "#n/a", "nan") else text for text in column.texts]
    known = tuple(value for value in values if value is not None)
    return (Option(column.name, Kind.CHOICE, known) if known else Option(column.name)), values


def _holds_quantities(grid: Grid, column: Column) -> bool:
    """Not so for none/1/2, for 3.9 beside 3.10, for labels like 4k, or for lists like 0,1."""
    texts = [text for text in column.texts if not is_missing(text)]
    if not holds_numbers(column) or any(text.lower() == "none" for text in column.texts):
        return False
    if "," in column.numerals.marks and (grid.decimal or "".join(marks_elsewhere(grid, column))) == ".":
        return False
    if any(column.numerals.units):
        spaced = [_SPACED_UNIT.search(text) for text in texts]
        return all(match and is_known_unit(match[1] or match[2]) for match in spaced)
    decimals = [text.partition(".")[2] for text in texts if "." in text and not text.startswith("0")]
    return not (
        any(len(each) == 1 for each in decimals)
        and any(len(each) > 1 and each[-1] == "0" for each in decimals)
    )


def number_values(grid: Grid, column: Column) -> list[Value | None]:
    """For each of the column's texts."""
    numbers = np.full(len(column.texts), np.nan)
    numbers[column.index] = read_numbers(grid, column).values
    return [plain_number(number) if number == number else None for number in numbers.tolist()]


def declared_values(
    grid: Grid, column: Column, option: Option, *, ticked: bool = False
) -> list[Value | None]:
    """For each of the column's texts, the value of a declared option; it may be one that the option lacks."""
    if option.kind is Kind.NUMBER:
        return [_nearest(value, option) for value in number_values(grid, column)]
    switches = switch_values(column)
    if option.is_switch:
        wrong = np.array([value is None for value in switches]) & ~column.numerals.missing
        if wrong.any():
            raise grid.refuse(column, wrong[column.index], "is neither on nor off", "Write 1 or 0.")
        # Ticks in a column: on, or empty.
        return [value or 0 for value in switches] if ticked and set(switches) == {1, None} else list(switches)
    exact = {str(value): value for value in option.values}
    spellings: dict[object, Value] = {text.strip().lower(): value for text, value in exact.items()}
    # A spreadsheet may have turned 1.50 into 1.5 or 1,5, and "on" into TRUE.
    declared = Column.of("", exact)
    for value, number, switch in zip(
        exact.values(), _bare_numbers(declared), switch_values(declared), strict=True
    ):
        spellings.setdefault(number if switch is None else switch, value)
    values: list[Value | None] = []
    for text, number, switch in zip(column.texts, _bare_numbers(column), switches, strict=True):
        known = (
            spellings[key] for key in (text.lower(), number, switch) if key is not None and key in spellings
        )
        values.append(exact[text] if text in exact else next(known, None if is_missing(text) else text))
    return values


def _bare_numbers(column: Column) -> list[float | None]:
    numbers = zip(column.numerals.values(None).tolist(), column.numerals.units, strict=True)
    return [number if number == number and not unit else None for number, unit in numbers]


def _nearest(value: Value | None, option: Option) -> Value | None:
    """0.30000000000000004 is 0.3."""
    if value is None or option.has_value(value):
        return value
    close = np.flatnonzero(np.isclose(option.numbers, float(value), rtol=1e-9, atol=0))
    return option.values[close[0]] if len(close) else value


def codes_of(option: Option, values: Sequence[Value | None], column: Column) -> NDArray[np.int32]:
    return np.array([INACTIVE if value is None else option.code_of(value) for value in values], np.int32)[
        column.index
    ]
