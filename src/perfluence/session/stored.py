"""A study's stored runs as a table. Nothing is built or measured."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from perfluence.core.errors import InputError
from perfluence.core.types import Floats
from perfluence.data.dataset import Dataset
from perfluence.data.details import Details
from perfluence.data.record import MAIN_PURPOSE, PURPOSES
from perfluence.data.run import Trial
from perfluence.data.study import Study
from perfluence.formats.files import PathLike
from perfluence.formats.spaces import is_study
from perfluence.measure import health
from perfluence.measure.catalogue import Catalogue
from perfluence.measure.ledger import Ledger
from perfluence.session.compared import compared_versions
from perfluence.session.current_runs import CurrentRuns, current_runs
from perfluence.session.suites import failures_in
from perfluence.store import Store, open_store

_FAILURES_KEPT = 200
_DRIFT_RUNS_KEPT = 200
_SEE_HISTORY = "`perfluence history` shows all that was measured side by side, over the commits."


def as_study(study: Study | PathLike) -> Study:
    if isinstance(study, Study):
        return study
    from perfluence.formats.study import read_study

    return read_study(study)


def require_options(study: Study, chooser: str) -> None:
    """Only a suite's study may have none."""
    if not study.space.options:
        raise InputError(
            f"{chooser} chooses among configurations, and the study has no options",
            where=study.name,
            remedy="Add [options] with a line like threads = [1, 2, 4], and pass them to the command.",
        )


def refuse_overwriting(study: Study, output: PathLike) -> None:
    if Path(output).resolve() in (study.store_path, study.path and study.path.resolve()):
        raise InputError(
            "this would overwrite the study or its runs", where=str(output), remedy="Name another file."
        )


def disregard_outputs(source: object, *outputs: PathLike | None) -> None:
    """For every command that has written files: if they are of a study, they make none of its runs stale."""
    written = [output for output in outputs if output is not None]
    with suppress(InputError):  # a file that only has options has no runs either
        study = as_study(source) if written and is_study(source) else getattr(source, "study", source)
        if isinstance(study, Study):
            for output in written:
                Ledger(study.store_path).disregard(output)


def stored_runs(study: Study | PathLike, purpose: str | None = None) -> Dataset:
    """The measurements whose identity is still the present one: by default those of `run`."""
    return required_runs(as_study(study), purpose).data


def with_tuning_runs(study: Study) -> Dataset:
    """The measurements of `run` and of `tune` together, as `tune` sees them."""
    with open_store(study.store_path) as store:
        data = current_runs(Catalogue(study), store, (MAIN_PURPOSE, "tune")).data
    note = "The runs of `tune` are included. They were chosen by their results, and are no even sample of the space."
    return data.noting(note) if len(data) else stored_runs(study, "tune")


def has_runs(path: PathLike) -> bool:
    """Whether any stored runs are current. A file that only has options has none."""
    try:
        study = as_study(path)
    except InputError:
        return False
    if not study.store_path.exists():
        return False
    with open_store(study.store_path) as store:
        return bool(len(_runs_for(study, store, None).data))


def required_runs(study: Study, purpose: str | None) -> CurrentRuns:
    with open_store(study.store_path) as store:
        current = _runs_for(study, store, purpose)
        has_history = any(made_by.startswith(("check", "track")) for made_by, _ in store.purposes())
    if not len(data := current.data):
        cause = " ".join(("the study has no stored runs that are current.", *data.notes))
        flag = f" --metric {study.metric}" * study.counts
        remedy = f"Measure it with `perfluence {purpose or MAIN_PURPOSE} {study.path or study.name}{flag}`."
        raise InputError(cause, where=study.name, remedy=f"{remedy} {_SEE_HISTORY * has_history}".rstrip())
    return current


def study_details(study: Study | PathLike) -> Details:
    study = as_study(study)
    with open_store(study.store_path) as store:
        return details_of(study, store, _runs_for(study, store, None))


