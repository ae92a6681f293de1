"""The figures and CSV files of a page, numbered as its template meets them."""

from perfluence.core.types import Json
from perfluence.formats.csv_writer import csv_text
from perfluence.pages.blocks import Figure, Table


class Attachments:
    def __init__(self) -> None:
        self._plots: list[Json] = []
        self._files: list[str] = []

    def add_figure(self, figure: Figure) -> int:
        self._plots.append(figure.plot)
        return len(self._plots) - 1

    def add_table(self, table: Table) -> int:
        header, columns = zip(*table.saved, strict=True)
        self._files.append(csv_text(header, zip(*columns, strict=True)))
        return len(self._files) - 1

    def to_json(self) -> Json:
        return {"figures": self._plots, "tables": self._files}
