"""Predict configurations that need not have been measured."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from perfluence.core.errors import listed, located
from perfluence.core.extras import require_pandas
from perfluence.core.metric import Metric
from perfluence.core.types import Bools, Floats, Json
from perfluence.formats.columns import Column, Grid
from perfluence.formats.csv_writer import csv_text, guard, write_csv
from perfluence.formats.files import PathLike, plain_suffix, refuse_to_overwrite, write_text
from perfluence.formats.tables.configurations import Configurations, read_configurations
from perfluence.formats.tables.sources import TableSource
from perfluence.learning.caveats import unmeasured_values
from perfluence.learning.model import Model
from perfluence.learning.models import ModelSource, load_model, require_known_choices
from perfluence.spaces.rows import recoded

if TYPE_CHECKING:
    import pandas

_ADDED = ("predicted", "low", "high")


@dataclass(frozen=True, eq=False)
class Predictions:
    """Columns with a row for each row of the input."""

    metric: Metric
    predicted: Floats
    low: Floats  # 90 % interval
    high: Floats
    may_fail: Bools  # it failed when measured, or is like those that did
    output: Path | None
    notes: tuple[str, ...]
    _grid: Grid
    _frame: "pandas.DataFrame | None"

    def __repr__(self) -> str:
        return f"<Predictions of {self.metric.name} for {len(self.predicted):,} rows>"

    def _table(self, columns: Iterable[Column]) -> tuple[list[str], Iterator[tuple[object, ...]]]:
        cells = [*(column.cells() for column in columns), *(getattr(self, name).tolist() for name in _ADDED)]
        return [*_renamed(self._grid.header), *_ADDED], zip(*cells, strict=True)

    def to_csv(self) -> str:
        # Guarding each distinct text once is several times quicker than guarding every cell.
        header, rows = self._table(column.mapped(guard) for column in self._grid.columns)
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(rows)
        return csv_text(header, ()) + text.getvalue()

    def to_json(self) -> Json:
        keys = (*_ADDED, "may_fail")
        rows = zip(*(getattr(self, key).tolist() for key in keys), strict=True)
        return {
            "metric": self.metric.name,
            "unit": self.metric.unit,
            "rows": len(self.predicted),
            "output": None if self.output is None else str(self.output),
            "predictions": [dict(zip(keys, row, strict=True)) for row in rows],
        }

    def to_pandas(self) -> "pandas.DataFrame":
        """The input with `predicted`, `low` and `high`."""
        frame = self._frame
        if frame is None:
            read_csv = require_pandas().read_csv
            frame = read_csv(
                io.StringIO(csv_text(self._grid.header, self._grid.rows())),
                keep_default_na=False,
                na_values=[""],
            )
        frame = frame.set_axis(_renamed(list(frame.columns)), axis="columns")
        return frame.assign(**{name: getattr(self, name) for name in _ADDED})


def predict(
    model: ModelSource,
    configurations: "TableSource | Sequence[Mapping[str, object]]",
    output: PathLike | None = None,
    *,
    metric: str | None = None,
    workload: str | None = None,
) -> Predictions:
    """`configurations` is a table, a pandas table or a list of mappings; an invalid one is refused.

    A column `workload` picks each row's workload. Another metric or workload than the model's own is learned
    first, from the runs that the model holds.
    """
    refuse_to_overwrite(output, model)
    chosen = load_model(model).sibling(metric, workload)
    source = _grid_of(configurations) if isinstance(configurations, list | tuple) else configurations
    rows = read_configurations(source, chosen.space)  # type: ignore[arg-type]
    require_known_choices(chosen, rows.space, rows.grid.source)
    columns, may_fail = np.zeros((len(_ADDED), len(rows.codes))), np.zeros(len(rows.codes), bool)
    for part, each in _by_workload(chosen, rows.grid, workload):
        columns[:, part] = each.predict(rows.codes[part], rows.space)
        may_fail[part] = each.failures.suspect(recoded(rows.codes[part], rows.space, each.space))
    frame: Any = configurations if hasattr(configurations, "assign") else None
    path, notes = None if output is None else Path(output), tuple(_notes(chosen, rows, may_fail))
    result = Predictions(
        chosen.metric, columns[0], columns[1], columns[2], may_fail, path, notes, rows.grid, frame
    )
    if output is not None and plain_suffix(output) == ".csv":
        write_text(output, result.to_csv())
    elif output is not None:
        write_csv(output, *result._table(rows.grid.columns))
    return result


def _grid_of(configurations: Sequence[Mapping[str, object]]) -> Grid:
    names = dict.fromkeys(name for each in configurations for name in each)
    columns = (
        Column.of(name, ("" if each.get(name) is None else str(each[name]) for each in configurations))
        for name in names
    )
    return Grid(
        "the configurations", tuple(columns), np.arange(len(configurations)), line_word="row", decimal="."
    )


def _by_workload(model: Model, grid: Grid, given: str | None) -> Iterator[tuple[Bools, Model]]:
    column = grid.find("workload") if model.workload is not None and given is None else None
    if column is None:
        yield np.ones(len(grid), bool), model
        return
    cells = np.array(column.cells())
    for name in dict.fromkeys(column.cells()):
        with located(f"{grid.source}, {grid.name_lines(cells == name)}"):
            each = model.sibling(workload=name)
        yield cells == name, each


def _renamed(header: Sequence[str]) -> list[str]:
    names = list(header)
    for at, name in enumerate(header):
        while name in _ADDED and names[at] in (*_ADDED, *header):
            names[at] = f"input_{names[at]}"
    return names


def _notes(model: Model, rows: Configurations, may_fail: Bools) -> Iterator[str]:
    yield from rows.notes
    if may_fail.any():
        yield f"{rows.grid.count_rows(may_fail)} may fail: they, or rows like them, did when measured"
    if values := unmeasured_values(model.examples, rows.space, rows.codes):
        yield f"the model has no measurement with {'; '.join(values[:5])}; its intervals may be too narrow there"
    if clashing := [name for name in rows.grid.header if name in _ADDED]:
        yield f"the input's columns {listed(clashing)} are kept with the prefix input_"
    version = rows.grid.find("version")
    if model.data.versions and version is not None and set(version.cells()) - {"", *model.data.versions}:
        yield f"all predictions are for version {model.data.versions[0]}, whatever the column {version.name} says"
