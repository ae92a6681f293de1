"""What every command shares on its way out: exit codes, printing and progress."""

import os
import re
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from enum import IntEnum
from typing import TYPE_CHECKING, Any

from perfluence.core.plain_json import json_text
from perfluence.core.progress import Progress

if TYPE_CHECKING:
    import rich.progress

# Measured programs and people's files may hold escape sequences, which must not drive the terminal.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_SECONDS_BETWEEN_LINES = 10.0
# The bar is drawn between runs and never by a thread, which would compete with the measured program.
_SECONDS_BETWEEN_DRAWS = 0.2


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


class _Lines:
    def __init__(self) -> None:
        self._label: str | None = None
        self._started = self._printed = self._done_at_start = 0.0

    def update(self, done: float, total: float, label: str) -> None:
        now = time.monotonic()
        if label != self._label:
            self._label, self._started, self._done_at_start = label, now, done
        elif now - self._printed < _SECONDS_BETWEEN_LINES:
            return
        self._printed = now
        left = ""
        if done > self._done_at_start:
            left = (
                f", about {(now - self._started) * (total - done) / (done - self._done_at_start):.0f} s left"
            )
        say(f"{label}: {done:.0f} of {total:.0f}{left}")

    def note(self, text: str) -> None:
        say(f"note: {text}")


class _Bar:
    def __init__(self, display: "rich.progress.Progress") -> None:
        self._display = display
        self._task = display.add_task("", visible=False)
        self._label: str | None = None
        self._drawn = 0.0

    def update(self, done: float, total: float, label: str) -> None:
        if label != self._label:
            self._label, self._drawn = label, 0.0
            self._display.reset(self._task, completed=int(done), description=printable(label), visible=True)
        self._display.update(self._task, completed=done, total=total)
        if time.monotonic() - self._drawn >= _SECONDS_BETWEEN_DRAWS:
            self._drawn = time.monotonic()
            self._display.refresh()

    def note(self, text: str) -> None:
        self._display.console.print(f"note: {printable(text)}", markup=False, highlight=False, emoji=False)


@contextmanager
def show_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _Lines()
        return
    from rich import progress as widgets
    from rich.console import Console

    columns = (
        widgets.TextColumn("{task.description}", markup=False),
        widgets.BarColumn(),
        widgets.MofNCompleteColumn(),
        widgets.TimeRemainingColumn(),
        widgets.TextColumn("left"),
    )
    with widgets.Progress(
        *columns, console=Console(stderr=True), auto_refresh=False, transient=True, speed_estimate_period=3600
    ) as display:
        yield _Bar(display)
