"""`perfluence changes`: what changed between versions, and under which options."""

from dataclasses import replace
from typing import Unpack

import numpy as np

from perfluence.compare.changes.comparison import history
from perfluence.compare.changes.result import Changes
from perfluence.compare.changes.revisions import Records
from perfluence.compare.changes.settings import Settings
from perfluence.core.errors import InputError
from perfluence.core.progress import SILENT, Progress
from perfluence.core.quantities import parse_flag, parse_percent
from perfluence.data.dataset import Dataset
from perfluence.formats.files import PathLike
from perfluence.formats.tables.labels import reordered
from perfluence.formats.tables.options import TableOptions
from perfluence.session.api.history import find_revisions, in_git_order
from perfluence.session.api.load import DataSource, load


def changes(
    data: DataSource,
    *,
    method: str = "auto",
    old: str | None = None,
    new: str | None = None,
    all_metrics: bool = False,
    min_change: str | float | None = None,
    coefficient_threshold: str = "mean",
    correction: bool = True,
    repo: PathLike | None = None,
    changelog: PathLike | None = None,
    progress: Progress = SILENT,
    **table: Unpack[TableOptions],
) -> Changes:
    """Compare every two consecutive versions on each workload, or just `old` with `new`.

    With only one of those two, the other is the oldest or the newest version. `repo` and `changelog` add
    leads to each finding, and say whether it was documented. The other keywords are the command's flags.
    """
    settings = Settings(
        parse_flag("--min-change", parse_percent, min_change), coefficient_threshold, correction
    )
    runs: Dataset = load(data, **table)
    require_versions(runs)
    revisions = None if repo is None else find_revisions(data, runs, repo)
    runs = in_git_order(data, runs, revisions)
    if old is not None or new is not None:
        runs = _only(
            runs, runs.versions[0] if old is None else old, runs.versions[-1] if new is None else new
        )
    records = None if repo is None and changelog is None else Records(runs.versions, revisions, changelog)
    metric = list(runs.values) if all_metrics else runs.metric().name if table.get("metric") else None
    result = history(
        runs, metric=metric, method=method, settings=settings, watch_others=True, progress=progress
    )
    if not result.pairs:
        remedy = "Measure both versions on the same workloads."
        raise InputError("no workload has runs of two versions", where=runs.source, remedy=remedy)
    return records.added_to(result) if records else result


def require_versions(data: Dataset) -> None:
    measured = np.unique(data.version).tolist() if data.versions else []
    if len(measured) < 2:
        if gaps := data.provenance.gaps:
            raise InputError(
                f"no two versions have runs: {gaps[0].reason}", where=data.source, remedy="Measure again."
            )
        raise InputError(
            f"only version '{data.versions[measured[0]]}' has runs"
            if len(measured)
            else "no run has a version",
            where=data.source,
            remedy="Comparing takes two: list them under [versions] and run the study, "
            "or give the table a column named version.",
        )


def _only(data: Dataset, old: str, new: str) -> Dataset:
    if old == new:
        raise InputError(f"both name version '{old}'", where="--from and --to", remedy="Name two versions.")
    for name in (old, new):
        if not (data.version == data.version_index(name)).any():
            raise InputError(f"version '{name}' has no runs", where=data.source, remedy="Measure it first.")
    return replace(reordered(data, (old, new)), notes=data.notes)
