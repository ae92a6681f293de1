"""All valid configurations, numbered without being listed. Counting, listing and uniform draws follow."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

import numpy as np

from perfluence.core.expression import Expr, names_in
from perfluence.core.space import Group, Space
from perfluence.core.types import Codes
from perfluence.solve import d4
from perfluence.solve.backbone import impossible_clauses, possible_values
from perfluence.solve.cache import per_space
from perfluence.solve.circuit import Circuit
from perfluence.solve.compiler import compile_clauses, remaining
from perfluence.solve.diagram import build_diagram
from perfluence.solve.encoding import Cnf, encode, rules_of
from perfluence.solve.ranks import Ranks, rank_type, shuffled, split
from perfluence.solve.subspace import subspace

DEFAULT_TIME_LIMIT = 60.0
# Clauses that our own compiler may visit before a space counts as large: about a second of work.
_QUICK_WORK = 300_000
# In a larger space, compiling all the switches together is quicker than a diagram for each few.
_MANY_OPTIONS = 300
_CELLS_AT_ONCE = 2**25


class _Part(Protocol):
    """The configurations of some options that no rule ties to the others."""

    @property
    def count(self) -> int: ...

    def rows(self, ranks: Ranks) -> Codes: ...


@dataclass(frozen=True)
class _Compiled:
    cnf: Cnf
    circuit: Circuit

    @property
    def count(self) -> int:
        return self.circuit.count

    def rows(self, ranks: Ranks) -> Codes:
        step = max(1, _CELLS_AT_ONCE // (self.cnf.variables + 1))
        models = (self.circuit.models(ranks[at : at + step]) for at in range(0, len(ranks), step))
        return np.concatenate([self.cnf.decode(some) for some in models])


class Population:
    def __init__(self, parts: Sequence[tuple[Sequence[int], _Part]]) -> None:
        self._parts = parts
        self.count = math.prod(part.count for _, part in parts)

    def rows(self, ranks: Ranks) -> Codes:
        """The configurations with these numbers, which are below `count`."""
        rows = np.empty((len(ranks), sum(len(columns) for columns, _ in self._parts)), np.int32)
        for columns, part in self._parts if len(ranks) else ():
            digit, ranks = split(ranks, part.count)
            rows[:, columns] = part.rows(digit)
        return rows

    def draw(self, n: int, rng: np.random.Generator) -> Codes:
        """Up to n different rows, exactly uniform. From the same state of `rng`, a larger n only adds rows."""
        return self.rows(np.array(list(islice(shuffled(self.count, rng), n)), rank_type(self.count)))


class _Numbering:
    """What has been found out about one space, and the attempts that need not be made again."""

    def __init__(self, space: Space) -> None:
        self._parts: list[tuple[Sequence[int], _Part]] = []
        self._hard: list[int] = []
        has_hard_part = False
        for columns, rules, groups in _components(space):
            options = [space.options[column] for column in columns]
            as_clauses = len(space.options) > _MANY_OPTIONS and all(option.is_switch for option in options)
            diagram = None if as_clauses or not options else build_diagram(options, rules, groups)
            if diagram is None:
                self._hard += columns
                has_hard_part = True
            else:
                self._parts.append((columns, diagram))
        self._hard.sort()
        self._rest = subspace(space, self._hard) if self._parts and has_hard_part else space
        self._quick = self._slow = None if has_hard_part else Population(self._parts)
        self._quick_tried = False
        self._failed_within = 0.0

    def quick(self) -> Population | None:
        if self._quick is None and not self._quick_tried:
            cnf = encode(self._rest)
            if len(cnf.clauses) < _QUICK_WORK // 10:
                self._quick = self._with(compile_clauses(cnf.variables, cnf.clauses, _QUICK_WORK, math.inf))
            self._quick_tried = True
        return self._quick

    def within(self, seconds: float) -> Population | None:
        deadline = time.monotonic() + seconds
        self._slow = self._slow or self.quick()
        if self._slow is None and seconds > self._failed_within:
            self._slow = self._with(_compile(self._rest, deadline))
            self._failed_within = seconds
        return self._slow

    def _with(self, circuit: Circuit | None) -> Population | None:
        if circuit is None:
            return None
        return Population([*self._parts, (self._hard, _Compiled(encode(self._rest), circuit))])


_numbering = per_space(_Numbering)


def _compile(space: Space, deadline: float) -> Circuit | None:
    """By d4 if it is installed, and by our own compiler if it is not or if it fails early."""
    cnf = encode(space)
    if not possible_values(space).any():
        return compile_clauses(cnf.variables, [()], math.inf, math.inf)
    settled = {literal for (literal,) in impossible_clauses(space)}
    clauses = sorted({tuple(sorted(clause)) for clause in remaining(cnf.clauses, settled)})
    clauses += [(literal,) for literal in sorted(settled)]
    circuit = None
    if d4.is_installed() and time.monotonic() < deadline:
        circuit = d4.compile_clauses(cnf.variables, clauses, deadline - time.monotonic())
    if circuit is None and time.monotonic() < deadline:
        circuit = compile_clauses(cnf.variables, clauses, math.inf, deadline)
    return circuit


def _components(space: Space) -> list[tuple[list[int], list[Expr], list[Group]]]:
    """The options that rules tie together, with those rules. Rules about no option form one without columns."""
    leaders = list(range(len(space.options)))

    def leader(column: int) -> int:
        while leaders[column] != column:
            leaders[column] = leaders[leaders[column]]
            column = leaders[column]
        return column

    rules = [rule.expr for rule in rules_of(space)]
    scopes = [[space.index(name) for name in names_in(rule)] for rule in rules]
    for scope in scopes:
        for column in scope[1:]:
            leaders[leader(column)] = leader(scope[0])
    found: dict[int | None, tuple[list[int], list[Expr], list[Group]]] = {}
    for column in range(len(leaders)):
        found.setdefault(leader(column), ([], [], []))[0].append(column)
    for rule, scope in zip(rules, scopes, strict=True):
        found.setdefault(leader(scope[0]) if scope else None, ([], [], []))[1].append(rule)
    for group in space.groups:
        if group.high < len(group.members):
            found[leader(space.index(group.members[0]))][2].append(group)
    return list(found.values())


def quick_population(space: Space) -> Population | None:
    """The population if it takes little work. Whether it does is the same on every machine."""
    return _numbering(space).quick()


def population(space: Space, time_limit: float = DEFAULT_TIME_LIMIT) -> Population | None:
    """The population, or None if numbering it takes over `time_limit` seconds."""
    return _numbering(space).within(time_limit)


def count(space: Space, time_limit: float = DEFAULT_TIME_LIMIT) -> int | None:
    """The exact number of valid configurations, or None if it takes over `time_limit` seconds."""
    found = population(space, time_limit)
    return None if found is None else found.count
