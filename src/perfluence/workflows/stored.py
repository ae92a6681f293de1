"""A study's stored runs as a table. Nothing is built or measured."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from perfluence.core.dataset import Dataset
from perfluence.core.details import Details
from perfluence.core.errors import InputError
from perfluence.core.expression import Value
from perfluence.core.metric import Metric
from perfluence.core.record import MAIN_PURPOSE, PURPOSES, Role
from perfluence.core.run import Status, Trial
from perfluence.core.space import Space
from perfluence.core.study import Study
from perfluence.core.types import INACTIVE, Bools, Codes, Floats, Ints
from perfluence.formats.files import PathLike
from perfluence.measure import health
from perfluence.measure.catalogue import Catalogue
from perfluence.measure.named_files import Freshness, freshness, present_digests
from perfluence.reporting.words import counted
from perfluence.store import Columns, Store, open_store

_FAILURES_KEPT = 200
_DRIFT_RUNS_KEPT = 200


@dataclass(frozen=True, eq=False)
class CurrentRuns:
    """The stored runs that still describe the study as it is."""

    data: Dataset  # its notes say what was left out
    columns: Columns  # the same rows
    drift_checks: Columns


@dataclass(frozen=True, eq=False)
class _Cells:
    """Indexed by the store's cell id."""

    codes: Codes
    version: Ints
    workload: Ints
    machine: Ints
    machines: list[str]
    in_study: Bools  # the study still has its configuration, version and workload
    freshness: Ints


def as_study(study: Study | PathLike) -> Study:
    if isinstance(study, Study):
        return study
    from perfluence.formats.study import read_study

    return read_study(study)


def stored_runs(study: Study | PathLike, purpose: str | None = None) -> Dataset:
    """The measurements whose identity is still the present one: by default those of `run`."""
    study = as_study(study)
    with open_store(study.store_path) as store:
        data = _runs_for(study, store, purpose).data
    if not len(data):
        cause = " ".join(("the study has no stored runs that are current.", *data.notes))
        remedy = f"Measure it with `perfluence {purpose or MAIN_PURPOSE} {study.path or study.name}`."
        raise InputError(cause, where=study.name, remedy=remedy)
    return data


def study_details(study: Study | PathLike) -> Details:
    study = as_study(study)
    with open_store(study.store_path) as store:
        return details_of(study, store, _runs_for(study, store, None))


def _runs_for(study: Study, store: Store, purpose: str | None) -> CurrentRuns:
    """Other commands pick their runs by the results, so theirs stand in only while `run` has made none."""
    catalogue = Catalogue(study)
    asked = current_runs(catalogue, store, (purpose or MAIN_PURPOSE,))
    for other in PURPOSES[1:] if purpose is None and not len(asked.data) else ():
        if len((found := current_runs(catalogue, store, (other,))).data):
            note = f"These runs were made by `{other}`, and are no even sample of the space; `run` makes one."
            return replace(found, data=found.data.noting(note))
    return asked


def details_of(study: Study, store: Store, current: CurrentRuns) -> Details:
    runs, data, nodes = current.columns, current.data, store.nodes()
    if not len(data):
        return Details()
    machines = tuple({"name": nodes[node][0], **nodes[node][1]} for node in np.unique(runs.node).tolist())
    rows = np.flatnonzero(runs.status != Status.OK)[:_FAILURES_KEPT]
    failures = tuple(
        record.as_run(
            Trial(
                configuration, record.cell.version if study.versions else None, record.cell.workload or None
            )
        )
        for record, configuration in zip(
            store.records_with(runs.id[rows].tolist()), study.space.decode(data.codes[rows]), strict=True
        )
    )
    values = data.values[study.metric]
    by_clock = study.metric in ("time", "cpu") and all(s.metric.name != study.metric for s in study.sources)
    warnings = (
        health.busy_machine(runs.load, int(machines[0].get("cpus", 1))),
        health.drift(_reference_series(current, study.metric), study.metric),
        health.outliers(values, runs.cell, study.metric),
        health.short_runs(data.values["time"], is_function=bool(study.run.function)) if by_clock else None,
        health.much_output(runs.output_bytes) if by_clock else None,
        health.memory_floor(machines),
    )
    ended = float((runs.started + runs.seconds).max())
    return Details(
        machines,
        failures,
        tuple(filter(None, warnings)),
        float(runs.started.min()),
        ended,
        float(runs.seconds.sum()),
    )


def _reference_series(current: CurrentRuns, metric: str) -> Floats:
    """The runs, in order, of the cell and node that had the last drift check."""
    checks = current.drift_checks
    if metric not in checks.metrics:
        return np.empty(0)
    parts = [
        runs.take((runs.cell == checks.cell[-1]) & (runs.node == checks.node[-1]))
        for runs in (current.columns, checks)
    ]
    started = np.concatenate([part.started for part in parts])
    values = np.concatenate([part.metrics.get(metric, part.started * np.nan) for part in parts])[
        np.argsort(started)
    ]
    return np.asarray(values[np.isfinite(values)][-_DRIFT_RUNS_KEPT:])


