"""Any ordinary CSV, TSV or .xlsx file as a grid: finds the header, and sets aside what is not data."""

import itertools
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from perfluence.core.errors import InputError, located
from perfluence.core.limits import MAX_OPTIONS, MAX_TEXT_BYTES
from perfluence.core.types import Bools
from perfluence.formats.columns import UNNAMED, Column, Grid, shortened
from perfluence.formats.csv_writer import unguard
from perfluence.formats.delimited import Row, split_rows
from perfluence.formats.files import PathLike, decode, open_input
from perfluence.formats.numbers import Numerals, is_known_unit
from perfluence.formats.streams import without_colours
from perfluence.formats.workbook import OLD_EXCEL_START, ZIP_START, sheet_rows

# Padded to the header's width; bounds memory where a few very long lines stand over many short ones.
MAX_CELLS = 150_000_000

_SAMPLE_ROWS = 200
_CELLS_AT_ONCE = 200_000
# Invisible marks go, and the full-width forms of East Asian keyboards become ASCII.
_PLAIN_CHARACTERS = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060")) | {
    0xFEE0 + code: code for code in range(0x21, 0x7F)
}
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"')  # how spreadsheets are told to leave 1.10 alone
_SUMMARY = re.compile(r"(?:grand |sub)?(?:totals?|sum|average|mean|avg|median|summe|gesamt):?", re.IGNORECASE)
_BRACKETED = re.compile(r"[(\[][^()\[\]]{1,16}[)\]]")
_RULE = re.compile(r"[-=:+_]{3,}")


def read_grid(path: PathLike, *, sheet: str | None = None, decimal: str | None = None) -> Grid:
    with open_input(path, MAX_TEXT_BYTES) as stream:
        return replace(parse_grid(stream.read(), str(path), sheet), decimal=decimal)


def parse_grid(content: bytes, source: str, sheet: str | None = None) -> Grid:
    with located(source):
        if content.startswith(OLD_EXCEL_START):
            raise InputError("this is an old or a locked Excel workbook", remedy="Save it as .xlsx or CSV.")
        if content.startswith(ZIP_START):
            rows, notes = sheet_rows(content, sheet)
            return grid_from_rows(rows, source, "row").noting(*notes)
        return grid_from_rows(split_rows(decode(content, source)), source)


def clean(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_PLAIN_CHARACTERS))
    text = without_colours(text).strip()
    if text.startswith("=") and (kept := _KEPT_AS_TEXT.fullmatch(text)):
        return kept[1]
    return unguard(text)


def grid_from_rows(rows: Iterable[Row], source: str, line_word: str = "line") -> Grid:
    filled = (row for row in rows if any(map(str.strip, row[1])))
    raw = list(itertools.islice(filled, _SAMPLE_ROWS))
    sample = [(line, [clean(cell) for cell in cells]) for line, cells in raw]
    if not sample:
        raise InputError("the table is empty", remedy="Give a header and a row for each measurement.")
    top = _header_position([cells for _, cells in sample])
    line, header = sample[top]
    if len(header) > MAX_OPTIONS:
        raise InputError(
            f"{len(header):,} columns are over the limit of {MAX_OPTIONS:,}", remedy="Leave some out."
        )
    if Numerals.of([cell for cell in header if cell]).is_number.all():
        raise InputError(
            "the table has no header", where=f"{line_word} {line}", remedy="Put a row of column names on top."
        )
    body = raw[top + 1 :]
    if body and _is_row_of_units(sample[top + 1][1]):
        units, body = sample[top + 1][1] + [""] * len(header), body[1:]
        header = [
            f"{name} ({unit.strip('()[]')})" if unit.strip("-") else name
            for name, unit in zip(header, units, strict=False)
        ]
    grid = _collect(itertools.chain(body, filled), header, source, line_word)
    return _without_unused_columns(_without_remarks(grid, header))


def _header_position(sample: Sequence[list[str]]) -> int:
    """The first row that fills the table's columns; titles and remarks above it do not."""
    rows = [cells for cells in sample if not _is_comment(cells)] or sample
    wide = [cells for cells in rows if sum(map(bool, cells)) > 1] or rows
    counts = Counter(at for cells in wide for at, cell in enumerate(cells) if cell)
    used = sorted(at for at, count in counts.items() if 2 * count > len(wide))
    # The first column may be the nameless index of a data frame.
    needed = used[1:] if len(used) > 1 else used

    def covered(cells: list[str]) -> int:
        return sum(at < len(cells) and bool(cells[at]) for at in needed)

    def is_text(cells: list[str]) -> bool:
        return not Numerals.of(cells).is_number.any()

    first = next((cells for cells in rows if covered(cells) == len(needed)), rows[0])
    position = next(at for at, cells in enumerate(sample) if cells is first)
    if position and not is_text(
        first
    ):  # a row of data, so the header has a gap, a # in front, or is too short
        above = [at for at in range(position) if is_text(sample[at]) and covered(sample[at])]
        position = max(above, key=lambda at: (covered(sample[at]), at), default=position)
    if _is_comment(sample[position]):
        sample[position][0] = sample[position][0].lstrip("# ")
    return position


