"""Table columns: readable on the page, and plain numbers in the CSV file."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from perfluence.core import words
from perfluence.core.metric import Metric
from perfluence.pages.blocks import TableColumn
from perfluence.pages.style import unitless

# Longer tables are cut short on the page and whole in their CSV file.
MOST_ROWS_SHOWN = 60
_MISSING = "–"

Numbers: TypeAlias = Iterable[float | None]


def texts(title: str, values: Iterable[str]) -> TableColumn:
    cells = list(values)
    return TableColumn(title, cells[:MOST_ROWS_SHOWN], {title.lower(): cells})


def counts(title: str, values: Iterable[int]) -> TableColumn:
    numbers = [int(value) for value in values]
    return TableColumn(title, _cells("{:,}".format, numbers), {title.lower(): numbers}, numeric=True)


def plain_numbers(title: str, values: Numbers) -> TableColumn:
    numbers = finite(values)
    return TableColumn(title, _cells("{:.2f}".format, numbers), {title.lower(): numbers}, numeric=True)


def shares(title: str, values: Numbers) -> TableColumn:
    numbers = finite(values)
    return TableColumn(
        title, _cells(words.percent, numbers), for_csv(title, "%", [in_percent(numbers)]), numeric=True
    )


def quantities(title: str, values: Numbers, unit: str, *bounds: Numbers, signed: bool = False) -> TableColumn:
    """`bounds` are the intervals' lower and upper ends, if there are any."""
    title, numbers = unitless(title, unit), [finite(column) for column in (values, *bounds)]

    def cell(value: float, low: float | None = None, high: float | None = None) -> str:
        return words.quantity_with_interval(value, low, high, unit, signed=signed)

    return TableColumn(title, _cells(cell, *numbers), for_csv(title, unit, numbers), numeric=True)


def changes(title: str, values: Numbers, metric: Metric, *bounds: Numbers) -> TableColumn:
    """Relative changes, coloured by whether they are for the better."""
    numbers = [finite(column) for column in (values, *bounds)]

    def cell(value: float, low: float | None = None, high: float | None = None) -> str:
        return words.percent_with_interval(value, low, high)

    tones = [("worse" if metric.is_worse(share) else "better") if share else "" for share in numbers[0]]
    saved = for_csv(title, "%", [in_percent(column) for column in numbers])
    return TableColumn(title, _cells(cell, *numbers), saved, numeric=True, tones=tones)


def _cells(in_words: Callable[..., str], *columns: Sequence[float | None]) -> list[str]:
    """The rows that are shown, in words. The first column has the values, and any others their bounds."""
    rows = zip(*(column[:MOST_ROWS_SHOWN] for column in columns), strict=True)
    return [_MISSING if row[0] is None else in_words(*row) for row in rows]


def for_csv(title: str, unit: str, columns: Sequence[Sequence[object]]) -> dict[str, Sequence[object]]:
    names = [
        f"{unitless(title, unit).lower()}{end}" + (f" ({unit})" if unit else "")
        for end in ("", " low", " high")
    ]
    return dict(zip(names, columns, strict=False))


def finite(values: Numbers) -> list[float | None]:
    return [None if value is None or not math.isfinite(value) else float(value) for value in values]


def in_percent(numbers: Sequence[float | None]) -> list[float | None]:
    return [None if share is None else round(100 * share, 6) for share in numbers]
