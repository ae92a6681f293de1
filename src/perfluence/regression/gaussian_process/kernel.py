"""The covariance between configurations, and what we believe about it before measuring.

It is the sum of a constant, an independent effect of each column, and a part in which options interact,
which decays with a weighted distance. The scatter that is left may be larger in some parts of the space.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from perfluence.core.types import Floats
from perfluence.regression.gaussian_process.features import FeatureKind, Features

# Values are standardised, so this leaves the overall level free.
_CONSTANT = 1.0
# Keeps a covariance matrix positive definite when the data has no noise.
LEAST_SCATTER = 1e-7
# Bounds on every logarithm of a variance, against overflow far from the data.
_LOG_RANGE = (-24.0, 12.0)

# What we expect: the weighted squared distance between two typical configurations, and the shares of the
# variance that are purely additive and that are scatter. Of an ordered factor's weight, steps get _STEPS.
_DISTANCE, _ADDITIVE, _SCATTER, _STEPS = 0.5, 0.01, 0.015, 0.35
# How far we may be wrong, as standard deviations of logarithms. The weights of all columns may move
# together, those of one factor, that of one column, and a column's additive weight apart from its rate.
_OVERALL, _PER_FACTOR, _PER_COLUMN, _APART = 1.5, 2.0, 1.0, 0.5
_STRENGTH_DEVIATION, _SCATTER_DEVIATION, _SCATTER_SLOPE_DEVIATION = 1.0, 2.0, 0.5


def _bounded_exp(logs: Floats) -> Floats:
    return np.asarray(np.exp(np.clip(logs, *_LOG_RANGE)))


@dataclass(frozen=True, eq=False)
class Kernel:
    """Its methods take centred feature rows."""

    additive: Floats  # the variance of each column's own effect
    rates: Floats  # each column's inverse squared length scale
    strength: float  # the variance of the interacting part
    scatter: Floats  # the log variance of what no other configuration shares: an intercept, then slopes

    def scatter_at(self, rows: Floats) -> Floats:
        return _bounded_exp(self.scatter[0] + rows @ self.scatter[1:]) + LEAST_SCATTER

    def interacting(self, first: Floats, second: Floats) -> Floats:
        """strength / (1 + weighted squared distance): a rational quadratic kernel, cheaper than exp."""
        left = np.column_stack([-2 * first * self.rates, 1 + first**2 @ self.rates, np.ones(len(first))])
        right = np.column_stack([second, np.ones(len(second)), second**2 @ self.rates])
        distance = left @ right.T
        return np.asarray(np.divide(self.strength, distance, out=distance))

    def separate(self, first: Floats, second: Floats) -> Floats:
        total = (first * self.additive) @ second.T
        total += _CONSTANT
        return np.asarray(total)

    def between(self, first: Floats, second: Floats) -> Floats:
        total = self.separate(first, second)
        total += self.interacting(first, second)
        return total

    def variance(self, rows: Floats) -> Floats:
        return np.asarray(_CONSTANT + rows**2 @ self.additive + self.strength)


class KernelGradient(NamedTuple):
    """The derivatives of a cost by the logarithms of a kernel's parts."""

    weights: Floats  # by `additive`, and by `rates`
    strength: float
    scatter: Floats

    @staticmethod
    def of(kernel: Kernel, rows: Floats, interacting: Floats, by_entry: Floats) -> "KernelGradient":
        """`by_entry` is twice the cost's derivative by each entry of the covariance."""
        by_additive = kernel.additive * np.einsum("ij,ij->j", rows, by_entry @ rows) / 2
        by_own_scatter = by_entry.diagonal() * (kernel.scatter_at(rows) - LEAST_SCATTER) / 2
        part = by_entry * interacting
        by_strength = part.sum() / 2
        part *= interacting
        by_distance = np.einsum("ij,ij->j", rows, part @ rows) - part.sum(axis=1) @ rows**2
        by_weights = np.array([by_additive, kernel.rates / kernel.strength * by_distance])
        return KernelGradient(by_weights, by_strength, np.append(by_own_scatter.sum(), by_own_scatter @ rows))


class Prior:
    """Maps independent standard normal numbers to a kernel, and gradients back.

    The columns of a factor share a number. So a few measurements find out which factors matter, and many
    find out which of their values do.
    """

    def __init__(self, features: Features, rows: Floats) -> None:
        """Columns beyond the features' are each a factor of their own."""
        extra = rows.shape[1] - len(features.factor)
        self._factors = len(features.factors) + extra
        self._factor = np.append(features.factor, np.arange(len(features.factors), self._factors))
        roles = [
            features.role == role for role in (FeatureKind.STEP, FeatureKind.POSITION, FeatureKind.LEVEL)
        ]
        weights = np.select(roles, [2 * _STEPS / features.siblings, 2 * (1 - _STEPS), 0.5], 1.0)
        weights = np.append(weights, np.ones(extra))
        # One switch that is on half of the time has a variance of a quarter.
        total = max(float(rows.var(axis=0) @ weights), 0.25)
        self._centre = np.log(np.outer([_ADDITIVE, _DISTANCE / 2], weights / total))
        self._scatter_deviation = np.append(_SCATTER_DEVIATION, _SCATTER_SLOPE_DEVIATION * np.sqrt(weights))
        columns = len(weights)
        ends = np.cumsum([0, 2, self._factors, columns, 2 * columns, 1, 1 + columns])
        self._parts = list(map(slice, ends[:-1], ends[1:]))
        self.size = int(ends[-1])

    def kernel(self, numbers: Floats) -> Kernel:
        overall, factor, column, apart, strength, scatter = (numbers[part] for part in self._parts)
        shared = _PER_FACTOR * factor[self._factor] + _PER_COLUMN * column
        additive, rates = _bounded_exp(
            self._centre + _OVERALL * overall[:, None] + shared + _APART * apart.reshape(2, -1)
        )
        scatter = scatter * self._scatter_deviation
        scatter[0] += np.log(_SCATTER)
        return Kernel(additive, rates, float(_bounded_exp(_STRENGTH_DEVIATION * strength)[0]), scatter)

    def stressing(self, factor: int, deviations: float) -> Floats:
        """The numbers of a kernel in which one factor matters far more than the others."""
        numbers = np.zeros(self.size)
        numbers[self._parts[1]][factor] = deviations
        return numbers

    def pull_back(self, by_weights: Floats, by_strength: float, by_scatter: Floats) -> Floats:
        """The gradient by the numbers, from those by log (additive, rates), log strength and scatter."""
        by_column = by_weights.sum(axis=0)
        return np.concatenate(
            [
                _OVERALL * by_weights.sum(axis=1),
                _PER_FACTOR * np.bincount(self._factor, by_column, self._factors),
                _PER_COLUMN * by_column,
                _APART * by_weights.ravel(),
                [_STRENGTH_DEVIATION * by_strength],
                by_scatter * self._scatter_deviation,
            ]
        )
