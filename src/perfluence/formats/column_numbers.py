"""A column's cells as numbers in one unit, or as on and off."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from perfluence.core.types import Floats
from perfluence.formats.columns import Column, Grid, plain_name
from perfluence.formats.numbers import is_known_unit, unit_factor

VERSION_COLUMNS = ("version", "revision", "release")

# Spreadsheets write TRUE and FALSE in their user's language.
_ON = "1 1.0 1,0 1.00 1,00 true yes on enabled wahr ja vrai oui verdadero sí ✓ ✔"
_OFF = "0 0.0 0,0 0.00 0,00 false no off disabled falsch nein faux non falso ✗ ✘"
_SWITCH_WORDS = dict.fromkeys(_ON.split(), 1) | dict.fromkeys(_OFF.split(), 0)
# Letters mean on and off only in pairs: x, y and z are a choice.
_SWITCH_LETTERS = ({"y": 1, "n": 0}, {"t": 1, "f": 0})
_BRACKETED_UNIT = re.compile(r"[(\[]\s*(?:in )?([^\s()\[\]]{1,16})\s*[)\]]$")
_TRAILING_UNIT = re.compile(r"[_ /](ns|us|µs|ms|s|sec|secs|seconds|bytes|[kmg]i?b)$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Numbers:
    values: Floats  # for each row; NaN where the cell is empty or not finite
    unit: str = ""


def read_numbers(grid: Grid, column: Column) -> Numbers:
    """Refuses any cell that is neither a number nor a word for none."""
    numerals = column.numerals
    if (text := ~numerals.is_number & ~numerals.missing).any():
        raise grid.refuse(column, text[column.index], "is not a number", "Mend the cell, or leave it empty.")
    values = numerals.values(_decimal_mark(grid, column))
    if (open_ := np.isnan(values) & ~numerals.missing).any():
        raise grid.refuse(
            column,
            open_[column.index],
            "is ambiguous: the comma may be a decimal mark or a thousands mark",
            "Give --decimal , or --decimal . to say which is the decimal mark.",
        )
    unit, factors = _common_unit(grid, column)
    with np.errstate(over="ignore"):
        values = values * factors
    return Numbers(np.where(np.isfinite(values), values, np.nan)[column.index], unit)


def _decimal_mark(grid: Grid, column: Column) -> str | None:
    """As stated, or as the column gives away, or else the other columns of numbers."""
    numerals = column.numerals
    if grid.decimal or np.array_equal(numerals.values("."), numerals.values(","), equal_nan=True):
        return grid.decimal
    marks = numerals.marks or marks_elsewhere(grid, column)
    return marks.pop() if len(marks) == 1 else None


def marks_elsewhere(grid: Grid, column: Column) -> set[str]:
    """The decimal marks that the other columns of numbers give away."""
    return {
        mark
        for other in grid.columns
        if other.name != column.name
        and plain_name(other.name) not in VERSION_COLUMNS
        and holds_numbers(other)
        for mark in other.numerals.marks
    }


def _common_unit(grid: Grid, column: Column) -> tuple[str, Floats | float]:
    """The column's unit, and each text's factor into it. A bare number is in that unit."""
    numerals = column.numerals
    units = [unit if number else "" for unit, number in zip(numerals.units, numerals.is_number, strict=True)]
    named, written = unit_in_name(column.name), Counter(filter(None, units))
    if not written:
        return named, 1.0
    commonest = written.most_common(1)[0][0]
    target = named if unit_factor(commonest, named) else commonest
    factors = np.array([unit_factor(unit or target, target) or np.nan for unit in units])
    bare = numerals.is_number & np.array([not unit for unit in units])
    if np.isnan(factors).any():
        raise grid.refuse(
            column,
            np.isnan(factors)[column.index],
            f"cannot be turned into {target}",
            "Use one unit in a column.",
        )
    if bare.any() and target != named and (len(written) > 1 or not is_known_unit(target)):
        odd = bare if len(written) > 1 else numerals.is_number & ~bare
        raise grid.refuse(
            column, odd[column.index], "is written unlike the rest", "Give every cell its unit, or none."
        )
    return target, factors


def holds_numbers(column: Column) -> bool:
    """Whether it has numbers, and nothing else but empty cells."""
    numerals = column.numerals
    return bool(numerals.is_number.any() and (numerals.is_number | numerals.missing).all())


def unit_in_name(name: str) -> str:
    """The unit in a heading like "time (ms)", "speed [MB/s]" or "time_ms"."""
    if (match := _BRACKETED_UNIT.search(name)) and (
        is_known_unit(match[1]) or "/" in match[1] or len(match[1]) < 3
    ):
        return match[1]
    match = _TRAILING_UNIT.search(name)
    return match[1] if match and not re.search(r"(?:per.|/)s(?:ec)?$", name, re.IGNORECASE) else ""


def without_unit(name: str) -> str:
    return _BRACKETED_UNIT.sub("", name).strip()


def switch_values(column: Column) -> list[int | None]:
    """For each of the column's texts 1 if it says on, 0 if it says off, else None."""
    lowered = [text.lower() for text in column.texts]
    words = set(lowered) - {""}
    letters = next((pair for pair in _SWITCH_LETTERS if words <= pair.keys()), {})
    return [letters.get(text, _SWITCH_WORDS.get(text)) for text in lowered]


def holds_switch(column: Column) -> bool:
    values = switch_values(column)
    said = np.array([value is not None for value in values], bool)
    none = np.array([text.lower() == "none" for text in column.texts], bool)
    return bool(said.any() and (said | (column.numerals.missing & ~none)).all())
