"""Table columns: readable on the page, and plain numbers in the CSV file."""

import math
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from perfluence.compare.finding import Finding
from perfluence.core import words
from perfluence.core.metric import Metric
from perfluence.pages.blocks import TableColumn

# Longer tables are cut short on the page and whole in their CSV file.
MOST_ROWS_SHOWN = 60
_MISSING = "–"

Numbers: TypeAlias = Iterable[float | None]


def texts(title: str, values: Iterable[str]) -> TableColumn:
    cells = list(values)
    return TableColumn(title, cells[:MOST_ROWS_SHOWN], {title.lower(): cells})


def counts(title: str, values: Iterable[int]) -> TableColumn:
    numbers = [int(value) for value in values]
    return TableColumn(
        title, [f"{n:,}" for n in numbers[:MOST_ROWS_SHOWN]], {title.lower(): numbers}, numeric=True
    )


def plain_numbers(title: str, values: Numbers) -> TableColumn:
    numbers = _finite(values)
    cells = [_MISSING if number is None else f"{number:.2f}" for number in numbers[:MOST_ROWS_SHOWN]]
    return TableColumn(title, cells, {title.lower(): numbers}, numeric=True)


def shares(title: str, values: Numbers) -> TableColumn:
    numbers = _finite(values)
    cells = [_MISSING if share is None else words.percent(share) for share in numbers[:MOST_ROWS_SHOWN]]
    return TableColumn(title, cells, {f"{title.lower()} (%)": _in_percent(numbers)}, numeric=True)


def quantities(title: str, values: Numbers, unit: str, *bounds: Numbers, signed: bool = False) -> TableColumn:
    """`bounds` are the intervals' lower and upper ends, if there are any."""
    numbers = [_finite(column) for column in (values, *bounds)]

    def cell(value: float | None, low: float | None = None, high: float | None = None) -> str:
        if value is None:
            return _MISSING
        if low is None or high is None:
            return words.quantity(value, unit, signed=signed)
        return words.quantity_with_interval(value, low, high, unit, signed=signed)

    cells = [cell(*row) for row in zip(*(column[:MOST_ROWS_SHOWN] for column in numbers), strict=True)]
    return TableColumn(title, cells, _saved(title, unit, numbers), numeric=True)


def changes(title: str, values: Numbers, metric: Metric, *bounds: Numbers) -> TableColumn:
    """Relative changes, coloured by whether they are for the better."""
    numbers = [_finite(column) for column in (values, *bounds)]

    def cell(value: float | None, low: float | None = None, high: float | None = None) -> str:
        return _MISSING if value is None else words.percent_with_interval(value, low, high)

    cells = [cell(*row) for row in zip(*(column[:MOST_ROWS_SHOWN] for column in numbers), strict=True)]
    tones = [("worse" if metric.is_worse(share) else "better") if share else "" for share in numbers[0]]
    saved = _saved(title, "%", [_in_percent(column) for column in numbers])
    return TableColumn(title, cells, saved, numeric=True, tones=tones)


def findings(title: str, found: Sequence[Finding], sizes: Sequence[str], metric: Metric) -> TableColumn:
    """`sizes` are in words: a change may be relative, absolute, or only one of status."""
    numbers = [_in_percent(_finite(getattr(one, key) for one in found)) for key in ("change", "low", "high")]
    saved = {
        "kind": [str(one.kind) for one in found],
        **_saved(title, "%", numbers),
        **_saved("absolute", metric.unit, [[one.absolute for one in found]]),
    }

    return TableColumn(
        title,
        sizes[:MOST_ROWS_SHOWN],
        saved,
        numeric=True,
        tones=["worse" if one.worse else "better" for one in found],
    )


def _saved(title: str, unit: str, columns: Sequence[Sequence[object]]) -> dict[str, Sequence[object]]:
    names = [f"{title.lower()}{end}" + (f" ({unit})" if unit else "") for end in ("", " low", " high")]
    return dict(zip(names, columns, strict=False))


def _finite(values: Numbers) -> list[float | None]:
    return [None if value is None or not math.isfinite(value) else float(value) for value in values]


def _in_percent(numbers: Sequence[float | None]) -> list[float | None]:
    return [None if share is None else round(100 * share, 6) for share in numbers]
