from pathlib import Path
from typing import Annotated

import typer

from perfluence.cli._support import JsonFlag, emit


def command(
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
    line = (
        f"Added {result.added:,} runs, and {result.known:,} were known. The table has {result.rows:,} rows."
    )
    emit(as_json, result.to_json(), [line], result.notes)
