"""Times that users already have: JUnit reports, and tables of commits or files."""

import glob
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from perfluence.commits.recording.records import CaseTime, SuiteRun
from perfluence.core.errors import InputError, listed
from perfluence.core.quantities import unit_factor
from perfluence.core.types import Floats
from perfluence.data.run import Status
from perfluence.formats.columns import Column, Grid, plain_name, read_numbers, without_unit
from perfluence.formats.files import PathLike
from perfluence.formats.grid import read_grid
from perfluence.formats.results.junit import read_cases, read_total
from perfluence.formats.tables.statuses import STATUS_WORDS, without_status_words

# Headings without case, punctuation and bracketed unit; the first is the one that messages name.
_COMMIT = ("commit", "commitid", "commitsha", "commithash", "sha", "hash", "revision", "ref")
_FILE = ("file", "path", "filename", "testfile")
_SECONDS = (
    "seconds",
    "time",
    "duration",
    "testtime",
    "elapsed",
    "secs",
    "times",
    "timems",
    "durations",
    "durationms",
)


class CommitTime(NamedTuple):
    #: Empty if the table has none.
    commit: str
    outcome: SuiteRun
    line: int


class FileTime(NamedTuple):
    file: str
    seconds: float
    line: int


def matching_files(pattern: str, folder: Path) -> list[Path]:
    """A folder stands for the XML files in it."""
    if (folder / pattern).is_dir():
        return sorted((folder / pattern).glob("*.xml"))
    if (folder / pattern).is_file():
        return [folder / pattern]
    names = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207 (it may be absolute)
    return sorted(folder / name for name in names if (folder / name).is_file())


def read_reports(paths: Sequence[Path]) -> SuiteRun:
    """The reports of one run. A failing test ends early or late, so its run is a failure and not a time."""
    cases = [case for path in paths for case in read_cases(path)]
    if failed := [f"{case.classname}.{case.name}" for case in cases if case.status == "failed"]:
        return SuiteRun(Status.FAILED, reason=f"tests failed: {listed(failed, 3)}")
    times = [CaseTime(case.classname, case.name, case.file or "", case.seconds or 0.0) for case in cases]
    return SuiteRun(Status.OK, math.fsum(map(read_total, paths)), times)


def read_series(path: PathLike) -> tuple[list[CommitTime], list[str]]:
    """The rows in the table's order, and notes. No time, or a status that says so, marks a failed run."""
    grid = read_grid(path)
    times, commits, said = _column(grid, _SECONDS), _find(grid, _COMMIT), grid.find("status")
    if said and (unknown := said.where(lambda text: text and text.lower() not in STATUS_WORDS)).any():
        raise grid.refuse(said, unknown, "is not a status", "Write ok, failed or timeout.")
    rows = []
    for row, seconds in enumerate(_seconds(grid, without_status_words(times)).tolist()):
        words = (column.cell(row).lower() for column in (times, said) if column)
        status = max(STATUS_WORDS.get(word, Status.OK) for word in words)
        outcome = SuiteRun(Status.OK, seconds)
        if status is not Status.OK or math.isnan(seconds):
            outcome = SuiteRun(max(status, Status.FAILED), reason="the imported table has no successful run")
        rows.append(CommitTime(commits.cell(row) if commits else "", outcome, int(grid.lines[row])))
    return rows, list(grid.notes)


def read_file_times(path: PathLike) -> tuple[list[FileTime], list[str]]:
    grid = read_grid(path)
    files, seconds = _column(grid, _FILE), _seconds(grid, _column(grid, _SECONDS))
    if (nameless := ~files.where(bool)).any():
        raise grid.refuse(files, nameless, "names no file", "Give every row the path of a test file.")
    if (missing := np.isnan(seconds)).any():
        grid = grid.noting(f"left out {grid.count_rows(missing)} without a time")
    rows = map(FileTime, files.cells(), seconds.tolist(), grid.lines.tolist())
    return [row for row in rows if not math.isnan(row.seconds)], list(grid.notes)


def _find(grid: Grid, names: Sequence[str]) -> Column | None:
    columns = {plain_name(without_unit(column.name)): column for column in reversed(grid.columns)}
    return next((columns[name] for name in names if name in columns), None)


def _column(grid: Grid, names: Sequence[str]) -> Column:
    if not len(grid):
        raise InputError("the table has no rows", where=grid.source, remedy="Add rows under the header.")
    return _find(grid, names) or grid.column(names[0])


def _seconds(grid: Grid, column: Column) -> Floats:
    try:
        numbers = read_numbers(grid, column)
    except InputError as error:
        if "--decimal" in error.remedy:
            error.remedy = "Write the times with a decimal point and no thousands mark."
        raise
    factor = unit_factor(numbers.unit or "s", "s")
    if factor is None:
        raise grid.refuse(column, column.where(bool), "is not a time", "Give seconds, or a unit such as ms.")
    if (negative := numbers.values < 0).any():
        raise grid.refuse(column, negative, "is below zero", "Mend the cell, or leave it empty.")
    return numbers.values * factor
