"""A grid from whatever holds the table: a text file, a workbook, SPL Conqueror's XML or a pandas table."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from perfluence.core.errors import InputError, located
from perfluence.core.limits import MAX_TEXT_BYTES
from perfluence.core.space import Space
from perfluence.formats.columns import Column, Grid
from perfluence.formats.files import PathLike, decode, open_input
from perfluence.formats.grid import parse_grid
from perfluence.formats.streams import head_text, text_chunks
from perfluence.formats.tables.splc import is_headerless_csv, read_headerless_csv, read_measurements_xml

if TYPE_CHECKING:
    import pandas

TableSource: TypeAlias = "PathLike | pandas.DataFrame"


def open_table(
    source: TableSource, space: Space | None = None, *, sheet: str | None = None, decimal: str | None = None
) -> Grid:
    grid = _file_grid(source, space, sheet) if isinstance(source, str | os.PathLike) else _frame_grid(source)
    if not len(grid):
        raise InputError("the table has no rows", where=grid.source, remedy="Put them under the header.")
    return replace(grid, decimal=grid.decimal or decimal)


def is_xml(head: str) -> bool:
    start = head.lstrip()[:2]
    return start[:1] == "<" and (start[1:].isalpha() or start[1:] in ("?", "!"))


def _file_grid(path: PathLike, space: Space | None, sheet: str | None) -> Grid:
    source = str(path)
    with located(source), open_input(path) as stream:
        head = head_text(stream)
        if is_xml(head):
            return read_measurements_xml(text_chunks(stream), source, space)
        content = stream.read(MAX_TEXT_BYTES + 1)
        if len(content) > MAX_TEXT_BYTES:
            raise InputError(
                f"the table is over the limit of {MAX_TEXT_BYTES // 1024**2} MiB", remedy="Split it."
            )
        if is_headerless_csv(head):
            return read_headerless_csv(decode(content, source), source, space)
        return parse_grid(content, source, sheet)


def _frame_grid(frame: Any) -> Grid:
    if not hasattr(frame, "reset_index") or not hasattr(frame, "columns"):
        raise InputError(
            f"a {type(frame).__name__} cannot be read as a table", remedy="Give a path or a pandas DataFrame."
        )
    if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(named)
    columns = tuple(_frame_column(name, series) for name, series in frame.items())
    # Rows are counted from 0 there.
    return Grid("the pandas table", columns, np.arange(len(frame)), line_word="row", decimal=".")


def _frame_column(name: object, series: Any) -> Column:
    if series.dtype.kind == "m":
        return _frame_column(name, series.dt.total_seconds()).mapped(lambda text: text and f"{text} s")
    heading = " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name)
    cells = (
        "" if empty else str(value).strip()
        for value, empty in zip(series.tolist(), series.isna().tolist(), strict=True)
    )
    return Column.of(heading, cells)
