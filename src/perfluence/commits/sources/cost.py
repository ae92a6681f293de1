"""The time that source code states outright: sleeps, and loops of a written length."""

import math
import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

from perfluence.commits.sources.codebase import Codebase
from perfluence.commits.syntax.amounts import Amount
from perfluence.commits.syntax.languages import RunsWhen
from perfluence.commits.syntax.units import ITERATION, MAIN_BLOCK, SLEEP, TOP_LEVEL, CallSite, Unit

# Calls are matched by name alone, so each further step is less sure than the last.
_MAX_CALL_DEPTH = 4
# Beyond these, a number stands for "for ever": a hang to be cancelled, or a sequence never used up.
_MAX_SLEEP_SECONDS = 600.0
_MAX_ITERATIONS = 1e10
_NAMED_AS_TEST = re.compile(r"(^|/)test_[^/]*$|_test\.py$")


class Cost(NamedTuple):
    sleep: float = 0.0
    iterations: float = 0.0
    #: Sleeps in a branch, in a callback or in a loop of unknown length.
    possible_sleep: float = 0.0

    def plus(self, other: "Cost", times: float = 1.0) -> "Cost":
        return Cost(*(mine + times * theirs for mine, theirs in zip(self, other, strict=True)))


FREE = Cost()


class CostReader:
    """Follows calls through one codebase, propagating numeric arguments and constants."""

    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self._costs: dict[tuple[object, ...], Cost] = {}
        self._may_cost: Callable[[str, int], bool] = cache(self._imports_cost)
        self._callables = cache(self._find_callables)
        self._imported_constants = cache(self._find_imported_constants)

    def _imports_cost(self, path: str, steps: int) -> bool:
        """Whether this file, or one within `steps` imports, may state a cost. Needs no parsing."""
        found = self._codebase.references.get(path)
        used = self._codebase.imports.imports_of(path) if steps else ()
        return bool(found and found.states_cost) or any(self._may_cost(other, steps - 1) for other in used)

    def of_test(self, path: str, test: Unit) -> Cost:
        """One case of a test, with what runs around each test."""
        cost = self.of_unit(path, test)
        for owner, unit in self._callables(path).get(RunsWhen.EACH, ()):
            if (owner == path and unit.scope in ("", test.scope)) or owner.endswith("conftest.py"):
                cost = cost.plus(self.of_unit(owner, unit))
        return cost

    def of_file(self, path: str) -> Cost:
        """What runs once, whichever tests the file has."""
        cost, outline = FREE, self._codebase.outline(path)
        # A file that is named as a test and yet has none is meant to be run as a script.
        is_script = not outline.tests and _NAMED_AS_TEST.search(path)
        for unit in outline.units.values():
            if unit.role is RunsWhen.ONCE or (is_script and unit.name == MAIN_BLOCK):
                cost = cost.plus(self.of_unit(path, unit))
        return cost

    def signature(self, path: str, unit: Unit) -> tuple[Cost, Cost]:
        """A function's cost with its defaults and with sample arguments: if neither moves, no caller's does."""
        samples = {name: 2.0 + position for position, name in enumerate(unit.parameters)}
        return self.of_unit(path, unit), self.of_unit(path, unit, samples)

    def of_unit(
        self, path: str, unit: Unit, given: Mapping[str, float] | None = None, depth: int = 0
    ) -> Cost:
        given = given or {}
        key = (path, unit.name, depth, *given.items())
        if key not in self._costs:
            cost = FREE
            for call in unit.calls:
                each = self._of_call(path, unit, given, call, depth)
                if each != FREE:
                    times = self._value(call.times, path, unit, given)
                    if times is None or not call.certain or times > _MAX_ITERATIONS:
                        each, times = Cost(possible_sleep=each.sleep + each.possible_sleep), 1.0
                    cost = cost.plus(each, max(times, 0.0))
            self._costs[key] = cost
        return self._costs[key]

    def _of_call(self, path: str, unit: Unit, given: Mapping[str, float], call: CallSite, depth: int) -> Cost:
        if call.name == ITERATION:
            return Cost(iterations=1.0)
        if call.name == SLEEP:
            seconds = self._value(call.arguments["0"], path, unit, given) or 0.0
            return Cost(sleep=seconds) if 0 < seconds <= _MAX_SLEEP_SECONDS else FREE
        targets = self._callables(path).get(call.name + "()", ()) if depth < _MAX_CALL_DEPTH else ()
        if unit.name == TOP_LEVEL:
            # A script that calls its own tests runs them once, and they are counted as tests already.
            targets = [(owner, to) for owner, to in targets if to.role is not RunsWhen.TEST or owner != path]
        if not targets:
            return FREE
        values = {key: self._value(amount, path, unit, given) for key, amount in call.arguments.items()}
        # Of several functions of one name, only the cheapest is certain.
        return min(self.of_unit(owner, to, _bind(to, values), depth + 1) for owner, to in targets)

    def _find_callables(self, path: str) -> dict[str, list[tuple[str, Unit]]]:
        """What code in `path` can call, under "name()", and the fixtures for each test, under their role."""
        found: dict[str, list[tuple[str, Unit]]] = {}
        costly = [other for other in self._visible(path) if self._may_cost(other, _MAX_CALL_DEPTH - 2)]
        own = self._codebase.outline(path).callable_as
        for owner, outline in self._codebase.outlines([path, *costly]).items():
            for name, units in outline.callable_as.items():
                for unit in units:
                    if unit.role is RunsWhen.EACH:
                        found.setdefault(RunsWhen.EACH, []).append((owner, unit))
                    elif unit.role is not RunsWhen.ONCE and (owner == path or name not in own):
                        found.setdefault(name + "()", []).append((owner, unit))
        return found

    def _visible(self, path: str) -> list[str]:
        """The imported files, and those that a package's index re-exports."""
        imports_of = self._codebase.imports.imports_of
        indexes = [other for other in imports_of(path) if "__init__." in other or "index." in other]
        return sorted(
            {*imports_of(path), *(inner for index in indexes for inner in imports_of(index))} - {path}
        )

    def _value(
        self, amount: Amount, path: str, unit: Unit, given: Mapping[str, float], depth: int = 0
    ) -> float | None:
        value = amount.factor
        for name in amount.names:
            if name in given:
                value *= given[name]
                continue
            stated = unit.constants.get(name)
            if stated is None and name not in unit.parameters:
                stated = self._constant(path, name)
            if stated is None or depth >= _MAX_CALL_DEPTH:
                return None
            if (factor := self._value(stated, path, unit, given, depth + 1)) is None:
                return None
            value *= factor
        return value if math.isfinite(value) else None

    def _constant(self, path: str, name: str) -> Amount | None:
        """A file's own constant, or an imported one, which by custom is written in capitals."""
        top = self._codebase.outline(path).units.get(TOP_LEVEL)
        if top and name in top.constants:
            return top.constants[name]
        return self._imported_constants(path).get(name) if name.isupper() else None

    def _find_imported_constants(self, path: str) -> dict[str, Amount]:
        outlines = self._codebase.outlines(self._visible(path)).values()
        return {name: value for o in outlines for name, value in o.units[TOP_LEVEL].constants.items()}


def _bind(function: Unit, values: Mapping[str, float | None]) -> dict[str, float]:
    """Arguments by parameter. One that is given but unknown hides the parameter's default."""
    names = {str(position): name for position, name in enumerate(function.parameters)}
    return {names.get(key, key): math.inf if value is None else value for key, value in values.items()}
