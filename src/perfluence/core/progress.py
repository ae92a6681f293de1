"""How long work tells its caller where it stands."""

from typing import Protocol


class Progress(Protocol):
    def update(self, done: float, total: float, label: str) -> None:
        """`total` may grow; a new `label` starts a new stage."""

    def note(self, text: str) -> None:
        """Something that the user should read now rather than at the end."""


class Silent:
    def update(self, done: float, total: float, label: str) -> None:
        pass

    def note(self, text: str) -> None:
        pass


SILENT: Progress = Silent()
