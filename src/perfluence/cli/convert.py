"""`perfluence convert`."""

from pathlib import Path
from typing import Annotated

import typer

from perfluence.cli._support import JsonFlag, emit


def command(
    source: Annotated[Path, typer.Argument(metavar="IN", help="A study file or a model file.")],
    output: Annotated[Path, typer.Argument(metavar="OUT", help="Ends in .xml, .uvl, .dimacs or .toml.")],
    one_hot: Annotated[
        bool, typer.Option("--one-hot", help="Turn numbers and choices into groups of on/off options.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a configuration space in another format.

    \b
    Example:
      perfluence convert FeatureModel.xml model.uvl
    """
    from perfluence.core.words import counted
    from perfluence.formats.feature_models.api import convert

    result = convert(source, output, one_hot=one_hot)
    line = f"Wrote {counted(result.options, 'option')} to {result.output}"
    emit(as_json, result.to_json(), [line], result.notes)
