"""Strategies that choose which configurations to measure."""

from dataclasses import dataclass

import numpy as np

from perfluence import solve
from perfluence.core.space import Space
from perfluence.core.types import Codes


@dataclass(frozen=True)
class Sample:
    codes: Codes
    notes: tuple[str, ...] = ()


def draw(
    space: Space,
    strategy: str = "auto",
    *,
    n: int | None = None,
    seed: int = 0,
    t: int | None = None,
    numeric: str | None = None,
    given: Codes | None = None,
) -> Sample:
    solve.require_nonempty(space)
    size = 10**6 if strategy == "all" else n or 40
    return Sample(solve.random_pool(space, size, np.random.default_rng(seed)))
