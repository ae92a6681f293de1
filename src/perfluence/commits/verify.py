"""`commits predict --verify`: measuring the tests at risk, before and after."""

import os
import posixpath
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from perfluence.commits.methods.anchored import Anchored
from perfluence.commits.methods.pricing import Pricer
from perfluence.commits.project import Pending, Project
from perfluence.commits.recording import runners
from perfluence.commits.recording.records import CommitRecord, Suite
from perfluence.commits.recording.runners import check_program, checkout_folder, run_tests
from perfluence.commits.result import Forecast, Span, Verification
from perfluence.commits.sources.codebase import Codebase
from perfluence.commits.sources.diff import Diff
from perfluence.commits.sources.locate import Location
from perfluence.commits.syntax.units import TOP_LEVEL
from perfluence.core.errors import InputError
from perfluence.core.progress import Progress
from perfluence.data.run import Status
from perfluence.stats.estimates import mean_of

_ROUNDS = 3
# The chance on each side of a 90 % interval.
_TAIL = 0.05


def verified(
    forecast: Forecast,
    pending: Pending,
    history: Sequence[CommitRecord],
    project: Project,
    timeout: float | None,
    progress: Progress,
) -> Forecast:
    suite, repo = project.store.selected_suite(), project.repository
    if suite is None:
        raise InputError(
            "--verify needs the test command, and only imported times are recorded",
            remedy="Run `perfluence commits record --last 1 -- COMMAND` once.",
        )
    result = Verification([], [], [], forecast.change_seconds)
    if not forecast.diff.files:
        return forecast.with_measured_change(Span(0.0, 0.0, 0.0), result)
    check_program(suite, repo)
    sides = project.sources.at(pending.base), pending.after
    pricer = Anchored(project.sources, project.store).pricer(history)
    tests = _at_risk(forecast.diff, sides[0], pricer, True), _at_risk(forecast.diff, sides[1], pricer, False)
    # A side without tests runs a control test, so that the runner's start-up cancels out.
    control = _control(tests, sides, pricer) if bool(tests[0]) != bool(tests[1]) else []
    with checkout_folder(repo) as before, checkout_folder(repo) as after:
        repo.export(pending.base, before)
        repo.export_snapshot(pending.after.snapshot, pending.base, after)
        old, new = _command(suite, tests[0], control, before), _command(suite, tests[1], control, after)
        names: list[str] | None = sorted({"::".join(filter(None, test)) for side in tests for test in side})
        if not (old and new):
            progress.note("the tests at risk cannot be run by themselves, so the whole suite is measured")
            old, new, names = runners.whole_suite(suite.command), runners.whole_suite(suite.command), None
        result = replace(result, tests=names)
        runs = [("before", old, before, result.before), ("after", new, after, result.after)]
        # The sides take turns at going first, so that a drifting machine favours neither.
        for done, (side, command, root, times) in enumerate(([*runs, *runs[::-1]] * _ROUNDS)[: 2 * _ROUNDS]):
            progress.update(done, 2 * _ROUNDS, "measuring the tests at risk")
            outcome = run_tests(command, replace(suite, junit=None), repo, root, timeout)
            if outcome.status is not Status.OK or outcome.seconds is None:
                failed = replace(result, failure=f"{side} the change, {outcome.reason}")
                return replace(forecast, verification=failed)
            times.append(outcome.seconds)
    change = mean_of([new - old for old, new in zip(result.before, result.after, strict=True)])
    return forecast.with_measured_change(Span(change.value, *change.bounds(_TAIL)), result)


def _control(tests: Sequence[list[Location]], sides: Sequence[Codebase], pricer: Pricer) -> list[Location]:
    """A quick test that the change left alone, from a file at risk if there is one."""
    touched = {test.path for side in tests for test in side}
    shared = sides[0].test_files & sides[1].test_files
    for path in sorted(shared, key=lambda path: (path not in touched, pricer.file_seconds(path), path)):
        old, new = (side.outline(path).tests for side in sides)
        same = [name for name in old if name in new and old[name].digest == new[name].digest]
        if same and pricer.is_run(path):
            return [Location(path, min(same, key=lambda name: pricer.test_seconds(path, name)))]
    return []


def _at_risk(diff: Diff, side: Codebase, pricer: Pricer, old: bool) -> list[Location]:
    versions = filter(None, (test.before if old else test.after for test in diff.tests))
    single = [Location(version.path, version.unit.name) for version in versions]
    whole = {*diff.reached, *(test.path for test in single if test.name == TOP_LEVEL)}
    files = [Location(path, "") for path, outline in side.outlines(sorted(whole)).items() if outline.tests]
    return [
        test for test in (*files, *(t for t in single if t.path not in whole)) if pricer.is_run(test.path)
    ]


def _command(suite: Suite, tests: list[Location], control: list[Location], root: Path) -> list[str] | None:
    """pytest only collects the control, on the side that has no tests. Other runners run it on both sides."""
    collects = runners.can_run_nothing(suite.command)
    flags = [runners.RUN_NOTHING] if collects and not tests else []
    tests = (tests or control) if collects else tests + control
    relative = [Location(posixpath.relpath(test.path, suite.folder), test.name) for test in tests]
    start = root / suite.folder
    present = [argument for argument in suite.command if os.path.lexists(start / argument.partition("::")[0])]
    command = runners.only(runners.Selection(suite.command, relative, present)) if tests else None
    return command + flags if command else None
