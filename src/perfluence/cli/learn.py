"""`perfluence learn`."""

from pathlib import Path
from typing import Annotated

import typer

from perfluence.cli._model_flags import LEARNER_NAMES, SetFlag, parse_settings
from perfluence.cli._support import JsonFlag, Seed, emit
from perfluence.cli._table_flags import DataArgument, with_table_flags
from perfluence.core.errors import InputError
from perfluence.formats.tables.options import TableOptions


@with_table_flags
def command(
    data: DataArgument,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="The model file to write.")
    ] = None,
    learner: Annotated[str, typer.Option(metavar="L", help=f"One of {LEARNER_NAMES}.")] = "auto",
    settings: SetFlag = None,
    test: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Report the error on these other measurements.")
    ] = None,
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
        data, output, learner=learner, settings=parse_settings(settings), test=test, seed=seed, **table
    )
    emit(as_json, result.to_json(), [str(result.formula if formula else result)], result.notes)
