"""An .xlsx sheet as rows of text."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from perfluence.core.errors import InputError, PerfluenceError, listed, require_known
from perfluence.core.extras import require
from perfluence.core.limits import MAX_TEXT_BYTES
from perfluence.formats.delimited import Row

ZIP_START = b"PK\x03\x04"
OLD_EXCEL_START = b"\xd0\xcf\x11\xe0"

_FIXED_DECIMALS = re.compile(r"0\.(0+)")
_ENTITY = re.compile(rb"<\0?!\0?E\0?N\0?T\0?I\0?T\0?Y")
_SAMPLE_ROWS = 50


def sheet_rows(content: bytes, sheet: str | None) -> tuple[Iterator[Row], list[str]]:
    """The rows of the named sheet, or of the only one that holds a table; and notes."""
    openpyxl = require("openpyxl", "excel", "Reading a workbook")
    with _damage_refused():
        _check_archive(content)
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        sheets = {each.title: each for each in book.worksheets}
        if sheet is not None:
            require_known("sheet", sheet, sheets)
            return _rows(sheets[sheet]), []
        tables = [
            name for name, each in sheets.items() if each.sheet_state == "visible" and _holds_table(each)
        ]
        if len(tables) > 1:
            raise InputError(
                f"the sheets {listed(tables)} each hold a table", remedy="Name one with --sheet."
            )
        name = tables[0] if tables else next(iter(sheets))
        return _rows(sheets[name]), [f"read the sheet '{name}'"] if len(sheets) > 1 else []


@contextmanager
def _damage_refused() -> Iterator[None]:
    """openpyxl raises whatever its zip, XML and number parsers raise."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which do not matter here
            yield
    except PerfluenceError:
        raise
    except Exception as error:
        raise InputError(
            f"this is not a readable .xlsx workbook ({error})", remedy="Save it again, as .xlsx or CSV."
        ) from error


def _check_archive(content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_TEXT_BYTES:
            raise InputError(
                f"the workbook unpacks to over the limit of {MAX_TEXT_BYTES // 1024**2} MiB",
                remedy="Save it as CSV.",
            )
        if any(_ENTITY.search(archive.read(part)) for part in archive.infolist()):
            raise InputError(
                "the workbook declares XML entities, which are not expanded", remedy="Save it again."
            )


def _holds_table(sheet: Any) -> bool:
    sheet.reset_dimensions()
    rows = sheet.iter_rows(max_row=_SAMPLE_ROWS, values_only=True)
    return sum(sum(value is not None for value in row) > 1 for row in rows) > 2


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some writers state a wrong size
    with _damage_refused():
        return iter(
            [(line, [_text(cell) for cell in row]) for line, row in enumerate(sheet.iter_rows(), 1) if row]
        )


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.timedelta):
        return f"{value.total_seconds()} s"
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, int | float) and not isinstance(value, bool):
        # A version such as 10.0 or 3.10 is stored as a number, and only its format keeps the zero.
        fixed = _FIXED_DECIMALS.fullmatch(cell.number_format or "")
        shown = f"{value:.{len(fixed[1])}f}" if fixed else str(value).removesuffix(".0")
        return shown if float(shown) == value else str(value)
    return "" if value is None else str(value)
