"""The constraint tree as nested lists, which static/constraints.js evaluates."""

from perfluence.spaces.constraints import expression as tree
from perfluence.spaces.constraints.expression import Expr
from perfluence.spaces.space import Space

_CONNECTIVES = {
    tree.Not: ("not",),
    tree.And: ("and",),
    tree.Or: ("or",),
    tree.Implies: ("=>",),
    tree.Iff: ("<=>",),
    tree.Holds: ("holds",),
    tree.Sum: ("apply", "+"),
    tree.Negate: ("apply", "negate"),
}


def tree_to_json(expr: Expr, space: Space) -> list[object]:
    parts = [tree_to_json(child, space) for child in tree.children(expr)]
    match expr:
        case tree.Const(value):
            return ["const", value]
        case tree.Name(name):
            return ["name", space.index(name)]
        case tree.Active(name):
            return ["active", space.index(name)]
        case tree.In(_, values):
            return ["in", *parts, list(values)]
        case tree.Compare(operator):
            return ["compare", operator, *parts]
        case tree.Arithmetic(operation) | tree.Call(operation):
            return ["apply", operation, *parts]
    return [*_CONNECTIVES[type(expr)], *parts]
