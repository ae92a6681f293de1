"""Each configuration's difference between two versions, with its noise."""

import math
from dataclasses import dataclass

import numpy as np

from perfluence.compare.changes.settings import NOTICEABLE
from perfluence.compare.finding import Finding, FindingKind
from perfluence.compare.pairing import Matched, Side
from perfluence.core.metric import Metric
from perfluence.core.types import Bools, Codes, Floats
from perfluence.spaces.condition import Condition
from perfluence.spaces.space import Space
from perfluence.stats.estimates import t_quantile

_UNSTATED_DEGREES_OF_FREEDOM = 2  # a deviation whose number of runs is not given is taken to come from three
_PRIOR_DEGREES_OF_FREEDOM = (1.0, 30.0)  # how far the typical noise may outweigh a configuration's own
_FEWEST_TO_POOL = 4  # configurations
_FEWEST_TO_SCATTER = 8  # fewer configurations stand only for themselves, not for a wider part of the space
_ROUNDING = 1e-12
_FLIPS = 2  # so many changes from zero, and as many to it, show that zero is just a low value


@dataclass(frozen=True)
class Estimate:
    value: float
    margin: float  # half the width of the 95 % interval; NaN if unknown


@dataclass(frozen=True, eq=False)
class Claim:
    """A finding in the making, on the scale of the differences."""

    condition: Condition
    rows: Bools
    size: Estimate
    alternatives: tuple[Condition, ...] = ()


@dataclass(frozen=True, eq=False)
class Differences:
    space: Space
    metric: Metric
    codes: Codes
    values: Floats  # log ratios, or new minus old where ratios mean nothing
    base: Floats  # the old values
    logarithmic: bool
    variance: Floats | None  # None: one run each. Zeros: repeated runs agree exactly.
    degrees_of_freedom: Floats  # behind each variance
    run_noise: float = 0.0  # the typical standard deviation of single runs, if known

    def least(self, min_change: float | None) -> float:
        """The smallest difference worth a finding. By default, one that a user could notice between runs."""
        unit = 1.0 if self.logarithmic else float(np.abs(self.base).mean())
        if min_change is None:
            low, high = (unit * math.log1p(end) for end in NOTICEABLE)
            return min(max(self.run_noise, low), high)
        return unit * math.log1p(min_change)

    def mean(self, rows: Bools) -> Estimate:
        """The plain mean over some rows. Its error is the larger of what noise and scatter suggest."""
        values, count = self.values[rows], int(np.count_nonzero(rows))
        squared, degrees_of_freedom = (
            (float(values.var(ddof=1)) / count, count - 1.0) if count > 1 else (math.nan, 0.0)
        )
        if self.variance is not None:
            noise = float(self.variance[rows].sum()) / count**2
            if count < _FEWEST_TO_SCATTER or squared < noise:
                squared, degrees_of_freedom = noise, float(self.degrees_of_freedom[rows].sum())
        return Estimate(float(values.mean()), t_quantile(degrees_of_freedom) * math.sqrt(squared))

    def finding(self, claim: Claim) -> Finding:
        base, size = self.base[claim.rows], claim.size
        ends = (size.value, size.value - size.margin, size.value + size.margin)
        if self.logarithmic:
            relative = [math.expm1(min(end, 700)) for end in ends]
            absolute = relative[0] * float(base.mean())
        else:
            one_sign = (base > 0).all() or (base < 0).all()
            relative = [end / abs(float(base.mean())) if one_sign else math.nan for end in ends]
            absolute = size.value
        change, low, high = (end if math.isfinite(end) else None for end in relative)
        return Finding(
            claim.condition,
            self.metric.name,
            FindingKind.SHIFT,
            self.metric.is_worse(size.value),
            change,
            low,
            high,
            absolute,
            alternatives=claim.alternatives,
        )


def _takes_ratios(old: Floats, new: Floats) -> bool:
    if (old < 0).any() or (new < 0).any():
        return False
    from_zero, to_zero = (old == 0) & (new > 0), (old > 0) & (new == 0)
    return min(int(from_zero.sum()), int(to_zero.sum())) < _FLIPS


