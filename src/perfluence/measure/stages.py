"""What builds, services and runs share: starting a job's commands, and how one of them goes wrong."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from perfluence.data.study import Command
from perfluence.measure.job import STUDY_DIR, locate
from perfluence.measure.process import Limits, Process, Termination


class StageError(Exception):
    """Ends one run, not the study."""

    def __init__(self, stage: str, reason: str, output: str = "", outcome: Termination | None = None) -> None:
        super().__init__(reason)
        self.stage, self.reason, self.output, self.outcome = stage, reason, output, outcome


def require_ok(outcome: Termination, stage: str, subject: str) -> None:
    if not outcome.ok:
        raise StageError(stage, f"{subject} {outcome.problem}", outcome.output, outcome)


@dataclass(frozen=True)
class Environment:
    """Where and with what environment commands run."""

    places: Mapping[str, str]
    inherited: Mapping[str, str]
    env: Mapping[str, str]
    folder: str = STUDY_DIR

    def path(self, text: str) -> Path:
        return Path(self.places[self.folder], locate(text, self.places))

    def start(self, stage: str, command: Command, limits: Limits, **streams: str | None) -> Process:
        argv = [locate(argument, self.places) for argument in command]
        # With our own PWD, a Makefile in a checkout that says $(PWD) would build the user's working tree.
        env = {**self.inherited, "PWD": self.places[self.folder]}
        env |= {name: locate(text, self.places) for name, text in self.env.items()}
        if not argv:
            raise StageError(stage, "the command is empty in this configuration")
        try:
            return Process(argv, self.places[self.folder], env, limits, **streams)
        except (FileNotFoundError, IsADirectoryError) as error:
            raise StageError(stage, f"{error.filename} cannot be opened: {error.strerror}") from None
        except ValueError as error:
            raise StageError(stage, f"the command cannot be started: {error}") from None

    def run(self, stage: str, command: Command, timeout: float | None) -> Termination:
        with self.start(stage, command, Limits(timeout)) as process:
            return process.wait()

    def write(self, templates: Mapping[str, str]) -> None:
        for destination, content in templates.items():
            path = self.path(destination)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(locate(content, self.places).encode(errors="surrogateescape"))
