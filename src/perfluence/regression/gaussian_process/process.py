"""A Gaussian process over configurations.

    features = Features.of(space, pool)
    hyperparameters = fit_hyperparameters(features, features.matrix(codes), y, noise, start=earlier)
    process = GaussianProcess(hyperparameters, features.matrix(codes), y, noise)
    mean, variance = process.predict(features.matrix(pool))

`fit_hyperparameters` is the costly step, and a few iterations from the last result are enough after one more run.
Means and covariances are on the scale of `hyperparameters.warp`, whose `undo` gives values.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, optimize
from scipy.linalg import blas, lapack

from perfluence.core.deadline import checkpoint
from perfluence.core.types import Floats, Ints
from perfluence.regression.gaussian_process.features import Features
from perfluence.regression.gaussian_process.kernel import Kernel, KernelGradient, Prior

# Nearer to zero than this, the power is the logarithm.
_LOGARITHM = 1e-6
_LARGEST_EXPONENT = 200.0
# The prior of the warp's power is centred on the logarithm: costs mostly multiply.
_POWER_DEVIATION = 0.3
_POWER_RANGE = (-1.0, 1.0)
_POWER_STEP = 1e-4
# Kernel entries per block of predictions, so that a block stays in the processor's cache.
_BLOCK_ENTRIES = 1 << 17


@dataclass(frozen=True)
class Warp:
    """Box and Cox's power of value / unit, standardised. Power 1 takes values of any sign."""

    power: float
    unit: float = 1.0
    mean: float = 0.0
    deviation: float = 1.0

    @staticmethod
    def of(values: Floats, power: float) -> "Warp":
        """Any power but 1 needs positive values."""
        unit = float(np.exp(np.log(values).mean()) if values.min() > 0 else np.abs(values).max() or 1.0)
        warped = Warp(power, unit).apply(values)
        # Equal values leave nothing to scale by; a tiny deviation keeps their predictions equal too.
        return Warp(power, unit, float(warped.mean()), max(float(warped.std()), 1e-12))

    def apply(self, values: Floats) -> Floats:
        ratio = values / self.unit
        if self.power == 1:
            warped = ratio - 1
        elif abs(self.power) < _LOGARITHM:
            warped = np.log(ratio)
        else:
            warped = np.expm1(self.power * np.log(ratio)) / self.power
        return np.asarray((warped - self.mean) / self.deviation)

    def undo(self, standardised: Floats) -> Floats:
        warped = standardised * self.deviation + self.mean
        if self.power == 1:
            return np.asarray((warped + 1) * self.unit)
        if abs(self.power) >= _LOGARITHM:
            warped = np.log1p(np.maximum(self.power * warped, 1e-12 - 1)) / self.power
        return np.asarray(np.exp(np.clip(warped, -_LARGEST_EXPONENT, _LARGEST_EXPONENT)) * self.unit)

    def slope(self, values: Floats) -> Floats:
        """The derivative of `apply`."""
        return np.asarray((values / self.unit) ** (self.power - 1) / (self.unit * self.deviation))


@dataclass(frozen=True, eq=False)
class Hyperparameters:
    kernel: Kernel
    centre: Floats  # subtracted from feature rows before the kernel sees them
    warp: Warp
    numbers: Floats  # the optimiser's position, for a warm start


def fit_hyperparameters(
    features: Features,
    rows: Floats,
    values: Floats,
    noise: Floats | None = None,
    *,
    power: float | None = 1.0,
    start: Hyperparameters | None = None,
    iterations: int = 25,
) -> Hyperparameters:
    """The most probable kernel, given the values and the variance `noise` of each.

    `power` is the warp's: 1 models the values as they are, 0 their logarithms, and None learns it.
    """
    posterior = Posterior(features, rows, values, noise, power)
    numbers = np.zeros(posterior.size) if start is None else start.numbers
    return posterior.hyperparameters(descend(posterior.cost, numbers, iterations)[0])


def descend(
    cost: Callable[[Floats], tuple[float, Floats]], start: Floats, iterations: int
) -> tuple[Floats, float]:
    """The numbers at which the cost is least, and that cost. `cost` gives its gradient too."""
    options = {"maxiter": iterations, "maxfun": 2 * iterations, "ftol": 1e-5, "maxcor": 20}
    found = optimize.minimize(cost, start, jac=True, method="L-BFGS-B", options=options)
    return found.x, found.fun


class Posterior:
    """The density of the prior's numbers, and of the power as one more, given the data."""

    def __init__(
        self, features: Features, rows: Floats, values: Floats, noise: Floats | None, power: float | None
    ) -> None:
        self._centre = rows.mean(axis=0)
        self._rows = rows - self._centre
        self._values = values
        self._noise = np.zeros(len(rows)) if noise is None else noise
        self._power = power
        self._prior = Prior(features, self._rows)
        self.size = self._prior.size + 1

    def hyperparameters(self, numbers: Floats) -> Hyperparameters:
        warp = Warp.of(self._values, self._power_at(numbers[-1]))
        return Hyperparameters(self._prior.kernel(numbers[:-1]), self._centre, warp, numbers)

    def _power_at(self, number: float) -> float:
        learned = float(np.clip(_POWER_DEVIATION * number, *_POWER_RANGE))
        return learned if self._power is None else self._power

    def _targets(self, number: float) -> tuple[Floats, Floats, float]:
        """Warped values, their noise, and what the warp's stretching adds to the cost."""
        warp = Warp.of(self._values, self._power_at(number))
        stretch = len(self._values) * float(np.log(warp.deviation))
        return warp.apply(self._values), self._noise * warp.slope(self._values) ** 2, stretch

    def cost(self, numbers: Floats) -> tuple[float, Floats]:
        """Minus the log density, and its gradient."""
        checkpoint()
        rows, kernel = self._rows, self._prior.kernel(numbers[:-1])
        targets, noise, stretch = self._targets(numbers[-1])
        interacting, scatter = kernel.interacting(rows, rows), kernel.scatter_at(rows)
        covariance = kernel.separate(rows, rows)
        covariance += interacting
        cost, weights, by_entry = misfit(covariance, scatter + noise, targets)
        cost += stretch + float(numbers @ numbers) / 2
        by_kernel = KernelGradient.of(kernel, rows, interacting, by_entry)
        by_power = 0.0
        if self._power is None:
            moved, moved_noise, moved_stretch = self._targets(numbers[-1] + _POWER_STEP)
            change = float(weights @ (moved - targets) + by_entry.diagonal() @ (moved_noise - noise) / 2)
            by_power = (change + moved_stretch - stretch) / _POWER_STEP
        gradient = np.append(self._prior.pull_back(*by_kernel), by_power)
        return float(cost), gradient + numbers


