"""`perfluence commits`."""

from pathlib import Path
from typing import Annotated

import typer

from perfluence.cli import commits_hook
from perfluence.cli._progress import show_progress
from perfluence.cli._support import ExitCode, JsonFlag, Seed, emit
from perfluence.cli.commits_flags import Method, Regressor, Representation, Sources, Store, Timeout
from perfluence.core.errors import InputError
from perfluence.core.quantities import parse_duration

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="""Forecast what a pending commit will do to the test time.

    \b
    Example:
      perfluence commits record --last 20 -- pytest
      perfluence commits predict --staged
    """,
)
app.add_typer(commits_hook.app, name="hook")


@app.command()
def record(
    command: Annotated[
        list[str] | None,
        typer.Argument(metavar="[-- COMMAND]", help="Runs the tests; by default the last one used."),
    ] = None,
    last: Annotated[int | None, typer.Option(metavar="N", min=1, help="Measure the last N commits.")] = None,
    junit: Annotated[
        str | None,
        typer.Option(metavar="GLOB", help="JUnit or Surefire XML: what COMMAND writes, or else to import."),
    ] = None,
    commit: Annotated[
        str, typer.Option(metavar="REF", help="The newest commit to measure, or the one the XML is of.")
    ] = "HEAD",
    times: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Import a table of commit and seconds.")
    ] = None,
    timeout: Timeout = None,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Run commits that failed again.")
    ] = False,
    store: Store = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure the tests at past commits, or import times that CI has.

    Each commit is checked out apart from your tree. Commits that are recorded already are skipped.

    \b
    Example:
      perfluence commits record --last 20 --junit report.xml -- make test
      perfluence commits record --junit 'target/surefire-reports/*.xml' --commit HEAD
      perfluence commits record --times ci-times.csv
    """
    from perfluence.reporting.terminal.commits import recording_lines
    from perfluence.workflows.commits import record as workflow

    if times and (command or last or junit):
        raise InputError(
            "--times imports a table, and takes no command, --last or --junit", remedy="Leave those out."
        )
    if times:
        result = workflow.record_times(times, store=store)
    elif last:
        with show_progress() as progress:
            result = workflow.record(
                command or (),
                last=last,
                junit=junit,
                ref=commit,
                timeout=_seconds(timeout),
                retry_failed=retry_failed,
                store=store,
                progress=progress,
            )
    elif junit and not command:
        result = workflow.record_reports(junit, commit=commit, store=store)
    else:
        raise InputError(
            "it is not clear what to record",
            remedy="Give --last N -- COMMAND to measure commits, or --junit or --times alone to import times.",
        )
    emit(as_json, result.to_json(), recording_lines(result), result.notes)
    if not result.complete:
        raise typer.Exit(ExitCode.NO_FULL_ANSWER)


@app.command()
def predict(
    ref: Annotated[
        str | None, typer.Argument(help="A commit to forecast, in place of the working tree.")
    ] = None,
    staged: Annotated[bool, typer.Option("--staged", help="Forecast what is staged.")] = False,
    base: Annotated[
        str | None, typer.Option(metavar="REF", help="Count all changes since the branch left REF.")
    ] = None,
    verify: Annotated[
        bool, typer.Option("--verify", help="Measure the tests at risk, before and after.")
    ] = False,
    timeout: Timeout = None,
    method: Method = "auto",
    regressor: Regressor = None,
    representation: Representation = None,
    store: Store = None,
    seed: Seed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Forecast the test time of the working tree, the staged changes or a commit.

    \b
    Example:
      perfluence commits predict --staged --verify
    """
    from perfluence.reporting.terminal.commits import forecast_lines
    from perfluence.workflows.commits.predict import predict as workflow

    with show_progress() as progress:
        result = workflow(
            ref,
            staged=staged,
            base=base,
            method=method,
            regressor=regressor,
            representation=representation,
            verify=verify,
            timeout=_seconds(timeout),
            seed=seed,
            store=store,
            progress=progress,
        )
    emit(as_json, result.to_json(), forecast_lines(result), result.notes)
    if verify and not result.verified:
        raise typer.Exit(ExitCode.NO_FULL_ANSWER)


@app.command()
def backtest(
    ref: Annotated[str, typer.Argument(help="The newest commit to forecast.")] = "HEAD",
    times: Annotated[
        Path | None,
        typer.Option(metavar="CSV", help="A table of seconds, oldest first, in place of a repository."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="HTML", help="Write the plot.")
    ] = None,
    method: Method = "auto",
    regressor: Regressor = None,
    representation: Representation = None,
    store: Store = None,
    seed: Seed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Forecast each recorded commit from earlier ones, beside the baselines.

    \b
    Example:
      perfluence commits backtest -o backtest.html
    """
    from perfluence.reporting.terminal.commits import backtest_lines
    from perfluence.workflows.commits.backtest import backtest as workflow

    with show_progress() as progress:
        result = workflow(
            ref,
            times=times,
            method=method,
            regressor=regressor,
            representation=representation,
            output=output,
            seed=seed,
            store=store,
            progress=progress,
        )
    plot = f"The plot is in {output}." if output else "Add -o backtest.html for the plot."
    emit(as_json, {**result.to_json(), "plot": output}, [*backtest_lines(result), "", plot], result.notes)


@app.command()
def features(
    paths: Sources,
    representation: Annotated[
        str, typer.Option(metavar="NAME", help="neural adds PACE's word2vec vectors.")
    ] = "statistical",
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="CSV", help="Write the table.")
    ] = None,
    seed: Seed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Show the features of source files. Needs no repository.

    \b
    Example:
      perfluence commits features src/test -o features.csv
    """
    from perfluence.reporting.terminal.commits import feature_lines
    from perfluence.workflows.commits.features import features as workflow

    result = workflow(*paths, representation=representation, output=output, seed=seed)
    emit(as_json, result.to_json(), [f"Wrote {output}."] if output else feature_lines(result), result.notes)


@app.command()
def files(
    paths: Sources,
    times: Annotated[
        Path, typer.Option(metavar="CSV", help="The known test files: a table of file and seconds.")
    ],
    method: Method = "auto",
    regressor: Regressor = None,
    representation: Representation = None,
    seed: Seed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Predict the time of test files from that of others. Needs no repository.

    \b
    Example:
      perfluence commits files --times known.csv src/test/java/NewTest.java
    """
    from perfluence.reporting.terminal.commits import file_time_lines
    from perfluence.workflows.commits.files import files as workflow

    result = workflow(
        *paths, times=times, method=method, regressor=regressor, representation=representation, seed=seed
    )
    emit(as_json, result.to_json(), file_time_lines(result), result.notes)


def _seconds(duration: str | None) -> float | None:
    return None if duration is None else parse_duration(duration)
