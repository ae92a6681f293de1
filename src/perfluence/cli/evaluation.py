"""The command `evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from perfluence.cli.flags import DataArgument, JsonFlag, Seed, output_flag, split_lists, with_table_flags
from perfluence.cli.learning import LEARNER_NAMES, SetFlag, parse_settings
from perfluence.cli.output import emit, show_progress
from perfluence.formats.tables.options import TableOptions


@with_table_flags
def evaluate_command(
    data: DataArgument,
    strategy: Annotated[
        list[str] | None, typer.Option(metavar="S,...", help="Strategies of `sample`. Default: auto,random.")
    ] = None,
    learner: Annotated[
        list[str] | None, typer.Option(metavar="L,...", help=f"Any of {LEARNER_NAMES}. Default: auto.")
    ] = None,
    n: Annotated[
        list[str] | None,
        typer.Option("-n", metavar="N,...", help="Sample sizes; t2 is the size of the 2-wise sample."),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, metavar="K", help="How often to repeat each.")] = 10,
    t: Annotated[int | None, typer.Option("--t", min=1, metavar="T", help="For t-wise and covering.")] = None,
    settings: SetFlag = None,
    output: Annotated[Path | None, output_flag("An HTML page with the plot.")] = None,
    seed: Seed = 0,
    as_json: JsonFlag = False,
    *,
    table: TableOptions,
) -> None:
    """Compare sampling strategies and learners by replaying them on a fully measured table.

    \b
    Example:
      perfluence evaluate all.csv --strategy auto,random --learner auto,influence -n 20,50 -o errors.html
    """
    from perfluence.learning.evaluation.api import evaluate

    with show_progress() as progress:
        result = evaluate(
            data,
            output,
            strategies=split_lists(strategy or ["auto,random"]),
            learners=split_lists(learner or ["auto"]),
            n=split_lists(n),
            seeds=seeds,
            seed=seed,
            t=t,
            settings=parse_settings(settings),
            progress=progress,
            **table,
        )
    emit(as_json, result.to_json(), [str(result)], result.notes)
