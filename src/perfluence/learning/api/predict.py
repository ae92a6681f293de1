"""Predict configurations that need not have been measured."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from perfluence.core.errors import listed, located
from perfluence.core.types import Bools
from perfluence.formats.columns import Column, Grid
from perfluence.formats.csv_writer import write_csv
from perfluence.formats.files import PathLike, plain_suffix, refuse_to_overwrite, write_text
from perfluence.formats.tables.configurations import Configurations, read_configurations
from perfluence.formats.tables.sources import TableSource, open_table
from perfluence.learning.growth.asking import allowing_sizes, asks_other_sizes, unmeasured_notes, with_size
from perfluence.learning.model import Model, require_known_choices
from perfluence.learning.model_file import ModelSource, load_model
from perfluence.learning.result import ADDED_COLUMNS, Predictions
from perfluence.spaces.rows import recoded


def predict(
    model: ModelSource,
    configurations: "TableSource | Sequence[Mapping[str, object]]",
    output: PathLike | None = None,
    *,
    metric: str | None = None,
    workload: str | None = None,
    size: float | str | None = None,
) -> Predictions:
    """`configurations` is a table, a pandas table or a list of mappings; an invalid one is refused.

    A column `workload` picks each row's workload. Another metric or workload than the model's own is learned
    first, from the runs that the model holds. `size`, or a column with the size's name, gives the input's size.
    """
    refuse_to_overwrite(output, model)
    chosen = load_model(model).sibling(metric, workload)
    source = _grid_of(configurations) if isinstance(configurations, list | tuple) else configurations
    grid = with_size(open_table(source, chosen.space), chosen.scaling, size)  # type: ignore[arg-type]
    if asks_other_sizes(grid, chosen.scaling, workload):
        chosen = chosen.over_sizes
    rows = read_configurations(grid, allowing_sizes(chosen.space, grid, chosen.scaling))
    require_known_choices(chosen, rows.space, rows.grid.source)
    columns, may_fail = np.zeros((len(ADDED_COLUMNS), len(rows.codes))), np.zeros(len(rows.codes), bool)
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


def _notes(model: Model, rows: Configurations, may_fail: Bools) -> Iterator[str]:
    yield from rows.notes
    if may_fail.any():
        yield f"{rows.grid.count_rows(may_fail)} may fail: they, or rows like them, did when measured"
    yield from unmeasured_notes(model.examples, model.scaling, rows)
    if clashing := [name for name in rows.grid.header if name in ADDED_COLUMNS]:
        yield f"the input's columns {listed(clashing)} are kept with the prefix input_"
    version = rows.grid.find("version")
    if model.data.versions and version is not None and set(version.cells()) - {"", *model.data.versions}:
        yield f"all predictions are for version {model.data.versions[0]}, whatever the column {version.name} says"
