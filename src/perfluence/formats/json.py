"""JSON within limits, with errors that name the line or the key."""

import json
import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

from perfluence.core.errors import InputError, shortened
from perfluence.core.limits import MAX_NESTING

_MOST_RUNS = 2**53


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


@dataclass(frozen=True, slots=True)
class Node:
    """A key that is absent gives a node of None, which is falsy and has no entries."""

    value: Any
    path: str = ""

    def __bool__(self) -> bool:
        return self.value is not None

    def __getitem__(self, key: str) -> "Node":
        return Node(self._mapping().get(key), f"{self.path}.{key}" if self.path else key)

    def __contains__(self, key: str) -> bool:
        return isinstance(self.value, dict) and key in self.value

    def items(self) -> list[tuple[str, "Node"]]:
        return [(key, self[key]) for key in self._mapping()]

    def entries(self) -> list["Node"]:
        if self and not isinstance(self.value, list):
            raise self.wrong("a list")
        return [Node(value, f"{self.path}[{at}]") for at, value in enumerate(self.value or ())]

    def name(self) -> str:
        if not isinstance(self.value, str) or not self.value.strip():
            raise self.wrong("a name")
        return self.value.strip()

    def text(self) -> str:
        """Any value as the text of a cell."""
        if self.value is None:
            return ""
        return (
            self.value.strip()
            if isinstance(self.value, str)
            else json.dumps(self.value, sort_keys=True, ensure_ascii=False)
        )

    def number(self) -> float:
        """It may be in quotation marks, and need not be finite."""
        try:
            if isinstance(self.value, int | float | str) and not isinstance(self.value, bool):
                return float(self.value)
        except (ValueError, OverflowError):
            pass
        raise self.wrong("a number")

    def optional_number(self) -> float:
        return self.number() if self else math.nan

    def count(self) -> int:
        """A number of runs; 1 where it is not stated."""
        number = self.optional_number()
        return int(number) if 1 <= number <= _MOST_RUNS else 1

    def flag(self) -> bool:
        return self.text().lower() in ("true", "1")

    def wrong(self, expected: str) -> InputError:
        found = f"found {shortened(json.dumps(self.value, ensure_ascii=False))}" if self else "it is missing"
        return InputError(
            f"expected {expected}, but {found}",
            where=self.path,
            remedy="Mend it, or have the tool write the file again.",
        )

    def _mapping(self) -> dict[str, Any]:
        if self and not isinstance(self.value, dict):
            raise self.wrong("an object")
        return self.value or {}


def texts(node: Node) -> dict[str, str]:
    return {key.strip() or "parameter": value.text() for key, value in node.items()}
