"""Optional packages."""

import importlib
from collections.abc import Sequence
from types import ModuleType

from perfluence.core.errors import MissingExtraError
from perfluence.core.types import DataFrame


def install_hint(extra: str) -> str:
    return f'Install it from a clone of perfluence with: pip install ".[{extra}]"'


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import `module`, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs the extra perfluence[{extra}] ({error})", remedy=install_hint(extra)
        ) from error


def require_pandas() -> ModuleType:
    return require("pandas", "pandas", "A pandas table")


def data_frame(rows: object, columns: Sequence[str] | None = None) -> DataFrame:
    frame: DataFrame = require_pandas().DataFrame(rows, columns=columns)
    return frame
