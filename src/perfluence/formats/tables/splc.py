"""SPL Conqueror's measurement files that list each row's options: both XML variants, and CSV without a header."""

import itertools
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from perfluence.core.errors import InputError, shortened
from perfluence.core.limits import MAX_OPTIONS
from perfluence.core.numbers import Numerals, is_plain_number
from perfluence.formats.columns import Column, Grid
from perfluence.formats.grid import MAX_CELLS
from perfluence.formats.xml import stream_xml
from perfluence.spaces.space import Space

_SWITCH_CELLS = ("Configuration", "BinaryOptions")
_NUMBER_CELLS = ("Variable Features", "NumericOptions")
_ID_CELL, _ID_SEPARATOR = "ConfigID", "%;%"
_NAME_AND_VALUE = re.compile(r"([^;\s]+)[;\s]+([^;\s]+)")
_SAMPLE_LINES = 50
_UNNAMED_METRIC = "performance"


class _Rows:
    """Collects rows that name only some of the columns."""

    def __init__(self, source: str, space: Space | None) -> None:
        self._source = source
        self._lines = array("q")
        self._switches: dict[str, int] = defaultdict(itertools.count().__next__)
        self._on, self._on_counts = array("i"), array("i")
        self._cells: dict[str, tuple[array[int], list[str]]] = defaultdict(lambda: (array("i"), []))
        self._numeric: dict[str, None] = {}
        # The root is on whether or not a row lists it.
        roots = [each.name for each in space.options if each.mandatory and not each.parent] if space else []
        self._implied = {"", "root", *roots}

    def add(self, line: int, on: Sequence[str], numbers: dict[str, str], metrics: dict[str, str]) -> None:
        row = len(self._lines)
        self._lines.append(line)
        self._on.extend(map(self._switches.__getitem__, on))
        self._on_counts.append(len(on))
        self._numeric.update(dict.fromkeys(numbers))
        for name, text in (*numbers.items(), *metrics.items()):
            rows, texts = self._cells[name]
            rows.append(row)
            texts.append(text)
        width = len(self._switches) + len(self._cells)
        if width > MAX_OPTIONS or width * row > MAX_CELLS:
            raise InputError(
                f"the table is over the limit of {MAX_OPTIONS:,} columns or {MAX_CELLS:,} cells",
                remedy="Split it.",
            )

    def grid(self, decimal: str | None = None) -> Grid:
        count = len(self._lines)
        on = np.zeros((len(self._switches), count), np.int32)
        on[np.asarray(self._on), np.repeat(np.arange(count, dtype=np.int32), self._on_counts)] = 1
        every_row = np.ones(count, bool)
        columns = [
            Column(name, ("0", "1"), on[at]).take(every_row)
            for name, at in self._switches.items()
            if name not in self._implied
        ]
        options = (*(column.name for column in columns), *self._numeric)
        for name, (rows, texts) in self._cells.items():
            cells = np.full(count, "", object)
            cells[np.asarray(rows)] = texts
            columns.append(Column.of(name, cells))
        return Grid(
            self._source, tuple(columns), np.asarray(self._lines), decimal=decimal, listed_options=options
        )


