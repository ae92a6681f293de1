"""Any DATA as a Dataset."""

from dataclasses import replace
from typing import TYPE_CHECKING, Protocol, TypeAlias, Unpack, cast

from perfluence.core.errors import InputError, require_known
from perfluence.core.metric import INSTRUCTIONS
from perfluence.data.dataset import Dataset
from perfluence.data.study import Study
from perfluence.formats.columns import Grid
from perfluence.formats.files import PathLike
from perfluence.formats.spaces import is_study, read_space
from perfluence.formats.tables.directions import direction_question
from perfluence.formats.tables.frames import Loaded
from perfluence.formats.tables.labels import in_order_of
from perfluence.formats.tables.measurements import directions_of, read_measurements
from perfluence.formats.tables.options import TableOptions
from perfluence.formats.tables.sources import TableSource, open_table
from perfluence.formats.tables.workloads import with_workloads_from
from perfluence.formats.version_order import BY_USER, Order
from perfluence.spaces.space import Space

if TYPE_CHECKING:
    import pandas


class HasData(Protocol):
    @property
    def data(self) -> Dataset: ...


DataSource: TypeAlias = "PathLike | Grid | Dataset | HasData | pandas.DataFrame"

# These say how to read a table, and mean nothing for runs that are known already.
_READING_FLAGS = ("space", "options", "deviations", "repetitions", "timeout_value", "decimal", "sheet")


def load(source: DataSource, **table: Unpack[TableOptions]) -> Loaded:
    """The runs in a study's store, a table, another tool's result file, a pandas table or a result of `run`.

    The keywords are the flags for a table. The chosen metric comes first, and `notes` tells what was
    inferred or left out.
    """
    for key in table:
        require_known("setting", key, TableOptions.__annotations__)
    known = _known_runs(source, table.get("metric"))
    data = _read_table(cast("TableSource", source), table) if known is None else _adjusted(known, table)
    if (order := table.get("version_order")) is not None:
        data = in_order_of(data, Order(tuple(order.split(",") if isinstance(order, str) else order), BY_USER))
    return selected(data, table)


def selected(data: Dataset, table: TableOptions) -> Loaded:
    """The version and the workload that `table` names."""
    version, workload = table.get("version"), table.get("workload")
    chosen = data.select(version=version, workload=workload)
    if len(data) and not len(chosen):
        raise InputError(
            f"no run has version '{version}' and workload '{workload}'"
            if version and workload
            else f"'{version or workload}' has no runs",
            where=data.source,
            remedy="Choose another.",
        )
    if workload is not None and table.get("metric") is None:
        chosen = replace(
            chosen, metrics=tuple(sorted(chosen.metrics, key=lambda metric: chosen.lacks(metric, 0)))
        )
    return chosen if isinstance(chosen, Loaded) else Loaded.from_dataset(chosen)


def _known_runs(source: DataSource, metric: str | None) -> Dataset | None:
    if is_study(source):
        from perfluence.session.stored import as_study, stored_runs

        study = as_study(source)
        return stored_runs(replace(study, metric=metric) if metric == INSTRUCTIONS.name else study)
    data = source if isinstance(source, Dataset) else getattr(source, "data", None)
    return data if isinstance(data, Dataset) else None


def _read_table(source: TableSource, table: TableOptions) -> Dataset:
    given = table.get("space")
    space = given if given is None or isinstance(given, Space) else read_space(given)
    grid = open_table(source, space, sheet=table.get("sheet"), decimal=table.get("decimal"))
    return read_measurements(grid, space, table, _study_of(given))


def _study_of(space: PathLike | Space | None) -> Study | None:
    """A whole study knows the order of its versions, and its metrics' units and directions."""
    if not is_study(space):
        return None
    from perfluence.formats.study import read_study

    try:
        return read_study(space)
    except InputError:  # it has served as a space, which needs no more than the options
        return None


def _adjusted(data: Dataset, table: TableOptions) -> Dataset:
    if unused := [key for key in _READING_FLAGS if table.get(key) is not None]:
        flags = ", ".join(f"--{key.replace('_', '-')}" for key in unused)
        data = data.noting(f"ignored {flags}: these runs are not read from a table")
    main = data.metric(table.get("metric"))
    others = tuple(metric for metric in data.metrics if metric is not main)
    # The limit is in the unit of the metric that was the main one.
    limit = table.get("timeout_limit") or (data.timeout_limit if main is data.metrics[0] else None)
    stated = directions_of([main.name, *(metric.name for metric in others)], table)
    metrics = tuple(
        replace(metric, higher_is_better=stated.get(metric.name, metric.higher_is_better))
        for metric in (main, *others)
    )
    if metrics != data.metrics or limit != data.timeout_limit:
        data = replace(data, metrics=metrics, timeout_limit=limit)
    if (asked := data.provenance.undirected) & stated.keys():
        left = asked - stated.keys()
        notes = tuple(note for note in data.notes if note not in direction_question(asked))
        data = replace(
            data, notes=notes + direction_question(left), provenance=replace(data.provenance, undirected=left)
        )
    name = table.get("workloads")
    return (
        data if name is None or (name == "workload" and data.workloads) else with_workloads_from(data, name)
    )
