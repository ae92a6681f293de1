"""Writing CSV that no spreadsheet takes for formulas."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence

from perfluence.core.dataset import Dataset
from perfluence.core.errors import InputError
from perfluence.formats.files import PathLike, plain_suffix, write_text
from perfluence.formats.numbers import is_plain_number
from perfluence.formats.tables.layout import dataset_columns

# Apostrophes of the text's own count too, so that taking one off always restores it.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")


def guard(text: str) -> str:
    """An apostrophe in front of text that a spreadsheet would compute."""
    return f"'{text}" if _FORMULA.match(text) and not is_plain_number(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _cell(value: object) -> object:
    if isinstance(value, str):
        return guard(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return int(value) if isinstance(value, bool) else value


def csv_text(header: Sequence[str], rows: Iterable[Iterable[object]], delimiter: str = ",") -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    writer.writerow(map(guard, header))
    writer.writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def write_csv(path: PathLike, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Atomically. None and NaN are empty cells. A name in .tsv gets tabs; .gz and .xz are packed."""
    if plain_suffix(path) in (".xlsx", ".xls", ".ods", ".json"):
        raise InputError("tables are written as CSV", where=str(path), remedy="End the name in .csv or .tsv.")
    write_text(path, csv_text(header, rows, "\t" if plain_suffix(path) == ".tsv" else ","))


def write_dataset(path: PathLike, data: Dataset) -> None:
    """A row per run, in the layout that reads back with no flags."""
    columns = dataset_columns(data)
    write_csv(path, list(columns), zip(*columns.values(), strict=True))
