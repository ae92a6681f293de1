"""Rules as plain logic: a comparison by its truth table, and a rule over switches as clauses (CNF)."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import numpy as np

from perfluence.core.types import INACTIVE, Bools
from perfluence.spaces.constraints import evaluator
from perfluence.spaces.constraints import expression as tree
from perfluence.spaces.constraints.expression import Expr
from perfluence.spaces.option import Option
from perfluence.spaces.space import Space

_MAX_COMBINATIONS = 1 << 18

# Says that an option has one of these codes.
Among = Callable[[Option, Sequence[int]], Expr]


# Each switch of the clause, and whether it appears as on.
Clause: TypeAlias = tuple[tuple[str, bool], ...]

_MAX_CLAUSES = 50_000


def negation(expr: Expr) -> Expr:
    if expr in (tree.TRUE, tree.FALSE):
        return tree.FALSE if expr == tree.TRUE else tree.TRUE
    return expr.operand if isinstance(expr, tree.Not) else tree.Not(expr)


def among_values(option: Option, codes: Sequence[int]) -> Expr:
    name = tree.Name(option.name)
    if option.is_switch:
        return tree.any_of(name if code else tree.Not(name) for code in codes)
    return tree.any_of(tree.Compare("==", name, tree.Const(option.values[code])) for code in codes)


def tabulate(space: Space, atom: Expr, among: Among = among_values, *, unknown: bool = False) -> Expr | None:
    """None if there are too many combinations. `unknown` is the truth where an inactive option leaves it open."""
    options = [space[name] for name in tree.names_in(atom)]
    axes = [[*range(len(option.values)), *([] if option.when is None else [INACTIVE])] for option in options]
    rows = math.prod(map(len, axes))
    if rows > _MAX_COMBINATIONS:
        return None
    grids = np.meshgrid(*axes, indexing="ij")
    columns = {
        option.name: (option, grid.ravel().astype(np.int32))
        for option, grid in zip(options, grids, strict=True)
    }
    truth = evaluator.Evaluator(columns.__getitem__, rows).truth(atom)
    allowed = truth != evaluator.FALSE if unknown else truth == evaluator.TRUE
    return _formula(
        allowed.reshape([len(axis) for axis in axes]), list(zip(options, axes, strict=True)), among
    )


def _formula(allowed: Bools, axes: Sequence[tuple[Option, list[int]]], among: Among) -> Expr:
    """Splits on the first option, and treats together its values that leave the same choices."""
    if allowed.all() or not allowed.any():
        return tree.TRUE if allowed.all() else tree.FALSE
    option, codes = axes[0]
    if len(axes) == 1:
        return among(option, [code for code, fits in zip(codes, allowed, strict=True) if fits])
    alike: dict[bytes, list[int]] = {}
    for position, rest in enumerate(allowed):
        alike.setdefault(rest.tobytes(), []).append(position)
    parts = []
    for positions in alike.values():
        case = among(option, [codes[position] for position in positions])
        then = _formula(allowed[positions[0]], axes[1:], among)
        if len(alike) == 1 or then == tree.TRUE:
            parts.append(then)
        else:
            parts.append(negation(case) if then == tree.FALSE else tree.Implies(case, then))
    return tree.all_of(parts)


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
