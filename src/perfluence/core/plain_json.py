"""Results as JSON text, which never holds NaN."""

import json
import math
import os
from collections.abc import Mapping
from typing import Any


def json_text(value: Any, *, compact: bool = False) -> str:
    """Arrays become lists, paths become text, and a number that is not finite becomes null."""
    return json.dumps(_plain(value), allow_nan=False, separators=(",", ":") if compact else None)


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [item if type(item) in (int, str) else _plain(item) for item in value]
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return _plain(value.tolist()) if hasattr(value, "tolist") else value
