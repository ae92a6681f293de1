"""A table as text, by column, with the line that each row came from."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from perfluence.core.errors import InputError, listed, suggest
from perfluence.core.types import Bools, Ints
from perfluence.formats.numbers import Numerals

UNNAMED = "unnamed column "  # and its number

_LINES_NAMED = 8
_NOTES_SHOWN = 12


@dataclass(frozen=True, eq=False)
class Column:
    """Each distinct text is kept, and later parsed, once."""

    name: str
    texts: tuple[str, ...]
    index: NDArray[np.int32]  # each row's place in `texts`

    @staticmethod
    def of(name: str, cells: Iterable[str]) -> "Column":
        places: dict[str, int] = defaultdict(itertools.count().__next__)
        index = np.fromiter(map(places.__getitem__, cells), np.int32)
        return Column(name, tuple(places), index)

    def cells(self) -> list[str]:
        return list(np.array(self.texts, object)[self.index])

    def cell(self, row: int) -> str:
        return self.texts[int(self.index[row])]

    def where(self, test: Callable[[str], object]) -> Bools:
        return np.array([bool(test(text)) for text in self.texts], bool)[self.index]

    def mapped(self, change: Callable[[str], str]) -> "Column":
        changed = Column.of(self.name, map(change, self.texts))
        return self if changed.texts == self.texts else replace(changed, index=changed.index[self.index])

    def take(self, rows: Bools | Ints) -> "Column":
        index = self.index[rows]
        used = np.bincount(index, minlength=len(self.texts)) > 0
        texts = tuple(itertools.compress(self.texts, used.tolist()))
        return Column(self.name, texts, (np.cumsum(used, dtype=np.int32) - 1)[index])

    @cached_property
    def numerals(self) -> Numerals:
        return Numerals.of(self.texts)


@dataclass(frozen=True, eq=False)
class Grid:
    source: str  # the file's name, for messages
    columns: tuple[Column, ...]
    lines: Ints
    notes: tuple[str, ...] = ()
    decimal: str | None = None  # the decimal mark, where the user or the file states it
    line_word: str = "line"
    # Set by files that list each row's options by name; any option that no row lists is off.
    listed_options: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if twice := [name for name, count in Counter(self.header).items() if count > 1]:
            raise InputError(
                f"two columns are named {listed(twice)}", where=self.source, remedy="Give each its own name."
            )

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def header(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return dict(zip(self.header, self.columns, strict=True))

    @cached_property
    def _by_plain_name(self) -> dict[str, list[Column]]:
        found = defaultdict(list)
        for column in self.columns:
            found[plain_name(column.name) or column.name].append(column)
        return dict(found)

    def find(self, name: str) -> Column | None:
        """The column of that name, or the only one that differs from it just in case and punctuation."""
        similar = self._by_plain_name.get(plain_name(name), [])
        return self.by_name.get(name) or (similar[0] if len(similar) == 1 else None)

    def column(self, name: str) -> Column:
        column = self.find(name)
        if column is None:
            raise InputError(
                f"there is no column '{name}'", where=self.source, remedy=suggest(name, self.header)
            )
        return column

    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(column.cells() for column in self.columns), strict=True))

    def take(self, rows: Bools) -> "Grid":
        if rows.all():
            return self
        return replace(
            self, columns=tuple(column.take(rows) for column in self.columns), lines=self.lines[rows]
        )

    def noting(self, *notes: str) -> "Grid":
        return replace(self, notes=(*self.notes, *notes))

    def name_lines(self, rows: Bools) -> str:
        """As in "lines 3, 7 and 2 more"."""
        lines = np.unique(self.lines[rows]).tolist()
        return f"{self.line_word}{'s' if len(lines) > 1 else ''} {listed(lines, _LINES_NAMED)}"

    def count_rows(self, rows: Bools) -> str:
        """As in "2 rows (lines 3, 7)"."""
        count = len(np.unique(self.lines[rows]))
        return f"{count:,} row{'s' if count > 1 else ''} ({self.name_lines(rows)})"

    def refuse(self, column: Column, rows: Bools, cause: str, remedy: str) -> InputError:
        """The error for the first of these cells; `cause` continues a sentence that starts with its text."""
        row, others = int(rows.argmax()), int(rows.sum()) - 1
        more = f" (and {others:,} more like it)" if others else ""
        return InputError(
            f"'{shortened(column.cell(row))}'{more} {cause}",
            where=f"{self.source}, {self.line_word} {self.lines[row]}, column '{shortened(column.name)}'",
            remedy=remedy,
        )


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).lower()


def shortened(text: str, length: int = 60) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def capped(notes: Sequence[str]) -> tuple[str, ...]:
    """A note for each of a thousand columns would bury the answer."""
    more = len(notes) - _NOTES_SHOWN
    return (*notes[:_NOTES_SHOWN], f"and {more:,} more notes like these") if more > 1 else tuple(notes)


def grid_of(source: str, columns: Sequence[Column], line_word: str) -> Grid:
    """Of columns that a program made, so with decimal points. Rows are numbered from 1."""
    return Grid(
        source, tuple(columns), np.arange(1, len(columns[0].index) + 1), decimal=".", line_word=line_word
    )
