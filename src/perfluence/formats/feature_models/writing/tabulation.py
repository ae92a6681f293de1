"""A comparison as plain logic over its options' values, read off the evaluator's truth table."""

import math
from collections.abc import Callable, Sequence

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
