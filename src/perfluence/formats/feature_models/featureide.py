"""FeatureIDE's XML."""

from xml.etree.ElementTree import Element

from perfluence.core.errors import InputError, located, require_known
from perfluence.spaces.constraints import expression as tree
from perfluence.spaces.constraints.expression import Expr
from perfluence.spaces.option import Option
from perfluence.spaces.space import Constraint, Group, Space

_FEATURE_TAGS = ("and", "or", "alt", "feature")
_DECORATION = ("attribute", "description", "graphics", "property", "calculations", "tags")


def read(root: Element) -> Space:
    options: list[Option] = []
    groups: list[Group] = []
    for top in _content(root.find("struct")):
        _read_feature(top, None, True, options, groups)
    names = dict.fromkeys(option.name for option in options)
    constraints = []
    for number, rule in enumerate(_content(root.find("constraints")), 1):
        with located(f"rule {number}"):
            constraints.append(Constraint(_formula(rule, names), where=f"rule {number}"))
    return Space(tuple(options), tuple(constraints), tuple(groups))


def _content(element: Element | None) -> list[Element]:
    return [] if element is None else [child for child in element if child.tag not in _DECORATION]


def _name(element: Element) -> str:
    name = element.get("name", "").strip()
    if element.tag not in _FEATURE_TAGS or not name:
        raise InputError(
            f"<{element.tag}> is not a named feature",
            where="struct",
            remedy="Use and, or, alt or feature, with a name.",
        )
    return name


def _read_feature(
    element: Element, parent: str | None, mandatory: bool, options: list[Option], groups: list[Group]
) -> None:
    name, children = _name(element), _content(element)
    options.append(Option(name, parent=parent, mandatory=mandatory))
    grouped = element.tag in ("or", "alt")
    if grouped and children:
        groups.append(
            Group(name, tuple(map(_name, children)), 1, 1 if element.tag == "alt" else len(children))
        )
    for child in children:
        forced = not grouped and child.get("mandatory", "").strip().lower() == "true"
        _read_feature(child, name, forced, options, groups)


def _formula(element: Element, names: dict[str, None]) -> Expr:
    if element.tag == "var":
        name = (element.text or "").strip()
        require_known("feature", name, names)
        return tree.Name(name)
    match element.tag, [_formula(child, names) for child in _content(element)]:
        case "rule", [operand]:
            return operand
        case "not", [operand]:
            return tree.Not(operand)
        case "conj", [_, *_] as operands:
            return tree.all_of(operands)
        case "disj", [_, *_] as operands:
            return tree.any_of(operands)
        case "imp", [left, right]:
            return tree.Implies(left, right)
        case "eq", [left, right]:
            return tree.Iff(left, right)
        case "atmost1", [_, *_] as operands:
            return tree.Compare("<=", tree.sum_of(operands), tree.Const(1))
    raise InputError(
        f"<{element.tag}> with {len(element)} operands is not a formula",
        remedy="Use var, not, conj, disj, imp, eq or atmost1.",
    )
