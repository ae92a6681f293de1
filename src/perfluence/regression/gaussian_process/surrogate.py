"""Quick models that are refitted as runs come in."""

import numpy as np
from scipy.special import ndtr

from perfluence.core.types import Bools, Floats
from perfluence.regression.gaussian_process.features import Features
from perfluence.regression.gaussian_process.process import (
    GaussianProcess,
    Hyperparameters,
    fit_hyperparameters,
)

# Hyperparameters are fitted again once the data has grown by this factor, and kept in between.
_GROWTH = 1.1
_FIRST_ITERATIONS, _LATER_ITERATIONS = 30, 12
_MOST_FITTING_ROWS = 250


class Surrogate:
    """A Gaussian process over one quantity, which each fit starts from the one before."""

    def __init__(self, features: Features) -> None:
        self._features = features
        self._hyperparameters: Hyperparameters | None = None
        self._fitted_on = 0

    def fit(self, rows: Floats, values: Floats, noise: Floats | None = None) -> GaussianProcess:
        if self._hyperparameters is None or (
            len(rows) >= _GROWTH * self._fitted_on and len(rows) > self._fitted_on
        ):
            some = slice(None, None, -(-len(rows) // _MOST_FITTING_ROWS))
            self._hyperparameters = fit_hyperparameters(
                self._features,
                rows[some],
                values[some],
                None if noise is None else noise[some],
                start=self._hyperparameters,
                iterations=_FIRST_ITERATIONS if self._hyperparameters is None else _LATER_ITERATIONS,
            )
            self._fitted_on = len(rows)
        if np.ptp(values) == 0:  # equal values say nothing about the scale, so the next fit must find it
            self._fitted_on = 0
        return GaussianProcess(self._hyperparameters, rows, values, noise)


def belief(process: GaussianProcess, rows: Floats) -> tuple[Floats, Floats]:
    """The mean and standard deviation of new configurations' values."""
    mean, variance = process.predict(rows)
    warp = process.hyperparameters.warp
    return warp.undo(mean), np.sqrt(variance + process.scatter(rows)) * warp.deviation * warp.unit


class Survival:
    """The chance that a configuration runs at all."""

    def __init__(self, features: Features) -> None:
        self._surrogate = Surrogate(features)
        self._process: GaussianProcess | None = None

    def fit(self, rows: Floats, succeeded: Bools) -> None:
        mixed = succeeded.any() and not succeeded.all()
        self._process = self._surrogate.fit(rows, succeeded.astype(float)) if mixed else None

    def chance(self, rows: Floats) -> Floats:
        if self._process is None:
            return np.ones(len(rows))
        mean, deviation = belief(self._process, rows)
        return np.asarray(ndtr((mean - 0.5) / deviation))
