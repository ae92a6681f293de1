"""A table of measurements as a Dataset."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from perfluence.core.errors import InputError
from perfluence.core.metric import Metric
from perfluence.data.dataset import Dataset
from perfluence.data.run import Status
from perfluence.data.study import Study
from perfluence.formats.column_numbers import read_numbers
from perfluence.formats.columns import Grid
from perfluence.formats.tables import layout
from perfluence.formats.tables.deviations import join_deviations, read_deviations
from perfluence.formats.tables.inference import infer_space
from perfluence.formats.tables.labels import read_labels, read_versions
from perfluence.formats.tables.matching import encode_in_space
from perfluence.formats.tables.options import TableOptions
from perfluence.formats.tables.outcomes import Outcomes, read_outcomes
from perfluence.formats.tables.roles import Roles, assign_roles
from perfluence.formats.tables.sources import open_table
from perfluence.formats.tables.statuses import without_skipped
from perfluence.formats.tables.validity import describe_violations, settle_blanks
from perfluence.formats.tables.workloads import with_outside_group, with_workloads_from, without_options
from perfluence.spaces.space import Space


def read_measurements(
    grid: Grid, space: Space | None, table: TableOptions, study: Study | None = None
) -> Dataset:
    """Applies the flags that say how to read it; those that select from it are left to the caller."""
    grid = layout.in_our_spelling(grid)
    if space is not None:
        grid, space, table = _with_outside_workloads(grid, space, table)
    roles = assign_roles(grid, space, table)
    grid = without_skipped(grid, roles.status)
    grid, outcomes = _measured_rows(grid, roles, table, study.metrics if study else ())
    if space is None:
        encoded = infer_space(grid, roles.options, blanks_are_meant=roles.ours)
    else:
        encoded = encode_in_space(
            grid,
            without_options(space, [roles.workload]) if roles.workload and roles.workload in space else space,
        )
    versions = read_versions(grid, roles.version, [each.name for each in study.versions] if study else ())
    workloads = read_labels(grid, roles.workload)
    data = Dataset.of(
        encoded.space,
        encoded.codes,
        outcomes.values,
        status=outcomes.status,
        versions=versions.names,
        version=versions.index,
        workloads=workloads.names,
        workload=workloads.index,
    )
    notes = (
        *grid.notes,
        *encoded.space.notes,
        *roles.notes,
        *outcomes.notes,
        *encoded.notes,
        *versions.notes,
    )
    data = replace(data, timeout_limit=outcomes.timeout_limit, source=grid.source, notes=notes)
    data, lost = settle_blanks(data, grid, blanks_are_meant=roles.ours)
    for what, labels in (("version", versions), ("workload", workloads)):
        if labels.missing.any():
            data = data.noting(f"left out {grid.count_rows(labels.missing)} with no {what}")
            lost |= labels.missing
    data = _with_summaries(data, grid, table)
    data = data.noting(*describe_violations(data, grid, ~lost))
    if lost.all():
        raise InputError(
            f"every row lacks something: {data.notes[-1]}", where=grid.source, remedy="Fill the empty cells."
        )
    data = data.take(~lost) if lost.any() else data
    name = table.get("workloads")
    is_column = (
        name is not None and roles.workload is not None and grid.find(name) is grid.by_name[roles.workload]
    )
    return data if name is None or is_column else with_workloads_from(data, name)


def _with_outside_workloads(
    grid: Grid, space: Space, table: TableOptions
) -> tuple[Grid, Space, TableOptions]:
    """A group named `workloads` that the space lacks is found by itself: its rows are not repetitions."""
    stated = table.get("workloads")
    column = grid.find(stated or "workloads")
    name = column.name if column else stated
    wider = space if name is None or name in space else with_outside_group(space, grid, name)
    if wider is space:
        return grid, space, table
    notes = () if stated else (f"took the on/off columns under '{name}' for the workloads",)
    return grid.noting(*notes), wider, table | {"workloads": name}


def _measured_rows(
    grid: Grid, roles: Roles, table: TableOptions, declared: Sequence[Metric]
) -> tuple[Grid, Outcomes]:
    """Without the rows that have neither a number nor a failure to report."""
    outcomes = read_outcomes(grid, roles, table, declared)
    kept = np.logical_or.reduce([outcomes.status != Status.OK, *map(np.isfinite, outcomes.values.values())])
    if kept.all():
        return grid, outcomes
    if not kept.any():
        raise InputError(
            f"no row has a value for {roles.metrics[0]}", where=grid.source, remedy="Fill the column."
        )
    smaller = grid.take(kept).noting(
        f"left out {grid.count_rows(~kept)} in which {roles.metrics[0]} is missing or not finite"
    )
    return smaller, read_outcomes(smaller, roles, table, declared)


def _with_summaries(data: Dataset, grid: Grid, table: TableOptions) -> Dataset:
    """Deviations and numbers of runs, for rows that stand for several."""
    own = {name: grid.by_name.get(name + layout.DEVIATION) for name in data.values}
    data = replace(
        data, deviations={name: read_deviations(grid, column) for name, column in own.items() if column}
    )
    if (column := grid.by_name.get(layout.RUN_COUNT)) is not None:
        counts = np.nan_to_num(read_numbers(grid, column).values, nan=1)
        if (wrong := (counts < 1) | (counts > 2**53) | (counts != np.round(counts))).any():
            raise grid.refuse(column, wrong, "is no number of runs", "Write a whole number from 1 up.")
        data = replace(data, repetitions=counts.astype(np.int64))
    if (path := table.get("deviations")) is not None:
        deviations = open_table(path, data.space, decimal=table.get("decimal"))
        data = join_deviations(data, grid, deviations, table.get("workloads"))
    if (repetitions := table.get("repetitions")) is not None:
        if not 1 <= repetitions <= 2**53:
            raise InputError(
                f"{repetitions} is no number of runs", where="--repetitions", remedy="Give 1 or more."
            )
        if not data.deviations:
            raise InputError(
                "it counts the runs behind each deviation",
                where="--repetitions",
                remedy="Give --deviations too.",
            )
        data = replace(data, repetitions=np.full(len(data), repetitions, np.int64))
    return data
