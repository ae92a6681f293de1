"""Running the tests in a checkout apart from the user's tree, and asking a runner for some of them only."""

import os
import posixpath
import re
import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from perfluence.commits.recording.inputs import matching_files, read_reports
from perfluence.commits.recording.records import Suite, SuiteRun
from perfluence.commits.sources.imports import folder, stem
from perfluence.commits.sources.locate import Location
from perfluence.core.errors import InputError
from perfluence.data.run import Status
from perfluence.measure.folders import scratch_folder
from perfluence.measure.process import run_process
from perfluence.vcs import Repository, clean_environment

#: In a recorded command this argument stands for the test files to run, and for nothing when all are run.
PLACEHOLDER = "{tests}"
RUN_NOTHING = "--collect-only"
_PYTEST = ("pytest", "py.test")
_OWN_REPORT = ".perfluence-report.xml"
_USUAL_REPORTS = {
    **dict.fromkeys(("mvn", "mvnw"), "**/surefire-reports/TEST-*.xml"),
    **dict.fromkeys(("gradle", "gradlew"), "**/test-results/**/TEST-*.xml"),
}
_BEFORE_A_PROGRAM = ("-m", "--", "run", "exec", "npx", "yarn", "pnpm", "bunx")
_TEST_CLASS = re.compile(r"Test\w*|\w*(Tests?|TestCase)")
# Options of pytest, jest, vitest and mocha whose value is a path and yet selects no tests.
_PATH_OPTIONS = """
    -c -k -m -p -r --basetemp --config --config-file --confcutdir --cov --cov-config --deselect --dir
    --ignore --require --root --rootDir --rootdir
"""
_TAKES_PATH = frozenset(_PATH_OPTIONS.split())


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
    """A misspelt program must not be recorded as a failure of every commit."""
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
    run = run_process(_redirected(root, command, suite, repo), start, _environment(root, start), timeout)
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
    paths = matching_files(suite.junit, start) if suite.junit else []
    return {path: path.stat().st_mtime_ns for path in paths}


def _redirected(root: Path, command: Sequence[str], suite: Suite, repo: Repository) -> list[str]:
    """Paths into the user's tree lead into the checkout; an untracked tool such as .venv/bin/pytest stays."""
    arguments = []
    for argument in command:
        path = Path(argument)
        copy = root / path.relative_to(repo.root) if path.is_relative_to(repo.root) else None
        arguments.append(str(copy) if copy and os.path.lexists(copy) else argument)
    if "/" in arguments[0] and not (root / suite.folder / arguments[0]).exists():
        tool = Path(os.path.normpath(repo.root / suite.folder / arguments[0]))
        inside = tool.is_relative_to(repo.root)
        if not inside or tool.relative_to(repo.root).as_posix() not in repo.snapshot("HEAD").files:
            arguments[0] = str(tool)
    return arguments


def _environment(root: Path, start: Path) -> dict[str, str]:
    """With `pip install -e`, Python would import the user's working tree unless the checkout comes first."""
    environment = clean_environment()
    sources = start / "src"
    holds_packages = not (sources / "__init__.py").exists() and any(sources.rglob("*.py"))
    ours = dict.fromkeys(map(str, [*([sources] if holds_packages else []), start, root]))
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [*ours, environment.get("PYTHONPATH")]))
    return {**environment, "PWD": str(start)}


_TAKES_PATH |= {
    "--cov-config",
    "--deselect",
    "--dir",
    "--ignore",
    "--require",
    "--root",
    "--rootDir",
    "--rootdir",
}


class Selection(NamedTuple):
    command: Sequence[str]
    #: Relative to where the command starts; a test with an empty name is a whole file.
    tests: Sequence[Location]
    #: The arguments that are the names of files or folders.
    paths: Collection[str]

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(test.path for test in self.tests))


def whole_suite(command: Sequence[str]) -> list[str]:
    return [argument for argument in command if argument != PLACEHOLDER]


def only(request: Selection) -> list[str] | None:
    """The command for just these tests; None if the runner is not one of those known here."""
    command = list(request.command)
    if PLACEHOLDER in command:
        at = command.index(PLACEHOLDER)
        return [*command[:at], *map(_not_an_option, request.files), *whole_suite(command[at:])]
    name, start = _runner(command)
    rest = _RUNNERS[name](request._replace(command=command[start:])) if name else None
    return command[:start] + rest if rest else None


