"""Estimates with their standard errors, and the intervals that follow by Student's t."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from perfluence.core.types import Floats, Ints, Json

# The median absolute deviation of normal noise, times this, is its standard deviation.
MAD_TO_SIGMA = 1.4826
# The chance on each side of a 95 % interval.
_TAIL = 0.025


def t_quantile(degrees_of_freedom: float, tail: float = _TAIL) -> float:
    """The value that Student's t exceeds with probability `tail`."""
    from scipy.special import stdtrit

    return -float(stdtrit(max(degrees_of_freedom, 1.0), tail))


@dataclass(frozen=True)
class Interval:
    """A value with its two bounds, which are None where too little is known to give them."""

    value: float
    low: float | None = None
    high: float | None = None

    def mapped(self, function: Callable[[float], float]) -> "Interval":
        """On another scale. `function` rises or falls throughout."""
        ends = [function(end) for end in (self.low, self.high) if end is not None]
        return Interval(function(self.value), *sorted(ends))

    def to_json(self) -> Json:
        return dict(vars(self))


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float  # the standard error; NaN if unknown
    degrees_of_freedom: float

    def margin(self, tail: float = _TAIL) -> float:
        """Half the width of the interval that misses the truth on each side with probability `tail`."""
        return t_quantile(self.degrees_of_freedom, tail) * self.error

    def bounds(self, tail: float = _TAIL) -> tuple[float, float]:
        margin = self.margin(tail)
        return self.value - margin, self.value + margin

    def interval(self, tail: float = _TAIL) -> Interval:
        return Interval(self.value) if math.isnan(self.error) else Interval(self.value, *self.bounds(tail))


def tau_interval(tau: float, count: int) -> Interval:
    """For Kendall's tau of `count` items, by Fieller, Hartley and Pearson's variance of its Fisher transform."""
    if count <= 4:
        return Interval(tau, -1.0, 1.0)
    # A perfect agreement counts as half a swap short of it, so that its interval has a width.
    most = 1 - 1 / math.comb(count, 2)
    low, high = Estimate(math.atanh(max(-most, min(tau, most))), math.sqrt(0.437 / (count - 4)), 1e9).bounds()
    return Interval(tau, min(math.tanh(low), tau), max(math.tanh(high), tau))


def lower_medians(values: Floats, group: Ints, groups: int) -> Floats:
    """Each group's middle value, or the lower of its two. That of an empty group means nothing."""
    count = np.bincount(group, minlength=groups)
    # One key sorts by group and then by value, and several times faster than two.
    ordered = np.append(values[np.argsort(group + np.arctan(values) / 4)], 0.0)
    return np.asarray(ordered[np.cumsum(count) - count + np.maximum(count - 1, 0) // 2])


def mean_of(values: Floats | Sequence[float]) -> Estimate:
    """Of the differences or log ratios of paired runs, this is the paired t-test's estimate."""
    count = len(values)
    error = float(np.std(values, ddof=1)) / math.sqrt(count) if count > 1 else math.nan
    return Estimate(float(np.mean(values)), error, count - 1.0)
