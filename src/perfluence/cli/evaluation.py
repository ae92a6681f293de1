"""The command `evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from perfluence.cli.flags import JsonFlag, Seed, output_flag, split_lists, with_table_flags
from perfluence.cli.learning import LEARNER_NAMES, SetFlag, parse_settings
from perfluence.cli.output import emit, show_progress
from perfluence.formats.tables.options import TableOptions

_ONCE_OR_EACH = "Once for all DATA, or once for each in their order."


@with_table_flags
def evaluate_command(
    data: Annotated[
        list[Path],
        typer.Argument(metavar="DATA...", help="For each system, a table of measurements or a study file."),
    ],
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
    output: Annotated[Path | None, output_flag("An HTML page with the answer and its figures.")] = None,
    times: Annotated[bool, typer.Option("--times", help="Also measure each strategy's CPU time.")] = False,
    space: Annotated[
        list[str] | None,
        typer.Option("--space", metavar="SPACE", help=f"A study or a feature model. {_ONCE_OR_EACH}"),
    ] = None,
    metric: Annotated[
        list[str] | None, typer.Option("--metric", metavar="NAME", help=f"The metric. {_ONCE_OR_EACH}")
    ] = None,
    seed: Seed = 0,
    as_json: JsonFlag = False,
    *,
    table: TableOptions,
) -> None:
    """Compare sampling strategies and learners by replaying them on fully measured tables.

    \b
    Example:
      perfluence evaluate all.csv --strategy auto,random --learner auto,influence -n 20,50 -o errors.html
      perfluence evaluate a.csv b.csv --space a.uvl --space b.uvl --strategy diversified,random -n t2
    """
    from perfluence.learning.evaluation.api import evaluate

    with show_progress() as progress:
        result = evaluate(
            tuple(data),
            output,
            strategies=split_lists(strategy or ["auto,random"]),
            learners=split_lists(learner or ["auto"]),
            n=split_lists(n),
            seeds=seeds,
            seed=seed,
            t=t,
            settings=parse_settings(settings),
            times=times,
            spaces=_for_each(space, data),
            metrics=_for_each(metric, data),
            progress=progress,
            **table,
        )
    emit(as_json, result.to_json(), [str(result)], result.notes)


def _for_each(given: list[str] | None, data: list[Path]) -> list[str]:
    return given * len(data) if given and len(given) == 1 else given or []
