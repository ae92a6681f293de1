"""JSON within limits, with errors that name the line."""

import json
from collections import Counter
from typing import Any

from perfluence.core.errors import InputError, located
from perfluence.core.limits import MAX_NESTING
from perfluence.formats.files import PathLike, read_text


def parse_json(text: str) -> Any:
    """Bare NaN and Infinity are read as numbers, since benchmark tools write them."""
    too_deep = InputError(
        f"the JSON is nested deeper than the limit of {MAX_NESTING} levels", remedy="Flatten it."
    )
    try:
        document = json.loads(text.removeprefix("\ufeff"), object_pairs_hook=_object, strict=False)
    except json.JSONDecodeError as error:
        raise InputError(
            f"this is not valid JSON ({error.msg}, column {error.colno})",
            where=f"line {error.lineno}",
            remedy="Mend it there; if the file was cut off, write it again.",
        ) from None
    except RecursionError:
        raise too_deep from None
    except InputError:
        raise
    except ValueError:
        raise InputError("the JSON holds a number with thousands of digits", remedy="Shorten it.") from None
    if _depth(document) > MAX_NESTING:
        raise too_deep
    return document


def read_json(path: PathLike) -> Any:
    with located(str(path)):
        return parse_json(read_text(path))


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InputError(f"the key '{key}' stands twice in one JSON object", remedy="Keep one of them.")
    return mapping


def _depth(document: Any) -> int:
    depth, level = 0, [document]
    while level := [value for value in level if isinstance(value, dict | list)]:
        depth += 1
        level = [item for value in level for item in (value.values() if isinstance(value, dict) else value)]
    return depth
