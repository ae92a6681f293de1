"""A rule over switches as clauses without helper variables, where that stays small."""

import itertools
import math
from collections.abc import Iterable
from typing import TypeAlias

from perfluence.formats.feature_models.writing.tabulation import tabulate
from perfluence.spaces.constraints import expression as tree
from perfluence.spaces.constraints.expression import Expr
from perfluence.spaces.space import Space

# Each switch of the clause, and whether it appears as on.
Clause: TypeAlias = tuple[tuple[str, bool], ...]

_MAX_CLAUSES = 50_000


class _TooLargeError(Exception):
    pass


def clauses_of(space: Space, rule: Expr) -> list[Clause] | None:
    try:
        return _clauses(space, rule, True)
    except _TooLargeError:
        return None


def _clauses(space: Space, expr: Expr, wanted: bool) -> list[Clause]:
    """Clauses that hold exactly when the truth of `expr` is `wanted`."""
    match expr:
        case tree.Name(name):
            return [((name, wanted),)]
        case tree.Const(value):
            return [] if bool(value) == wanted else [()]
        case tree.Not(operand):
            return _clauses(space, operand, not wanted)
        case tree.And(operands) | tree.Or(operands):
            parts = [_clauses(space, operand, wanted) for operand in operands]
            return list(itertools.chain(*parts)) if isinstance(expr, tree.And) == wanted else _either(parts)
        case tree.Implies(left, right):
            return _clauses(space, tree.Or((tree.Not(left), right)), wanted)
        case tree.Iff(left, right):
            right = right if wanted else tree.Not(right)
            return _clauses(space, tree.And((tree.Implies(left, right), tree.Implies(right, left))), True)
        case tree.Compare("<=" | ">=" as operator, tree.Sum(operands), tree.Const(int(bound))) if wanted:
            names = list(
                dict.fromkeys(operand.name for operand in operands if isinstance(operand, tree.Name))
            )
            if len(names) == len(operands):
                return (
                    _at_most(names, bound, True)
                    if operator == "<="
                    else _at_most(names, len(names) - bound, False)
                )
    formula = tabulate(space, expr)
    if formula is None:
        raise _TooLargeError
    return _clauses(space, formula, wanted)


def _at_most(names: list[str], bound: int, state: bool) -> list[Clause]:
    size = max(bound + 1, 0)
    if math.comb(len(names), size) > _MAX_CLAUSES:
        raise _TooLargeError
    return [tuple((name, not state) for name in chosen) for chosen in itertools.combinations(names, size)]


def _either(parts: list[list[Clause]]) -> list[Clause]:
    if math.prod(map(len, parts)) > _MAX_CLAUSES:
        raise _TooLargeError
    merged = (_merged(itertools.chain(*choice)) for choice in itertools.product(*parts))
    return list(dict.fromkeys(clause for clause in merged if clause is not None))


def _merged(literals: Iterable[tuple[str, bool]]) -> Clause | None:
    """None for a clause that always holds."""
    states: dict[str, bool] = {}
    for name, state in literals:
        if states.setdefault(name, state) != state:
            return None
    return tuple(states.items())
