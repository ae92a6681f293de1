"""What the commands that learn or use a model share."""

from pathlib import Path
from typing import Annotated

import typer

from perfluence.core.errors import InputError

LEARNER_NAMES = "auto, influence, gp, boosting, forest, cart, knn, krr, svr, mlp or short"

ModelArgument = Annotated[Path, typer.Argument(metavar="MODEL", help="A file written by `perfluence learn`.")]
SetFlag = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A setting of the learner. May be repeated."),
]
OtherMetric = Annotated[
    str | None, typer.Option("--metric", metavar="NAME", help="Another measured metric than the model's own.")
]
OtherWorkload = Annotated[
    str | None,
    typer.Option("--workload", metavar="W", help="Another measured workload than the model's own."),
]


def parse_settings(pairs: list[str] | None) -> dict[str, object]:
    settings: dict[str, object] = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"'{pair}' has no value", where="--set", remedy="Write KEY=VALUE.")
        settings[key.strip().replace("-", "_")] = value
    return settings
