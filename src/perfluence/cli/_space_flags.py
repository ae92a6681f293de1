"""What `space` and `sample` share."""

from pathlib import Path
from typing import Annotated

import typer

SpaceArgument = Annotated[Path, typer.Argument(metavar="SPACE", help="A study file or a model file.")]
Constraints = Annotated[
    list[str] | None,
    typer.Option("--constraint", metavar="EXPR", help="A further constraint. May be given several times."),
]
