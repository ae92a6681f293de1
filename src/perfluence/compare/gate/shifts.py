"""How far each case moved between the two versions, on a scale where noise is even and worse is up."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from perfluence.compare.gate.cases import CaseSpace
from perfluence.core.metric import Metric
from perfluence.core.types import Bools, Codes, Floats, Ints
from perfluence.stats.estimates import t_quantile

# The shift from zero to anything, which has no ratio: more than any threshold.
FROM_ZERO = 25.0
# Differences below this share are rounding; a threshold of 0 % means this much.
ROUNDING = 1e-11
# Stands in for the variance of a metric without noise.
NO_NOISE = (ROUNDING / 1000) ** 2
# With noise nobody can show that a change is below 0 %, so such a threshold is cleared to within this.
_RESOLUTION_OF_ZERO = 0.01
_MAD_TO_DEVIATION = 1.4826
# What is left of a normal standard deviation when values beyond 2.5 of it are dropped.
_DEVIATION_WITHIN_2_5 = 0.955
_MANY_VALUES = 12


@dataclass(frozen=True)
class Gate:
    """A metric, and the share by which it may not get worse."""

    metric: Metric
    threshold: float

    @cached_property
    def limit(self) -> float:
        """The threshold as a shift, a hair lower so that a change of exactly that size reaches it."""
        if not self.metric.higher_is_better:
            shift = math.log1p(self.threshold)
        else:
            shift = -math.log1p(-self.threshold) if self.threshold < 1 else FROM_ZERO
        return max(shift - ROUNDING, ROUNDING)

    @property
    def resolution(self) -> float:
        """The shift that has to be ruled out for a pass."""
        return self.limit if self.threshold else _RESOLUTION_OF_ZERO

    def shift(self, base: Floats, head: Floats) -> Floats:
        """The logarithm of the ratio, extended to zero and negative values."""
        with np.errstate(divide="ignore", invalid="ignore"):
            size = np.log1p(np.abs(head - base) / np.minimum(np.abs(base), np.abs(head)))
        signed = np.where(head == base, 0.0, np.sign(head - base) * np.minimum(size, FROM_ZERO))
        return -signed if self.metric.higher_is_better else signed

    def change(self, shift: float) -> float:
        """A shift as the relative change of the metric."""
        shift = min(max(shift, -FROM_ZERO), FROM_ZERO)
        return math.expm1(-shift if self.metric.higher_is_better else shift)


@dataclass(frozen=True, eq=False)
class Shifts:
    """One metric's estimates, an entry for each case."""

    gate: Gate
    value: Floats  # 0 where there is none
    variance: Floats  # infinite where there is none
    degrees_of_freedom: Floats  # the degrees of freedom behind `variance`
    count: Ints  # pairs of runs
    trusted: Bools  # stray runs cannot be what made `value`
    base: Floats  # the metric itself
    head: Floats
    noise: float  # the standard deviation of one pair's shift

    @property
    def known(self) -> Bools:
        return np.isfinite(self.variance)

    def negated(self) -> "Shifts":
        """With improvements up."""
        return replace(self, value=-self.value)


@dataclass(frozen=True, eq=False)
class Comparison:
    """All that is known about two versions, whether it was measured or read."""

    cases: CaseSpace
    rows: Codes
    levels: Ints
    shifts: tuple[Shifts, ...]
    # Numbers of runs.
    base_ok: Ints
    base_failed: Ints
    head_ok: Ints
    head_failed: Ints  # timeouts included
    head_timeouts: Ints

    @property
    def newly_failing(self) -> Bools:
        return np.asarray((self.base_ok > 0) & (self.head_ok == 0) & (self.head_failed > 0))

    @property
    def newly_passing(self) -> Bools:
        return np.asarray((self.head_ok > 0) & (self.base_ok == 0) & (self.base_failed > 0))

    @property
    def failing_in_both(self) -> Bools:
        return np.asarray(
            (self.base_ok + self.head_ok == 0) & (self.base_failed > 0) & (self.head_failed > 0)
        )


def robust_deviation(residuals: Floats) -> float:
    """A standard deviation about zero that stray values do not inflate, and that ties do not hide."""
    typical = _MAD_TO_DEVIATION * float(np.median(np.abs(residuals)))
    if typical <= ROUNDING:
        return math.sqrt(float(np.mean(residuals**2)))
    # The median of a few values is too unsteady to cut close to.
    cut, kept_share = (2.5, _DEVIATION_WITHIN_2_5) if len(residuals) >= _MANY_VALUES else (5.0, 1.0)
    return math.sqrt(float(np.mean(residuals[np.abs(residuals) <= cut * typical] ** 2))) / kept_share


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float  # standard error
    degrees_of_freedom: float

    def bound(self, tail: float) -> tuple[float, float]:
        """The interval that misses the truth on each side with probability `tail`."""
        reach = t_quantile(self.degrees_of_freedom, tail) * self.error
        return self.value - reach, self.value + reach


def average(shifts: Shifts, mask: Bools) -> Estimate:
    """The mean shift of those cases, which may truly differ (DerSimonian and Laird's random effects)."""
    mask = mask & shifts.known
    value, variance = shifts.value[mask], shifts.variance[mask]
    centre = float(np.median(value))
    reach = 3 * np.sqrt(variance + (_MAD_TO_DEVIATION * np.median(np.abs(value - centre))) ** 2)
    value = np.where(shifts.trusted[mask], value, np.clip(value, centre - reach, centre + reach))
    between = 0.0
    if len(value) > 1:
        # Capped, so that a case without noise among noisy ones does not take all the weight.
        weight = 1 / np.maximum(variance, np.median(variance) / 100)
        excess = weight @ (value - weight @ value / weight.sum()) ** 2 - (len(value) - 1)
        between = max(0.0, excess / (weight.sum() - weight @ weight / weight.sum()))
    weight = 1 / (variance + between)
    degrees_of_freedom = float(np.median(shifts.degrees_of_freedom[mask])) + len(value) - 1
    return Estimate(float(weight @ value / weight.sum()), float(weight.sum() ** -0.5), degrees_of_freedom)
