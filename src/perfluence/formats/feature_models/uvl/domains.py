"""The values of a typed UVL feature, as far as the model's constraints pin them down."""

import math
from collections.abc import Iterable, Iterator

from perfluence.core.limits import MAX_VALUES_PER_OPTION
from perfluence.spaces.constraints import expression as tree
from perfluence.spaces.constraints.expression import Expr, Value

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


def bounded_values(name: str, whole: bool, constraints: Iterable[Expr]) -> list[Value] | None:
    """A finite list that holds every value which the constraints allow, or None if they give none."""
    low, high = -math.inf, math.inf
    for fact in (fact for constraint in constraints for fact in _facts(constraint, name)):
        if (values := _listed(fact, name)) is not None:
            return list(dict.fromkeys(values))
        match _against_constant(fact, name):
            case (">" | ">=") as operator, int() | float() as bound:
                low = max(low, math.floor(bound) + 1 if operator == ">" else math.ceil(bound))
            case ("<" | "<=") as operator, int() | float() as bound:
                high = min(high, math.ceil(bound) - 1 if operator == "<" else math.floor(bound))
    return list(range(int(low), int(high) + 1)) if whole and high - low < MAX_VALUES_PER_OPTION else None


def _facts(expr: Expr, name: str) -> Iterator[Expr]:
    """What must hold whenever the feature is selected."""
    if isinstance(expr, tree.And):
        for operand in expr.operands:
            yield from _facts(operand, name)
    elif isinstance(expr, tree.Implies) and expr.left == tree.Name(name):
        yield from _facts(expr.right, name)
    else:
        yield expr


def _against_constant(expr: Expr, name: str) -> tuple[str, Value] | None:
    match expr:
        case tree.Compare(operator, tree.Name(subject), tree.Const(value)) if subject == name:
            return operator, value
        case tree.Compare(operator, tree.Const(value), tree.Name(subject)) if subject == name:
            return _MIRRORED[operator], value
    return None


def _listed(expr: Expr, name: str) -> list[Value] | None:
    """The constants of `x == 1 | x == 2`."""
    comparisons = [
        _against_constant(part, name) for part in (expr.operands if isinstance(expr, tree.Or) else [expr])
    ]
    values = [comparison[1] for comparison in comparisons if comparison and comparison[0] == "=="]
    return values if len(values) == len(comparisons) else None
