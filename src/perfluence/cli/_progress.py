"""Progress on stderr: a bar with the time left on a terminal, plain lines in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from perfluence.cli._support import printable, say
from perfluence.core.progress import Progress

if TYPE_CHECKING:
    import rich.progress

_SECONDS_BETWEEN_LINES = 10.0
# The bar is drawn between runs and never by a thread, which would compete with the measured program.
_SECONDS_BETWEEN_DRAWS = 0.2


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
