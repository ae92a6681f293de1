"""What every learner offers, and its settings, which are declared as data so that mistakes get uniform messages."""

import math
from collections.abc import Callable, Mapping, Sequence
from configparser import ConfigParser
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from perfluence.core.errors import InputError, listed, suggest
from perfluence.core.types import Codes, Floats, Ints, Json
from perfluence.learning.examples import Examples
from perfluence.spaces.space import Space

Settings: TypeAlias = Mapping[str, Any]
_TRUTH = ConfigParser.BOOLEAN_STATES  # true, yes, on and 1, and their opposites


@dataclass(frozen=True)
class Setting:
    name: str
    kind: type[bool | int | float | str]
    low: float = 0
    high: float = 1e6
    choices: tuple[str, ...] = ()

    def read(self, given: object) -> bool | int | float | str:
        text = str(given).strip().lower()
        if self.kind is bool and text in _TRUTH:
            return _TRUTH[text]
        if self.kind is str and text in self.choices:
            return text
        number = _number(text)
        if self.low <= number <= self.high and (
            self.kind is float or (self.kind is int and number.is_integer())
        ):
            return int(number) if self.kind is int else number
        raise InputError(
            f"'{given}' is not a value of the setting {self.name}", remedy=f"Give {self.allowed}."
        )

    @property
    def allowed(self) -> str:
        if self.kind is bool:
            return "true or false"
        if self.kind is str:
            return f"one of {listed(self.choices)}"
        return f"a {'whole ' if self.kind is int else ''}number from {self.low:g} to {self.high:g}"


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def read_settings(declared: Sequence[Setting], given: Settings, learner: str) -> dict[str, Any]:
    """Only those that were given, checked and in their types."""
    by_name = {setting.name: setting for setting in declared}
    for name in given:
        if name not in by_name:
            raise InputError(f"the learner {learner} has no setting '{name}'", remedy=suggest(name, by_name))
    return {name: by_name[name].read(value) for name, value in given.items()}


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

    def own(self, settings: Settings) -> Settings:
        """Those of the settings that this learner has."""
        return {each.name: settings[each.name] for each in self.settings if each.name in settings}