def comparable(matched: Matched) -> tuple[Bools, bool]:
    """The rows that have a difference, and whether it is a log ratio. Ratios leave out changes at zero."""
    old, new = matched.old.mean, matched.new.mean
    if _takes_ratios(old[matched.measured], new[matched.measured]):
        return matched.measured & ((old > 0) == (new > 0)), True
    return matched.measured, False


def differences(matched: Matched) -> Differences:
    rows, logarithmic = comparable(matched)
    old, new = matched.old.take(rows), matched.new.take(rows)
    values = on_scale(new, logarithmic) - on_scale(old, logarithmic)
    values[np.abs(new.mean - old.mean) <= _ROUNDING * np.abs(old.mean)] = 0.0
    noise, degrees_of_freedom = run_variance([old, new], logarithmic)
    variance = None if noise is None else noise * (1 / old.count + 1 / new.count)
    typical = 0.0 if noise is None else math.sqrt(np.median(noise))
    codes = matched.codes[rows]
    return Differences(
        matched.space,
        matched.metric,
        codes,
        values,
        old.mean,
        logarithmic,
        variance,
        degrees_of_freedom,
        typical,
    )


def on_scale(side: Side, logarithmic: bool) -> Floats:
    return np.log(np.where(side.mean == 0, 1.0, side.mean)) if logarithmic else side.mean


def run_variance(sides: list[Side], logarithmic: bool) -> tuple[Floats | None, Floats]:
    """The variance of a single run of each row, and its degrees of freedom.

    A handful of runs gives a poor variance, so each is drawn towards the typical one as far as the variances
    are alike (Smyth's moderation). A row is never taken to be quieter than its own runs say.
    """
    squares, degrees_of_freedom = np.zeros(len(sides[0].mean)), np.zeros(len(sides[0].mean))
    for side in sides:
        known = np.isfinite(side.deviation)
        spread = side.deviation / np.where(side.mean == 0, 1.0, side.mean) if logarithmic else side.deviation
        spread = np.where(side.deviation > _ROUNDING * np.abs(side.mean), spread, 0.0)
        own = np.where(known, np.where(side.count > 1, side.count - 1, _UNSTATED_DEGREES_OF_FREEDOM), 0)
        squares, degrees_of_freedom = squares + own * spread**2, degrees_of_freedom + own
    if not degrees_of_freedom.any():
        return None, degrees_of_freedom
    sample, noisy = squares / np.maximum(degrees_of_freedom, 1), squares > 0
    if np.count_nonzero(noisy) < _FEWEST_TO_POOL:
        typical = squares.sum() / degrees_of_freedom.sum()
        return np.where(degrees_of_freedom > 0, sample, typical), np.where(
            degrees_of_freedom > 0, degrees_of_freedom, degrees_of_freedom.sum()
        )
    typical, prior = _prior(sample[noisy], degrees_of_freedom[noisy])
    return np.maximum(
        sample, (prior * typical + squares) / (prior + degrees_of_freedom)
    ), prior + degrees_of_freedom


def _prior(sample: Floats, degrees_of_freedom: Floats) -> tuple[float, float]:
    """The scale and degrees of freedom of the variances' own distribution, from moments of their logs."""
    from scipy.special import digamma, polygamma

    logs = np.log(sample) - digamma(degrees_of_freedom / 2) + np.log(degrees_of_freedom / 2)
    excess = float(logs.var(ddof=1) - polygamma(1, degrees_of_freedom / 2).mean())
    # Solves trigamma(prior / 2) = excess, with trigamma(x) ≈ 1 / x + 1 / (2x²).
    prior = (1 + math.sqrt(1 + 2 * excess)) / excess if excess > 0 else math.inf
    prior = float(
        np.clip(min(prior, degrees_of_freedom.sum() - degrees_of_freedom.mean()), *_PRIOR_DEGREES_OF_FREEDOM)
    )
    return math.exp(logs.mean() + digamma(prior / 2) - math.log(prior / 2)), prior
