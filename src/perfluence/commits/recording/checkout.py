"""Running the tests in a checkout that is apart from the user's tree."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from perfluence.commits.recording.inputs import matching_files, read_reports
from perfluence.commits.recording.records import Suite, SuiteRun
from perfluence.commits.recording.runners import whole_suite
from perfluence.core.errors import InputError
from perfluence.data.run import Status
from perfluence.measure.folders import scratch_folder
from perfluence.measure.process import run_process
from perfluence.vcs import Repository, clean_environment


@contextmanager
def checkout_folder(repo: Repository) -> Iterator[Path]:
    """A temporary place named like the repository, since some builds take their name from the folder."""
    if os.name == "nt":
        raise InputError(
            "tests cannot be measured on Windows", remedy="Use WSL, or import the times of your CI."
        )
    with scratch_folder() as scratch:
        yield scratch / "checkout" / repo.root.name


def check_program(suite: Suite, repo: Repository) -> None:
    """A misspelt program is the user's slip, and must not be recorded as a failure of every commit."""
    program = whole_suite(suite.command)[0]
    if not shutil.which(repo.root / suite.folder / program if "/" in program else program):
        raise InputError(
            f"the program {program!r} was not found, or is not executable",
            remedy="Check the spelling. The command sees no shell; for one, write: -- sh -c '...'",
        )


def run_tests(
    command: Sequence[str], suite: Suite, repo: Repository, root: Path, timeout: float | None
) -> SuiteRun:
    """One run in the checkout `root`."""
    start = root / suite.folder
    if not start.is_dir():
        return SuiteRun(Status.FAILED, reason=f"the folder {suite.folder} did not exist")
    stale = _reports(suite, start)
    run = run_process(_aimed_at(root, command, suite, repo), start, _environment(root, start), timeout)
    if not run.ok:
        reason = f"the command {run.problem}" + (f":\n{run.output}" if run.output else "")
        return SuiteRun(Status.TIMEOUT if run.timed_out else Status.FAILED, reason=reason)
    written = [path for path, state in _reports(suite, start).items() if stale.get(path) != state]
    try:
        reported = read_reports(written) if written else SuiteRun(Status.OK)
    except InputError as error:
        return SuiteRun(Status.FAILED, reason=f"the test report could not be read: {error}")
    return replace(reported, seconds=run.seconds) if reported.status is Status.OK else reported


def _reports(suite: Suite, start: Path) -> dict[Path, int]:
    """With their times of change, to tell this run's reports from committed or earlier ones."""
    return (
        {path: path.stat().st_mtime_ns for path in matching_files(suite.junit, start)} if suite.junit else {}
    )


def _aimed_at(root: Path, command: Sequence[str], suite: Suite, repo: Repository) -> list[str]:
    """Paths into the user's tree lead into the checkout; an untracked tool such as .venv/bin/pytest stays."""
    aimed = []
    for argument in command:
        path = Path(argument)
        twin = root / path.relative_to(repo.root) if path.is_relative_to(repo.root) else None
        aimed.append(str(twin) if twin and os.path.lexists(twin) else argument)
    if "/" in aimed[0] and not (root / suite.folder / aimed[0]).exists():
        tool = Path(os.path.normpath(repo.root / suite.folder / aimed[0]))
        inside = tool.is_relative_to(repo.root)
        if not inside or tool.relative_to(repo.root).as_posix() not in repo.snapshot("HEAD").files:
            aimed[0] = str(tool)
    return aimed


def _environment(root: Path, start: Path) -> dict[str, str]:
    """With `pip install -e`, Python would import the user's working tree unless the checkout comes first."""
    environment = clean_environment()
    sources = start / "src"
    holds_packages = not (sources / "__init__.py").exists() and any(sources.rglob("*.py"))
    ours = dict.fromkeys(map(str, [*([sources] if holds_packages else []), start, root]))
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [*ours, environment.get("PYTHONPATH")]))
    return {**environment, "PWD": str(start)}
