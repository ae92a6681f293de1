"""perfluence import"""

from pathlib import Path
from typing import Annotated

import typer

from perfluence.cli._support import JsonFlag, emit, split_list


def command(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="Result files or folders; LABEL=FILE names the version."),
    ],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="CSV", help="The table to write.")] = Path(
        "table.csv"
    ),
    version: Annotated[
        list[str] | None,
        typer.Option("--version", metavar="V", help="The version of all files; or repeat it, once for each."),
    ] = None,
    higher: Annotated[
        list[str] | None, typer.Option("--higher", metavar="METRIC", help="Higher is better for this metric.")
    ] = None,
    lower: Annotated[
        list[str] | None, typer.Option("--lower", metavar="METRIC", help="Lower is better for this metric.")
    ] = None,
    decimal: Annotated[
        str | None,
        typer.Option("--decimal", metavar="MARK", help="'.' or ',', where a JUnit report leaves it open."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Turn other tools' results into a table that every other command reads.

    Reads hyperfine, pytest-benchmark, Google Benchmark, JMH, asv, Go's benchmark text and JUnit XML.

    \b
    Example:
      perfluence import 1.0=old.json 1.1=new.json -o table.csv
      perfluence check table.csv --base 1.0 --head 1.1
    """
    from perfluence.formats.results.api import import_results
    from perfluence.formats.results.wording import lines

    def items(flags: list[str] | None) -> list[str]:
        return split_list(",".join(flags or ())) or []

    result = import_results(
        files, output, versions=items(version), higher=items(higher), lower=items(lower), decimal=decimal
    )
    summary = result.to_json()
    emit(as_json, summary, lines(summary), result.notes)
