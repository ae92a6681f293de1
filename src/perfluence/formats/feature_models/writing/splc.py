"""SPL Conqueror's feature model, as XML."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from perfluence.core.errors import InputError
from perfluence.data.placeholders import fill
from perfluence.formats.feature_models.names import can_be_root, renamed, under_root
from perfluence.formats.feature_models.splc import ROOT, SECTIONS
from perfluence.formats.feature_models.writing.logic import clauses_of
from perfluence.formats.feature_models.writing.one_hot import one_hot
from perfluence.spaces.constraints import expression as tree
from perfluence.spaces.constraints.expression import Expr
from perfluence.spaces.constraints.printer import to_text
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.space import Group, Space


def write(space: Space) -> tuple[str, Space]:
    space = under_root(_fitted(space), ROOT)
    document = Element("vm", name=space.name)
    binary, numeric, boolean, non_boolean, mixed = (SubElement(document, section) for section in SECTIONS)
    rivals: dict[str, tuple[str, ...]] = {}
    other_groups: list[Group] = []
    for group in space.groups:
        if group.is_alternative and len(group.members) > 1 and rivals.keys().isdisjoint(group.members):
            rivals.update(dict.fromkeys(group.members, group.members))
        else:
            other_groups.append(group)
    for option in space.options:
        _describe(SubElement(binary if option.is_switch else numeric, "configurationOption"), option, rivals)
    for rule in (*Space((), groups=tuple(other_groups)).rules, *space.constraints):
        switches = [space[name].is_switch for name in tree.names_in(rule.expr)]
        clauses = clauses_of(space, rule.expr) if all(switches) else None
        for clause in clauses or ():
            literals = [name if on else f"!{name}" for name, on in clause or [(ROOT, False)]]
            SubElement(boolean, "constraint").text = " | ".join(literals)
        if clauses is None and any(switches):
            required, comparison = _as_comparison(space, rule.expr) or ("none", _as_arithmetic(rule.expr))
            SubElement(mixed, "constraint", req=required, exprKind="pos").text = _text(comparison)
        elif clauses is None:
            SubElement(non_boolean, "constraint").text = _text(rule.expr)
    ElementTree.indent(document)
    return ElementTree.tostring(document, encoding="unicode") + "\n", space


def _fitted(space: Space) -> Space:
    """A number stays one while each rule about it is a comparison that SPL Conqueror can read."""
    keep = {option.name for option in space.options if option.kind is Kind.NUMBER}
    while True:
        fitted = one_hot(space, keep=keep)
        awkward = [rule.expr for rule in fitted.constraints if _as_comparison(fitted, rule.expr) is None]
        lost = {name for rule in awkward for name in tree.names_in(rule) if not fitted[name].is_switch}
        if not lost:
            break
        keep -= lost

    def allowed(option: Option) -> str:
        name = re.sub(r"\W", "_", option.name)
        return (
            f"{ROOT}_option" if name == ROOT and not (option.name == ROOT and can_be_root(option)) else name
        )

    return renamed(fitted, allowed)


def _is_term(expr: Expr) -> bool:
    match expr:
        case tree.Const(value):
            return not isinstance(value, str)
        case tree.Name() | tree.Sum() | tree.Negate() | tree.Arithmetic("*" | "/") | tree.Call("log10"):
            return all(map(_is_term, tree.children(expr)))
    return False


def _as_comparison(space: Space, rule: Expr) -> tuple[str, Expr] | None:
    """The `req` attribute and the comparison. With "all", it is waived while a switch in it is off."""
    match rule:
        case tree.Compare(_, left, right) if _is_term(left) and _is_term(right):
            return "none", rule
        case tree.Implies(condition, tree.Compare() as comparison) if _as_comparison(space, comparison):
            switches = [tree.Name(name) for name in tree.names_in(comparison) if space[name].is_switch]
            if switches and condition == tree.all_of(switches):
                return "all", comparison
    return None


def _as_arithmetic(rule: Expr) -> Expr:
    """For a rule with too many clauses: `and` as a product and `or` as a sum."""

    def amount(expr: Expr, wanted: bool) -> Expr:
        match expr:
            case tree.Name() | tree.Const():
                return expr if wanted else tree.Sum((tree.Const(1), tree.Negate(expr)))
            case tree.Not(operand):
                return amount(operand, not wanted)
            case tree.Implies(left, right):
                return amount(tree.Or((tree.Not(left), right)), wanted)
            case tree.Iff(left, right):
                return amount(tree.And((tree.Implies(left, right), tree.Implies(right, left))), wanted)
            case tree.And(operands) | tree.Or(operands):
                parts = [amount(operand, wanted) for operand in operands]
                return _product(parts) if isinstance(expr, tree.And) == wanted else tree.sum_of(parts)
        raise InputError(
            f"'{to_text(rule)[:200]}' has no form in SPL Conqueror's XML", remedy="Write .uvl or .toml."
        )

    match rule:
        case tree.Implies(tree.Name() as switch, tree.Compare("<=" | ">=" as operator, left, right)):
            return tree.Compare(operator, _product([switch, left]), _product([switch, right]))
    return tree.Compare(">", amount(rule, True), tree.Const(0))


def _product(factors: list[Expr]) -> Expr:
    half = len(factors) // 2
    return tree.Arithmetic("*", _product(factors[:half]), _product(factors[half:])) if half else factors[0]


def _text(comparison: Expr) -> str:
    return to_text(comparison).replace(" == ", " = ")


def _describe(element: Element, option: Option, rivals: dict[str, tuple[str, ...]]) -> None:
    for tag, text in _fields(option, option.name in rivals):
        SubElement(element, tag).text = text
    SubElement(element, "impliedOptions")
    excluded = SubElement(element, "excludedOptions")
    for rival in rivals.get(option.name, ()):
        if rival != option.name:
            SubElement(excluded, "options").text = rival


def _fields(option: Option, grouped: bool) -> Iterator[tuple[str, str]]:
    output = fill(" ".join(option.arguments), lambda name: f"{{{name}}}")
    prefix, _, postfix = ("", "", "") if option.is_switch else output.partition("{}")
    yield from (("name", option.name), ("outputString", output if option.is_switch else ""))
    yield from (("prefix", prefix), ("postfix", postfix), ("parent", option.parent or ""))
    if option.is_switch:
        yield "optional", str(not (option.mandatory or grouped))
    else:
        yield "values", ";".join(map(str, option.values))
