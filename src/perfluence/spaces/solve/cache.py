"""Work that is done once for a space."""

import functools
from collections.abc import Callable
from typing import TypeVar

from perfluence.spaces.space import Space

_T = TypeVar("_T")
_SPACES_KEPT = 4


def per_space(function: Callable[[Space], _T]) -> Callable[[Space], _T]:
    """Remember the results for the last few spaces, by identity: hashing a large space takes too long."""
    kept: dict[int, tuple[Space, _T]] = {}

    @functools.wraps(function)
    def remembered(space: Space) -> _T:
        entry = kept.pop(id(space), None) or (space, function(space))
        kept[id(space)] = entry  # holding the space keeps its id from being reused
        if len(kept) > _SPACES_KEPT:
            del kept[next(iter(kept))]
        return entry[1]

    return remembered
