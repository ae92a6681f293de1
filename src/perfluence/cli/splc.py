"""The command `splc`."""

from pathlib import Path
from typing import Annotated

import typer

from perfluence.cli.flags import JsonFlag
from perfluence.cli.output import emit


def splc_command(
    script: Annotated[Path, typer.Argument(metavar="SCRIPT.a", help="An SPL Conqueror automation script.")],
    as_json: JsonFlag = False,
) -> None:
    """Run an SPL Conqueror script.

    A command, strategy or setting that is not supported is refused by name before anything runs.

    \b
    Example:
      perfluence splc learn.a
    """
    from perfluence.splc.api import splc
    from perfluence.splc.wording import lines

    result = splc(script)
    emit(as_json, result.to_json(), lines(result), result.notes)
