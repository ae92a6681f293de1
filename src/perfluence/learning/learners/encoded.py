"""What the learners share that work on feature rows."""

import itertools
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any, Protocol

import numpy as np

from perfluence.core.deadline import checkpoint
from perfluence.core.types import Codes, Floats, Ints, Json
from perfluence.learning import stored
from perfluence.learning.examples import Examples
from perfluence.learning.learners.protocol import Learner, Predictor, RawPrediction, Setting, Settings
from perfluence.learning.validation import cross_validate, percentage_errors
from perfluence.regression.gaussian_process.features import Features
from perfluence.regression.gaussian_process.process import Warp
from perfluence.spaces.factors import Factor
from perfluence.spaces.space import Space

SCALE = Setting("scale", str, choices=("log", "linear"))
_SEARCH_FOLDS = 3
_MOST_SEARCH_ROWS = 1500
# No prediction lies further outside the measured range than this many times its width.
_MOST_EXTRAPOLATION = 1.0


def features_to_json(features: Features) -> list[Json]:
    return [{"options": list(each.options), "numbers": list(each.numbers)} for each in features.factors]


def features_from_json(data: list[Json], space: Space) -> Features:
    factors = (
        Factor.of(space, tuple(each["options"]), stored.floats(each["numbers"], -1).tolist()) for each in data
    )
    return Features(space, tuple(factors))


def encoding_to_json(features: Features, warp: Warp) -> Json:
    return {"factors": features_to_json(features), "warp": list(astuple(warp))}


def encoding_from_json(data: Json, space: Space) -> tuple[Features, Warp]:
    return features_from_json(data["factors"], space), Warp(*stored.floats(data["warp"], 4).tolist())


def fixed_power(examples: Examples, settings: Settings) -> float | None:
    """The warp's power if the values or the user decide it."""
    if not examples.positive or settings.get("scale") == "linear":
        return 1.0
    return 0.0 if settings.get("scale") == "log" else None


def clip_extrapolation(examples: Examples, values: Floats) -> Floats:
    linked = examples.link(examples.values)
    margin = _MOST_EXTRAPOLATION * np.ptp(linked)
    low, high = examples.unlink(np.array([linked.min() - margin, linked.max() + margin]))
    return np.clip(values, max(low, examples.floor), high)


class Regressor(Protocol):
    """Maps feature rows to standardised values."""

    def __call__(self, rows: Floats, /) -> Floats: ...

    def to_json(self) -> Json: ...


@dataclass(frozen=True, eq=False)
class FeaturePredictor:
    examples: Examples
    features: Features
    warp: Warp
    regressor: Regressor
    chosen: Settings

    def predict(self, space: Space, codes: Codes) -> RawPrediction:
        values = self.warp.undo(self.regressor(_feature_rows(self.features, space, codes)))
        return RawPrediction.even(clip_extrapolation(self.examples, values))

    def to_json(self) -> Json:
        encoding = encoding_to_json(self.features, self.warp)
        return {**encoding, "chosen": dict(self.chosen), **self.regressor.to_json()}


def _feature_rows(features: Features, space: Space, codes: Codes) -> Floats:
    """With at least one column, which scikit-learn insists on."""
    rows = features.matrix(codes, space)
    return rows if rows.shape[1] else np.zeros((len(codes), 1))


def grid_search_learner(
    settings: tuple[Setting, ...],
    grid: Callable[[int], Mapping[str, Sequence[Any]]],
    regress: Callable[[Floats, Floats, Settings, int], Regressor],
    restore: Callable[[Json, Floats, Floats], Regressor],
) -> Learner:
    """A learner that tries `grid(number of examples)` by cross-validation, but for settings that are given.

    `regress` and `restore` are handed the feature rows and standardised values of the examples.
    """

    def fit_with(examples: Examples, chosen: Settings, seed: int) -> FeaturePredictor:
        checkpoint()
        features = Features.of(examples.space, examples.codes)
        warp = Warp.of(examples.values, fixed_power(examples, chosen) or 0.0)
        rows = _feature_rows(features, examples.space, examples.codes)
        with warnings.catch_warnings():
            # A fit that stopped early is judged like any other, by its held-out error.
            warnings.simplefilter("ignore", UserWarning)
            regressor = regress(rows, warp.apply(examples.values), chosen, seed % 2**32)
        return FeaturePredictor(examples, features, warp, regressor, chosen)

    def error_of(examples: Examples, chosen: Settings, seed: int) -> float:
        def estimate(kept: Ints, held: Ints) -> RawPrediction:
            return fit_with(examples.take(kept), chosen, seed).predict(examples.space, examples.codes[held])

        rows, held_out = cross_validate(len(examples), seed, estimate, _SEARCH_FOLDS)
        return float(percentage_errors(examples.values[rows], held_out.value).mean())

    def fit(examples: Examples, given: Settings, seed: int) -> Predictor:
        axes = {**grid(len(examples)), **{name: [value] for name, value in given.items()}}
        choices = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
        if len(choices) > 1 and len(examples) > _SEARCH_FOLDS:
            sample = examples.take(np.random.default_rng(seed).permutation(len(examples))[:_MOST_SEARCH_ROWS])
            choices.sort(key=lambda chosen: error_of(sample, chosen, seed))
        return fit_with(examples, choices[0], seed)

    def load(data: Json, examples: Examples) -> Predictor:
        features, warp = encoding_from_json(data, examples.space)
        rows = _feature_rows(features, examples.space, examples.codes)
        regressor = restore(data, rows, warp.apply(examples.values))
        return FeaturePredictor(examples, features, warp, regressor, data["chosen"])

    return Learner((*settings, SCALE), fit, load)
