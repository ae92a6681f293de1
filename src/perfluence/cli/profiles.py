"""The command `explain`."""

from pathlib import Path
from typing import Annotated

import typer

from perfluence.cli.flags import ExecutorFlag, JsonFlag, StudyArgument, output_flag
from perfluence.cli.output import ExitCode, emit, say, show_progress


def explain_command(
    study: StudyArgument,
    n: Annotated[
        int | None,
        typer.Option("-n", min=1, metavar="N", help="How many configurations, in place of the study's."),
    ] = None,
    version: Annotated[
        str | None, typer.Option(metavar="V", help="The version to profile. Default: the newest.")
    ] = None,
    workload: Annotated[
        str | None, typer.Option(metavar="W", help="The workload to profile. Default: the first.")
    ] = None,
    profiler: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="callgrind, perf or python. Default: the study's, or the best."),
    ] = None,
    budget: Annotated[
        str | None, typer.Option(metavar="TIME", help="The most time for profiles and models, such as 2m.")
    ] = None,
    output: Annotated[Path | None, output_flag("Also write an HTML page.")] = None,
    executor: ExecutorFlag = "local",
    fresh: Annotated[bool, typer.Option("--fresh", help="Profile again what is stored.")] = False,
    seed: Annotated[
        int | None,
        typer.Option("--seed", min=0, metavar="K", help="For the sample, in place of the study's."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Profile a sample, and tell in which functions each option's cost lies.

    Profiles are stored, so a second call takes only those that are new. Exits with 3 if runs failed.

    \b
    Example:
      perfluence explain study.toml
      perfluence explain study.toml -n 40 --workload large -o functions.html
    """
    from perfluence.profiles.api import explain

    try:
        with show_progress() as progress:
            result = explain(
                study,
                n=n,
                seed=seed,
                version=version,
                workload=workload,
                profiler=profiler,
                budget=budget,
                output=output,
                executor=executor,
                fresh=fresh,
                progress=progress,
            )
    except KeyboardInterrupt:
        say("Interrupted. The finished profiles are stored, and `perfluence explain` goes on from there.")
        raise typer.Exit(ExitCode.INTERRUPTED) from None
    emit(as_json, result.to_json(), result.lines(), result.notes)
    if not result.complete:
        raise typer.Exit(ExitCode.NO_FULL_ANSWER)
