"""The configuration level: Equations 4.1 and 5.1 of the dissertation."""

import numpy as np

from perfluence.compare.failures import newly_failing, newly_passing
from perfluence.compare.pairing import Matched, Side
from perfluence.core.types import Bools, Floats, Ints
from perfluence.stats.ratios import ROUNDING

DEVIATIONS = 2  # how many standard deviations a relevant change exceeds
_FEW_TO_RANK = 200


def directions(matched: Matched, threshold: Floats | float = np.inf) -> Ints:
    """+1 worse, -1 better, 0 neither. `threshold` stands in where no deviation is known."""
    own = DEVIATIONS * np.fmax(matched.old.deviation, matched.new.deviation)
    return beyond(matched, np.where(np.isnan(own), threshold, own))


def beyond(matched: Matched, threshold: Floats | float) -> Ints:
    """The direction of each change that exceeds the threshold, or is one of status."""
    old, new = matched.old, matched.new
    difference = np.where(matched.measured, new.mean - old.mean, 0.0)
    relevant = np.abs(difference) > np.maximum(threshold, ROUNDING * np.abs(old.mean))
    shifts = np.sign(difference).astype(np.int64) * matched.metric.sign * relevant
    return np.asarray(shifts + newly_failing(old, new).affected - newly_passing(old, new).affected)


def mean_deviation(side: Side) -> float:
    """Over all configurations, as in Equation 5.2. NaN if none is known."""
    known = side.deviation[side.measured & np.isfinite(side.deviation)]
    return float(known.mean()) if len(known) else np.nan


def rank_stability(matched: Matched, changed: Bools) -> float | None:
    """Kendall's tau over the changed configurations. Those that fail rank last."""
    old, new = (
        np.where(side.measured, matched.metric.sign * side.mean, np.finfo(float).max)[changed]
        for side in (matched.old, matched.new)
    )
    return kendall_tau(old, new)


def kendall_tau(old: Floats, new: Floats) -> float | None:
    if len(old) < 2 or old.min() == old.max() or new.min() == new.max():
        return None
    if len(old) <= _FEW_TO_RANK:  # tau-b by its definition, since SciPy's takes half a second to load
        first, second = (1 * (each[:, None] > each) - (each[:, None] < each) for each in (old, new))
        tau = (first * second).sum() / 2 / np.sqrt((first > 0).sum()) / np.sqrt((second > 0).sum())
        return float(np.clip(tau, -1, 1))
    from scipy.stats import kendalltau

    return float(kendalltau(old, new, method="asymptotic").statistic)
