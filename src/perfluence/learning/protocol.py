"""What every learner offers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from perfluence.core.types import Codes, Floats, Ints, Json
from perfluence.learning.examples import Examples
from perfluence.learning.settings import Setting, Settings
from perfluence.spaces.space import Space


class RawPrediction(NamedTuple):
    value: Floats  # in the metric's unit
    spread: Floats  # proportional to the expected error on the examples' link scale

    @staticmethod
    def even(value: Floats) -> "RawPrediction":
        """From a learner that cannot say where it is less sure."""
        return RawPrediction(value, np.ones(len(value)))


class Predictor(Protocol):
    def predict(self, space: Space, codes: Codes) -> RawPrediction:
        """`space` is the examples' own, or the same with more values of numeric options."""

    def to_json(self) -> Json:
        """All that its learner's `load` needs besides the examples."""


class Trained(NamedTuple):
    predictor: Predictor
    rows: Ints  # the examples that were held out in turn
    estimate: RawPrediction  # for those rows, made without them


@dataclass(frozen=True)
class Learner:
    settings: tuple[Setting, ...]
    fit: Callable[[Examples, Settings, int], Predictor]  # the last argument is the seed
    load: Callable[[Json, Examples], Predictor]
    # Fits and validates at once, for a learner that can do better than a fresh fit for every fold.
    train: Callable[[Examples, Settings, int], Trained] | None = None
