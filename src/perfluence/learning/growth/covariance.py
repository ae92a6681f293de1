"""A mixed model of log costs: what configurations add, whatever the law of growth."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from perfluence.core.types import Bools, Floats, Ints

# Prior variances of what the data must decide: a group's level, and its exponent.
_LEVEL, _EXPONENT = 25.0, 1.0
_ROUNDS = 20
LEAST_NOISE = 1e-3


class Points(NamedTuple):
    features: Floats  # of the other options
    centred: Floats  # the same, less their mean in the group
    group: Ints
    position: Floats  # the log of the size over the largest measured one

    def take(self, rows: Ints | Bools) -> "Points":
        return Points(self.features[rows], self.centred[rows], self.group[rows], self.position[rows])


class Variances(NamedTuple):
    main_effects: float = 0.1
    interactions: float = 0.01
    configuration: float = 1e-3  # what is peculiar to one, at all its sizes
    exponents: float = 1e-4  # options' effects on the exponent, within a group
    drift: float = 1e-3  # of a free exponent, for each factor e in size
    noise: float = 1e-3


def _parts(a: Points, b: Points, free: Bools) -> tuple[Floats, list[Floats]]:
    """The fixed part, and one for each variance but the noise. `free` marks groups with a free exponent."""
    products = a.features @ b.features.T
    distances = (a.features**2).sum(axis=1)[:, None] + (b.features**2).sum(axis=1) - 2 * products
    same_group = a.group[:, None] == b.group
    is_free = same_group & free[b.group]
    slopes = np.outer(a.position, b.position)
    # An integrated Wiener process that starts at the largest size, and runs both ways.
    near = np.minimum(np.abs(a.position)[:, None], np.abs(b.position))
    drift = np.where(is_free & (slopes > 0), near * slopes / 2 - near**3 / 6, 0.0)
    parts = [
        products,
        np.exp(-distances / 2),
        1.0 * (distances < 1e-9),
        a.centred @ b.centred.T * slopes * same_group,
        drift,
    ]
    return _LEVEL * same_group + _EXPONENT * slopes * is_free, parts


def covariance(a: Points, b: Points, variances: Variances, free: Bools) -> Floats:
    """Without noise."""
    fixed, parts = _parts(a, b, free)
    return fixed + sum(variance * part for variance, part in zip(variances, parts, strict=False))


def own_variance(a: Points, variances: Variances, free: Bools) -> Floats:
    """The diagonal of `covariance(a, a)`."""
    slope = variances.exponents * (a.centred**2).sum(axis=1)
    slope += free[a.group] * (_EXPONENT + variances.drift * np.abs(a.position) / 3)
    level = _LEVEL + variances.interactions + variances.configuration
    return np.asarray(level + variances.main_effects * (a.features**2).sum(axis=1) + slope * a.position**2)


@dataclass(frozen=True, eq=False)
class Sample:
    points: Points
    logs: Floats  # of the costs, less a constant
    noise: Floats  # the variance that repetitions show

    @property
    def all_free(self) -> Bools:
        return np.ones(self.points.group.max() + 1, bool)

    @property
    def beyond_linear(self) -> Floats:
        return self.logs - self.points.position

    def inverse(self, variances: Variances) -> Floats:
        """Of the covariance with every exponent free."""
        matrix = covariance(self.points, self.points, variances, self.all_free)
        return np.asarray(np.linalg.inv(matrix + np.diag(self.noise + variances.noise)), float)

    def evidence(self, variances: Variances) -> float:
        """The log of the marginal likelihood with every exponent free, up to a constant."""
        inverse = self.inverse(variances)
        return float(np.linalg.slogdet(inverse)[1] - self.beyond_linear @ inverse @ self.beyond_linear) / 2

    def fitted(self, start: Variances) -> Variances:
        """The most likely variances, by multiplicative updates. Those that start at 0 stay there."""
        fixed, listed = _parts(self.points, self.points, self.all_free)
        parts = np.array([*listed, np.eye(len(fixed))]).reshape(len(start), -1)
        fixed, values = fixed + np.diag(self.noise), np.array(start)
        for _ in range(_ROUNDS):
            inverse = np.linalg.inv(fixed + (values @ parts).reshape(fixed.shape))
            weights = inverse @ self.beyond_linear
            seen, expected = parts @ np.outer(weights, weights).ravel(), parts @ inverse.ravel()
            values *= np.clip(np.maximum(seen, 0) / np.maximum(expected, 1e-12), 0.1, 10) ** 0.8
            values = np.minimum(values, _LEVEL)
            values[-1] = max(values[-1], LEAST_NOISE**2)
        return Variances(*values.tolist())