def _runs_for(study: Study, store: Store, purpose: str | None) -> CurrentRuns:
    """Other commands pick their runs by the results, so theirs stand in only while `run` has made none."""
    asked = _made_by(study, store, purpose or MAIN_PURPOSE)
    for other in PURPOSES[1:] if purpose is None and not len(asked.data) else ():
        if len((found := _made_by(study, store, other, own_first=True)).data):
            note = f"These runs were made by `{other}`, and are no even sample of the space; `run` makes one."
            return replace(
                found, data=found.data.noting(f"{note} {_SEE_HISTORY * (other == 'check')}".rstrip())
            )
    return asked


def _made_by(study: Study, store: Store, command: str, *, own_first: bool = False) -> CurrentRuns:
    """With `own_first`, other commits count only if the study's own versions have no runs."""
    if command not in ("check", "bisect"):
        return current_runs(Catalogue(study), store, (command,))
    compared = compared_versions(study, store, command)
    if own_first and len((own := current_runs(Catalogue(study), store, compared.purposes)).data):
        return own
    current = current_runs(compared.catalogue, store, compared.purposes, stored_as=compared.stored_as)
    data, notes = current.data, compared.notes
    if data.versions != tuple(version.name for version in study.versions):
        present, version = np.unique(data.version, return_inverse=True)
        data = replace(data, versions=tuple(data.versions[at] for at in present), version=version)
    return replace(current, data=data.noting(*notes), commits=compared.commits)


def details_of(study: Study, store: Store, current: CurrentRuns) -> Details:
    runs, data, nodes = current.columns, current.executions, store.nodes()
    if not len(data):
        return Details()
    machines = tuple({"name": nodes[node][0], **nodes[node][1]} for node in np.unique(runs.node).tolist())
    rows = np.flatnonzero(current.went_wrong)[:_FAILURES_KEPT]
    failures = tuple(
        record.as_run(
            Trial(
                configuration,
                data.versions[data.version[row]] if data.versions else None,
                record.cell.workload or None,
            )
        )
        for row, record, configuration in zip(
            rows,
            store.records_with(runs.id[rows].tolist()),
            study.space.decode(data.codes[rows]),
            strict=True,
        )
    )
    if study.is_suite:
        failures = tuple(failure for run in failures for failure in failures_in(run))[:_FAILURES_KEPT]
    values = data.values[study.metric]
    by_clock = study.built_in_metric in ("time", "cpu")
    checks = current.drift_checks
    checked_nodes = [nodes[node][0] for node in checks.node.tolist()]
    warnings = (
        None if study.counts else health.busy_machine(runs.load, int(machines[0].get("cpus", 1))),
        health.drift(_reference_series(current, study.metric), study.metric),
        health.outliers(values, runs.cell, study.metric),
        health.short_runs(data.values["time"], is_function=bool(study.run.function)) if by_clock else None,
        health.much_output(runs.output_bytes) if by_clock else None,
        health.memory_floor(machines),
        health.unlike_nodes(machines),
        health.slow_nodes(checks.metrics[study.metric], checks.cell, checked_nodes, study.metric)
        if len(checks.id) and study.metric in checks.metrics
        else None,
    )
    ended = float((runs.started + runs.seconds).max())
    return Details(
        machines,
        failures,
        tuple(filter(None, warnings)),
        float(runs.started.min()),
        ended,
        float(runs.seconds.sum()),
        health.outliers_in(data, runs.cell),
    )


def _reference_series(current: CurrentRuns, metric: str) -> Floats:
    """The runs, in order, of the cell and node that had the last drift check."""
    checks = current.drift_checks
    if not len(checks.id):
        return np.empty(0)
    parts = [
        runs.take((runs.cell == checks.cell[-1]) & (runs.node == checks.node[-1]))
        for runs in (current.columns, checks)
    ]
    started = np.concatenate([part.started for part in parts])
    values = np.concatenate([part.metrics.get(metric, part.started * np.nan) for part in parts])
    values = values[np.argsort(started)]
    return np.asarray(values[np.isfinite(values)][-_DRIFT_RUNS_KEPT:])
