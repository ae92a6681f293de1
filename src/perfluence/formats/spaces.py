"""SPACE on the command line: a study file or a feature model, distinguished by content."""

import os
import re
from pathlib import Path
from typing import TypeGuard

from perfluence.formats.files import InputFile, PathLike, open_input, plain_suffix
from perfluence.spaces.space import Space

_HEAD_LENGTH = 1 << 16
_STUDY_LINE = re.compile(r"""^\s*(\[(options|run)[\].]|space\s*=\s*["'])""", re.MULTILINE)


def is_study(path: object) -> TypeGuard[PathLike]:
    """False for anything that is not a path."""
    if not isinstance(path, str | os.PathLike):
        return False
    if plain_suffix(path) == ".toml":
        return True
    if not Path(path).is_file():  # a pipe can be read only once
        return False
    with open_input(path) as stream:
        return bool(_STUDY_LINE.search(InputFile(path, stream).head[:_HEAD_LENGTH]))


def read_space(path: PathLike) -> Space:
    if is_study(path):
        from perfluence.formats.study import read_study_space

        return read_study_space(path)[0]
    from perfluence.formats.feature_models import read_feature_model

    return read_feature_model(path)
