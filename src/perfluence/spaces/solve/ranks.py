"""Whole numbers of any size in arrays: 64 bits wide where they fit, and Python's own where not."""

import random
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ranks: TypeAlias = NDArray[Any]


def rank_type(count: int) -> type:
    """The type for the numbers up to `count`."""
    return np.int64 if count < 2**63 else object


def split(ranks: Ranks, count: int) -> tuple[Ranks, Ranks]:
    """The lowest digit of each rank in base `count`, and what remains."""
    if rank_type(count) is object:
        ranks = ranks.astype(object)
    return (ranks % count).astype(rank_type(count)), ranks // count


def shuffled(count: int, rng: np.random.Generator) -> Iterator[int]:
    """The numbers below `count` in a uniformly random order, by a Fisher-Yates shuffle that stores little."""
    pick = random.Random(int(rng.integers(2**63))).randrange
    moved: dict[int, int] = {}
    position = 0
    while position < count:
        other = pick(position, count)
        yield moved.get(other, other)
        moved[other] = moved.pop(position, position)
        position += 1