def _is_comment(cells: Sequence[str]) -> bool:
    return cells[0].startswith("# ") if cells else False


def _is_row_of_units(cells: Sequence[str]) -> bool:
    return all(cell in ("", "-") or is_known_unit(cell) or _BRACKETED.fullmatch(cell) for cell in cells)


def _collect(rows: Iterator[Row], header: Sequence[str], source: str, line_word: str) -> Grid:
    width = len(header)
    places: list[dict[str, int]] = [defaultdict(itertools.count().__next__) for _ in header]
    parts: list[list[np.ndarray]] = [[np.zeros(0, np.int32)] for _ in header]
    lines: list[int] = []
    while chunk := list(itertools.islice(rows, _CELLS_AT_ONCE // width + 1)):
        lines.extend(line for line, _ in chunk)
        if len(lines) * width > MAX_CELLS:
            raise InputError(f"the table is over the limit of {MAX_CELLS:,} cells", remedy="Split it.")
        even = [
            cells if len(cells) == width else _fitted(cells, width, f"{line_word} {line}")
            for line, cells in chunk
        ]
        for place, part, cells in zip(places, parts, zip(*even, strict=True), strict=True):
            part.append(np.fromiter(map(place.__getitem__, cells), np.int32, len(cells)))
    columns = tuple(
        Column(" ".join(name.split()) or f"{UNNAMED}{at}", tuple(place), np.concatenate(part)).mapped(clean)
        for at, (name, place, part) in enumerate(zip(header, places, parts, strict=True), 1)
    )
    return Grid(source, columns, np.array(lines, np.int64), line_word=line_word)


def _fitted(cells: list[str], width: int, where: str) -> list[str]:
    if _is_comment(cells):
        cells = cells[:1]
    if any(map(str.strip, cells[width:])):
        raise InputError(
            f"the row has {len(cells)} cells, but the header has {width} ('{shortened(', '.join(cells))}')",
            where=where,
            remedy='Name every column, and put "quotation marks" round cells that hold the separator.',
        )
    return cells[:width] + [""] * (width - len(cells))


def _without_remarks(grid: Grid, header: Sequence[str]) -> Grid:
    """Comments, rules, repeated headers, and the totals and footnotes under the table."""
    filled = sum(column.where(bool).astype(np.int32) for column in grid.columns)
    repeated, ruled = np.ones((2, len(grid)), bool)
    for name, column in zip(header, grid.columns, strict=True):
        repeated &= column.where(name.__eq__)
        ruled &= column.where(lambda text: not text or _RULE.fullmatch(text))
    comments = grid.columns[0].where(lambda text: text.startswith("#")) & (filled == 1)
    comments |= grid.columns[0].where(lambda text: text.startswith("# "))
    grid = grid.take(~(repeated | ruled | comments))
    if (footer := _footer(grid)).any():
        return grid.take(~footer).noting(
            f"skipped {grid.count_rows(footer)} of totals or remarks under the table"
        )
    return grid


def _footer(grid: Grid) -> Bools:
    footer = np.zeros(len(grid), bool)
    for row in range(len(grid) - 1, max(len(grid) - _SAMPLE_ROWS, 0), -1):
        filled = [column for column in grid.columns if column.cell(row)]
        label, others = filled[0], filled[0].take(np.arange(row))
        is_new = label.cell(row) not in others.texts and not Numerals.of([label.cell(row)]).is_number[0]
        # "mean" may well be a value of an option; then the rest of its row is filled too.
        is_odd = len(filled) < len(grid.columns) or others.numerals.is_number.any()
        is_total = _SUMMARY.fullmatch(label.cell(row)) and (is_odd or "total" in label.cell(row).lower())
        if not (is_new and (is_total or len(filled) == 1 < len(grid.columns))):
            break
        footer[row] = True
    return footer


def _without_unused_columns(grid: Grid) -> Grid:
    used = (column for column in grid.columns if any(column.texts) or not column.name.startswith(UNNAMED))
    return replace(grid, columns=tuple(used))
