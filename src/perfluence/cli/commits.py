"""`perfluence commits`."""

from pathlib import Path
from typing import Annotated

import typer

from perfluence.cli.flags import JsonFlag, Seed, output_flag
from perfluence.cli.output import ExitCode, emit, show_progress
from perfluence.core.errors import InputError, PerfluenceError
from perfluence.core.quantities import parse_duration, parse_flag

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="""Forecast what a pending commit will do to the test time.

    \b
    Example:
      perfluence commits record --last 20 -- pytest
      perfluence commits predict --staged --probe
    """,
)
hook = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="A forecast before every commit.")
app.add_typer(hook, name="hook")

Store = Annotated[
    Path | None,
    typer.Option(
        metavar="FOLDER",
        envvar="PERFLUENCE_COMMITS_STORE",
        help="Where the times are kept, if not inside .git.",
    ),
]
Method = Annotated[str, typer.Option(metavar="auto|pace", help="The default method, or the PACE paper's.")]
Regressor = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="For PACE: knn (the default), mlp, svr, forest or bayesian-ridge."),
]
Representation = Annotated[
    str | None, typer.Option(metavar="NAME", help="For PACE: statistical (the default) or neural.")
]
Timeout = Annotated[str | None, typer.Option(metavar="TIME", help="Stop a run of the tests after, say, 10m.")]
Budget = Annotated[
    str | None, typer.Option(metavar="TIME", help="The most that the probe may take, such as 30s.")
]
Links = Annotated[
    list[str] | None,
    typer.Option(metavar="PATH", help="An ignored file or folder that the tests need, such as node_modules."),
]
Probe = Annotated[
    bool, typer.Option("--probe", help="Run a few of the tests that use the edited code, on both sides.")
]
Sources = Annotated[list[str], typer.Argument(metavar="PATH...", help="Source files, or folders of them.")]

Block = Annotated[
    bool, typer.Option("--block", help="Stop a commit that passes the threshold, rather than warn.")
]
Threshold = Annotated[
    str, typer.Option(metavar="RISE", help="The rise in test time to warn of, as 10% or 2s.")
]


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
    link: Links = None,
    calls: Annotated[bool, typer.Option(help="Also record which test runs which function.")] = True,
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
    from perfluence.commits.api.record import record_commits, record_reports, record_times
    from perfluence.commits.wording import recording_lines

    if times and (command or last or junit):
        raise InputError(
            "--times imports a table, and takes no command, --last or --junit", remedy="Leave those out."
        )
    if link and not last:
        raise InputError("--link is for running tests", remedy="Add --last N, or leave it out.")
    if times:
        result = record_times(times, store=store)
    elif last:
        with show_progress() as progress:
            result = record_commits(
                command or (),
                last=last,
                junit=junit,
                ref=commit,
                timeout=parse_flag("--timeout", parse_duration, timeout),
                retry_failed=retry_failed,
                link=link or (),
                calls=calls,
                store=store,
                progress=progress,
            )
    elif junit and not command:
        result = record_reports(junit, commit=commit, store=store)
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
    probe: Probe = False,
    verify: Annotated[
        bool, typer.Option("--verify", help="As --probe, with at least three pairs of runs.")
    ] = False,
    threshold: Annotated[
        str, typer.Option(metavar="CHANGE", help="The least change that matters, as 5% or 2s.")
    ] = "5%",
    budget: Budget = None,
    link: Links = None,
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
      perfluence commits predict --staged --probe
    """
    from perfluence.commits.api.predict import forecast_commit
    from perfluence.commits.wording import forecast_lines

    with show_progress() as progress:
        result = forecast_commit(
            ref,
            staged=staged,
            base=base,
            method=method,
            regressor=regressor,
            representation=representation,
            verify=verify,
            probe=probe,
            threshold=threshold,
            budget=parse_flag("--budget", parse_duration, budget),
            link=link or (),
            timeout=parse_flag("--timeout", parse_duration, timeout),
            seed=seed,
            store=store,
            progress=progress,
        )
    emit(as_json, result.to_json(), forecast_lines(result), result.notes)
    if result.probe and result.probe.failure:
        raise typer.Exit(ExitCode.NO_FULL_ANSWER)


@app.command()
def backtest(
    ref: Annotated[str, typer.Argument(help="The newest commit to forecast.")] = "HEAD",
    times: Annotated[
        Path | None,
        typer.Option(metavar="CSV", help="A table of seconds, oldest first, in place of a repository."),
    ] = None,
    output: Annotated[Path | None, output_flag("Write the plot.", "HTML")] = None,
    costs: Annotated[
        bool, typer.Option("--costs", help="Also time each of PACE's representations and regressors.")
    ] = False,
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
    from perfluence.commits.api.backtest import backtest_commits
    from perfluence.commits.wording import backtest_lines

    with show_progress() as progress:
        result = backtest_commits(
            ref,
            times=times,
            method=method,
            regressor=regressor,
            representation=representation,
            output=output,
            costs=costs,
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
    output: Annotated[Path | None, output_flag("Write the table.", "CSV")] = None,
    seed: Seed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Show the features of source files. Needs no repository.

    \b
    Example:
      perfluence commits features src/test -o features.csv
    """
    from perfluence.commits.api.features import feature_table
    from perfluence.commits.wording import feature_lines

    result = feature_table(*paths, representation=representation, output=output, seed=seed)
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
    from perfluence.commits.api.files import file_times
    from perfluence.commits.wording import file_time_lines

    result = file_times(
        *paths, times=times, method=method, regressor=regressor, representation=representation, seed=seed
    )
    emit(as_json, result.to_json(), file_time_lines(result), result.notes)


