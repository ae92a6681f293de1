"""Keeping a command from replacing what it reads."""

import os
from pathlib import Path

from perfluence.core.errors import InputError
from perfluence.formats.files import PathLike


def refuse_to_overwrite(output: PathLike | None, *inputs: object) -> None:
    """Inputs that are not paths are passed over."""
    paths = [Path(given).resolve() for given in inputs if isinstance(given, str | os.PathLike)]
    if output is not None and Path(output).resolve() in paths:
        raise InputError("the output would replace an input", where=str(output), remedy="Name another file.")
