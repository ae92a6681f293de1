"""The flags that `check` and `bisect` share."""

from typing import Annotated

import typer

Threshold = Annotated[
    str | None,
    typer.Option(
        "--threshold",
        metavar="5%",
        help="The smallest slowdown that counts, or one for each metric: time=5%,bytes=0%. "
        "Default: the study's, or 5%.",
    ),
]
Runs = Annotated[
    int | None, typer.Option("--runs", min=1, metavar="N", help="The most executions, warm-ups included.")
]
TimeBudget = Annotated[
    str | None, typer.Option("--budget", metavar="TIME", help="The most time, such as 5m.")
]
Require = Annotated[
    str | None, typer.Option("--require", metavar="EXPR", help="Look only at configurations that meet this.")
]
StudySeed = Annotated[
    int | None,
    typer.Option("--seed", min=0, metavar="K", help="Makes the choices repeatable. Default: the study's."),
]
