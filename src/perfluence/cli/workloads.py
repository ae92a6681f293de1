from pathlib import Path
from typing import Annotated

import typer

from perfluence.cli._support import JsonFlag, emit
from perfluence.cli._table_flags import DataArgument, with_table_flags
from perfluence.formats.tables.options import TableOptions


@with_table_flags
def command(
    data: DataArgument,
    pick: Annotated[
        int | None,
        typer.Option(min=1, metavar="K", help="How many to pick. Default: enough for 90 % of the changes."),
    ] = None,
    strategy: Annotated[
        str,
        typer.Option(
            metavar="S", help="cover (most changes), clusters (one of each) or preselect (from one version)."
        ),
    ] = "cover",
    group: Annotated[
        str | None,
        typer.Option(
            metavar="REGEX",
            help="For preselect: the part of a name that is its group. Default: up to _ or /.",
        ),
    ] = None,
    finished: Annotated[
        str, typer.Option(metavar="P", help="For preselect: the share of configurations that must finish.")
    ] = "60%",
    repo: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Order the versions by this git history.")
    ] = None,
    seed: Annotated[int, typer.Option(hidden=True)] = 0,  # nothing here is random, but scripts pass it to all
    as_json: JsonFlag = False,
    *,
    table: TableOptions,
) -> None:
    """Find the workloads that behave alike, and the few that reveal most changes.

    \b
    Example:
      perfluence workloads runs.csv --pick 5
    """
    from perfluence.compare.workloads.api import workloads
    from perfluence.compare.workloads.wording import lines

    result = workloads(data, pick=pick, strategy=strategy, group=group, finished=finished, repo=repo, **table)
    emit(as_json, result.to_json(), lines(result), result.notes)
