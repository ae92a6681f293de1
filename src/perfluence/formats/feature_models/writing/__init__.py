"""Writing a space as a feature model. What a format cannot express is rewritten so that the count stays."""

from collections.abc import Callable

from perfluence.core.errors import InputError
from perfluence.core.registry import Registry
from perfluence.formats.feature_models.writing import dimacs, splc, study, uvl
from perfluence.formats.files import PathLike, plain_suffix, write_text
from perfluence.spaces.space import Space

# Each gives the text, and the space as it was written, whose notes say what had to change.
WRITERS: Registry[Callable[[Space], tuple[str, Space]]] = Registry(
    "suffix",
    {
        ".xml": splc.write,
        ".uvl": uvl.write,
        ".dimacs": dimacs.write,
        ".cnf": dimacs.write,
        ".toml": study.write,
    },
)


def write_feature_model(space: Space, path: PathLike) -> Space:
    suffix = plain_suffix(path)
    if suffix not in WRITERS:
        raise InputError(
            f"no model format has the suffix '{suffix}'",
            where=str(path),
            remedy="Use .xml (SPL Conqueror), .uvl, .dimacs or .toml (a study file).",
        )
    text, written = WRITERS[suffix](space)
    write_text(path, text)
    return written
