"""`perfluence predict`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from perfluence.cli._model_flags import ModelArgument, OtherMetric, OtherWorkload
from perfluence.cli._support import JsonFlag, emit


def command(
    model: ModelArgument,
    configurations: Annotated[
        Path, typer.Argument(metavar="CONFIGS", help="A table with a column for each option.")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="The CSV to write. Default: stdout.")
    ] = None,
    metric: OtherMetric = None,
    workload: OtherWorkload = None,
    as_json: JsonFlag = False,
) -> None:
    """Add a prediction and its 90 % interval to each row of a table of configurations.

    \b
    Example:
      perfluence predict model.json configurations.csv -o predicted.csv
    """
    from perfluence.learning.api.predict import predict

    result = predict(model, configurations, output, metric=metric, workload=workload)

    def lines() -> Iterator[str]:
        yield (
            f"Predictions of {result.metric.name}: {output}" if output else result.to_csv().removesuffix("\n")
        )

    emit(as_json, result.to_json() if as_json else {}, lines(), result.notes)
