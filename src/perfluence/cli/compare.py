"""The commands `changes`, `workloads`, `check` and `bisect`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from perfluence.cli.flags import (
    ChangelogFlag,
    DataArgument,
    ExecutorFlag,
    JsonFlag,
    RepoFlag,
    with_table_flags,
)
from perfluence.cli.output import ExitCode, emit, show_progress
from perfluence.core.errors import InputError
from perfluence.formats.tables.options import TableOptions

if TYPE_CHECKING:
    from perfluence.compare.gate.result import CheckResult
    from perfluence.compare.verdicts.result import GateFinding

Threshold = Annotated[
    str | None,
    typer.Option(
        "--threshold",
        metavar="5%",
        help="The smallest slowdown that counts, or one for each metric: time=5%,bytes=0%. "
        "Default: the study's, or 5%.",
    ),
]
Runs = Annotated[
    int | None, typer.Option("--runs", min=1, metavar="N", help="The most executions, warm-ups included.")
]
TimeBudget = Annotated[
    str | None, typer.Option("--budget", metavar="TIME", help="The most time, such as 5m.")
]
Require = Annotated[
    str | None, typer.Option("--require", metavar="EXPR", help="Look only at configurations that meet this.")
]
StudySeed = Annotated[
    int | None,
    typer.Option("--seed", min=0, metavar="K", help="Makes the choices repeatable. Default: the study's."),
]
Explain = Annotated[
    bool,
    typer.Option(
        "--explain", help="Profile each regression on both sides, and name the functions behind it."
    ),
]
Html = Annotated[
    Path | None,
    typer.Option("--html", metavar="FILE", help="Like --explain, and also draw the profiles' difference."),
]
HistoryFolder = Annotated[
    Path | None,
    typer.Option(
        "--history",
        metavar="FOLDER",
        help="The folder with the history of the main branch. Default: the study's.",
    ),
]
# For commands in which nothing is random: scripts pass --seed to every command.
UnusedSeed = Annotated[int, typer.Option(hidden=True)]


@with_table_flags
def changes_command(
    data: DataArgument,
    method: Annotated[
        str,
        typer.Option(metavar="M", help="auto, or coefficients for the dissertation's comparison of models."),
    ] = "auto",
    old: Annotated[
        str | None,
        typer.Option("--from", metavar="V", help="Compare just this version with --to, or the newest."),
    ] = None,
    new: Annotated[
        str | None,
        typer.Option("--to", metavar="V", help="Compare just --from, or the oldest, with this version."),
    ] = None,
    all_metrics: Annotated[bool, typer.Option("--all-metrics", help="Compare every metric.")] = False,
    min_change: Annotated[
        str | None,
        typer.Option(metavar="P", help="Smaller shifts are no findings. Default: 1 to 3 %, by the noise."),
    ] = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Findings printed for each pair.")] = 3,
    repo: RepoFlag = None,
    changelog: ChangelogFlag = None,
    coefficient_threshold: Annotated[
        str, typer.Option(metavar="T", help="For coefficients: mean, aligned or error.")
    ] = "mean",
    correction: Annotated[
        bool, typer.Option(help="For coefficients: add the influence of an option's parents to its own.")
    ] = True,
    seed: UnusedSeed = 0,
    as_json: JsonFlag = False,
    *,
    table: TableOptions,
) -> None:
    """Say what changed between versions, and under which options.

    \b
    Example:
      perfluence changes study.toml
      perfluence changes runs.csv --from 1.0 --to 2.0 --repo .
    """
    from perfluence.compare.changes.api import changes
    from perfluence.compare.changes.wording import lines

    result = changes(
        data,
        method=method,
        old=old,
        new=new,
        all_metrics=all_metrics,
        min_change=min_change,
        coefficient_threshold=coefficient_threshold,
        correction=correction,
        repo=repo,
        changelog=changelog,
        **table,
    )
    emit(as_json, result.to_json(), lines(result, shown=top), result.notes)


@with_table_flags
def workloads_command(
    data: DataArgument,
    pick: Annotated[
        int | None,
        typer.Option(min=1, metavar="K", help="How many to pick. Default: enough for 90 % of the changes."),
    ] = None,
    strategy: Annotated[
        str,
        typer.Option(
            metavar="S", help="cover (most changes), clusters (one of each) or preselect (from one version)."
        ),
    ] = "cover",
    group: Annotated[
        str | None,
        typer.Option(
            metavar="REGEX",
            help="For preselect: the part of a name that is its group. Default: up to _ or /.",
        ),
    ] = None,
    finished: Annotated[
        str, typer.Option(metavar="P", help="For preselect: the share of configurations that must finish.")
    ] = "60%",
    repo: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Order the versions by this git history.")
    ] = None,
    seed: UnusedSeed = 0,
    as_json: JsonFlag = False,
    *,
    table: TableOptions,
) -> None:
    """Find the workloads that behave alike, and the few that reveal most changes.

    \b
    Example:
      perfluence workloads runs.csv --pick 5
    """
    from perfluence.compare.workloads.api import workloads
    from perfluence.compare.workloads.wording import lines

    result = workloads(data, pick=pick, strategy=strategy, group=group, finished=finished, repo=repo, **table)
    emit(as_json, result.to_json(), lines(result), result.notes)


@with_table_flags
def check_command(
    data: Annotated[
        Path,
        typer.Argument(metavar="DATA", help="A study file, to measure now, or a table, which is only read."),
    ],
    base: Annotated[
        str | None,
        typer.Option(
            metavar="V",
            help="A version's name or a git ref. Default: the merge base with the default branch.",
        ),
    ] = None,
    head: Annotated[
        str | None,
        typer.Option(metavar="V", help="A version's name or a git ref. Default: the working tree."),
    ] = None,
    target: Annotated[
        str | None,
        typer.Option(
            metavar="REF", help="Find the base from where the head is merged to, or a push started."
        ),
    ] = None,
    threshold: Threshold = None,
    runs: Runs = None,
    budget: TimeBudget = None,
    require: Require = None,
    allow_missing: Annotated[
        str | None,
        typer.Option(
            metavar="P",
            help="For a table or a suite: the share of the base's cases that the head may lack. Default: none.",
        ),
    ] = None,
    markdown: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the result for a pull request.")
    ] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write it as JUnit XML.")] = None,
    explain: Explain = False,
    html: Html = None,
    history: HistoryFolder = None,
    always_measure: Annotated[
        bool,
        typer.Option("--always-measure", help="Measure even if both sides' builds and inputs are the same."),
    ] = False,
    executor: ExecutorFlag = "local",
    seed: StudySeed = None,
    as_json: JsonFlag = False,
    *,
    table: TableOptions,
) -> None:
    """Gate CI: is the head slower than the base, or newly failing, under any options?

    Exits with 0 for pass, 1 for regression and 3 for unknown. Without --runs and --budget it makes at most
    300 runs in at most 15 minutes. A table's last two versions are compared unless you name others.

    \b
    Example:
      perfluence check study.toml --base origin/main --budget 5m
    """
    from perfluence.compare.gate.api import check
    from perfluence.compare.gate.wording import headline, lines

    _require_writable(html, data, markdown, junit)
    with show_progress() as progress:
        result = check(
            data,
            base=base,
            head=head,
            target=target,
            threshold=threshold,
            runs=runs,
            budget=budget,
            require=require,
            allow_missing=allow_missing,
            always_measure=always_measure,
            executor=executor,
            seed=seed,
            explain=explain or html is not None,
            history=history,
            markdown=markdown,
            junit=junit,
            disregard=[html] if html else [],
            progress=progress,
            **table,
        )
    emit(as_json, result.to_json(), lines(result), result.notes)
    _write_page(html, data, headline(result), result.regressions, result)
    if result.regressions:
        raise typer.Exit(ExitCode.REGRESSION)
    if result.doubts and result.fail_on_unknown:
        raise typer.Exit(ExitCode.NO_FULL_ANSWER)


def bisect_command(
    study: Annotated[Path, typer.Argument(metavar="STUDY", help="A study file in a git repository.")],
    good: Annotated[str, typer.Option(metavar="REF", help="A commit without the regression.")],
    bad: Annotated[str, typer.Option(metavar="REF", help="A later commit with it.")] = "HEAD",
    threshold: Threshold = None,
    metric: Annotated[str | None, typer.Option(metavar="NAME", help="Look only at this metric.")] = None,
    workload: Annotated[str | None, typer.Option(metavar="W", help="Look only at this workload.")] = None,
    require: Require = None,
    runs: Runs = None,
    budget: TimeBudget = None,
    explain: Explain = False,
    html: Html = None,
    executor: ExecutorFlag = "local",
    seed: StudySeed = None,
    as_json: JsonFlag = False,
) -> None:
    """Find the commit that brought a regression, the options that show it, and its size.

    Exits with 3 if it can give only a range, or finds no regression. The same command resumes from the
    stored runs. Without --runs and --budget it makes at most 600 runs in at most 30 minutes.

    \b
    Example:
      perfluence bisect study.toml --good v1.0 --bad main
    """
    from perfluence.compare.bisect.api import bisect
    from perfluence.compare.bisect.wording import lines

    _require_writable(html, study)
    with show_progress() as progress:
        result = bisect(
            study,
            good=good,
            bad=bad,
            threshold=threshold,
            metric=metric,
            runs=runs,
            budget=budget,
            require=require,
            workload=workload,
            executor=executor,
            seed=seed,
            explain=explain or html is not None,
            progress=progress,
        )
    emit(as_json, result.to_json(), lines(result), result.notes)
    _write_page(html, study, next(lines(result)), result.findings, result.ends)
    if result.commit is None:
        raise typer.Exit(ExitCode.NO_FULL_ANSWER)


def _require_writable(html: Path | None, *others: Path | None) -> None:
    """Before anything is measured."""
    if html is not None and html.is_dir():
        raise InputError("this is a folder", where=str(html), remedy="Name a file to write.")
    if html is not None and html.resolve() in [path.resolve() for path in others if path]:
        raise InputError(
            "--html names a file that is already in use", where=str(html), remedy="Name another."
        )


def _write_page(
    html: Path | None, study: Path, headline: str, findings: Sequence["GateFinding"], result: "CheckResult"
) -> None:
    if html is None:
        return
    from perfluence.compare.gate.wording import sentence
    from perfluence.reporting.functions_page import write_difference
    from perfluence.session.stored import disregard_outputs

    drawn = [(sentence(f, result), *f.profiles) for f in findings if f.profiles]
    write_difference(html, f"What changed in {study.name}", headline, drawn)
    disregard_outputs(study, html)
