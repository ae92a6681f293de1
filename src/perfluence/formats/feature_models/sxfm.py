"""SPLOT's SXFM: an indented tree and a list of clauses, as text inside XML."""

import re
from collections import Counter
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from perfluence.core.errors import InputError, require_known
from perfluence.formats.feature_models.names import unused_name
from perfluence.spaces.constraints import expression as tree
from perfluence.spaces.option import Option
from perfluence.spaces.space import Constraint, Group, Space

_FEATURE = re.compile(r":([rmo]?)\s+(.*?)(?:\(([^()]*)\))?")
_GROUP = re.compile(r":g\b[^\[]*\[\s*(\d{1,9})\s*,\s*(\d{1,9}|\*|-1)\s*\]")


@dataclass
class _Node:
    indent: int
    kind: str  # r, m, o, g, or empty for a group's member
    parent: "_Node | None"
    name: str = ""
    identifier: str = ""
    bounds: tuple[int, int | None] = (0, None)
    members: "list[_Node]" = field(default_factory=list)


def escape_text_sections(text: str) -> str:
    """SPLOT writes a feature such as "R&D" into its XML unescaped."""
    return re.sub(r"&(?!#?\w+;)", "&amp;", text) if "<feature_tree>" in text else text


def read(root: Element) -> Space:
    nodes = _read_tree(root.findtext("feature_tree") or "")
    features = [node for node in nodes if node.kind != "g"]
    by_reference = {node.name: node for node in features} | {
        n.identifier: n for n in features if n.identifier
    }
    renamed = _make_names_distinct(features)
    options = []
    for node in features:
        owner = node.parent.parent if node.parent and node.parent.kind == "g" else node.parent
        options.append(
            Option(node.name, parent=owner.name if owner else None, mandatory=node.kind in ("r", "m"))
        )
    groups = []
    for node in nodes:
        if node.kind == "g" and node.parent and node.members:
            (low, high), members = node.bounds, tuple(member.name for member in node.members)
            groups.append(Group(node.parent.name, members, low, len(members) if high is None else high))
    lines = [line.strip() for line in (root.findtext("constraints") or "").split("\n") if line.strip()]
    notes = (
        [f"{renamed} features share their name with another, and go by their id or a number"]
        if renamed
        else []
    )
    constraints = tuple(_read_clause(line, by_reference) for line in lines)
    return Space(tuple(options), constraints, tuple(groups), root.get("name", ""), notes=tuple(notes))


def _read_tree(text: str) -> list[_Node]:
    nodes: list[_Node] = []
    path: list[_Node] = []
    for line in filter(str.strip, text.expandtabs(4).split("\n")):
        indent = len(line) - len(line.lstrip())
        while path and path[-1].indent >= indent:
            path.pop()
        node = _read_node(line.strip(), indent, path[-1] if path else None)
        nodes.append(node)
        path.append(node)
    return nodes


def _read_node(line: str, indent: int, parent: _Node | None) -> _Node:
    node = None
    if group := _GROUP.fullmatch(line):
        node = _Node(
            indent, "g", parent, bounds=(int(group[1]), int(group[2]) if group[2].isdigit() else None)
        )
    elif (feature := _FEATURE.fullmatch(line)) and (feature[2].strip() or (feature[3] or "").strip()):
        identifier = (feature[3] or "").strip()
        node = _Node(indent, feature[1], parent, feature[2].strip() or identifier, identifier)
    in_group = parent is not None and parent.kind == "g"
    if node is None or (node.kind == "r") != (parent is None) or (node.kind == "") != in_group:
        raise InputError(
            f"'{line[:80]}' is not a feature or group that can stand here",
            where="feature_tree",
            remedy="Start with ':r'; indent ':m', ':o' and ':g [1,*]' under a feature, and ':' under a group.",
        )
    if parent is not None and in_group:
        parent.members.append(node)
    return node


def _make_names_distinct(features: list[_Node]) -> int:
    uses = Counter(node.name for node in features)
    shared = [node for node in features if uses[node.name] > 1]
    taken = {name for name, count in uses.items() if count == 1}
    for node in shared:
        node.name = unused_name(node.identifier or node.name, taken)
        taken.add(node.name)
    return len(shared)


def _read_clause(line: str, by_reference: dict[str, _Node]) -> Constraint:
    label, _, body = line.partition(":") if ":" in line else (line, "", line)
    literals: list[tree.Expr] = []
    for literal in re.split(r"\sor\s", body, flags=re.IGNORECASE):
        reference = literal.strip().removeprefix("~").strip()
        require_known("feature", reference, by_reference, label)
        name = tree.Name(by_reference[reference].name)
        literals.append(tree.Not(name) if literal.strip().startswith("~") else name)
    return Constraint(tree.any_of(literals), where=label.strip())
