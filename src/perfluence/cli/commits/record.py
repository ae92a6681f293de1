"""`perfluence commits record`."""

from pathlib import Path
from typing import Annotated

import typer

from perfluence.cli.commits._flags import Store, Timeout, timeout_seconds
from perfluence.cli.flags import JsonFlag
from perfluence.cli.output import ExitCode, emit, show_progress
from perfluence.core.errors import InputError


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
    from perfluence.commits.api import record as workflow
    from perfluence.commits.wording import recording_lines

    if times and (command or last or junit):
        raise InputError(
            "--times imports a table, and takes no command, --last or --junit", remedy="Leave those out."
        )
    if times:
        result = workflow.record_times(times, store=store)
    elif last:
        with show_progress() as progress:
            result = workflow.record_commits(
                command or (),
                last=last,
                junit=junit,
                ref=commit,
                timeout=timeout_seconds(timeout),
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
