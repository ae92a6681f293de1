"""The command `report`."""

from pathlib import Path
from typing import Annotated

import typer

from perfluence.cli.flags import (
    ChangelogFlag,
    DataArgument,
    JsonFlag,
    RepoFlag,
    output_flag,
    with_table_flags,
)
from perfluence.cli.output import emit, show_progress
from perfluence.formats.tables.options import TableOptions


@with_table_flags
def report_command(
    data: DataArgument,
    output: Annotated[Path, output_flag("The page to write.")] = Path("report.html"),
    title: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The page's heading. Default: the input's name.")
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(min=0, metavar="K", help="Makes the result repeatable. Default: the study's, or 0."),
    ] = None,
    tuned: Annotated[
        bool, typer.Option("--tuned", help="Use the runs of `tune` beside those of `run`.")
    ] = False,
    repo: RepoFlag = None,
    changelog: ChangelogFlag = None,
    as_json: JsonFlag = False,
    *,
    table: TableOptions,
) -> None:
    """Write one offline HTML page: what matters, what changed, what to run.

    Nothing is measured: a study's stored runs are used.

    \b
    Example:
      perfluence report study.toml -o report.html
      perfluence report measurements.csv --metric time -o report.html
    """
    from perfluence.reporting.api import report

    with show_progress() as progress:
        result = report(
            data,
            output,
            title=title,
            seed=seed,
            tuned=tuned,
            repo=repo,
            changelog=changelog,
            progress=progress,
            **table,
        )
    emit(as_json, result.to_json(), result.lines(), result.notes)
