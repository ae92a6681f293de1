"""Finding a table's header among titles, remarks and a row of units."""

import re
from collections import Counter
from collections.abc import Sequence

from perfluence.formats.numbers import Numerals, is_known_unit, is_missing
from perfluence.formats.tables.statuses import STATUS_WORDS

_BRACKETED = re.compile(r"[(\[][^()\[\]]{1,16}[)\]]")


def find_header(sample: Sequence[list[str]]) -> tuple[list[str], int]:
    """The names, and where the data starts among these first rows, none of which is empty."""
    top = _header_position(sample)
    while _is_under_title(sample, top + 1):
        top += 1
    header = list(sample[top])
    if is_comment(header):
        header[0] = header[0].lstrip("# ")
    if not _is_row_of_units(sample, top + 1):
        return header, top + 1
    for at, unit in enumerate(sample[top + 1][: len(header)]):
        if unit.strip("-"):
            header[at] += f" ({unit.strip('()[]')})"
    return header, top + 2


def is_comment(cells: Sequence[str]) -> bool:
    return cells[0].startswith("# ") if cells else False


def _is_text(cells: Sequence[str]) -> bool:
    return not Numerals.of(cells).is_number.any()


def _header_position(sample: Sequence[list[str]]) -> int:
    """The first row that fills the table's columns; most titles and remarks above it do not."""
    rows = [at for at, cells in enumerate(sample) if not is_comment(cells)] or [0]
    wide = [at for at in rows if sum(map(bool, sample[at])) > 1] or rows
    counts = Counter(column for at in wide for column, cell in enumerate(sample[at]) if cell)
    used = sorted(column for column, count in counts.items() if 2 * count > len(wide))
    # The first column may be the nameless index of a data frame.
    needed = used[1:] if len(used) > 1 else used

    def covered(at: int) -> int:
        return sum(column < len(sample[at]) and bool(sample[at][column]) for column in needed)

    first = next((at for at in rows if covered(at) == len(needed)), rows[0])
    if _is_text(sample[first]):
        return first
    # That may be data, under a header that has a gap or a # in front, or is too short.
    above = [at for at in range(first) if _is_text(sample[at]) and covered(at)]
    return max(above, key=lambda at: (covered(at), at), default=first)


def _is_under_title(sample: Sequence[list[str]], at: int) -> bool:
    """Whether this row is the real header: it has names over numbers, and they never come again."""
    if at + 1 >= len(sample) or _is_row_of_units(sample, at):
        return False
    cells, below = sample[at], sample[at + 1 :]
    names = [cell for cell in cells if cell]
    is_data = any(is_missing(name) or name.lower() in STATUS_WORDS for name in names)
    if is_data or len(set(names)) < max(len(names), 2) or not _is_text(cells) or is_comment(cells):
        return False
    numeric = [column for column, is_number in enumerate(Numerals.of(below[0]).is_number) if is_number]
    if not numeric or numeric[-1] >= len(cells) or not all(cells[column] for column in numeric if column):
        return False
    # One odd word in a column of numbers may be a value, such as "auto"; then the row above is no title.
    is_title = (
        len(numeric) > 1 or sum(map(bool, sample[at - 1])) != len(names) or not _is_text(sample[at - 1])
    )
    return is_title and not any(
        name and name == cell for row in below for name, cell in zip(cells, row, strict=False)
    )


def _is_row_of_units(sample: Sequence[list[str]], at: int) -> bool:
    """Only over numbers: m and s may be values of an option."""
    if at + 1 >= len(sample):
        return False
    below = sample[at + 1]
    units = {column: cell for column, cell in enumerate(sample[at]) if cell not in ("", "-")}
    if not all(is_known_unit(cell) or _BRACKETED.fullmatch(cell) for cell in units.values()):
        return False
    return bool(
        Numerals.of([below[column] if column < len(below) else "" for column in units]).is_number.all()
    )
