"""`perfluence commits predict` and `backtest`."""

from pathlib import Path
from typing import Annotated

import typer

from perfluence.cli.commits._flags import Method, Regressor, Representation, Store, Timeout, timeout_seconds
from perfluence.cli.flags import JsonFlag, Seed
from perfluence.cli.output import ExitCode, emit, show_progress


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
    from perfluence.commits.api.predict import forecast_commit as workflow
    from perfluence.commits.wording import forecast_lines

    with show_progress() as progress:
        result = workflow(
            ref,
            staged=staged,
            base=base,
            method=method,
            regressor=regressor,
            representation=representation,
            verify=verify,
            timeout=timeout_seconds(timeout),
            seed=seed,
            store=store,
            progress=progress,
        )
    emit(as_json, result.to_json(), forecast_lines(result), result.notes)
    if verify and not result.verified:
        raise typer.Exit(ExitCode.NO_FULL_ANSWER)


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
    from perfluence.commits.api.backtest import backtest_commits as workflow
    from perfluence.commits.wording import backtest_lines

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