@hook.command()
def install(
    block: Block = False,
    threshold: Threshold = "10%",
    probe: Annotated[bool, typer.Option(help="Run a few tests on both sides.")] = True,
    budget: Budget = "20s",
    store: Store = None,
    as_json: JsonFlag = False,
) -> None:
    """Add the forecast to git's pre-commit hook; a hook that is there keeps running.

    \b
    Example:
      perfluence commits hook install --threshold 5s --block
    """
    from perfluence.commits.api.hook import DEFAULT_BUDGET, install_hook

    seconds = parse_flag("--budget", parse_duration, budget) or DEFAULT_BUDGET
    result = install_hook(block=block, threshold=threshold, probe=probe, budget=seconds, store=store)
    lines = [
        f"{result.path} now {'blocks' if block else 'warns of'} commits that add over {threshold} of test time."
    ]
    emit(as_json, result.to_json(), lines + ["Your own hook still runs."] * result.kept, result.notes)


@hook.command()
def remove(as_json: JsonFlag = False) -> None:
    """Leave the pre-commit hook as it was before.

    \b
    Example:
      perfluence commits hook remove
    """
    from perfluence.commits.api.hook import remove_hook

    result = remove_hook()
    line = f"Removed the forecast from {result.path}." if result.changed else "The hook was not installed."
    emit(as_json, result.to_json(), [line])


@hook.command()
def run(
    block: Block = False,
    threshold: Threshold = "10%",
    probe: Probe = False,
    budget: Budget = "20s",
    store: Store = None,
    as_json: JsonFlag = False,
) -> None:
    """What the hook runs: forecast the staged changes, and warn if they pass the threshold.

    \b
    Example:
      perfluence commits hook run --threshold 20%
    """
    from perfluence.commits.api.hook import hook_forecast
    from perfluence.commits.verdict import allowed_rise
    from perfluence.commits.wording import hook_lines

    allowed_rise(threshold, 1.0)
    seconds = parse_flag("--budget", parse_duration, budget)
    try:
        result, exceeds = hook_forecast(threshold, seconds if probe else None, store)
    except PerfluenceError as error:
        # Having no forecast is no reason to hold a commit up.
        emit(as_json, {"exceeds": False, "blocked": False}, [f"perfluence: no forecast: {error}"])
        return
    data = {**result.to_json(), "exceeds": exceeds, "blocked": exceeds and block}
    emit(
        as_json,
        data,
        hook_lines(result, threshold if exceeds else None, block),
        result.notes if exceeds else (),
    )
    if exceeds and block:
        raise typer.Exit(ExitCode.REGRESSION)
