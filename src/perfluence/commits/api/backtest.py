"""`commits backtest`: how well a method would have forecast the recorded commits."""

from perfluence.commits import backtest as rolling
from perfluence.commits.backtest import Backtest
from perfluence.commits.figures import backtest_figures
from perfluence.commits.methods.anchored import TimesOnly
from perfluence.commits.methods.pace import Pace
from perfluence.commits.project import open_project, pace_settings
from perfluence.commits.recording.inputs import read_series
from perfluence.commits.recording.records import CommitRecord
from perfluence.commits.wording import verdict_sentences
from perfluence.core.progress import SILENT, Progress
from perfluence.data.run import Status
from perfluence.formats.files import PathLike, refuse_to_overwrite, write_text
from perfluence.pages.page import figure_page


def backtest(
    ref: str = "HEAD",
    *,
    times: PathLike | None = None,
    method: str = "auto",
    regressor: str | None = None,
    representation: str | None = None,
    output: PathLike | None = None,
    seed: int = 0,
    repository: PathLike = ".",
    store: PathLike | None = None,
    progress: Progress = SILENT,
) -> Backtest:
    """Forecast each recorded commit up to `ref` from earlier ones only, and write the plot to `output`.

    With `times`, a table of seconds with the oldest row first takes the place of the repository.
    """
    pace = pace_settings(method, regressor, representation, seed)
    if times is None:
        with open_project(repository, store) as project:
            history = project.history(ref)
            result = rolling.backtest(method, project.method(pace), history.records, history.notes, progress)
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
        result = rolling.backtest(method, Pace(None, pace) if pace else TimesOnly(), series, notes, progress)
    if output is not None:
        paragraphs = [*verdict_sentences(result), *(f"Note: {note}." for note in result.notes)]
        write_text(output, figure_page("Backtest of commit forecasts", backtest_figures(result), paragraphs))
    return result
