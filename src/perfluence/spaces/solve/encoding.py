"""A space as clauses, with exactly one model for each valid configuration."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from perfluence.core.errors import InputError
from perfluence.core.types import Bools, Codes, Ints
from perfluence.spaces.constraints import expression as tree
from perfluence.spaces.constraints.evaluator import TRUE, UNKNOWN
from perfluence.spaces.constraints.expression import Expr
from perfluence.spaces.constraints.printer import to_text
from perfluence.spaces.option import Option
from perfluence.spaces.solve.atoms import Atoms, codes_of
from perfluence.spaces.solve.cache import per_space
from perfluence.spaces.solve.gates import Cases, Clause, Gates, clause_of
from perfluence.spaces.solve.values import origin_code, values_of
from perfluence.spaces.space import Constraint, Space


@dataclass(frozen=True, eq=False)
class Cnf:
    """Variables are numbered from 1, those of the options first. A model is an array of their truth."""

    space: Space
    variables: int
    arithmetic: frozenset[int]  # the helpers that carry intermediate results
    clauses: tuple[Clause, ...]
    # literals[column][code] holds when the option has that code. With a `when`, INACTIVE is the last.
    literals: tuple[tuple[int, ...], ...]
    # The first `definitions` clauses give each option one value and define the helpers.
    definitions: int
    # The others encode `rules`, which are the space's and then one for each `when`.
    rules: tuple[Constraint, ...]
    rule_clauses: tuple[range, ...]
    # For each option: it is selected (see `values`); it has its default or is inactive.
    selected: Ints
    at_default: Ints

    @cached_property
    def value_literals(self) -> Ints:
        """The literal of each value, numbered as in `values_of`."""
        return np.fromiter(chain.from_iterable(self.literals), np.int64)

    def row_literals(self, row: Codes) -> Ints:
        return self.value_literals[values_of(self.space).of(row)]

    def decode(self, models: Bools) -> Codes:
        """One model as a row, or a matrix of them as a matrix."""
        holds = truth_of(self.value_literals, models)
        codes = np.broadcast_to(values_of(self.space).codes, holds.shape)[holds]
        return codes.reshape(*models.shape[:-1], len(self.literals))


def truth_of(literals: Ints, models: Bools) -> Bools:
    return np.asarray(models[..., np.abs(literals) - 1] == (literals > 0))


def rules_of(space: Space) -> tuple[Constraint, ...]:
    """The space's rules, and its `when` conditions as rules."""
    activation = (
        Constraint(
            tree.Iff(tree.Active(option.name), tree.Holds(option.when)),
            f"{option.name} has a value exactly when {to_text(option.when)}",
        )
        for option in space.conditional
        if option.when is not None
    )
    return (*space.rules, *activation)


@per_space
def encode(space: Space) -> Cnf:
    encoder = _Encoder(space)
    rules = rules_of(space)
    asserted: list[Clause] = []
    ends = [0]
    for rule in rules:
        try:
            asserted.extend(encoder.clauses(rule.expr))
        except InputError as error:
            raise InputError(error.cause, where=f"constraint {rule}", remedy=error.remedy) from None
        ends.append(len(asserted))
    selected = np.fromiter(map(encoder.selected, space.options), np.int64)
    at_default = np.fromiter(map(encoder.at_default, space.options), np.int64)
    start = len(encoder.gates.clauses)
    return Cnf(
        space=space,
        variables=encoder.gates.variables,
        arithmetic=frozenset(encoder.atoms.arithmetic),
        clauses=(*encoder.gates.clauses, *asserted),
        literals=tuple(encoder.literals.values()),
        definitions=start,
        rules=rules,
        rule_clauses=tuple(range(start + ends[at], start + ends[at + 1]) for at in range(len(rules))),
        selected=selected,
        at_default=at_default,
    )


def _opposite(level: int) -> int:
    """`not x` reaches a level unless x reaches the opposite one."""
    return TRUE + UNKNOWN - level


