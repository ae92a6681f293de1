"""The command `splc`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from perfluence.cli.flags import JsonFlag
from perfluence.cli.output import emit

if TYPE_CHECKING:
    from perfluence.splc.result import ScriptResult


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

    result = splc(script)
    emit(as_json, result.to_json(), _lines(result), result.notes)


def _lines(result: "ScriptResult") -> Iterator[str]:
    yield from result.log
    for number, model in enumerate(result.models, 1):
        text = f"Model {number}, from {model.configurations:,} configurations: {model.overall_error:.3g} % error on all"
        if model.error is None:
            yield f"{text}; none was held out."
        else:
            yield f"{text}, {model.error:.3g} % on those unseen (guessing the median: {model.baseline_error:.3g} %)."
    yield from (f"Wrote {path}" for path in result.files)
