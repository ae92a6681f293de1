from pathlib import Path
from typing import Annotated

import typer

from perfluence.cli._support import JsonFlag, emit
from perfluence.cli._table_flags import DataArgument, with_table_flags
from perfluence.formats.tables.options import TableOptions


@with_table_flags
def command(
    data: DataArgument,
    method: Annotated[
        str,
        typer.Option(metavar="M", help="auto, or coefficients for the dissertation's comparison of models."),
    ] = "auto",
    old: Annotated[
        str | None,
        typer.Option("--from", metavar="V", help="Compare just this version with --to, or the newest."),
    ] = None,
    new: Annotated[
        str | None,
        typer.Option("--to", metavar="V", help="Compare just --from, or the oldest, with this version."),
    ] = None,
    all_metrics: Annotated[bool, typer.Option("--all-metrics", help="Compare every metric.")] = False,
    min_change: Annotated[
        str | None,
        typer.Option(metavar="P", help="Smaller shifts are no findings. Default: 1 to 3 %, by the noise."),
    ] = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Findings printed for each pair.")] = 3,
    repo: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Order the versions by this git history, and list leads from it."),
    ] = None,
    changelog: Annotated[
        Path | None, typer.Option(metavar="FILE", help="List leads from this changelog.")
    ] = None,
    coefficient_threshold: Annotated[
        str, typer.Option(metavar="T", help="For coefficients: mean, aligned or error.")
    ] = "mean",
    correction: Annotated[
        bool, typer.Option(help="For coefficients: add the influence of an option's parents to its own.")
    ] = True,
    seed: Annotated[int, typer.Option(hidden=True)] = 0,  # nothing here is random, but scripts pass it to all
    as_json: JsonFlag = False,
    *,
    table: TableOptions,
) -> None:
    """Say what changed between versions, and under which options.

    \b
    Example:
      perfluence changes study.toml
      perfluence changes runs.csv --from 1.0 --to 2.0 --repo .
    """
    from perfluence.compare.changes.api import changes
    from perfluence.compare.changes.wording import lines

    result = changes(
        data,
        method=method,
        old=old,
        new=new,
        all_metrics=all_metrics,
        min_change=min_change,
        coefficient_threshold=coefficient_threshold,
        correction=correction,
        repo=repo,
        changelog=changelog,
        **table,
    )
    emit(as_json, result.to_json(), lines(result, shown=top), result.notes)