class _Encoder:
    def __init__(self, space: Space) -> None:
        self.gates = Gates()
        self.literals = {option.name: self._allocate(option) for option in space.options}
        self._on = {
            option.name: self.literals[option.name][1] for option in space.options if option.is_switch
        }
        for literals in self.literals.values():
            if literals[0] > 0:
                self.gates.clauses.append(self.gates.at_least_one(literals))
                self.gates.clauses.extend(list(self.gates.at_most_one(literals)))
        self.atoms = Atoms(space, self.gates, self._cases, self._truth_cases)
        self._known_cases: dict[str, Cases] = {}
        self._known: dict[tuple[Expr, int], int] = {}

    def _allocate(self, option: Option) -> tuple[int, ...]:
        if option.is_switch and option.when is None:
            variable = self.gates.new_variables(1)[0]
            return -variable, variable
        return tuple(self.gates.new_variables(len(codes_of(option))))

    def selected(self, option: Option) -> int:
        return self._on.get(option.name) or -self._has_or_inactive(option, origin_code(option))

    def at_default(self, option: Option) -> int:
        return self._has_or_inactive(option, option.code_of(option.default_value))

    def _has_or_inactive(self, option: Option, code: int) -> int:
        literals = self.literals[option.name]
        return literals[code] if option.when is None else self.gates.any_of((literals[code], literals[-1]))

    def clauses(self, expr: Expr) -> Iterator[Clause]:
        """Clauses that hold unless `expr` is false."""
        match expr:
            case tree.And(operands):
                for operand in operands:
                    yield from self.clauses(operand)
            case tree.Iff(left, right):  # unknown on either side satisfies both directions
                yield from self.clauses(tree.And((tree.Implies(left, right), tree.Implies(right, left))))
            case tree.Compare("<=", tree.Sum(terms), tree.Const(1)) if members := self._switches(terms):
                yield from self.gates.at_most_one(members)
            case _:
                if (clause := clause_of(self._disjuncts(expr, UNKNOWN))) is not None:
                    yield clause

    def _switches(self, terms: Sequence[Expr]) -> list[int] | None:
        """The literals of the terms, if they are all different switches."""
        literals = [self._on.get(term.name, 0) if isinstance(term, tree.Name) else 0 for term in terms]
        return literals if all(literals) and len(set(literals)) == len(literals) else None

    def _disjuncts(self, expr: Expr, level: int) -> list[int]:
        """Literals of which one holds exactly when the truth of `expr` is `level` or more."""
        if isinstance(expr, tree.Or):
            return [literal for operand in expr.operands for literal in self._disjuncts(operand, level)]
        if isinstance(expr, tree.Implies):
            return self._disjuncts(tree.Not(expr.left), level) + self._disjuncts(expr.right, level)
        if isinstance(expr, tree.Not) and isinstance(expr.operand, tree.And):
            return self._disjuncts(tree.Or(tuple(map(tree.Not, expr.operand.operands))), level)
        return [self._reaches(expr, level)]

    def _reaches(self, expr: Expr, level: int) -> int:
        """The literal that holds exactly when the truth of `expr` is `level` or more."""
        if isinstance(expr, tree.Name) and expr.name in self._on:
            return self._on[expr.name]
        if isinstance(expr, tree.Not):
            return -self._reaches(expr.operand, _opposite(level))
        if (expr, level) not in self._known:
            self._known[expr, level] = self._gate(expr, level)
        return self._known[expr, level]

    def _gate(self, expr: Expr, level: int) -> int:
        match expr:
            case tree.Or() | tree.Implies():
                return self.gates.any_of(self._disjuncts(expr, level))
            case tree.And(operands):
                return self.gates.all_of([self._reaches(operand, level) for operand in operands])
            case tree.Iff(left, right):
                return self._gate(tree.And((tree.Implies(left, right), tree.Implies(right, left))), level)
            case tree.Holds(operand):
                return self._reaches(operand, TRUE)
            case tree.In(operand, values) if len(tree.names_in(operand)) > 1:
                equal = (tree.Compare("==", operand, tree.Const(value)) for value in values)
                return self._reaches(tree.any_of(equal), level)
        return self.atoms.reaches(expr, level)

    def _cases(self, name: str) -> Cases:
        if name not in self._known_cases:
            self._known_cases[name] = Cases(self.gates, self.literals[name])
        return self._known_cases[name]

    def _truth_cases(self, expr: Expr) -> tuple[int, int, int]:
        true, not_false = self._reaches(expr, TRUE), self._reaches(expr, UNKNOWN)
        return -not_false, self.gates.all_of((not_false, -true)), true
