"""`gp`: a Gaussian process that learns which options matter, on which scale, and where values scatter."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from perfluence.core.types import Codes, Floats, Ints, Json
from perfluence.learning import stored
from perfluence.learning.examples import Examples
from perfluence.learning.learners import encoded
from perfluence.learning.learners.protocol import Learner, RawPrediction, Setting, Settings, Trained
from perfluence.learning.validation import cross_validate
from perfluence.regression.gaussian_process.features import Features
from perfluence.regression.gaussian_process.kernel import Kernel
from perfluence.regression.gaussian_process.process import (
    GaussianProcess,
    Hyperparameters,
    fit_hyperparameters,
)
from perfluence.spaces.rows import find_rows, recoded
from perfluence.spaces.space import Space

# Time grows with the cube of these numbers of examples: those that the process rests on,
_MOST_ROWS = 4000
# those on which its hyperparameters are fitted,
_MOST_FITTING_ROWS = 700
# and those up to which variances are exact. Beyond, they come from a process over _GUIDE_ROWS examples.
_MOST_EXACT_ROWS, _GUIDE_ROWS = 1000, 300
_ITERATIONS = 25
# Percentage errors punish a guess that is too high more than one too low. For a log-normal value, the guess
# with the least expected error lies below the median by the variance, in logarithms; this is its limit.
_MOST_CAUTION = 0.5
# Without repetitions, nothing tells noise from what is peculiar to a configuration. A measured one's
# prediction then keeps this share of its distance from the process.
_OWN_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class ProcessPredictor:
    examples: Examples
    features: Features
    hyperparameters: Hyperparameters
    used: Ints  # the examples that it rests on, in random order

    def _process_over(self, rows: Ints) -> GaussianProcess:
        part = self.examples.take(rows)
        matrix = self.features.matrix(part.codes)
        return GaussianProcess(self.hyperparameters, matrix, part.values, part.noise)

    @cached_property
    def process(self) -> GaussianProcess:
        return self._process_over(self.used)

    @cached_property
    def _guide(self) -> GaussianProcess:
        return self._process_over(self.used[:_GUIDE_ROWS])

    @property
    def _is_exact(self) -> bool:
        return len(self.used) <= _MOST_EXACT_ROWS

    def predict(self, space: Space, codes: Codes) -> RawPrediction:
        rows = self.features.matrix(codes, space)
        if self._is_exact:
            mean, variance = self.process.predict(rows)
        else:
            mean, variance = self.process.mean(rows), self._guide.predict(rows)[1]
        variance += self.process.scatter(rows)
        seen = find_rows(codes, recoded(self.examples.codes[self.used], self.examples.space, space))
        mean += own_share(self.examples) * np.where(seen < 0, 0.0, self.process.own_scatter()[seen])
        return self._estimate(mean, variance)

    def without_each(self, held: Ints) -> RawPrediction:
        """Each of these examples as the others predict it. None of them may be among the guide's."""
        rows = self.features.matrix(self.examples.codes[held])
        mean, variance = self.process.leave_one_out(np.arange(len(self.used) - len(held), len(self.used)))
        if not self._is_exact:
            variance = self._guide.predict(rows)[1]
        return self._estimate(mean, variance + self.process.scatter(rows))

    def unwarped(self, mean: Floats) -> tuple[Floats, Floats]:
        """The process's means as values, and the warp's slope there by the examples' link scale."""
        examples, warp = self.examples, self.hyperparameters.warp
        value = encoded.clip_extrapolation(examples, self._unwarped(mean))
        # The slope is taken inside the measured range, where the warp is known to fit.
        near = np.clip(value, examples.values.min(), examples.values.max())
        return value, warp.slope(near) * (near if examples.positive else 1.0)

    def _estimate(self, mean: Floats, variance: Floats) -> RawPrediction:
        value, slope = self.unwarped(mean)
        variance = variance / slope**2
        if self.examples.positive and self._is_exact:
            value = cautious(value, variance)
        return RawPrediction(value, np.sqrt(variance + np.median(self.examples.linked_noise)))

    def _unwarped(self, mean: Floats) -> Floats:
        warp, largest = self.hyperparameters.warp, self.examples.values.max(keepdims=True)
        if warp.power >= 0:
            return warp.undo(mean)
        # A negative power reaches infinity soon above the measured range, so a logarithm takes over there.
        inside = np.minimum(mean, warp.apply(largest))
        beyond = (mean - inside) / (warp.slope(largest) * largest)
        return np.asarray(warp.undo(inside) * np.exp(np.minimum(beyond, 50)))

    def to_json(self) -> Json:
        fitted = self.hyperparameters
        return {
            **encoded.encoding_to_json(self.features, fitted.warp),
            "centre": fitted.centre.tolist(),
            "kernel": kernel_to_json(fitted.kernel),
            "used": self.used.tolist(),
        }