def misfit(covariance: Floats, diagonal: Floats, targets: Floats) -> tuple[float, Floats, Floats]:
    """Minus the targets' log density, its gradient by them, and twice that by each entry of the covariance."""
    factor = cholesky(covariance, diagonal)
    weights = lapack.dpotrs(factor, targets, lower=True)[0]
    by_entry = _inverse(factor)
    by_entry -= weights[:, None] * weights
    return targets @ weights / 2 + np.log(factor.diagonal()).sum(), weights, by_entry


def cholesky(covariance: Floats, diagonal: Floats) -> Floats:
    """The lower factor of covariance + diagonal, with more on the diagonal if rounding needs it."""
    original = covariance.diagonal() + diagonal
    for jitter in (0.0, 1e-10, 1e-7, 1e-4, 1e-1):
        np.fill_diagonal(covariance, original * (1 + jitter))
        factor, failed = lapack.dpotrf(covariance.T, lower=True, clean=True)
        if not failed:
            return np.asarray(factor)
    raise linalg.LinAlgError("the covariance is not positive definite")


def _inverse(factor: Floats) -> Floats:
    lower = lapack.dpotri(factor, lower=True)[0]
    inverse = np.add(lower, lower.T, order="C")
    np.fill_diagonal(inverse, lower.diagonal())
    return np.asarray(inverse)


class GaussianProcess:
    """A process that has seen `values` at feature `rows`, each with the variance `noise`."""

    def __init__(
        self, hyperparameters: Hyperparameters, rows: Floats, values: Floats, noise: Floats | None = None
    ) -> None:
        self.hyperparameters = hyperparameters
        self._kernel = hyperparameters.kernel
        self._centre = hyperparameters.centre
        warp = hyperparameters.warp
        self._rows = rows - self._centre
        self._targets = warp.apply(values)
        warped_noise = 0.0 if noise is None else noise * warp.slope(values) ** 2
        covariance = self._kernel.between(self._rows, self._rows)
        self._unshared = self._kernel.scatter_at(self._rows) + warped_noise
        self._factor = cholesky(covariance, self._unshared)
        self._weights = lapack.dpotrs(self._factor, self._targets, lower=True)[0]

    @cached_property
    def _whitener(self) -> Floats:
        return np.asarray(lapack.dtrtri(self._factor, lower=True)[0])

    def _whitened(self, cross: Floats) -> Floats:
        return np.asarray(blas.dtrmm(1.0, self._whitener, cross.T, lower=True))

    def scatter(self, rows: Floats) -> Floats:
        """The variance of a configuration's value around the process, besides its stated noise."""
        return self._kernel.scatter_at(rows - self._centre)

    def own_scatter(self) -> Floats:
        """For each measurement, the part of its distance from the process that is scatter and not noise."""
        return np.asarray(self._kernel.scatter_at(self._rows) * self._weights)

    def _blocks(self, rows: Floats) -> list[Floats]:
        size = max(_BLOCK_ENTRIES // len(self._rows), 256)
        return np.split(rows - self._centre, range(size, len(rows), size))

    def mean(self, rows: Floats) -> Floats:
        """Far cheaper than `predict` after many measurements."""
        means = [self._kernel.between(block, self._rows) @ self._weights for block in self._blocks(rows)]
        return np.concatenate(means)

    def predict(self, rows: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of the process, without scatter or noise."""
        means, variances = [], []
        for block in self._blocks(rows):
            cross = self._kernel.between(block, self._rows)
            whitened = self._whitened(cross)
            means.append(cross @ self._weights)
            variances.append(self._kernel.variance(block) - np.einsum("ij,ij->j", whitened, whitened))
        return np.concatenate(means), np.maximum(np.concatenate(variances), 0.0)

    def covariance(self, first: Floats, second: Floats) -> Floats:
        first, second = first - self._centre, second - self._centre
        left, right = (self._whitened(self._kernel.between(rows, self._rows)) for rows in (first, second))
        return np.asarray(self._kernel.between(first, second) - left.T @ right)

    def leave_one_out(self, seen: Ints) -> tuple[Floats, Floats]:
        """What `predict` would give for each of these measurements, had it alone not been made."""
        units = np.zeros((len(self._rows), len(seen)))
        units[seen, np.arange(len(seen))] = 1
        whitened = linalg.solve_triangular(self._factor, units, lower=True, check_finite=False)
        total = 1 / (whitened**2).sum(axis=0)
        mean = self._targets[seen] - self._weights[seen] * total
        return mean, np.maximum(total - self._unshared[seen], 0.0)
