"""What a page is made of. Every string in a block is plain text: the templates escape it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, TypeAlias

from perfluence.core.types import Json

# Text with more characters may wrap in a table.
_LONG = 26


class Sized(NamedTuple):
    """A sentence around an amount, which the page sets off."""

    before: str
    size: str
    after: str
    worse: bool | None  # None: it goes both ways

    def __str__(self) -> str:
        return " ".join(filter(None, self[:3]))


Sentence: TypeAlias = str | Sized


@dataclass(frozen=True)
class Text:
    kind: ClassVar[str] = "text"
    text: str
    tone: str = ""  # "aside" or "warning"


@dataclass(frozen=True)
class Heading:
    kind: ClassVar[str] = "heading"
    text: str


@dataclass(frozen=True)
class CodeBlock:
    kind: ClassVar[str] = "code"
    text: str
    folded_under: str = ""  # a label to open it by; empty: always shown


@dataclass(frozen=True)
class Facts:
    """Labels, each with a few sentences."""

    kind: ClassVar[str] = "facts"
    entries: Mapping[str, Sequence[Sentence]]


@dataclass(frozen=True)
class Figure:
    kind: ClassVar[str] = "figure"
    title: str
    plot: Json  # plotly's `data` and `layout`
    caption: str = ""

    @property
    def has_cells(self) -> bool:
        return any(trace.get("type") == "heatmap" for trace in self.plot["data"][:1])


@dataclass(frozen=True)
class Gallery:
    """Small figures side by side."""

    kind: ClassVar[str] = "gallery"
    figures: Sequence[Figure]


@dataclass(frozen=True)
class TableColumn:
    title: str
    cells: Sequence[str]  # for the rows that are shown
    saved: Mapping[str, Sequence[object]]  # what stands for it in the CSV file: plain values, for every row
    numeric: bool = False
    tones: Sequence[str] = ()  # "better", "worse" or "" for each cell

    @cached_property
    def layout(self) -> str:
        return (
            "number" if self.numeric else "long" if max(map(len, self.cells), default=0) > _LONG else "short"
        )


@dataclass(frozen=True)
class Table:
    kind: ClassVar[str] = "table"
    title: str
    columns: Sequence[TableColumn]
    folded: bool = False
    most: int | None = None  # rows to show, if fewer than the columns hold
    caption: str = ""  # what the columns mean

    @property
    def shown(self) -> int:
        return len(self.columns[0].cells[: self.most])

    @property
    def saved(self) -> list[tuple[str, Sequence[object]]]:
        return [entry for column in self.columns for entry in column.saved.items()]

    @property
    def total(self) -> int:
        return len(self.saved[0][1])


@dataclass(frozen=True)
class Included:
    """Fixed HTML from one of the page's templates, for its scripts to fill."""

    kind: ClassVar[str] = "template"
    name: str


Block: TypeAlias = Text | Heading | CodeBlock | Facts | Figure | Gallery | Table | Included
