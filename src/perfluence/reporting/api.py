"""Load, analyse and write one self-contained page."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

from perfluence.compare.changes.api import require_versions
from perfluence.compare.changes.revisions import Records
from perfluence.core.errors import InputError
from perfluence.core.progress import SILENT, Progress
from perfluence.data.dataset import Dataset, pool
from perfluence.data.details import Details
from perfluence.data.study import Study
from perfluence.formats.files import PathLike, refuse_to_overwrite, write_text
from perfluence.formats.spaces import is_study
from perfluence.formats.tables.options import TableOptions
from perfluence.measure.health import outliers_in
from perfluence.reporting.analysis.analyser import analyse
from perfluence.reporting.analysis.functions import functions_of
from perfluence.reporting.analysis.result import Analysis
from perfluence.reporting.page import render
from perfluence.reporting.result import FunctionsReport, Report
from perfluence.session.api.history import find_revisions, in_git_order
from perfluence.session.api.load import DataSource, load
from perfluence.session.stored import as_study, disregard_outputs, study_details, with_tuning_runs


def report(
    source: DataSource,
    output: PathLike | None = None,
    *,
    title: str | None = None,
    seed: int | None = None,
    tuned: bool = False,
    repo: PathLike | None = None,
    changelog: PathLike | None = None,
    progress: Progress = SILENT,
    **table: Unpack[TableOptions],
) -> Report | FunctionsReport:
    """Analyse a study's stored runs or a table, and write the page to `output` if one is named.

    The result shows the page in a notebook. `seed` is by default the study's, or 0. A study that has
    profiles and no measurements gets a page of its functions. With `tuned`, the runs of `tune` count too.
    With `repo` or `changelog`, the page says whether each change between versions was documented.
    """
    refuse_to_overwrite(output, source, table.get("space"), table.get("deviations"), changelog)
    study, details = _study_of(source)
    if seed is None:
        seed = study.sample.seed if study else 0
    chosen = table.get("version"), table.get("workload")
    functions = functions_of(study, seed, *chosen, progress) if study else None
    path = None if output is None else Path(output).absolute()
    if study and functions and details and not details.machines:  # there are profiles, and no measurements
        result = FunctionsReport(study, functions, path, title)
        if output is not None:
            write_text(output, result.to_html())
            disregard_outputs(study, output)
        return result
    if tuned and not is_study(source):
        raise InputError(
            "only a study has runs of `tune`", where="--tuned", remedy="Leave it out for a table."
        )
    data: Dataset = load(with_tuning_runs(study) if tuned and study else source, **table)
    records = None
    if repo is not None or changelog is not None:
        require_versions(data)
        revisions = None if repo is None else find_revisions(source, data, repo)
        data = in_git_order(source, data, revisions) if revisions else data
        records = Records(data.versions, revisions, changelog)
    # With an option taken for the workloads, the rows are no longer the study's configurations.
    own = study if study and study.space == data.space else None
    details = details or Details(outliers=outliers_in(data, pool(data).cell_of_row))
    analysis = analyse(data, study=own, details=details, seed=seed, progress=progress, functions=functions)
    if records:
        changes = {name: records.added_to(found) for name, found in analysis.changes.items()}
        analysis = replace(analysis, changes=changes, notes=(*analysis.notes, *records.notes))
    if output is not None:
        write_report(analysis, output, title)
        disregard_outputs(study, output)
    return Report(analysis, path, title)


def write_report(analysis: Analysis, path: PathLike, title: str | None = None) -> None:
    write_text(path, render(analysis, title))


def _study_of(source: DataSource) -> tuple[Study | None, Details | None]:
    if is_study(source):
        study = as_study(source)
        return study, study_details(study)
    of_run = getattr(source, "study", None), getattr(source, "details", None)
    return of_run if isinstance(of_run[0], Study) else (None, None)
