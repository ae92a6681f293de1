"""Picking the stored runs that still describe a study as it is now."""

import functools
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from perfluence.core import errors
from perfluence.core.metric import BLIND_SPOTS, INSTRUCTIONS, Metric, count_key
from perfluence.core.types import INACTIVE, Bools, Codes, Floats, Ints
from perfluence.core.words import counted
from perfluence.data.dataset import Dataset
from perfluence.data.record import Role
from perfluence.data.run import Run, Status, Trial
from perfluence.data.study import Study
from perfluence.measure.catalogue import Catalogue
from perfluence.measure.named_files import Freshness
from perfluence.session.earlier_runs import earlier_runs
from perfluence.session.reuse import Reuse, renamed_notes
from perfluence.session.suites import benchmark_table, failures_in, summarised
from perfluence.spaces.configuration import Configuration
from perfluence.spaces.constraints.expression import Value
from perfluence.spaces.rows import distinct_rows
from perfluence.spaces.space import Space
from perfluence.store import Columns, Store

# Fewer runs of two versions may fall one after the other by chance.
_RUNS_TO_TELL = 6
_MOST = 2 / 3


@dataclass(frozen=True, eq=False)
class CurrentRuns:
    """The stored runs that still describe the study as it is."""

    data: Dataset  # its notes say what was left out; its space has codes for numbers off a range's grid
    executions: Dataset  # the same, except for a suite: its `data` has a row for each benchmark of these
    columns: Columns  # the rows of `executions`
    drift_checks: Columns
    commits: Mapping[str, str] = field(default_factory=dict)  # of the versions that `check` or `bisect` ran
    checked: str = ""  # the note for whoever reuses them
    suite_runs: Sequence[Run] = ()  # of a suite: the rows of `executions`, with their benchmarks

    @property
    def went_wrong(self) -> Bools:
        """For each execution. In a suite, one benchmark is enough."""
        partly = [any(failures_in(run)) for run in self.suite_runs]
        return np.array(partly, bool) if partly else self.columns.status != Status.OK


@dataclass(frozen=True, eq=False)
class _Cells:
    """Indexed by the store's cell id."""

    space: Space  # the study's, with the numbers of its ranges that stored runs have
    codes: Codes
    version: Ints
    workload: Ints
    machine: Ints
    machines: list[str]
    in_study: Bools  # the study still has its configuration, version and workload
    freshness: Ints


def still_counts(
    status: Ints | int,
    inputs: Ints | int,
    limit: Floats | float,
    timeout: float | None,
    seconds: Floats | float = 0.0,
) -> Bools:
    """For one stored run or many: how it ended, the `Freshness` of its inputs, its time limit and its length."""
    needed = np.where(status == Status.OK, Freshness.IF_OK, Freshness.FRESH)
    # A timeout says nothing about what happens under a longer limit.
    limit_holds = (status != Status.TIMEOUT) | (limit >= (timeout or np.inf))
    # A run that ends just as its own limit does is no timeout, so only another limit rules it out.
    is_too_slow = (status == Status.OK) & (seconds > (timeout or np.inf)) & (limit != (timeout or np.inf))
    return np.asarray((inputs >= needed) & limit_holds & np.logical_not(is_too_slow))


