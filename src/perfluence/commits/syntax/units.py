"""A source file as a list of functions, each with what it does that takes time."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from perfluence.commits.syntax.amounts import Amount
from perfluence.commits.syntax.language import RunsWhen

#: The name of the unit that holds a file's code outside any function.
TOP_LEVEL = "(top level)"
#: The name of the unit that a Python file runs only as a script.
MAIN_BLOCK = "(main block)"
#: Names of calls that stand for a sleep of argument "0" seconds, and for one pass through a loop.
SLEEP, ITERATION = "(sleep)", "(iteration)"


class CallSite(NamedTuple):
    name: str
    times: Amount
    #: The arguments that may be numbers, by position ("0", "1") or keyword.
    arguments: Mapping[str, Amount]
    #: False inside a branch, or a loop of unknown length.
    certain: bool


class Traits(NamedTuple):
    """Counts of what tends to make code slow."""

    loops: int = 0
    nesting: int = 0
    sleeps: int = 0
    io: int = 0
    large_literals: int = 0


class Unit(NamedTuple):
    #: With its classes in front, as in "TestCache.test_eviction".
    name: str
    role: RunsWhen
    #: Equal for code that differs only in its name, layout, comments and docstrings.
    digest: str
    tokens: int
    #: How often a runner runs the test: 0 if it is skipped, more than 1 if it is parametrised.
    cases: int
    traits: Traits
    largest_literal: float
    parameters: tuple[str, ...]
    constants: Mapping[str, Amount]
    calls: tuple[CallSite, ...]
    identifiers: tuple[str, ...]

    @property
    def scope(self) -> str:
        return self.name.rpartition(".")[0]

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]


@dataclass(frozen=True)
class Outline:
    units: Mapping[str, Unit]
    #: Like a unit's digest, for the whole file.
    digest: str = ""
    error_line: int | None = None

    @cached_property
    def tests(self) -> dict[str, Unit]:
        return {name: unit for name, unit in self.units.items() if unit.role is RunsWhen.TEST}

    @cached_property
    def callable_as(self) -> dict[str, list[Unit]]:
        """Units by the name under which code calls them; a constructor goes by its class."""
        found: dict[str, list[Unit]] = {}
        for unit in self.units.values():
            constructs = unit.short_name in ("__init__", "constructor")
            found.setdefault(unit.scope if constructs else unit.short_name, []).append(unit)
        return found

    def to_json(self) -> Any:
        return [list(self.units.values()), self.digest, self.error_line]

    @classmethod
    def from_json(cls, data: Any) -> "Outline":
        units, digest, error_line = data
        return cls({unit[0]: _unit(Unit(*unit)) for unit in units}, digest, error_line)


def _unit(plain: Unit) -> Unit:
    """Restores the types that JSON turned into lists and strings."""
    return plain._replace(
        role=RunsWhen(plain.role),
        traits=Traits(*plain.traits),
        parameters=tuple(plain.parameters),
        constants=_amounts(plain.constants),
        calls=tuple(
            CallSite(name, Amount(times[0], tuple(times[1])), _amounts(given), certain)
            for name, times, given, certain in plain.calls
        ),
        identifiers=tuple(plain.identifiers),
    )


def _amounts(plain: Mapping[str, Amount]) -> dict[str, Amount]:
    return {key: Amount(factor, tuple(names)) for key, (factor, names) in plain.items()}
