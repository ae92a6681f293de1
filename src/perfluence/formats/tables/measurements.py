"""A table of measurements as a Dataset: each row's configuration, status and metrics."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from perfluence.core.errors import InputError
from perfluence.core.metric import Metric
from perfluence.core.types import Floats, Ints, as_list
from perfluence.data.dataset import SIZE_KEY, Dataset
from perfluence.data.run import Status
from perfluence.data.study import Study
from perfluence.formats.columns import Grid, capped, mark_notes, read_numbers
from perfluence.formats.tables import layout
from perfluence.formats.tables.accounts import accounted, gap_notes, without_gaps
from perfluence.formats.tables.configurations import describe_violations, settle_blanks
from perfluence.formats.tables.deviations import join_deviations, read_deviations
from perfluence.formats.tables.directions import (
    direction_question,
    implied_direction,
    is_rate,
    stated_directions,
    trend_note,
)
from perfluence.formats.tables.displaced import displaced_runs
from perfluence.formats.tables.guessing import names_rate_or_quality
from perfluence.formats.tables.inference import infer_space
from perfluence.formats.tables.labels import in_order_of, read_labels, read_order, with_pointed_versions
from perfluence.formats.tables.long_form import widened
from perfluence.formats.tables.matching import encode_in_space
from perfluence.formats.tables.options import TableOptions
from perfluence.formats.tables.optuna.headings import headings_of
from perfluence.formats.tables.optuna.trials import read_trials
from perfluence.formats.tables.roles import Roles, assign_roles, stated_options
from perfluence.formats.tables.sources import open_table
from perfluence.formats.tables.statuses import (
    in_status_words,
    read_statuses,
    without_skipped,
    without_status_words,
)
from perfluence.formats.tables.torn import without_torn_line
from perfluence.formats.tables.units import in_one_unit, with_units_described
from perfluence.formats.tables.workloads import with_outside_group, with_workloads_from, without_options
from perfluence.spaces.space import Space


@dataclass(frozen=True, eq=False)
class Outcomes:
    values: dict[Metric, Floats]
    status: Ints
    timeout_limit: float | None
    undirected: frozenset[str]
    notes: tuple[str, ...]


def read_measurements(
    grid: Grid, space: Space | None, table: TableOptions, study: Study | None = None
) -> Dataset:
    """Applies the flags that say how to read it; those that select from it are left to the caller."""
    grid, torn = without_torn_line(layout.in_our_spelling(grid))
    if space is not None:
        grid, space, table = _with_outside_workloads(grid, space, table)
    if headings := headings_of(grid):
        grid, roles = read_trials(grid, headings, space, table)
    else:
        grid = widened(grid, stated_options(grid, space, table) or (), table.get("metric"))
        roles = assign_roles(grid, space, table)
    whole = with_units_described(with_pointed_versions(grid, roles.version), roles.units, roles.metrics)
    # A version without a single run keeps its place, or the one before would pass for the newest.
    order = read_order(whole, roles.version, [each.name for each in study.versions] if study else ())
    runs, gaps = without_gaps(whole, roles.version)
    made = without_skipped(in_status_words(runs, roles.statuses), roles.statuses)
    grid, outcomes = _measured_rows(made, roles, table, study.metrics if study else ())
    gaps += torn + displaced_runs(grid, roles, order)
    if space is None:
        encoded = infer_space(grid, roles.options, blanks_are_meant=roles.ours)
    elif roles.workload and roles.workload in space:
        encoded = encode_in_space(grid, without_options(space, [roles.workload]))
    else:
        encoded = encode_in_space(grid, space)
    versions = read_labels(grid, roles.version, order.labels)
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
    notes = grid.notes + encoded.space.notes + roles.notes + outcomes.notes + encoded.notes
    data = replace(data, timeout_limit=outcomes.timeout_limit, source=grid.source, notes=notes)
    data, lost = settle_blanks(data, grid, blanks_are_meant=roles.ours or roles.keeps_blanks)
    for what, labels in (("version", versions), ("workload", workloads)):
        if labels.missing.any():
            data = data.noting(f"left out {grid.count_rows(labels.missing)} with no {what}")
            lost |= labels.missing
    data = _with_workload_sizes(_with_summaries(data, grid, table), grid, roles)
    data = data.noting(*describe_violations(data, grid, ~lost))
    if lost.all():
        raise InputError(
            f"every row lacks something: {data.notes[-1]}", where=grid.source, remedy="Fill the empty cells."
        )
    data = data.take(~lost) if lost.any() else data
    provenance = accounted(whole, runs, made, grid, grid.take(~lost), roles.version, gaps)
    data = replace(data, provenance=replace(provenance, undirected=outcomes.undirected))
    data = (in_order_of(data, order) if data.versions else data).noting(*gap_notes(gaps))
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


def _with_workload_sizes(data: Dataset, grid: Grid, roles: Roles) -> Dataset:
    column = grid.by_name.get(layout.WORKLOAD_SIZE)
    if column is None or column.name in roles.options or roles.workload != layout.WORKLOAD:
        return data
    names = grid.by_name[layout.WORKLOAD].cells()
    stated = {name: size for name, size in zip(names[::-1], column.cells()[::-1], strict=True) if size}
    pairs = zip(names, column.cells(), strict=True)
    others = np.array([size not in ("", stated.get(name)) for name, size in pairs], bool)
    grid.refuse_any(column, others, "is a second size for its workload", "Give each workload one size.")
    return replace(data, workload_keys={name: {SIZE_KEY: size} for name, size in stated.items()})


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


def read_outcomes(grid: Grid, roles: Roles, table: TableOptions, declared: Sequence[Metric]) -> Outcomes:
    """`declared` are a study's metrics, which tell what the table does not."""
    names, ours = roles.metrics, roles.ours
    status = read_statuses(grid, names, roles.statuses)
    stated = directions_of(names, table)
    undirected = set()
    values: dict[Metric, Floats] = {}
    notes: list[str] = []
    for name in names:
        column = without_status_words(grid.by_name[name])
        try:
            numbers = read_numbers(grid, column)
            if (units := grid.by_name.get(name + layout.UNIT)) is not None:
                numbers = in_one_unit(grid, numbers, units)
        except InputError as error:
            if name == names[0]:
                raise
            notes.append(f"left out the metric {name}: {error}")
            continue
        notes += mark_notes(grid, column)
        built_in = layout.built_in(name)
        known = next((metric for metric in declared if metric.name == name), None)
        # Another program's `time` need not be in seconds.
        usual = known if known and known != built_in else built_in if ours else None
        unit = numbers.unit or (usual.unit if usual and units is None else "")
        higher = _direction(grid, name, stated.get(name), known)
        if higher is None:
            higher = _implied_direction(grid, name, unit, is_declared=known is not None)
            notes += [f"going by its name or unit, higher is better for {name}"] if higher else []
        if higher is None and name in roles.trends:
            higher = roles.trends[name]
            notes.append(trend_note(name, rises=higher))
        if higher is None:
            undirected.add(name)
        values[Metric(name, unit, bool(higher))] = numbers.values
    notes += direction_question(undirected)
    main = next(iter(values.values()))
    limit = _mark_timeouts(main, status, table, notes)
    # The stated limit is in the unit of the metric that was written first.
    if (
        limit is None
        and layout.TIMEOUT_LIMIT in grid.by_name
        and (layout.STATUS, names[0]) in itertools.pairwise(grid.header)
    ):
        limits = read_numbers(grid, grid.by_name[layout.TIMEOUT_LIMIT]).values
        limit = float(np.nanmin(limits)) if np.isfinite(limits).any() else None
    for metric, measured in values.items():
        absent = np.isnan(measured) & (status == Status.OK)
        if grid.listed_metrics or (
            ours and layout.BENCHMARK in grid.by_name
        ):  # not every row has every metric
            absent &= grid.by_name[metric.name].where(bool)
        absent &= ~np.isin(grid.lines, grid.lines[np.isfinite(measured)])
        if absent.any():
            notes.append(f"{metric.name} is missing or not finite in {grid.count_rows(absent)}")
    return Outcomes(values, status, limit, frozenset(undirected), capped(notes))


