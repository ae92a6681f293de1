"""`commits backtest`: how well a method would have forecast the recorded commits."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from perfluence.commits.figures import backtest_figures
from perfluence.commits.methods import Method, track_record
from perfluence.commits.methods.anchored import TimesOnly
from perfluence.commits.methods.pace import Pace
from perfluence.commits.methods.pace_costs import pace_costs
from perfluence.commits.methods.track_record import Baseline, errors, really_moved
from perfluence.commits.outputs import note_output
from perfluence.commits.project import open_project, pace_settings
from perfluence.commits.recording.inputs import read_series
from perfluence.commits.recording.records import CommitRecord
from perfluence.commits.result import Backtest, Row
from perfluence.commits.wording import verdict_sentences
from perfluence.core.errors import InputError
from perfluence.core.progress import SILENT, Progress
from perfluence.data.run import Status
from perfluence.formats.files import PathLike, refuse_to_overwrite, write_text
from perfluence.pages.blocks import Block, Text
from perfluence.pages.page import block_page


def backtest_commits(
    ref: str = "HEAD",
    *,
    times: PathLike | None = None,
    method: str = "auto",
    regressor: str | None = None,
    representation: str | None = None,
    output: PathLike | None = None,
    costs: bool = False,
    seed: int = 0,
    repository: PathLike = ".",
    store: PathLike | None = None,
    progress: Progress = SILENT,
) -> Backtest:
    """Forecast each recorded commit up to `ref` from earlier ones only, and write the plot to `output`.

    With `times`, a table of seconds with the oldest row first takes the place of the repository.
    With `costs`, each of PACE's representations and regressors is also timed on the last commits.
    """
    pace = pace_settings(method, regressor, representation, seed)
    if times is None:
        with open_project(repository, store) as project:
            history, notes = project.history(ref)
            result = backtest(method, project.method(pace), history, notes, progress)
            if costs:
                timed = pace_costs(project.repository, history, seed, progress)
                if "neural" not in timed.representations:
                    notes.append("the neural representation is not timed, as it needs perfluence[neural]")
                result = replace(result, costs=timed, notes=tuple(notes))
    elif costs:
        raise InputError(
            "a table of times has no source code to time",
            where="--costs",
            remedy="Leave out --times, and run it in a repository with recorded commits.",
        )
    else:
        refuse_to_overwrite(output, times)
        rows, notes = read_series(times)
        series = [
            CommitRecord(row.commit or f"line {row.line}", Status.OK, row.outcome.seconds)
            for row in rows
            if row.outcome.seconds is not None
        ]
        notes.append(
            "a table holds no source code, so the forecasts rest on its times alone, oldest row first"
        )
        if failed := len(rows) - len(series):
            notes.append(f"rows without a time are left out: {failed}")
        result = backtest(method, Pace(None, pace) if pace else TimesOnly(), series, notes, progress)
    if output is not None:
        paragraphs = [*verdict_sentences(result), *(f"Note: {note}." for note in result.notes)]
        blocks: list[Block] = [*map(Text, paragraphs), *backtest_figures(result)]
        write_text(output, block_page("Backtest of commit forecasts", blocks))
        note_output(output)
    return result


def backtest(
    name: str,
    method: Method,
    history: Sequence[CommitRecord],
    notes: Sequence[str],
    progress: Progress = SILENT,
) -> Backtest:
    """Rolling prediction over a history, beside the baselines."""
    if len(history) < 2:
        raise InputError(
            f"a backtest needs the times of two commits or more, and has {len(history)}",
            remedy="Record more with `perfluence commits record --last 30 -- COMMAND`.",
        )
    past = track_record.rolling_forecasts(method, history, len(history), progress)
    moved = really_moved(np.array([record.seconds for record in history]))
    rows: list[Row] = []
    for index, (last, record) in enumerate(pairwise(history)):
        _, estimate, baselines = past[index]
        by_file = method.rows(last, record.commit) if isinstance(method, Pace) else estimate.seconds
        paper_error = errors(record.seconds, by_file).paper_mean
        low, high = track_record.interval(estimate, track_record.relative_noise(past[:index]))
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
    leans_on = None if isinstance(method, Pace) else track_record.baseline_to_lean_on(past)
    return Backtest(name, rows, track_record.judge(past), leans_on, tuple(notes))
