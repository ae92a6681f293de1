"""A process for values that follow a trend: slope × trend, plus a part of their own in which few options matter.

The sources' doubts enter the covariance, so our runs also mend what the sources had not measured.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg

from perfluence.core.deadline import checkpoint
from perfluence.core.types import Bools, Codes, Floats
from perfluence.learning.borrowing.source import Source
from perfluence.learning.borrowing.trend import Expectation, Trend
from perfluence.learning.examples import Examples
from perfluence.learning.learners.gp import cautious, own_share
from perfluence.learning.learners.protocol import RawPrediction
from perfluence.regression.gaussian_process.features import Features
from perfluence.regression.gaussian_process.kernel import Kernel, KernelGradient, Prior
from perfluence.regression.gaussian_process.process import cholesky, descend, misfit
from perfluence.spaces.rows import find_rows, recoded
from perfluence.spaces.space import Space

_MOST_FITTING_ROWS, _ITERATIONS = 250, 30
# We expect our own part to be small: the logarithm of its variance beside the trend's, and how far that may be off.
_OWN, _OWN_DEVIATION = -4.0, 2.5
# The slope is expected at 1. Its prior has heavy tails, so that a useless or opposite source costs little.
_SLOPE_DEVIATION = 0.2
_LEEWAY_DEVIATION = 1.5
# Options that matter in the source are likelier to have changed. This much of their logarithmic relevance carries over.
_SHARED_RELEVANCE = 0.5
_LEAST_SCATTER = 1e-3
# A second search starts from the belief that one option changed, this many deviations from the first start.
_ONE_OPTION, _ONE_OPTIONS_SIZE = 2.0, 0.5
# The slope that is taken off before that option is looked for.
_LIKELY_SLOPE = 0.8


class Points(NamedTuple):
    rows: Floats  # centred features, and last the trend's level, on which our own part may depend too
    expected: Expectation


class Parameters(NamedTuple):
    kernel: Kernel  # of our own part
    slope: float
    leeway: float  # the variance of the amounts of the trend's leeway


@dataclass(frozen=True, eq=False)
class Transfer:
    """Its covariances are in the trend's unit."""

    examples: Examples
    features: Features
    trend: Trend
    unit: float
    parameters: Parameters

    @staticmethod
    def fit(examples: Examples, candidates: Sequence[Source], features: Features | None = None) -> "Transfer":
        features = features or Features.of(examples.space, examples.codes)
        trend, unit = Trend.of(examples, candidates)
        some = examples.take(np.random.default_rng(0).permutation(len(examples))[:_MOST_FITTING_ROWS])
        return Transfer(
            examples, features, trend, unit, _Posterior(some, features, trend, unit).most_probable()
        )

    @cached_property
    def _seen(self) -> "_Seen":
        return _Seen.of(self.examples, self.features, self.trend, self.unit)

    def points(self, space: Space, codes: Codes) -> Points:
        expected = self.trend.at(space, codes)
        rows = np.column_stack([self.features.matrix(codes, space), expected.level])
        return Points(rows - self._seen.centre, expected)

    def _prior(self, first: Points, second: Points) -> Floats:
        kernel, slope, leeway = self.parameters
        borrowed = self.trend.covariance(first.expected, second.expected)
        borrowed += leeway * first.expected.leeway @ second.expected.leeway.T
        return kernel.between(first.rows, second.rows) + slope**2 * borrowed

    def scatter(self, points: Points) -> Floats:
        """The variance of a configuration's value around the process, besides its stated noise."""
        kernel, slope, _ = self.parameters
        return kernel.scatter_at(points.rows) + slope**2 * self.trend.hidden(points.expected)

    @cached_property
    def _factor(self) -> Floats:
        points = self._seen.points
        return cholesky(self._prior(points, points), self.scatter(points) + self._seen.noise)

    def _whitened(self, columns: Floats) -> Floats:
        return np.asarray(linalg.solve_triangular(self._factor, columns, lower=True, check_finite=False))

    @cached_property
    def _rest(self) -> Floats:
        return self._whitened(self._seen.targets - self.parameters.slope * self._seen.points.expected.level)

    @cached_property
    def _own_scatter(self) -> Floats:
        """For each example, the part of its distance from the process that is scatter and not noise."""
        weights = linalg.solve_triangular(self._factor, self._rest, lower=True, trans="T")
        return np.asarray(self.scatter(self._seen.points) * weights)

    def covariance(self, first: Points, second: Points) -> Floats:
        left, right = (self._whitened(self._prior(self._seen.points, each)) for each in (first, second))
        return np.asarray(self._prior(first, second) - left.T @ right)

    def belief(self, points: Points) -> tuple[Floats, Floats]:
        """The mean and variance of the process, without scatter or noise."""
        (kernel, slope, leeway), seen, expected = self.parameters, self._seen, points.expected
        cross = self._whitened(self._prior(seen.points, points))
        borrowed = self.trend.variance(expected) + leeway * (expected.leeway**2).sum(axis=1)
        variance = kernel.variance(points.rows) + slope**2 * borrowed - np.einsum("ij,ij->j", cross, cross)
        return slope * expected.level + self._rest @ cross, np.maximum(variance, 0.0)

    def predict(self, space: Space, codes: Codes) -> tuple[RawPrediction, Bools]:
        """With whether the sources have measured each configuration."""
        examples, points = self.examples, self.points(space, codes)
        mean, variance = self.belief(points)
        seen = find_rows(codes, recoded(examples.codes, examples.space, space))
        mean += own_share(examples) * np.where(seen < 0, 0.0, self._own_scatter[seen])
        variance = self.unit**2 * (variance + self.scatter(points))
        value = np.maximum(examples.unlink(self._seen.mean + self.unit * mean), examples.floor)
        spread = np.sqrt(variance + self.unit**2 * np.median(self._seen.noise))
        estimate = RawPrediction(cautious(value, variance) if examples.positive else value, spread)
        return estimate, points.expected.known

    def borrowed_share(self, space: Space, codes: Codes) -> float:
        """How much of the variation between these configurations' predictions is the trend's."""
        points = self.points(space, codes)
        borrowed = self.parameters.slope * points.expected.level
        total = borrowed.var() + (self.belief(points)[0] - borrowed).var()
        return float(borrowed.var() / total) if total else 0.0