def cautious(value: Floats, variance: Floats) -> Floats:
    """The guess with the least expected percentage error, from a median and the variance of its logarithm."""
    return np.asarray(value * np.exp(-np.minimum(variance, _MOST_CAUTION)))


def own_share(examples: Examples) -> float:
    return _OWN_SHARE if examples.noise is None else 1.0


def kernel_to_json(kernel: Kernel) -> Json:
    return {name: np.asarray(part).tolist() for name, part in vars(kernel).items()}


def kernel_from_json(parts: Json, width: int) -> Kernel:
    return Kernel(
        stored.floats(parts["additive"], width),
        stored.floats(parts["rates"], width),
        stored.number(parts["strength"]),
        stored.floats(parts["scatter"], 1 + width),
    )


def _hyperparameters(
    examples: Examples, features: Features, rows: Ints, settings: Settings
) -> Hyperparameters:
    part = examples.take(rows[:_MOST_FITTING_ROWS])
    power, iterations = encoded.fixed_power(examples, settings), settings.get("iterations", _ITERATIONS)
    return fit_hyperparameters(
        features, features.matrix(part.codes), part.values, part.noise, power=power, iterations=iterations
    )


def fit_process(examples: Examples, settings: Settings, seed: int) -> ProcessPredictor:
    features = Features.of(examples.space, examples.codes)
    used = np.random.default_rng([seed, 1]).permutation(len(examples))[:_MOST_ROWS]
    return ProcessPredictor(examples, features, _hyperparameters(examples, features, used, settings), used)


def _train(examples: Examples, settings: Settings, seed: int) -> Trained:
    """The hyperparameters are fitted without the fold, and each row of it is then left out alone.

    So the error is that of a model with nearly all examples, yet nothing was chosen with the row in view.
    """
    final = fit_process(examples, settings, seed)

    def estimate(kept: Ints, held: Ints) -> RawPrediction:
        fold = replace(final, hyperparameters=_hyperparameters(examples, final.features, kept, settings))
        if len(examples) > _MOST_ROWS:
            return replace(fold, used=kept[:_MOST_ROWS]).predict(examples.space, examples.codes[held])
        return replace(fold, used=np.append(kept, held)).without_each(held)

    return Trained(final, *cross_validate(len(examples), seed, estimate))


def load_process(data: Json, examples: Examples) -> ProcessPredictor:
    if not data["used"]:
        raise ValueError("the process has no examples")
    features, warp = encoded.encoding_from_json(data, examples.space)
    width = len(features.factor)
    kernel = kernel_from_json(data["kernel"], width)
    hyperparameters = Hyperparameters(kernel, stored.floats(data["centre"], width), warp, np.zeros(0))
    used = stored.integers(data["used"], -1, below=len(examples))[:_MOST_ROWS]
    return ProcessPredictor(examples, features, hyperparameters, used)


GP = Learner((encoded.SCALE, Setting("iterations", int, 1, 1000)), fit_process, load_process, _train)
