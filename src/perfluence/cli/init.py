"""`perfluence init`."""

import shlex
from typing import Annotated

import typer

from perfluence.cli._support import JsonFlag, emit


def command(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE.toml] [-- COMMAND]", help="By default study.toml.", show_default=False),
    ] = None,
    example: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Copy a ready study, sqlite, to a file or folder instead."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite files.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a commented study file to edit.

    \b
    Example:
      perfluence init study.toml -- xz -6 -c input.txt
      perfluence init --example sqlite demo
    """
    from perfluence.formats.study.api import init

    program = list(words or ())
    path = program.pop(0) if program and (example or program[0].endswith(".toml")) else "study.toml"
    result = init(path, program, example=example, force=force)
    then = "Run" if example else "List your options under [options], put them in the command, and run"
    lines = [f"Wrote {result.study}. {then}:", f"  perfluence run {shlex.quote(str(result.study))}"]
    emit(as_json, result.to_json(), lines, result.notes)
