"""`perfluence export`."""

from pathlib import Path
from typing import Annotated

import typer

from perfluence.cli._support import JsonFlag, emit


def command(
    study: Annotated[Path, typer.Argument(metavar="STUDY", help="The study file.")],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="The CSV to write.")] = Path(
        "runs.csv"
    ),
    purpose: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="The runs of tune, check or bisect, not of run.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write a study's stored runs as a table, a row for each.

    \b
    Example:
      perfluence export study.toml -o runs.csv
    """
    from perfluence.core.words import counted
    from perfluence.session.api.export import export

    result = export(study, output, purpose=purpose)
    emit(as_json, result.to_json(), [f"Wrote {counted(len(result.data), 'run')} to {output}."], result.notes)
