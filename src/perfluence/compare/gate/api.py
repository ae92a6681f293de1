"""The gate: is the head slower than the base anywhere in the configuration space?"""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from perfluence.compare.gate import versions
from perfluence.compare.gate.ci_files import junit_report, markdown_report
from perfluence.compare.gate.measured import check_versions
from perfluence.compare.gate.reproduce import path_of, with_commands
from perfluence.compare.gate.result import CheckResult, NamedVersion
from perfluence.compare.gate.settings import (
    DEFAULT_THRESHOLD,
    GateSettings,
    Threshold,
    budget_of,
    gates_of,
    question_of,
    study_gates,
)
from perfluence.compare.gate.table import check_table
from perfluence.core.errors import InputError, located
from perfluence.core.progress import SILENT, Progress
from perfluence.core.types import INACTIVE
from perfluence.data.dataset import Dataset
from perfluence.data.study import Study
from perfluence.formats.files import PathLike, refuse_to_overwrite, write_text
from perfluence.formats.spaces import is_study
from perfluence.formats.tables.options import TableOptions
from perfluence.session.api.load import DataSource, load
from perfluence.session.measuring import Session, open_session
from perfluence.session.stored import as_study

# Of the flags for a table, those that mean something for a study too.
_STUDY_FLAGS = ("metric", "workload")
# Counts of allocations repeat exactly, so gating them beside the time brings no false alarms.
_ALLOCATION_METRICS = ("allocs/op", "B/op")


def check(
    data: "DataSource | Study",
    *,
    base: str | None = None,
    head: str | None = None,
    threshold: Threshold | None = None,
    runs: int | None = None,
    budget: str | float | None = None,
    require: str | None = None,
    executor: str = "local",
    seed: int | None = None,
    markdown: PathLike | None = None,
    junit: PathLike | None = None,
    progress: Progress = SILENT,
    **table: Unpack[TableOptions],
) -> CheckResult:
    """Compare two versions. A study is measured now; a table or imported results are only read.

    For a study, `base` and `head` are its versions or git refs, by default the merge base with the main
    branch and the working tree. For a table they default to its last two versions. `markdown` and `junit`
    are files to write. The result's `verdict` is "pass", "regression" or "unknown".
    """
    for path in (markdown, junit):
        refuse_to_overwrite(path, data)
        if path is not None and Path(path).is_dir():
            raise InputError("this is a folder", where=str(path), remedy="Name a file to write.")
    if markdown is not None and junit is not None and Path(markdown).resolve() == Path(junit).resolve():
        raise InputError("--markdown and --junit name the same file", remedy="Give each its own.")
    if isinstance(data, Study) or is_study(data):
        study = as_study(data)
        if unusable := [key for key, value in table.items() if key not in _STUDY_FLAGS and value]:
            cause = f"--{unusable[0].replace('_', '-')} is for tables, and a study is measured afresh"
            raise InputError(cause, where=study.name, remedy="Leave it out.")
        settings = GateSettings(
            study_gates(study, threshold, table.get("metric")),
            budget_of(study, runs, budget, executor),
            require,
            table.get("workload"),
            study.sample.seed if seed is None else seed,
        )
        sides = versions.study_sides(study, base, head)
        with open_session(study, executor=executor, purpose="check", progress=progress) as session:
            result = _check_study(session, path_of(data), sides, settings, progress)
    else:
        result = _check_results(data, base, head, threshold, require, table)
        if runs is not None or budget is not None:
            result = replace(result, notes=(*result.notes, "A table is only read, so it needs no budget."))
    if markdown is not None:
        write_text(markdown, markdown_report(result))
    if junit is not None:
        write_text(junit, junit_report(result))
    return result


def _check_study(
    session: Session,
    path: str,
    sides: tuple[NamedVersion, NamedVersion],
    settings: GateSettings,
    progress: Progress,
) -> CheckResult:
    study, (base, head) = session.study, sides
    listed = {version.name for version in study.versions}
    # A branch moves on, so the line that reproduces a finding names the commit.
    lasting = [side.name if side.name in listed else side.commit or side.name for side in sides]
    with versions.added(session, base, head):
        question, not_compared = question_of(session, base.name, head.name, settings)
        result = check_versions(
            question, session.measure, settings.budget, seed=settings.seed, progress=progress
        )
    flags = {"base": lasting[0], "head": lasting[1]}
    findings = with_commands(result.findings, path, study.space, settings.gates, flags, (session, head.name))
    return replace(
        result,
        base=base,
        head=head,
        findings=findings,
        not_compared=not_compared,
        fail_on_unknown=study.check.fail_on_unknown,
        notes=(*study.space.notes, *versions.same_code_note(study, base, head), *result.notes),
    )


def _check_results(
    source: DataSource,
    base: str | None,
    head: str | None,
    threshold: Threshold | None,
    require: str | None,
    table: TableOptions,
) -> CheckResult:
    data: Dataset = load(source, **table)
    sides = versions.table_sides(data, base, head)
    old, new = (data.version_index(side.name) for side in sides)
    data, not_compared = _on_common_options(data.take(np.isin(data.version, (old, new))), old, new)
    if require is not None:
        with located("--require"):
            data = data.take(data.space.holds(data.space.parse(require), data.codes))
            if not len(data):
                raise InputError(f"no row of the two versions meets {require}", remedy="Loosen it.")
    usual = dict.fromkeys(_usual_metrics(data), DEFAULT_THRESHOLD)
    gates = gates_of(data.metrics, usual, threshold, data.metric().name if table.get("metric") else None)
    result = check_table(data, sides[0].name, sides[1].name, gates)
    flags = {"base": sides[0].name, "head": sides[1].name, **table}
    return replace(
        result,
        base=sides[0],
        head=sides[1],
        findings=with_commands(result.findings, path_of(source), data.space, gates, flags),
        not_compared=not_compared,
        notes=(*data.notes, *result.notes),
    )


def _on_common_options(data: Dataset, old: int, new: int) -> tuple[Dataset, tuple[str, ...]]:
    """An option that one version lacks is left out; of the other version's rows, those at its default stay."""
    active = data.codes != INACTIVE
    sides = [data.version == old, data.version == new]
    one_sided = np.flatnonzero(active[sides[0]].any(axis=0) != active[sides[1]].any(axis=0))
    if not len(one_sided) or not all(side.any() for side in sides):
        return data, ()
    kept, codes = np.ones(len(data), bool), data.codes.copy()
    for column in one_sided:
        option = data.space.options[column]
        present = codes[kept & active[:, column], column]
        default = option.code_of(option.default_value)
        if len(present):
            kept &= np.isin(codes[:, column], (INACTIVE, default if default in present else present.min()))
        codes[:, column] = INACTIVE
    return replace(data, codes=codes).take(kept), tuple(data.space.names[column] for column in one_sided)


def _usual_metrics(data: Dataset) -> list[str]:
    """The main one, and those that stand in for it where benchmarks are measured in another unit."""
    names: list[str] = []
    judged = np.zeros(len(data), bool)
    for metric in data.metrics:
        has = np.isfinite(data.values[metric.name])
        if (
            not names
            or (has & ~judged).sum() > has.sum() / 2
            or (metric.name in _ALLOCATION_METRICS and has.any())
        ):
            names.append(metric.name)
            judged |= has
    return names