def _described(grid: Grid, name: str) -> str | None:
    """The one text in a column such as time.unit; None without the column."""
    column = grid.by_name.get(name)
    if column is None:
        return None
    first = next(filter(None, column.texts), "")
    if (other := column.where(lambda text: text not in ("", first))).any():
        raise grid.refuse(column, other, f"contradicts '{first}' above", "Make the whole column agree.")
    return first


def directions_of(metrics: Sequence[str], table: TableOptions) -> dict[str, bool]:
    """For which of these metrics, the main one first, the flags say whether higher is better."""
    higher, lower = as_list(table.get("higher")), as_list(table.get("lower"))
    if (main := table.get("higher_is_better")) is not None:
        (higher if main else lower).append(metrics[0])
    return stated_directions(metrics, higher, lower)


def _direction(grid: Grid, name: str, stated: bool | None, known: Metric | None) -> bool | None:
    """Whether higher is better, as a flag, the table or the study says."""
    better = (_described(grid, name + layout.BETTER) or "").lower()
    if better not in ("higher", "lower", ""):
        column = grid.by_name[name + layout.BETTER]
        raise grid.refuse(column, column.where(bool), "is not a direction", "Write higher or lower.")
    if stated is not None or better:
        return better == "higher" if stated is None else stated
    return known.higher_is_better if known and known != Metric(name) else None


def _implied_direction(grid: Grid, name: str, unit: str, *, is_declared: bool) -> bool | None:
    implied = implied_direction(name, unit)
    is_exported = layout.is_ours(grid.header) and set(layout.FIXED_COLUMNS) <= grid.by_name.keys()
    if not is_declared and (not is_exported or name + layout.BETTER in grid.by_name):
        return implied
    if is_declared and is_rate(name, unit):
        return implied
    # A study's metrics are lower-is-better unless it says otherwise, and `export` then writes no column.
    if not implied or unit or names_rate_or_quality(name):
        return bool(implied)
    return False if is_declared else None


def _mark_timeouts(main: Floats, status: Ints, table: TableOptions, notes: list[str]) -> float | None:
    """Changes `status`, and gives the limit."""
    marker, limit = table.get("timeout_value"), table.get("timeout_limit")
    if limit is not None and not (math.isfinite(limit) and limit > 0):
        raise InputError(
            f"{limit:g} is no limit", where="--timeout-limit", remedy="Give a number above zero."
        )
    if marker is not None:
        marked = main == marker
        status[marked] = Status.TIMEOUT
        notes.append(f"{marked.sum():,} rows hold the timeout value {marker:g}, and count as timed out")
    # A marker such as -1 or 0 says nothing about the limit.
    return marker if limit is None and marker is not None and marker > 0 else limit
