"""Flags that several `commits` commands take."""

from pathlib import Path
from typing import Annotated

import typer

from perfluence.core.quantities import parse_duration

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
Sources = Annotated[list[str], typer.Argument(metavar="PATH...", help="Source files, or folders of them.")]


def timeout_seconds(timeout: str | None) -> float | None:
    return None if timeout is None else parse_duration(timeout)
