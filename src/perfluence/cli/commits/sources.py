"""`perfluence commits features` and `files`, which need no repository."""

from pathlib import Path
from typing import Annotated

import typer

from perfluence.cli.commits._flags import Method, Regressor, Representation, Sources
from perfluence.cli.flags import JsonFlag, Seed
from perfluence.cli.output import emit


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
    from perfluence.commits.api.features import features as workflow
    from perfluence.commits.wording import feature_lines

    result = workflow(*paths, representation=representation, output=output, seed=seed)
    emit(as_json, result.to_json(), [f"Wrote {output}."] if output else feature_lines(result), result.notes)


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
    from perfluence.commits.api.files import files as workflow
    from perfluence.commits.wording import file_time_lines

    result = workflow(
        *paths, times=times, method=method, regressor=regressor, representation=representation, seed=seed
    )
    emit(as_json, result.to_json(), file_time_lines(result), result.notes)
