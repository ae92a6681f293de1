"""The noise in a table's repeated runs, and the steps from or to zero, which have no ratio."""

from collections.abc import Sequence

import numpy as np

from perfluence.compare.pairing import Matched, Side
from perfluence.core.types import Bools, Floats
from perfluence.stats.estimates import t_quantile
from perfluence.stats.noise import moderated_variances
from perfluence.stats.ratios import ROUNDING

# A deviation whose number of runs is not given is taken to come from three, the fewest that people use.
_UNSTATED_DEGREES_OF_FREEDOM = 2
# The chance that noise alone passes for a step from or to zero.
_ZERO_TAIL = 0.005
_FLIPS = 2  # so many changes from zero, and as many to it, show that zero is just a low value


def run_variance(sides: Sequence[Side], logarithmic: bool) -> tuple[Floats | None, Floats]:
    """The variance of a single run of each row, and its degrees of freedom. None: nothing was repeated."""
    squares, degrees_of_freedom = np.zeros(len(sides[0].mean)), np.zeros(len(sides[0].mean))
    for side in sides:
        spread = side.deviation / np.where(side.mean == 0, 1.0, side.mean) if logarithmic else side.deviation
        spread = np.where(side.deviation > ROUNDING * np.abs(side.mean), spread, 0.0)
        own = np.where(side.count > 1, side.count - 1, _UNSTATED_DEGREES_OF_FREEDOM)
        own *= np.isfinite(side.deviation)
        squares, degrees_of_freedom = squares + own * spread**2, degrees_of_freedom + own
    if not degrees_of_freedom.any():
        return None, degrees_of_freedom
    return moderated_variances(squares, degrees_of_freedom)


def _takes_ratios(old: Floats, new: Floats) -> bool:
    if (old < 0).any() or (new < 0).any():
        return False
    from_zero, to_zero = (old == 0) & (new > 0), (old > 0) & (new == 0)
    return min(int(from_zero.sum()), int(to_zero.sum())) < _FLIPS


def comparable(matched: Matched) -> tuple[Bools, bool]:
    """The rows that have a difference, and whether it is a log ratio. Ratios leave out changes at zero."""
    old, new = matched.old.mean, matched.new.mean
    if _takes_ratios(old[matched.measured], new[matched.measured]):
        return matched.measured & ~matched.at_zero, True
    return matched.measured, False


def steps_at_zero(matched: Matched) -> Bools:
    """The rows that clearly left or reached zero. Without repeats, every such step is taken as it stands.

    A step's plain size must pass a t-test, or else be so far from zero that none of the
    other side's runs can have been zero (Samuelson's inequality).
    """
    old, new, clear = matched.old, matched.new, matched.at_zero & ~comparable(matched)[0]
    for row in np.flatnonzero(clear):
        side = new if old.mean[row] == 0 else old
        error = side.deviation[row] / np.sqrt(side.count[row])
        by_test = t_quantile(old.count[row] + new.count[row] - 2, _ZERO_TAIL)
        by_range = max(side.count[row] - 1, _UNSTATED_DEGREES_OF_FREEDOM)
        clear[row] = not error * min(by_test, by_range) >= abs(side.mean[row]) * (1 - ROUNDING)
    return clear