def current_runs(
    catalogue: Catalogue,
    store: Store,
    purposes: Sequence[str],
    machine: str | None = None,
    stored_as: Mapping[str, Collection[str]] | None = None,
    meter: str | None = None,
) -> CurrentRuns:
    """Without `machine`, the kind of machine that measured last. Without `meter`, the one that counted last.

    `stored_as` gives the versions to look for in place of the study's, each with the names that its runs have.
    """
    study, listed = catalogue.study, [version.name for version in catalogue.study.versions]
    stored_as = stored_as or {name: (name,) for name in listed or [catalogue.newest]}
    reuse = Reuse(catalogue, store)
    runs, checks = store.columns(purposes), store.columns(purposes, Role.DRIFT)
    # Only these, so that no note speaks of runs that were set aside.
    used = set(np.union1d(runs.cell, checks.cell).tolist())
    cells = _read_cells(catalogue, store, stored_as, reuse, used)
    in_study = cells.in_study[runs.cell]
    facts = runs.status, cells.freshness[runs.cell], runs.limit, study.run.timeout
    unchanged, fresh = in_study & still_counts(*facts), in_study & still_counts(*facts, runs.seconds)
    if machine is None and fresh.any():
        machine = cells.machines[cells.machine[runs.cell[fresh][np.argmax(runs.started[fresh])]]]
    here = cells.machine == (cells.machines.index(machine) if machine in cells.machines else -1)
    is_here = fresh & here[runs.cell]
    runs, meter = _with_counts(runs, is_here, meter) if study.can_count else (runs, None)
    has_count = np.isfinite(runs.metrics.get(INSTRUCTIONS.name, np.nan)) | (runs.status != Status.OK)
    kept = is_here & has_count if study.counts else is_here
    left_out = {
        "of configurations, versions or workloads that the study no longer has": ~in_study,
        "as stale: the commands, the program, its input files or the time limit changed since": in_study
        & ~unchanged,
        "that took longer than the present timeout": unchanged & ~fresh,
        f"as measured on another kind of machine than {machine}": fresh & ~is_here,
        f"whose instructions were not counted{f' by {meter}' if meter else ''}": is_here & ~kept,
    }
    notes = [
        f"Left out {counted(int(rows.sum()), 'stored run')} {why}."
        for why, rows in left_out.items()
        if rows.any()
    ]
    if (in_study & ~unchanged).any():
        notes += reuse.changed_notes()
    if kept.any():
        notes += reuse.presence_notes()
    if study.counts and kept.any():
        notes.append(BLIND_SPOTS)
    if not cells.machines:
        notes += renamed_notes(study)
    earlier = earlier_runs(
        study, store, runs.take(~is_here), machine, functools.partial(_table, study, store)
    )
    runs = runs.take(kept)
    checks = checks.take((cells.in_study & (cells.freshness > Freshness.STALE) & here)[checks.cell])
    versions = list(stored_as) if listed or len(stored_as) > 1 else []
    notes += _measured_apart(versions, cells, runs)
    (runs, suite_runs), (checks, _) = _of_suite(study, store, runs), _of_suite(study, store, checks)
    executions = replace(
        _dataset(study, runs, cells.space, cells.codes[runs.cell]),
        versions=tuple(versions),
        version=cells.version[runs.cell],
        workloads=tuple(workload.name for workload in study.workloads),
        workload=cells.workload[runs.cell],
        notes=tuple(notes),
        earlier=tuple(earlier),
    )
    data = replace(benchmark_table(study, executions, suite_runs), earlier=executions.earlier)
    return CurrentRuns(data, executions, runs, checks, checked=reuse.checked(), suite_runs=suite_runs)


def _measured_apart(names: Sequence[str], cells: _Cells, runs: Columns) -> list[str]:
    """Versions of one call take turns. A version that was added later met the machine in another state."""
    if len(names) < 2:
        return []
    version, configuration = cells.version[runs.cell], distinct_rows(cells.codes)[1][runs.cell]
    timed = {name: (version == at) & (runs.status == Status.OK) for at, name in enumerate(names)}
    timed = {name: own for name, own in timed.items() if own.sum() >= _RUNS_TO_TELL}

    def is_earlier(own: Bools, other: Bools) -> bool:
        """Most of the runs that are compared, since a later call may have added a few in turns."""
        shared = own & np.isin(configuration, configuration[other])
        started = runs.started[shared if shared.sum() >= _RUNS_TO_TELL else own]
        return bool(np.mean(started < runs.started[other].min()) > _MOST)

    apart = [
        f"{old} and {new}"
        for (old, first), (new, second) in pairwise(timed.items())
        if is_earlier(first, second) or is_earlier(second, first)
    ]
    note = (
        f"Versions {errors.listed(apart, 3)} were not measured side by side, so a change in their times may be the "
        "machine's. `run --fresh` or `check` measures them in turns."
    )
    return [note] if apart else []


def _of_suite(study: Study, store: Store, columns: Columns) -> tuple[Columns, list[Run]]:
    """With one number in place of each execution's benchmarks, and the runs that have those."""
    if not study.is_suite:
        return columns, []
    runs = [
        summarised(record.as_run(Trial(Configuration(), workload=record.cell.workload or None)), study)
        for record in store.records_with(columns.id.tolist())
    ]
    names = (metric.name for metric in study.metrics)
    metrics = {name: np.array([run.metrics.get(name, np.nan) for run in runs]) for name in names}
    return replace(columns, metrics=metrics), runs


def _with_counts(runs: Columns, among: Bools, meter: str | None) -> tuple[Columns, str | None]:
    """With one meter's counts as `instructions`, and without the others'."""
    counts = {name: column for name, column in runs.metrics.items() if name.startswith(count_key(""))}
    last = {
        name.removeprefix(count_key("")): runs.started[rows].max()
        for name, column in counts.items()
        if (rows := among & np.isfinite(column)).any()
    }
    meter = meter or max(last, key=lambda name: last[name], default=None)
    metrics = {name: column for name, column in runs.metrics.items() if name not in counts}
    if meter is not None and meter in last:
        metrics[INSTRUCTIONS.name] = counts[count_key(meter)]
    return replace(runs, metrics=metrics), meter


