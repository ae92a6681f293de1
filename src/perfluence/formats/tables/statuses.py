"""Rows that failed, timed out or were skipped."""

import numpy as np

from perfluence.core.errors import InputError
from perfluence.core.numbers import is_plain_number
from perfluence.core.types import Ints
from perfluence.data.run import Status
from perfluence.formats.columns import Column, Grid, plain_name

_SPELLINGS = {
    Status.OK: "ok,success,successful,succeeded,pass,passed,done,complete,completed",
    Status.FAILED: "failed,fail,failure,error,crash,crashed,killed,oom,memout",
    Status.TIMEOUT: "timeout,timed out,timed_out,timedout,time-out,t/o,dnf",
}
STATUS_WORDS = {word: status for status, words in _SPELLINGS.items() for word in words.split(",")}
SKIPPED_WORDS = ("skipped", "skip")
EXIT_CODE_COLUMNS = ("exitcode", "exitstatus", "returncode")


def without_status_words(column: Column) -> Column:
    """A column of numbers may say "timeout" or "failed" in place of one."""
    if not column.numerals.is_number.any():
        return column
    return column.mapped(lambda text: "" if STATUS_WORDS.get(text.lower()) else text)


def without_skipped(grid: Grid, status_name: str | None) -> Grid:
    """What was skipped was not run, so it has neither passed nor failed."""
    if status_name is None:
        return grid
    skipped = grid.by_name[status_name].where(lambda text: text.lower() in SKIPPED_WORDS)
    if skipped.all():
        raise InputError("every run was skipped", where=grid.source, remedy="Measure something first.")
    if not skipped.any():
        return grid
    return grid.take(~skipped).noting(f"left out {grid.count_rows(skipped)} of skipped runs")


def read_statuses(grid: Grid, main: Column, name: str | None) -> Ints:
    def stated(column: Column) -> Ints:
        statuses = [STATUS_WORDS.get(text.lower(), Status.OK) for text in column.texts]
        return np.array(statuses, np.int64)[column.index]

    if name is None:
        return stated(main)
    column = grid.by_name[name]
    if plain_name(name) in EXIT_CODE_COLUMNS:
        column = column.mapped(
            lambda text: "" if text in ("0", "0.0") else "failed" if is_plain_number(text) else text
        )
    if (unknown := column.where(lambda text: text and text.lower() not in STATUS_WORDS)).any():
        raise grid.refuse(column, unknown, "is not a status", "Write ok, failed or timeout.")
    return np.maximum(stated(column), stated(main))
