"""`perfluence best`."""

from typing import Annotated

import typer

from perfluence.cli._model_flags import ModelArgument, OtherMetric, OtherWorkload
from perfluence.cli._support import JsonFlag, Seed, emit


def command(
    model: ModelArgument,
    require: Annotated[
        list[str] | None,
        typer.Option(metavar="EXPR", help="A condition on options or metrics. May be repeated."),
    ] = None,
    top: Annotated[int, typer.Option(min=1, metavar="K", help="Show the K best.")] = 1,
    pareto: Annotated[
        str | None, typer.Option(metavar="METRIC", help="Show the best trade-offs with this second metric.")
    ] = None,
    metric: OtherMetric = None,
    workload: OtherWorkload = None,
    maximize: Annotated[
        list[str] | None,
        typer.Option(metavar="METRIC", help="Higher is better for it, though the data did not say so."),
    ] = None,
    seed: Seed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Find the valid configuration that a model predicts to be best.

    \b
    Example:
      perfluence best model.json
      perfluence best model.json --require "codec != 'none' and size <= 1e6"
      perfluence best model.json --pareto size
    """
    from perfluence.learning.api.best import best

    result = best(
        model,
        require=require or (),
        top=top,
        pareto=pareto,
        metric=metric,
        workload=workload,
        maximize=maximize or (),
        seed=seed,
    )
    emit(as_json, result.to_json(), [str(result)], result.notes)