class _Seen(NamedTuple):
    """Examples in the trend's unit, around their mean."""

    points: Points
    centre: Floats
    mean: float
    targets: Floats
    noise: Floats

    @staticmethod
    def of(examples: Examples, features: Features, trend: Trend, unit: float) -> "_Seen":
        expected, values = trend.at(examples.space, examples.codes), examples.link(examples.values)
        rows = np.column_stack([features.matrix(examples.codes), expected.level])
        centre, mean = rows.mean(axis=0), float(values.mean())
        noise = examples.linked_noise / unit**2
        return _Seen(Points(rows - centre, expected), centre, mean, (values - mean) / unit, noise)


class _Posterior:
    """The density of standard normal numbers: the prior's, then the size of our own part, the slope and the leeway."""

    def __init__(self, examples: Examples, features: Features, trend: Trend, unit: float) -> None:
        self._seen = seen = _Seen.of(examples, features, trend, unit)
        rows, expected = seen.points
        self._factor, self._prior = features.factor, Prior(features, rows)
        self._doubt = trend.covariance(expected, expected) + np.diag(trend.hidden(expected))
        self._leeway = expected.leeway @ expected.leeway.T
        nearest = trend.sources[0]
        relevance = np.array([nearest.relevance.get(factor.options[0], 0.0) for factor in features.factors])
        favour = np.exp(_SHARED_RELEVANCE * relevance)[self._factor]
        self._favour = np.append(favour / favour.mean() if len(favour) else [], 1.0)
        # A machine is about as noisy in one version as in the next.
        expected_scatter = self._prior.kernel(np.zeros(self._prior.size)).scatter[0]
        self._scatter_shift = np.log(trend.scatter(expected) + _LEAST_SCATTER) - expected_scatter

    def most_probable(self) -> Parameters:
        starts = [np.zeros(self._prior.size + 3)]
        if len(self._factor):
            (rows, expected), targets = self._seen.points, self._seen.targets
            rest, columns = targets - _LIKELY_SLOPE * expected.level, rows[:, :-1]
            gains = (rest @ columns) ** 2 / np.maximum((columns**2).sum(axis=0), 1e-9)
            stressed = self._prior.stressing(self._factor[np.argmax(gains)], _ONE_OPTION)
            starts.append(np.append(stressed, [_ONE_OPTIONS_SIZE, 0, 0]))
        found = (descend(self.cost, start, _ITERATIONS) for start in starts)
        return self._parameters(min(found, key=lambda each: each[1])[0])

    def _parameters(self, numbers: Floats) -> Parameters:
        kernel, (own, slope, leeway) = self._prior.kernel(numbers[:-3]), np.clip(numbers[-3:], -10, 10)
        size = np.exp(min(_OWN + _OWN_DEVIATION * own, 5))
        kernel = replace(
            kernel,
            additive=size * self._favour * kernel.additive,
            rates=self._favour * kernel.rates,
            strength=size * kernel.strength,
            scatter=np.append(kernel.scatter[0] + self._scatter_shift, kernel.scatter[1:]),
        )
        return Parameters(kernel, 1 + _SLOPE_DEVIATION * np.sinh(slope), np.exp(_LEEWAY_DEVIATION * leeway))

    def cost(self, numbers: Floats) -> tuple[float, Floats]:
        """Minus the log density, and its gradient."""
        checkpoint()
        (kernel, slope, leeway), seen = self._parameters(numbers), self._seen
        rows, level = seen.points.rows, seen.points.expected.level
        interacting, borrowed = kernel.interacting(rows, rows), self._doubt + leeway * self._leeway
        covariance = kernel.separate(rows, rows) + interacting + slope**2 * borrowed
        diagonal = kernel.scatter_at(rows) + seen.noise
        cost, weights, by_entry = misfit(covariance, diagonal, seen.targets - slope * level)
        by_kernel = KernelGradient.of(kernel, rows, interacting, by_entry)
        by_own = _OWN_DEVIATION * (by_kernel.weights[0].sum() + by_kernel.strength)
        by_slope = slope * np.vdot(by_entry, borrowed) - weights @ level
        by_slope *= np.hypot(_SLOPE_DEVIATION, slope - 1)
        by_leeway = _LEEWAY_DEVIATION * slope**2 * leeway * np.vdot(by_entry, self._leeway) / 2
        gradient = np.append(self._prior.pull_back(*by_kernel), [by_own, by_slope, by_leeway])
        return float(cost + numbers @ numbers / 2), gradient + numbers
