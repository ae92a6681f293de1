"""The commands `space` and `sample`."""

from pathlib import Path
from typing import Annotated

import typer

from perfluence.cli.flags import JsonFlag, output_flag
from perfluence.cli.output import ExitCode, emit, say, show_progress
from perfluence.data.sampling_names import DESIGN_NAMES, STRATEGY_NAMES

SpaceArgument = Annotated[Path, typer.Argument(metavar="SPACE", help="A study file or a feature model.")]
Constraints = Annotated[
    list[str] | None,
    typer.Option("--constraint", metavar="EXPR", help="A further constraint. May be given several times."),
]

_STRATEGIES = f"One of {', '.join(STRATEGY_NAMES)}. Default: auto."
_DESIGNS = f"Cross the sample with a design for the numeric options: {', '.join(DESIGN_NAMES)}."
_DISTRIBUTIONS = "Of the distances, for distance and diversified: uniform (default), binomial or geometric."


def space_command(
    source: SpaceArgument,
    constraints: Constraints = None,
    time_limit: Annotated[
        str | None, typer.Option(metavar="TIME", help="Give up counting after this long. Default: 60s.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Count the valid configurations, and name dead and core options, or the constraints that conflict.

    A study that allows no configuration is a mistake, and exits with 2.

    \b
    Example:
      perfluence space study.toml
    """
    from perfluence.sampling.api import space
    from perfluence.sampling.wording import space_lines

    summary = space(source, constraints=constraints or (), time_limit=time_limit)
    emit(as_json, summary.to_json(), space_lines(summary), summary.notes)
    if summary.mistake is not None:
        say(f"error: {summary.mistake}")
        raise typer.Exit(ExitCode.BAD_INPUT)


def sample_command(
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
        typer.Option("--t", "-t", min=1, metavar="T", help="The t of t-wise and covering. Default: 2."),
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
    output: Annotated[Path | None, output_flag("Write the sample as CSV.")] = None,
    plot: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="An HTML page with the sample's distances against the population's."
        ),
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
    from perfluence.sampling.wording import sample_lines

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
            plot=plot,
            progress=progress,
        )
    if output or plot:
        from perfluence.session.stored import disregard_outputs

        disregard_outputs(source, output, plot)
    emit(as_json, result.to_json() if as_json else {}, sample_lines(result), result.notes)
