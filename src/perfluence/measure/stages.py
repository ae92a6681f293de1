"""The stages around a measured command: starting a job's commands, its build, and its service."""

import json
import socket
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from perfluence.core.progress import Progress
from perfluence.data.study import CURRENT, Command
from perfluence.measure import fingerprints
from perfluence.measure.folders import locked, remove
from perfluence.measure.job import (
    BUILD_DIR,
    PORT,
    SERVICE_DIR,
    STUDY_DIR,
    VERSION_DIR,
    BuildStep,
    Job,
    ServiceStep,
    digest,
    locate,
)
from perfluence.measure.process import Limits, Process, Termination

_LOOPBACK = "127.0.0.1"
_SECONDS_TO_STOP = 5.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.01, 0.25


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


class Builder:
    """Builds a version once for each rendered command. A receipt on disk records a finished build."""

    def __init__(self, inherited: Mapping[str, str], progress: Progress) -> None:
        self._inherited, self._progress = inherited, progress
        self._announced: set[str] = set()
        self._failed: dict[str, StageError] = {}

    def ensure(self, job: Job, step: BuildStep) -> list[str]:
        """Build unless that was done. Returns the names in `job.files` that the build writes."""
        if step.key in self._failed:
            raise self._failed[step.key].with_traceback(None)
        name = digest(job.places[VERSION_DIR]) if step.in_place else step.key
        receipt = Path(job.home, "builds", f"{name}.json")
        if (products := _products_if_current(receipt, job, step)) is not None:
            return products
        receipt.parent.mkdir(parents=True, exist_ok=True)
        with locked(receipt.with_suffix(".lock")):  # workers on other nodes may want the same build
            if (products := _products_if_current(receipt, job, step)) is not None:
                return products
            receipt.unlink(missing_ok=True)
            content = self._build(job, step)
            receipt.write_text(json.dumps(content))
            return list(content["products"])

    def _build(self, job: Job, step: BuildStep) -> dict[str, Any]:
        folder, sources = Path(job.places[BUILD_DIR]), Path(job.places[VERSION_DIR])
        if (version := job.cell.version) not in self._announced:
            self._announced.add(version)
            self._progress.note("building" if version == CURRENT else f"building version {version}")
        remove(folder)
        folder.mkdir()
        before, sources_before = fingerprints.signatures(job.files), _source_signatures(sources, step)
        environment = Environment(job.places, self._inherited, step.env, VERSION_DIR)
        try:
            require_ok(environment.run("build", step.command, step.timeout), "build", "the build")
        except StageError as error:
            self._failed[step.key] = error
            raise
        finally:
            written = _source_signatures(sources, step).items() - sources_before.items()
            fingerprints.note_generated_sources(Path(job.home), [path for path, _ in written])
        products = [name for name, now in fingerprints.signatures(job.files).items() if now != before[name]]
        read = [name for name in step.files if before[name] is not None and name not in products]
        # What an in-place build wrote may be overwritten or removed later, so its digests are kept too.
        kept = [name for name in products if step.in_place and name not in step.files]
        digests = {name: fingerprints.file_digest(job.files[name]) for name in (*read, *kept)}
        return {"key": step.key, "products": products, "digests": digests}


def _source_signatures(folder: Path, step: BuildStep) -> dict[str, fingerprints.Signature | None]:
    paths = fingerprints.source_files(folder) if step.watch_sources else ()
    return {path: fingerprints.signature(path) for path in paths}


def _products_if_current(receipt: Path, job: Job, step: BuildStep) -> list[str] | None:
    try:
        content = json.loads(receipt.read_text())
    except (OSError, ValueError):
        return None
    current = (
        content["key"] == step.key
        and Path(job.places[BUILD_DIR]).is_dir()
        and all(
            fingerprints.file_digest(job.files[name]) == known
            for name, known in content["digests"].items()
            if name in job.files
        )
        and all(Path(job.files[name]).exists() for name in content["products"] if name in job.files)
    )
    return content["products"] if current else None


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((_LOOPBACK, 0))
        return int(probe.getsockname()[1])


class Server:
    """Kept up during one configuration's runs, and ready once made. `places` has its port and folder."""

    def __init__(self, job: Job, step: ServiceStep, scratch: Path, inherited: Mapping[str, str]) -> None:
        self.key = step.key
        with ExitStack() as stack:
            folder = Path(tempfile.mkdtemp(dir=scratch, prefix="service-"))
            stack.callback(remove, folder)
            self.places = {PORT: str(free_port()), SERVICE_DIR: str(folder)}
            environment = Environment({**job.places, **self.places}, inherited, step.env)
            environment.write(step.templates)
            if step.setup:
                setup = stack.enter_context(environment.start("service", step.setup, Limits()))
                require_ok(setup.wait(), "service", "the service's setup")
            self._process: Process = stack.enter_context(
                environment.start("service", step.command, Limits(grace=_SECONDS_TO_STOP))
            )
            self._await_ready(environment, step)
            self._resources = stack.pop_all()

    def require_alive(self) -> None:
        """A command that exits with 0 may have left the server in the background, which is fine."""
        if (outcome := self._process.poll()) is not None:
            require_ok(outcome, "service", "the service")

    def close(self) -> None:
        self._resources.close()

    def _await_ready(self, environment: Environment, step: ServiceStep) -> None:
        deadline, pause = time.monotonic() + step.timeout, _FIRST_PAUSE
        while (left := deadline - time.monotonic()) > 0:
            ready = environment.run("service", step.ready, left).ok if step.ready else self._accepts(left)
            self.require_alive()
            if ready:
                return
            time.sleep(pause)
            pause = min(1.3 * pause, _LONGEST_PAUSE)
        reason = f"the service was not ready within {step.timeout:g} s"
        raise StageError("service", reason, self._process.output())

    def _accepts(self, timeout: float) -> bool:
        try:
            socket.create_connection((_LOOPBACK, int(self.places[PORT])), timeout).close()
        except OSError:
            return False
        return True
