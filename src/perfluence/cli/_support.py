"""What every command shares: common flags, exit codes and printing."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import Annotated, Any

import typer

from perfluence.core.plain_json import json_text

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]
ExecutorFlag = Annotated[
    str, typer.Option("--executor", metavar="NAME", help="Where to measure: local or slurm.")
]
Seed = Annotated[int, typer.Option("--seed", min=0, metavar="K", help="Makes the result repeatable.")]

# Measured programs and people's files may hold escape sequences, which must not drive the terminal.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class ExitCode(IntEnum):
    DONE = 0
    REGRESSION = 1
    BAD_INPUT = 2
    NO_FULL_ANSWER = 3
    INTERRUPTED = 130


def printable(text: str) -> str:
    return _CONTROL_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", text)


def say(text: str) -> None:
    """A line on stderr."""
    print(printable(text), file=sys.stderr, flush=True)


def emit(as_json: bool, data: Mapping[str, Any], lines: Iterable[str], notes: Iterable[str] = ()) -> None:
    """Print a result: `notes` on stderr, then `data` or `lines` on stdout. Make `lines` a generator."""
    for note in notes:
        say(f"note: {note}")
    text = json_text(data) if as_json else printable("\n".join(lines))
    try:
        print(text, flush=True)
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. The exit code still carries the result.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def split_list(text: str | None) -> list[str] | None:
    """The items of a flag like --options a,b,c."""
    return None if text is None else [item.strip() for item in text.split(",") if item.strip()]
