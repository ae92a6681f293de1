"""`perfluence sample`."""

from pathlib import Path
from typing import Annotated

import typer

from perfluence.cli._progress import show_progress
from perfluence.cli._space_flags import Constraints, SpaceArgument
from perfluence.cli._support import JsonFlag, emit
from perfluence.data.sampling_names import DESIGN_NAMES, STRATEGY_NAMES

_STRATEGIES = f"One of {', '.join(STRATEGY_NAMES)}. Default: auto."
_DESIGNS = f"Cross the sample with a design for the numeric options: {', '.join(DESIGN_NAMES)}."
_DISTRIBUTIONS = "Of the distances, for distance and diversified: uniform (default), binomial or geometric."


def command(
    source: SpaceArgument,
    strategy: Annotated[str | None, typer.Option(metavar="S", help=_STRATEGIES)] = None,
    n: Annotated[
        int | None,
        typer.Option(
            "-n", "--n", min=1, metavar="N", help="How many; a cap for a strategy with its own size."
        ),
    ] = None,
    t: Annotated[
        int | None,
        typer.Option(
            "--t",
            "-t",
            min=1,
            metavar="T",
            help="The t of t-wise and covering. Default: 2.",
        ),
    ] = None,
    numeric: Annotated[str | None, typer.Option(metavar="DESIGN", help=_DESIGNS)] = None,
    distribution: Annotated[str | None, typer.Option(metavar="NAME", help=_DISTRIBUTIONS)] = None,
    constraints: Constraints = None,
    time_limit: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="Give up after this long. Default: 60s for random and all, else none."
        ),
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, metavar="K", help="Makes the result repeatable.")] = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="FILE", help="Write the sample as CSV.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Choose valid, distinct configurations, and say what they cover.

    A study's [sample] table gives the defaults.

    \b
    Example:
      perfluence sample model.uvl --strategy diversified -n 100 -o sample.csv
    """
    from perfluence.sampling.api import sample
    from perfluence.sampling.wording import lines

    with show_progress() as progress:
        result = sample(
            source,
            strategy=strategy,
            n=n,
            t=t,
            numeric=numeric,
            distribution=distribution,
            seed=seed,
            constraints=constraints or (),
            time_limit=time_limit,
            output=output,
            progress=progress,
        )
    text = lines(result.space, result.drawn.codes, result.coverage, result.settings, result.output)
    emit(as_json, result.to_json() if as_json else {}, text, result.notes)