class _Listener:
    def __init__(self, rows: _Rows, space: Space | None) -> None:
        self._rows, self._space = rows, space
        self._separator = ""
        self._line, self._multiple = 0, False
        self._cells: dict[str, str] = {}
        self._column = ""
        self._text: list[str] = []

    def open(self, tag: str, attributes: dict[str, str], line: int) -> None:
        first = next(iter(attributes.values()), "").strip()
        if not self._separator:
            if tag != "results":
                raise InputError(
                    f"this XML file holds <{tag}>, not SPL Conqueror's measurements (<results>)",
                    remedy="Give a table of measurements; a feature model goes after --space.",
                )
            self._separator = attributes.get("separator") or ","
        elif tag == "row":
            self._line, self._multiple, self._cells = line, first.lower() == "true", {}
        elif tag == "data":
            if not first or first in self._cells:
                raise InputError(
                    "a <data> cell needs a column name of its own",
                    where=f"line {line}",
                    remedy='Add column="NAME".',
                )
            self._column, self._text = first, []

    def data(self, text: str) -> None:
        if self._column:
            self._text.append(text)

    def end(self, tag: str) -> None:
        if tag == "data":
            self._cells[self._column] = "".join(self._text).strip()
            self._column = ""
        elif tag == "row":
            self._add_row()

    def _add_row(self) -> None:
        on: list[str] = []
        numbers: dict[str, str] = {}
        metrics: dict[str, list[str]] = {}
        for name, text in self._cells.items():
            if name in _SWITCH_CELLS:
                on.extend(map(str.strip, text.split(",")))
            elif name in _NUMBER_CELLS:
                numbers.update(self._pairs(text))
            elif name == _ID_CELL:
                self._read_id(text, on, numbers)
            else:
                parts = text.split(self._separator) if self._multiple else [text]
                # These files have no thousands marks, and may mix both decimal marks.
                metrics[name] = [part.strip().replace(",", ".") for part in parts if part.strip()]
        for repetition in range(max(map(len, metrics.values()), default=0) or 1):
            cells = {name: texts[repetition] for name, texts in metrics.items() if repetition < len(texts)}
            self._rows.add(self._line, on, numbers, cells)

    def _pairs(self, text: str) -> Iterable[tuple[str, str]]:
        for pair in filter(None, map(str.strip, text.split(","))):
            match = _NAME_AND_VALUE.fullmatch(pair)
            if match is None:
                raise InputError(
                    f"'{shortened(pair)}' is not a numeric option with its value",
                    where=f"line {self._line}",
                    remedy="Write it like size;16.",
                )
            yield match[1], match[2]

    def _read_id(self, text: str, on: list[str], numbers: dict[str, str]) -> None:
        """A name runs into its value here (size16), so only the declared names tell it from level1."""
        if self._space is None:
            raise InputError(
                "rows with a ConfigID cannot be read without the options' names",
                where=f"line {self._line}",
                remedy="Give the model with --space.",
            )
        joined = self._multiple and _ID_SEPARATOR not in text
        for token in _regrouped(text.split("_"), self._space) if joined else text.split(_ID_SEPARATOR):
            if pair := _numeric_token(token.strip(), self._space):
                numbers[pair[0]] = pair[1]
            else:
                on.append(token.strip())


def _numeric_token(token: str, space: Space) -> tuple[str, str] | None:
    if token in space:
        return None
    for end in range(len(token) - 1, len(token.rstrip("0123456789.,-")) - 1, -1):
        name, value = token[:end], token[end:].replace(",", ".")
        if name in space and not space[name].is_switch and is_plain_number(value):
            return name, value
    return None


def _regrouped(pieces: list[str], space: Space) -> Iterable[str]:
    """Tokens that were joined by the underscores that names hold too; the longest declared name wins."""
    longest = max((name.count("_") for name in space.names), default=0) + 1
    while pieces:
        tokens = ("_".join(pieces[:size]) for size in range(min(longest, len(pieces)), 0, -1))
        token = next((each for each in tokens if each in space or _numeric_token(each, space)), pieces[0])
        yield token
        del pieces[: token.count("_") + 1]


def read_measurements_xml(chunks: Iterable[str], source: str, space: Space | None) -> Grid:
    """Streamed. A cell with several measurements gives a row for each."""
    rows = _Rows(source, space)
    stream_xml(chunks, _Listener(rows, space))
    return rows.grid(".")


def _cells(line: str) -> list[str]:
    return [cell for cell in map(str.strip, line.split(";")) if cell]


def is_headerless_csv(head: str) -> bool:
    """Whether the first lines each hold names and then one number."""
    lines = [cells for cells in map(_cells, head.split("\n", _SAMPLE_LINES)[:-1]) if cells]
    numbers = [Numerals.of(cells).is_number for cells in lines]
    return any(len(cells) > 1 for cells in lines) and all(row[-1] and row.sum() == 1 for row in numbers)


def read_headerless_csv(text: str, source: str, space: Space | None) -> Grid:
    rows = _Rows(source, space)
    for line, cells in enumerate(map(_cells, text.split("\n")), 1):
        if cells:
            rows.add(line, cells[:-1], {}, {_UNNAMED_METRIC: cells[-1].replace(",", ".")})
    return rows.grid(".").noting(
        "there is no header: each line is read as the options that are on, then a value"
    )
