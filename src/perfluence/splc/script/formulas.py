"""SPL Conqueror's text form of a model: `12.5 * root + -3.1 * cache + 0.7 * log10(size)`."""

from perfluence.core.errors import InputError
from perfluence.regression.forward_selection import Form, Multiplicand, Product
from perfluence.spaces.constraints import expression as tree
from perfluence.spaces.constraints.parser import parse_expression
from perfluence.spaces.constraints.printer import to_text
from perfluence.spaces.space import Space


def read_formula(text: str, space: Space) -> list[tuple[float, Product]]:
    """Each term with its coefficient, which is 1 where none is written."""
    expr = parse_expression(text)
    return [_product(part, space) for part in (expr.operands if isinstance(expr, tree.Sum) else [expr])]


def _product(expr: tree.Expr, space: Space) -> tuple[float, Product]:
    match expr:
        case tree.Const(int() | float() as number):
            return number, Product()
        case tree.Name("root"):
            return 1, Product()
        case tree.Name(name):
            return 1, Product((Multiplicand(name, Form.ON if space[name].is_switch else Form.NUMBER),))
        case tree.Call("log10", (tree.Name(name),)):
            return 1, Product((Multiplicand(space[name].name, Form.LOGARITHM),))
        case tree.Negate(operand):
            coefficient, term = _product(operand, space)
            return -coefficient, term
        case tree.Arithmetic("/", left, tree.Name(name)):
            coefficient, term = _product(left, space)
            return coefficient, term.times(Multiplicand(space[name].name, Form.INVERSE))
        case tree.Arithmetic("*", left, right):
            (first, term), (second, other) = _product(left, space), _product(right, space)
            for atom in other.atoms:
                term = term.times(atom)
            return first * second, term
    raise InputError(
        f"'{to_text(expr)}' is not a term", remedy="Write a product such as 2.5 * cache * log10(size)."
    )