def _table(study: Study, store: Store, runs: Columns, space: Space, codes: Codes, workload: str) -> Dataset:
    """Of runs that share a version and a workload."""
    if study.can_count:
        runs = _with_counts(runs, np.ones(len(runs.id), bool), None)[0]
    runs, suite_runs = _of_suite(study, store, runs)
    executions = replace(_dataset(study, runs, space, codes), workloads=(workload,) if workload else ())
    return benchmark_table(study, executions, suite_runs)


def _dataset(study: Study, runs: Columns, space: Space, codes: Codes) -> Dataset:
    declared = {metric.name for metric in study.metrics}
    returned = [Metric(name) for name in runs.metrics if name not in declared and name not in study.space]
    missing = np.full(len(runs.id), np.nan)
    returned = [metric for metric in returned if np.isfinite(runs.metrics[metric.name]).any()]
    data = Dataset.of(
        space,
        codes,
        {metric: runs.metrics.get(metric.name, missing) for metric in (*study.metrics, *returned)},
        status=runs.status,
    )
    is_wall_time = study.built_in_metric == "time"
    limit, penalty = (study.run.timeout, study.run.timeout_penalty) if is_wall_time else (None, None)
    keys = {workload.name: workload.keys for workload in study.workloads}
    return replace(data, source=study.name, timeout_limit=limit, timeout_penalty=penalty, workload_keys=keys)


def _read_cells(
    catalogue: Catalogue, store: Store, stored_as: Mapping[str, Collection[str]], reuse: Reuse, used: set[int]
) -> _Cells:
    study, rows = catalogue.study, list(store.cells())
    versions = {name: at for at, name in enumerate(stored_as)}
    workloads = {name: at for at, name in enumerate(catalogue.workloads or [""])}
    texts = {text: at for at, text in enumerate(dict.fromkeys(row[2] for row in rows))}
    configurations = json.loads(f"[{','.join(texts)}]")
    machines = {name: at for at, name in enumerate(dict.fromkeys(row[5] for row in rows))}

    @functools.cache
    def version_with(name: str, workload: str, identity: str) -> str | None:
        """A ref's name may have stood for several commits, and the identity tells which."""
        meant = [version for version, names in stored_as.items() if name in names]
        fitting = (version for version in meant if identity in catalogue.identities(version, workload))
        return next(fitting, meant[0]) if meant else None

    found = [
        (cell, texts[text], versions[version], workloads[workload], machines[machine], True,
         reuse.freshness(version, workload, recipe, configurations[texts[text]], inputs))
        for cell, recipe, text, name, workload, machine, inputs in rows
        if cell in used and workload in workloads
        and (version := version_with(name, workload, recipe)) is not None
    ]  # fmt: skip
    listing = np.array(found, np.int64).reshape(-1, 7)
    table = np.zeros((rows[-1][0] + 1 if rows else 0, 6), np.int64)
    table[listing[:, 0]] = listing[:, 1:]
    configuration_of, version_of, workload_of, machine_of, listed, fresh_of = table.T
    space = study.space.including([configurations[at] for at in np.unique(listing[:, 1]).tolist()])
    distinct, known = _encode(space, configurations)
    codes, in_study = distinct[configuration_of], listed.astype(bool) & known[configuration_of]
    for name, position in versions.items():
        if (own := in_study & (version_of == position)).any():
            in_study[own] = _allowed(catalogue, space, name, codes[own])
    return _Cells(space, codes, version_of, workload_of, machine_of, list(machines), in_study, fresh_of)


def _encode(space: Space, configurations: Sequence[Mapping[str, Value]]) -> tuple[Codes, Bools]:
    """Their codes, and which of them use only options and values that the space has."""
    codes = np.empty((len(configurations), len(space.options)), np.int32)
    for column, option in enumerate(space.options):
        code_of: dict[Value | None, int] = {value: code for code, value in enumerate(option.values)}
        stored = [values.get(option.name) for values in configurations]
        # A range may write a size in another unit than it did before it was edited.
        for value in set(stored) - code_of.keys() if option.range else ():
            code_of[value] = code_of.get(None if value is None else option.own(value), INACTIVE)
        codes[:, column] = [code_of.get(value, INACTIVE) for value in stored]
    return codes, (codes != INACTIVE).sum(axis=1) == np.array([len(values) for values in configurations])


def _allowed(catalogue: Catalogue, space: Space, version: str, codes: Codes) -> Bools:
    """Which configurations the version can still have."""
    absent = catalogue.unsure_options(version)
    allowed: Bools = (catalogue.narrow(codes, version, space) == codes).all(axis=1)
    excused = {f"{name} needs a value" for name in absent}
    for rule, broken in space.violations(codes):
        if rule not in excused:
            allowed &= ~broken
    return allowed
