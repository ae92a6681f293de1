"""The commands `export` and `merge`."""

from pathlib import Path
from typing import Annotated

import typer

from perfluence.cli.flags import JsonFlag, StudyArgument, output_flag
from perfluence.cli.output import emit


def export_command(
    study: StudyArgument,
    output: Annotated[Path, output_flag("The CSV to write.")] = Path("runs.csv"),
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


def merge_command(
    study: Annotated[Path, typer.Argument(metavar="STUDY", help="The study that receives the runs.")],
    stores: Annotated[
        list[Path], typer.Argument(metavar="STORE...", help="Store files, or folders that hold them.")
    ],
    as_json: JsonFlag = False,
) -> None:
    """Add the runs that other machines stored, such as shards.

    \b
    Example:
      perfluence merge study.toml shard-1 shard-2
    """
    from perfluence.session.api.merge import merge

    result = merge(study, stores)
    emit(as_json, result.to_json(), [str(result)], result.notes)
