"""`perfluence commits hook`."""

from typing import Annotated

import typer

from perfluence.cli.commits._flags import Store
from perfluence.cli.flags import JsonFlag
from perfluence.cli.output import ExitCode, emit
from perfluence.core.errors import PerfluenceError

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="A forecast before every commit.")

Block = Annotated[
    bool, typer.Option("--block", help="Stop a commit that passes the threshold, rather than warn.")
]
Threshold = Annotated[
    str, typer.Option(metavar="RISE", help="The rise in test time to warn of, as 10% or 2s.")
]


@app.command()
def install(
    block: Block = False, threshold: Threshold = "10%", store: Store = None, as_json: JsonFlag = False
) -> None:
    """Add the forecast to git's pre-commit hook; a hook that is there keeps running.

    \b
    Example:
      perfluence commits hook install --threshold 5s --block
    """
    from perfluence.commits.api.hook import install_hook

    result = install_hook(block=block, threshold=threshold, store=store)
    lines = [
        f"{result.path} now {'blocks' if block else 'warns of'} commits that add over {threshold} of test time."
    ]
    emit(as_json, result.to_json(), lines + ["Your own hook still runs."] * result.kept, result.notes)


@app.command()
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


@app.command()
def run(
    block: Block = False, threshold: Threshold = "10%", store: Store = None, as_json: JsonFlag = False
) -> None:
    """What the hook runs: forecast the staged changes, and warn if they pass the threshold.

    \b
    Example:
      perfluence commits hook run --threshold 20%
    """
    from perfluence.commits.api.hook import allowed_rise
    from perfluence.commits.api.predict import forecast_commit
    from perfluence.commits.wording import hook_lines

    allowed_rise(threshold, 1.0)
    try:
        result = forecast_commit(staged=True, store=store)
    except PerfluenceError as error:
        # Having no forecast is no reason to hold a commit up.
        emit(as_json, {"exceeds": False, "blocked": False}, [f"perfluence: no forecast: {error}"])
        return
    exceeds = result.change_seconds > allowed_rise(threshold, result.seconds - result.change_seconds)
    data = {**result.to_json(), "exceeds": exceeds, "blocked": exceeds and block}
    emit(
        as_json,
        data,
        hook_lines(result, threshold if exceeds else None, block),
        result.notes if exceeds else (),
    )
    if exceeds and block:
        raise typer.Exit(ExitCode.REGRESSION)
