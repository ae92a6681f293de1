"""The commands `learn`, `predict` and `best`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from perfluence.cli.flags import DataArgument, JsonFlag, Seed, output_flag, with_table_flags
from perfluence.cli.output import emit
from perfluence.core.errors import InputError
from perfluence.formats.tables.options import TableOptions
from perfluence.learning.learners import LEARNERS

LEARNER_NAMES = f"{', '.join(list(LEARNERS)[:-1])} or {list(LEARNERS)[-1]}"

ModelArgument = Annotated[Path, typer.Argument(metavar="MODEL", help="A file written by `perfluence learn`.")]
SetFlag = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A setting of the learner. May be repeated."),
]
OtherMetric = Annotated[
    str | None, typer.Option("--metric", metavar="NAME", help="Another measured metric than the model's own.")
]
OtherWorkload = Annotated[
    str | None,
    typer.Option("--workload", metavar="W", help="Another measured workload than the model's own."),
]


def parse_settings(pairs: list[str] | None) -> dict[str, object]:
    settings: dict[str, object] = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"'{pair}' has no value", where="--set", remedy="Write KEY=VALUE.")
        settings[key.strip().replace("-", "_")] = value
    return settings


@with_table_flags
def learn_command(
    data: DataArgument,
    output: Annotated[Path | None, output_flag("The model file to write.")] = None,
    learner: Annotated[str, typer.Option(metavar="L", help=f"One of {LEARNER_NAMES}.")] = "auto",
    settings: SetFlag = None,
    test: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Report the error on these other measurements.")
    ] = None,
    size: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The option, or the key of the workloads, that is the input's size."
        ),
    ] = None,
    prior: Annotated[
        list[Path] | None,
        typer.Option(metavar="TABLE", help="Other measurements to borrow from. May be repeated."),
    ] = None,
    no_borrow: Annotated[
        bool,
        typer.Option("--no-borrow", help="Do not borrow from other versions, workloads or earlier runs."),
    ] = False,
    formula: Annotated[
        bool, typer.Option("--formula", help="Print only the influence model, in SPL Conqueror's form.")
    ] = False,
    seed: Seed = 0,
    as_json: JsonFlag = False,
    *,
    table: TableOptions,
) -> None:
    """Learn which options cost what, and a model that predicts every configuration.

    \b
    Example:
      perfluence learn study.toml -o model.json
      perfluence learn measurements.csv --learner influence --set stop_error=5 --formula
    """
    if formula and learner != "influence":
        raise InputError(f"the learner {learner} has no formula", remedy="Add --learner influence.")
    from perfluence.learning.api.learn import learn

    result = learn(
        data,
        output,
        learner=learner,
        settings=parse_settings(settings),
        test=test,
        size=size,
        prior=prior or [],
        borrow=not no_borrow,
        seed=seed,
        **table,
    )
    emit(as_json, result.to_json(), [str(result.formula if formula else result)], result.notes)


def predict_command(
    model: ModelArgument,
    configurations: Annotated[
        Path, typer.Argument(metavar="CONFIGS", help="A table with a column for each option.")
    ],
    output: Annotated[Path | None, output_flag("The CSV to write. Default: stdout.")] = None,
    metric: OtherMetric = None,
    workload: OtherWorkload = None,
    size: Annotated[
        str | None, typer.Option(metavar="N", help="The input's size in every row, such as 1000000 or 10GB.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Add a prediction and its 90 % interval to each row of a table of configurations.

    \b
    Example:
      perfluence predict model.json configurations.csv -o predicted.csv
    """
    from perfluence.learning.api.predict import predict

    result = predict(model, configurations, output, metric=metric, workload=workload, size=size)

    def lines() -> Iterator[str]:
        yield (
            f"Predictions of {result.metric.name}: {output}" if output else result.to_csv().removesuffix("\n")
        )

    emit(as_json, result.to_json() if as_json else {}, lines(), result.notes)


def best_command(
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
