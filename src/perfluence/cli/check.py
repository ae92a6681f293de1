"""perfluence check"""

from pathlib import Path
from typing import Annotated

import typer

from perfluence.cli import _gate_flags as flags
from perfluence.cli._progress import show_progress
from perfluence.cli._support import ExecutorFlag, ExitCode, JsonFlag, emit
from perfluence.cli._table_flags import with_table_flags
from perfluence.formats.tables.options import TableOptions


@with_table_flags
def command(
    data: Annotated[
        Path,
        typer.Argument(metavar="DATA", help="A study file, to measure now, or a table, which is only read."),
    ],
    base: Annotated[
        str | None,
        typer.Option(metavar="V", help="A version's name or a git ref. Default: the merge base with main."),
    ] = None,
    head: Annotated[
        str | None,
        typer.Option(metavar="V", help="A version's name or a git ref. Default: the working tree."),
    ] = None,
    threshold: flags.Threshold = None,
    runs: flags.Runs = None,
    budget: flags.TimeBudget = None,
    require: flags.Require = None,
    markdown: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the result for a pull request.")
    ] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write it as JUnit XML.")] = None,
    executor: ExecutorFlag = "local",
    seed: flags.StudySeed = None,
    as_json: JsonFlag = False,
    *,
    table: TableOptions,
) -> None:
    """Gate CI: is the head slower than the base, or newly failing, under any options?

    Exits with 0 for pass, 1 for regression and 3 for unknown. Without --runs and --budget it makes at most
    300 runs in at most 15 minutes. A table's last two versions are compared unless you name others.

    \b
    Example:
      perfluence check study.toml --base origin/main --budget 5m
    """
    from perfluence.compare.gate.api import check
    from perfluence.compare.gate.lines import lines

    with show_progress() as progress:
        result = check(
            data,
            base=base,
            head=head,
            threshold=threshold,
            runs=runs,
            budget=budget,
            require=require,
            executor=executor,
            seed=seed,
            markdown=markdown,
            junit=junit,
            progress=progress,
            **table,
        )
    emit(as_json, result.to_json(), lines(result), result.notes)
    if result.regressions:
        raise typer.Exit(ExitCode.REGRESSION)
    if result.doubts and result.fail_on_unknown:
        raise typer.Exit(ExitCode.NO_FULL_ANSWER)
