"""A learner's settings, declared as data so that every mistake gets the same kind of message."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from perfluence.core.errors import InputError, listed, suggest

Settings: TypeAlias = Mapping[str, Any]
_TRUTH = {
    "true": True,
    "yes": True,
    "on": True,
    "1": True,
    "false": False,
    "no": False,
    "off": False,
    "0": False,
}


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
