"""perfluence bisect"""

from pathlib import Path
from typing import Annotated

import typer

from perfluence.cli import _gate_flags as flags
from perfluence.cli._progress import show_progress
from perfluence.cli._support import ExecutorFlag, ExitCode, JsonFlag, emit


def command(
    study: Annotated[Path, typer.Argument(metavar="STUDY", help="A study file in a git repository.")],
    good: Annotated[str, typer.Option(metavar="REF", help="A commit without the regression.")],
    bad: Annotated[str, typer.Option(metavar="REF", help="A later commit with it.")] = "HEAD",
    threshold: flags.Threshold = None,
    metric: Annotated[str | None, typer.Option(metavar="NAME", help="Look only at this metric.")] = None,
    workload: Annotated[str | None, typer.Option(metavar="W", help="Look only at this workload.")] = None,
    require: flags.Require = None,
    runs: flags.Runs = None,
    budget: flags.TimeBudget = None,
    executor: ExecutorFlag = "local",
    seed: flags.StudySeed = None,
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
            progress=progress,
        )
    emit(as_json, result.to_json(), lines(result), result.notes)
    if result.commit is None:
        raise typer.Exit(ExitCode.NO_FULL_ANSWER)
