"""The words of `run` around the summary of the analysis."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from perfluence.core.errors import shortened
from perfluence.core.words import aligned, counted
from perfluence.data.run import Run, Trial

if TYPE_CHECKING:
    from perfluence.running.result import DryRun, RunResult

NOTHING_LEFT = "Everything is already measured, so nothing was run. --fresh measures it all again."
FAILURES_ARE_KEPT = "Stored runs that failed or timed out still count. --retry-failed tries them again."
PLAN_IS_ADAPTIVE = (
    "A budget or a target error chooses each run from the results so far; this is the fixed plan."
)
_REASONS_SHOWN = 3
_OUTPUT_LINES_SHOWN, _OUTPUT_WIDTH = 8, 200


def stopped_early(failures: Sequence[Run], versions: Sequence[str]) -> str:
    of_newest = [run for run in failures if len(versions) > 1 and run.trial.version == versions[-1]]
    why = shortened((of_newest or failures)[0].cause, 2 * _OUTPUT_WIDTH)
    runs = f"the first runs of version {versions[-1]}" if of_newest else "the first runs"
    return f"Stopped, because {runs} all failed ({why}). Mend the study, or pass --keep-going."


def lines(result: "RunResult") -> Iterator[str]:
    from perfluence.reporting.wording import summary

    scope = _scope(result.configurations, len(result.data.versions), len(result.data.workloads))
    runs = result.runs
    parts = {"ok": runs.ok, "failed": runs.failed, "timed out": runs.timeout, "reused": runs.reused}
    yield f"Runs of {scope}: {', '.join(f'{count:,} {word}' for word, count in parts.items() if count)}."
    if result.analysis is None and runs.ok and not len(result.data):
        yield "Their inputs changed while they went on, so none counts. Repeat the command."
    elif result.analysis is None:
        yield "No run succeeded, so there is nothing to analyse."
    else:
        yield ""
        yield from summary.lines(result.analysis)
    yield from _failure_lines(result.details.failures)
    if (report := result.report) is not None:
        yield ""
        yield f"Report: {report.relative_to(Path.cwd()) if report.is_relative_to(Path.cwd()) else report}"


def plan_lines(plan: "DryRun") -> Iterator[str]:
    study = plan.study
    scope = _scope(plan.configurations, len(study.versions), len(study.workloads))
    least = (
        "counted once if counts repeat"
        if study.counts
        else f"run at least {counted(study.run.repeat, 'time')}"
    )
    yield f"Plan: {scope}, each {least}, in shuffled order."
    stored = f", beside {plan.reused:,} stored" if plan.reused else ""
    length = f"; about {_duration(plan.seconds)}" if plan.seconds else ""
    runs = f"{counted(plan.runs, 'run')} and {counted(plan.warmups, 'warm-up')}"
    yield f"To measure: {runs}{stored}{length}. Nothing was run."
    for trial, steps in plan.commands:
        yield ""
        yield _describe(trial)
        yield from aligned((f"{step}:", line) for step, line in steps.items())


def _scope(configurations: int, versions: int, workloads: int) -> str:
    others = (
        counted(count, noun) for count, noun in ((versions, "version"), (workloads, "workload")) if count > 1
    )
    return " × ".join((counted(configurations, "configuration"), *others))


def _duration(seconds: float) -> str:
    unit, size = ("h", 3600) if seconds > 7200 else ("min", 60) if seconds > 120 else ("s", 1)
    return f"{max(seconds / size, 1):.0f} {unit}"


def _describe(trial: Trial) -> str:
    labels = {"version": trial.version, "workload": trial.workload}
    return ", ".join((str(trial.configuration), *(f"{kind} {name}" for kind, name in labels.items() if name)))


def _failure_lines(failures: Sequence[Run]) -> Iterator[str]:
    """One example of each of the commonest reasons."""
    for reason, _ in Counter(run.reason for run in failures).most_common(_REASONS_SHOWN):
        example = next(run for run in failures if run.reason == reason)
        yield ""
        yield f"{reason[:1].upper()}{reason[1:]}, for example with {_describe(example.trial)}"
        for line in example.output.splitlines()[-_OUTPUT_LINES_SHOWN:]:
            yield f"  | {line[-_OUTPUT_WIDTH:]}"
