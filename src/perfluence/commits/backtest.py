"""Rolling prediction over a history, beside the baselines."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from perfluence.commits.methods import track_record
from perfluence.commits.methods.estimate import Method
from perfluence.commits.methods.pace import Pace
from perfluence.commits.methods.scores import Errors, errors, really_moved
from perfluence.commits.methods.track_record import Assessment, Baseline
from perfluence.commits.recording.records import CommitRecord
from perfluence.commits.tables import frame
from perfluence.core.errors import InputError
from perfluence.core.progress import SILENT, Progress
from perfluence.core.types import Json

if TYPE_CHECKING:
    import pandas

MODEL = "model"


class Row(NamedTuple):
    commit: str
    seconds: float
    predicted: float
    low: float
    high: float
    previous: float
    median: float
    moved: bool
    change_seconds: float
    #: The paper's mean of the four errors for this commit, and how much lower it is than the last commit's.
    paper_error: float
    impact: float | None


@dataclass(frozen=True)
class Backtest:
    method: str
    rows: list[Row]
    judgement: Assessment
    #: The baseline that `predict` would now start from.
    leans_on: Baseline | None
    notes: tuple[str, ...] = ()

    def errors(self, moved: bool | None = None) -> dict[str, Errors]:
        """Of the model and of each baseline: on all commits, or on those that did or did not move."""
        rows = [row for row in self.rows if moved in (None, row.moved)]
        actual = np.array([row.seconds for row in rows])
        columns = {MODEL: "predicted", **{baseline.value: baseline.value for baseline in Baseline}}
        return {
            name: errors(actual, np.array([getattr(row, column) for row in rows]))
            for name, column in columns.items()
            if rows
        }

    @property
    def paper_means(self) -> dict[str, float]:
        """As the paper has it: the mean of the four errors for each commit, then the mean over commits."""
        means = {MODEL: float(np.mean([row.paper_error for row in self.rows]))}
        for baseline in Baseline:
            each = [errors(row.seconds, np.array([getattr(row, baseline)])).paper_mean for row in self.rows]
            means[baseline.value] = float(np.mean(each))
        return means

    @property
    def moved(self) -> int:
        return sum(row.moved for row in self.rows)

    @property
    def coverage(self) -> float:
        return sum(row.low <= row.seconds <= row.high for row in self.rows) / len(self.rows)

    def to_json(self) -> Json:
        def group(moved: bool | None) -> Json:
            return {name: found._asdict() for name, found in self.errors(moved).items()}

        judgement = self.judgement
        return {
            "method": self.method,
            "forecasts": len(self.rows),
            "errors": group(None),
            "moved": {"forecasts": self.moved, "errors": group(True)},
            "steady": {"forecasts": len(self.rows) - self.moved, "errors": group(False)},
            "paper_mean": self.paper_means,
            "coverage": self.coverage,
            "verdict": judgement.verdict.value,
            "best_baseline": judgement.rival.value,
            "mae_difference": {"seconds": judgement.difference, "low": judgement.low, "high": judgement.high},
            "leans_on": self.leans_on and self.leans_on.value,
            "commits": [row._asdict() for row in self.rows],
            "warnings": list(self.notes),
        }

    def to_pandas(self) -> "pandas.DataFrame":
        return frame(self.rows)


def backtest(
    name: str,
    method: Method,
    history: Sequence[CommitRecord],
    notes: Sequence[str],
    progress: Progress = SILENT,
) -> Backtest:
    if len(history) < 2:
        raise InputError(
            f"a backtest needs the times of two commits or more, and has {len(history)}",
            remedy="Record more with `perfluence commits record --last 30 -- COMMAND`.",
        )
    trials = track_record.roll(method, history, len(history), progress)
    moved = really_moved(np.array([record.seconds for record in history]))
    rows: list[Row] = []
    for index, (last, record) in enumerate(pairwise(history)):
        estimate, baselines = trials[index].estimate, trials[index].baselines
        by_file = (
            method.rows(last, record.commit) if isinstance(method, Pace) else np.array([estimate.seconds])
        )
        paper_error = errors(record.seconds, by_file).paper_mean
        low, high = track_record.interval(estimate, track_record.noise(trials[:index]))
        rows.append(
            Row(
                commit=record.commit,
                seconds=record.seconds,
                predicted=estimate.seconds,
                low=low,
                high=high,
                previous=baselines[Baseline.PREVIOUS],
                median=baselines[Baseline.MEDIAN],
                moved=bool(moved[index]),
                change_seconds=record.seconds - last.seconds,
                paper_error=paper_error,
                impact=rows[-1].paper_error - paper_error if rows else None,
            )
        )
    leans_on = None if isinstance(method, Pace) else track_record.baseline_to_lean_on(trials)
    return Backtest(name, rows, track_record.judge(trials), leans_on, tuple(notes))