def current_runs(
    catalogue: Catalogue, store: Store, purposes: Sequence[str], machine: str | None = None
) -> CurrentRuns:
    """Without `machine`, the kind of machine that measured last."""
    study, runs, cells = catalogue.study, store.columns(purposes), _read_cells(catalogue, store)
    in_study = cells.in_study[runs.cell]
    # A timeout says nothing about what happens under a longer limit.
    outlived = (runs.status == Status.TIMEOUT) & ~(runs.limit >= (study.run.timeout or np.inf))
    needed = np.where(runs.status == Status.OK, Freshness.IF_OK, Freshness.FRESH)
    fresh = in_study & (cells.freshness[runs.cell] >= needed) & ~outlived
    if machine is None and fresh.any():
        machine = cells.machines[cells.machine[runs.cell[fresh][np.argmax(runs.started[fresh])]]]
    here = cells.machine == (cells.machines.index(machine) if machine in cells.machines else -1)
    kept = fresh & here[runs.cell]
    left_out = {
        "of configurations, versions or workloads that the study no longer has": ~in_study,
        "as stale: the commands, the program, its input files or the time limit changed since": in_study
        & ~fresh,
        f"as measured on another kind of machine than {machine}": fresh & ~kept,
    }
    notes = [
        f"Left out {counted(int(rows.sum()), 'stored run')} {why}."
        for why, rows in left_out.items()
        if rows.any()
    ]
    checks = store.columns(purposes, Role.DRIFT)
    runs, checks = (
        runs.take(kept),
        checks.take((cells.in_study & (cells.freshness > Freshness.STALE) & here)[checks.cell]),
    )
    return CurrentRuns(_dataset(study, runs, cells).noting(*notes), runs, checks)


def _dataset(study: Study, runs: Columns, cells: _Cells) -> Dataset:
    declared = {metric.name for metric in study.metrics}
    returned = [Metric(name) for name in runs.metrics if name not in declared and name not in study.space]
    missing = np.full(len(runs.id), np.nan)
    returned = [metric for metric in returned if np.isfinite(runs.metrics[metric.name]).any()]
    data = Dataset.of(
        study.space,
        cells.codes[runs.cell],
        {metric: runs.metrics.get(metric.name, missing) for metric in (*study.metrics, *returned)},
        status=runs.status,
        versions=[version.name for version in study.versions],
        version=cells.version[runs.cell],
        workloads=[workload.name for workload in study.workloads],
        workload=cells.workload[runs.cell],
    )
    is_wall_time = study.metric == "time" and all(source.metric.name != "time" for source in study.sources)
    limit, penalty = (study.run.timeout, study.run.timeout_penalty) if is_wall_time else (None, None)
    return replace(data, source=study.name, timeout_limit=limit, timeout_penalty=penalty)


def _read_cells(catalogue: Catalogue, store: Store) -> _Cells:
    study, rows, outputs = catalogue.study, list(store.cells()), store.outputs()
    versions = {name: at for at, name in enumerate([v.name for v in study.versions] or [catalogue.newest])}
    workloads = {name: at for at, name in enumerate(catalogue.workloads or [""])}
    texts = {text: at for at, text in enumerate(dict.fromkeys(row[2] for row in rows))}
    configurations = json.loads(f"[{','.join(texts)}]")
    machines = {name: at for at, name in enumerate(dict.fromkeys(row[5] for row in rows))}
    parse = cache(json.loads)
    digests: dict[str, str | None] = {}

    table = np.zeros((rows[-1][0] + 1 if rows else 0, 6), np.int64)
    for cell, identity, text, version, workload, machine, inputs in rows:
        if version in versions and workload in workloads:
            recipe, at = catalogue.recipe(version, workload), texts[text]
            fresh = identity == recipe.identity and freshness(
                parse(inputs), present_digests(recipe.files(configurations[at]), digests), outputs
            )
            table[cell] = at, versions[version], workloads[workload], machines[machine], True, fresh
    configuration_of, version_of, workload_of, machine_of, listed, fresh_of = table.T
    distinct, known = _encode(study.space, configurations)
    codes, in_study = distinct[configuration_of], listed.astype(bool) & known[configuration_of]
    for name, position in versions.items():
        if (own := in_study & (version_of == position)).any():
            in_study[own] = _allowed(catalogue, name, codes[own])
    return _Cells(codes, version_of, workload_of, machine_of, list(machines), in_study, fresh_of)


def _encode(space: Space, configurations: Sequence[Mapping[str, Value]]) -> tuple[Codes, Bools]:
    """Their codes, and which of them use only options and values that the space has."""
    codes = np.empty((len(configurations), len(space.options)), np.int32)
    for column, option in enumerate(space.options):
        code_of: dict[Value | None, int] = {value: code for code, value in enumerate(option.values)}
        codes[:, column] = [code_of.get(values.get(option.name), INACTIVE) for values in configurations]
    return codes, (codes != INACTIVE).sum(axis=1) == np.array([len(values) for values in configurations])


def _allowed(catalogue: Catalogue, version: str, codes: Codes) -> Bools:
    """Which configurations the version can still have."""
    space, absent = catalogue.study.space, catalogue.absent_options(version)
    allowed: Bools = (catalogue.narrow(codes, version) == codes).all(axis=1)
    excused = {f"{name} needs a value" for name in absent}
    for rule, broken in space.violations(codes):
        if rule not in excused:
            allowed &= ~broken
    return allowed
