"""Measured configurations that differ in one option, which show its effect without a model.

Changing one option at a time is a common design, and no model can predict a value that it has not seen.
"""

from typing import NamedTuple

import numpy as np

from perfluence.reporting.analysis.probes import factor_name, level_name
from perfluence.reporting.analysis.result import Ranking
from perfluence.spaces.factors import find_factors
from perfluence.spaces.space import Space

# With more, a model has seen enough, and comparing all pairs takes long.
_MOST_CONFIGURATIONS = 200


class Contrast(NamedTuple):
    name: str
    start: str
    end: str
    relative: bool
    change: float  # a fraction of the value at `start` if `relative`, and else in the metric's unit


def contrasts(space: Space, ranking: Ranking) -> list[Contrast]:
    """Each option's largest difference that noise cannot explain, the largest first."""
    if not (1 < len(ranking) <= _MOST_CONFIGURATIONS and ranking.differs_beyond_noise):
        return []
    factors, relative = find_factors(space, ranking.codes), bool((ranking.mean > 0).all())
    levels = np.column_stack([factor.levels(ranking.codes) for factor in factors])
    values = np.log(ranking.mean) if relative else ranking.mean
    pairs = [
        (start, int(end))
        for start, own in enumerate(levels)
        for end in np.flatnonzero(((levels != own).sum(axis=1) == 1) & (levels > own).any(axis=1))
    ]
    found: dict[int, Contrast] = {}
    for start, end in sorted(pairs, key=lambda pair: -np.ptp(values[list(pair)])):
        at = int(np.argmax(levels[start] != levels[end]))
        gap = values[end] - values[start]
        if gap and at not in found and not ranking.could_be_equal(start, end, 2 * len(pairs)):
            first, second = (level_name(space, factors[at], int(levels[row, at])) for row in (start, end))
            change = float(np.expm1(gap) if relative else gap)
            found[at] = Contrast(factor_name(space, factors[at]), first, second, relative, change)
    return list(found.values())