def can_run_nothing(command: Sequence[str]) -> bool:
    """Whether `RUN_NOTHING` makes the runner start up and succeed without running a test."""
    return _runner(command)[0] in _PYTEST


def with_reports(command: Sequence[str]) -> tuple[list[str], str | None]:
    """For runners known here: a command that writes the times of single tests, and where they will be."""
    name, start = _runner(command)
    if name not in _PYTEST or any("no:junitxml" in argument for argument in command):
        return list(command), _USUAL_REPORTS.get(name)
    for argument, following in zip(command, [*command[1:], ""], strict=True):
        option, _, value = argument.partition("=")
        if option in ("--junitxml", "--junit-xml"):
            return list(command), value or following
    return [*command[:start], f"--junitxml={_OWN_REPORT}", *command[start:]], _OWN_REPORT


def _runner(command: Sequence[str]) -> tuple[str, int]:
    """The known runner in a command, if any, and where its arguments start. `make pytest` has none."""
    for at, argument in enumerate(command):
        name = argument.rpartition("/")[2]
        if name in _RUNNERS and (at == 0 or command[at - 1] in _BEFORE_A_PROGRAM or "=" in command[at - 1]):
            return name, at + 1
    return "", 0


def _not_an_option(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path


def _without(command: Sequence[str], paths: Collection[str]) -> list[str]:
    pairs = zip(["", *command], command, strict=False)
    return [argument for before, argument in pairs if argument not in paths or before in _TAKES_PATH]


def _by_file(request: Selection) -> list[str]:
    return [*_without(request.command, request.paths), *map(_not_an_option, request.files)]


def _pytest(request: Selection) -> list[str]:
    # A method of a mixin runs under the names of other classes, so its whole file has to run.
    whole = {
        t.path
        for t in request.tests
        if not t.name or not all(map(_TEST_CLASS.fullmatch, t.name.split(".")[:-1]))
    }
    ids = [
        t.path if t.path in whole else "::".join([t.path, *t.name.rstrip("'").split(".")])
        for t in request.tests
    ]
    return _by_file(request._replace(tests=[Location(node_id, "") for node_id in ids]))


def _unittest(request: Selection) -> list[str]:
    """Discovery keeps the import path that the recorded command had; -k narrows what it finds."""
    options = [argument for argument in request.command if argument.startswith("-")]
    if "discover" not in request.command and len(options) < len(request.command):
        return [*options, *request.files]
    return [*request.command, *(part for name in _file_stems(request) for part in ("-k", f"*{name}.*"))]


def _file_stems(request: Selection) -> list[str]:
    return [posixpath.basename(stem(path)) for path in request.files]


def _maven(request: Selection) -> list[str]:
    names = ",".join(_file_stems(request))
    return [*request.command, f"-Dtest={names}", "-Dsurefire.failIfNoSpecifiedTests=false"]


def _gradle(request: Selection) -> list[str] | None:
    tasks = [at for at, argument in enumerate(request.command) if argument.rpartition(":")[2] == "test"]
    filters = [part for name in _file_stems(request) for part in ("--tests", name)]
    return [*request.command[: tasks[0] + 1], *filters, *request.command[tasks[0] + 1 :]] if tasks else None


def _go(request: Selection) -> list[str] | None:
    if "test" not in request.command:
        return None
    packages = [argument for argument in request.command if argument == "." or argument.startswith("./")]
    wanted = dict.fromkeys(f"./{folder(path)}" for path in request.files)
    return [*_without(request.command, packages), "-count=1", *wanted]


_RUNNERS: dict[str, Callable[[Selection], list[str] | None]] = {
    "pytest": _pytest,
    "py.test": _pytest,
    "unittest": _unittest,
    "mvn": _maven,
    "mvnw": _maven,
    "gradle": _gradle,
    "gradlew": _gradle,
    "go": _go,
    "jest": _by_file,
    "vitest": _by_file,
    "mocha": _by_file,
}
