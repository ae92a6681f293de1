"""The covariance between configurations, and what we believe about it before measuring.

It is a sum of a constant, independent effects of the columns, and *components*. A component lets options
interact: it decays with a weighted distance, and its strength varies over the space, so that an option can
matter under one codec and not under another. The scatter that is left varies over the space too.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from perfluence.core.types import Floats
from perfluence.stats.features import Features, Role

# Values are standardised, so this leaves the overall level free.
_CONSTANT = 1.0
# Keeps a covariance matrix positive definite when the data has no noise.
LEAST_SCATTER = 1e-7
# Bounds every logarithm of a variance, against overflow far from the data.
_LOG_LIMIT = 12.0


def bounded_exp(logs: Floats) -> Floats:
    return np.asarray(np.exp(np.clip(logs, -2 * _LOG_LIMIT, _LOG_LIMIT)))


@dataclass(frozen=True, eq=False)
class Kernel:
    """Its methods take centred feature rows."""

    linear: Floats  # variance of each column's own effect
    rates: Floats  # components × columns: how fast a difference in the column ends the likeness
    strength: Floats  # components × (1 + columns): log standard deviation, as intercept and slopes
    scatter: Floats  # 1 + columns: log variance of what no other configuration shares

    def amplitudes(self, rows: Floats) -> Floats:
        """Components × rows."""
        return bounded_exp(self.strength[:, :1] + self.strength[:, 1:] @ rows.T)

    def scatter_at(self, rows: Floats) -> Floats:
        return bounded_exp(self.scatter[0] + rows @ self.scatter[1:]) + LEAST_SCATTER

    def likeness(self, component: int, first: Floats, second: Floats) -> Floats:
        """1 / (1 + weighted squared distance): a mix of length scales, and cheaper than an exponential."""
        rates = self.rates[component]
        left = np.column_stack([-2 * first * rates, 1 + first**2 @ rates, np.ones(len(first))])
        right = np.column_stack([second, np.ones(len(second)), second**2 @ rates])
        distance = left @ right.T
        return np.asarray(np.reciprocal(distance, out=distance))

    def additive(self, first: Floats, second: Floats) -> Floats:
        total = (first * self.linear) @ second.T
        total += _CONSTANT
        return np.asarray(total)

    def between(self, first: Floats, second: Floats) -> Floats:
        total = self.additive(first, second)
        for component, (left, right) in enumerate(
            zip(self.amplitudes(first), self.amplitudes(second), strict=True)
        ):
            part = self.likeness(component, first, second)
            part *= left[:, None]
            part *= right
            total += part
        return total

    def variance(self, rows: Floats) -> Floats:
        return np.asarray(_CONSTANT + rows**2 @ self.linear + (self.amplitudes(rows) ** 2).sum(axis=0))


@dataclass(frozen=True)
class Beliefs:
    """Centres and standard deviations of the priors, on the scale of logarithms."""

    components: int = 1
    reach: float = 0.5  # the weighted squared distance between two typical configurations
    linear_share: float = 0.03
    scatter_share: float = 0.005
    overall: float = 1.0  # how far all columns' weights may move together,
    per_factor: float = 2.0  # those of one factor,
    per_column: float = 1.0  # and one column's
    own: float = 0.5  # how far a column's weight in one part may differ from that in the others
    strength: float = 1.0
    strength_slope: float = 0.0
    scatter: float = 2.5
    scatter_slope: float = 0.5
    step_share: float = 0.5


class Prior:
    """Maps independent standard normal numbers to a kernel, and gradients back.

    Columns of one factor, and the parts of the kernel, share numbers. So a few measurements find out which
    factors matter, and many find out which of their values do.
    """

    def __init__(self, features: Features, rows: Floats, beliefs: Beliefs) -> None:
        self._beliefs = beliefs
        self._factor = features.factor
        self._factors, self._columns = len(features.factors), len(features.factor)
        self._parts = 1 + beliefs.components
        weights = np.select(
            [features.role == Role.STEP, features.role == Role.POSITION, features.role == Role.LEVEL],
            [2 * beliefs.step_share / features.siblings, 2 * (1 - beliefs.step_share), 0.5],
            1.0,
        )
        # One switch that is on half of the time has a variance of a quarter.
        total = max(float(rows.var(axis=0) @ weights), 0.25)
        shares = [beliefs.linear_share, *[beliefs.reach / 2] * beliefs.components]
        self._centre = np.log(np.outer(shares, weights / total))
        self._slope_scale = np.sqrt(weights)
        width = 1 + self._columns
        self._ends = np.cumsum(
            [self._parts, self._factors, self._columns, self._parts * self._columns, self._parts * width]
        )
        self.size = int(self._ends[-1])

    def kernel(self, numbers: Floats) -> Kernel:
        beliefs = self._beliefs
        overall, factor, column, own, levels = (
            numbers[a:b] for a, b in zip([0, *self._ends], self._ends, strict=False)
        )
        weights = bounded_exp(
            self._centre
            + beliefs.overall * overall[:, None]
            + (beliefs.per_factor * factor[self._factor] + beliefs.per_column * column)
            + beliefs.own * own.reshape(self._parts, -1)
        )
        levels = levels.reshape(self._parts, -1) * self._level_scale
        levels[0, 0] += np.log(beliefs.scatter_share)
        return Kernel(linear=weights[0], rates=weights[1:], strength=levels[1:], scatter=levels[0])

    def pull_back(self, by_log_weights: Floats, by_levels: Floats) -> Floats:
        """The gradient by the numbers, from those by log (linear, *rates) and by (scatter, *strength)."""
        beliefs = self._beliefs
        by_column = by_log_weights.sum(axis=0)
        return np.concatenate(
            [
                beliefs.overall * by_log_weights.sum(axis=1),
                beliefs.per_factor * np.bincount(self._factor, by_column, self._factors),
                beliefs.per_column * by_column,
                beliefs.own * by_log_weights.ravel(),
                (by_levels * self._level_scale).ravel(),
            ]
        )

    @cached_property
    def _level_scale(self) -> Floats:
        beliefs = self._beliefs
        scatter = [beliefs.scatter, *beliefs.scatter_slope * self._slope_scale]
        strength = [beliefs.strength, *beliefs.strength_slope * self._slope_scale]
        return np.array([scatter, *[strength] * beliefs.components])
