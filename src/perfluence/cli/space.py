"""`perfluence space`."""

from typing import Annotated

import typer

from perfluence.cli._space_flags import Constraints, SpaceArgument
from perfluence.cli._support import ExitCode, JsonFlag, emit, say


def command(
    source: SpaceArgument,
    constraints: Constraints = None,
    time_limit: Annotated[
        str | None, typer.Option(metavar="TIME", help="Give up counting after this long. Default: 60s.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Count the valid configurations, and name dead and core options, or the constraints that conflict.

    A study that allows no configuration is a mistake, and exits with 2.

    \b
    Example:
      perfluence space study.toml
    """
    from perfluence.sampling.space_api import space
    from perfluence.sampling.space_wording import lines

    summary = space(source, constraints=constraints or (), time_limit=time_limit)
    emit(as_json, summary.to_json(), lines(summary), summary.notes)
    if summary.mistake is not None:
        say(f"error: {summary.mistake}")
        raise typer.Exit(ExitCode.BAD_INPUT)
