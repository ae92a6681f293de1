"""SPL Conqueror's feature model, as XML."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element

import numpy as np

from perfluence.core.errors import InputError, listed, located, suggest
from perfluence.core.limits import MAX_VALUES_PER_OPTION
from perfluence.data.placeholders import escape_braces
from perfluence.spaces.constraints import expression as tree
from perfluence.spaces.constraints.expression import Expr
from perfluence.spaces.constraints.parser import parse_expression
from perfluence.spaces.constraints.typecheck import check_condition
from perfluence.spaces.option import Kind, Option, ascending, plain_number
from perfluence.spaces.space import Constraint, Group, Space

ROOT = "root"
SECTIONS = (
    "binaryOptions",
    "numericOptions",
    "booleanConstraints",
    "nonBooleanConstraints",
    "mixedConstraints",
)
_OPTION_TAGS = (
    "name", "parent", "optional", "impliedoptions", "excludedoptions", "outputstring", "prefix", "postfix",
    "children", "defaultvalue", "values", "minvalue", "maxvalue", "stepfunction", "deselectedflag",
)  # fmt: skip


_DEFAULT_BOUNDS = {"minValue": 0, "maxValue": 10}
_STEP_DECIMALS = 3


def plain_name(name: str) -> str:
    """The name as SPL Conqueror sees it."""
    return re.sub(r"\W", "", name)


@dataclass(frozen=True)
class _Declared:
    element: Element
    numeric: bool

    def text(self, tag: str) -> str:
        found = self.element.find(tag)
        return "" if found is None else "".join(found.itertext()).strip()

    def entries(self, tag: str) -> list[str]:
        return [text for child in self.element.findall(f"{tag}/*") if (text := (child.text or "").strip())]

    @property
    def optional(self) -> bool:
        return self.text("optional") == "True"


def read(root: Element) -> Space:
    return _Reader(root).space()


class _Reader:
    def __init__(self, root: Element) -> None:
        self._root = root
        self._notes: list[str] = []
        self._declared: dict[str, _Declared] = {}
        self._names = {ROOT: ROOT}  # by plain name
        for section in ("binaryOptions", "numericOptions"):
            for element in root.findall(f"{section}/configurationOption"):
                self._declare(_Declared(element, section == "numericOptions"))
        self._parents, self._excluded, self._off_values = {}, {}, {}
        for name, declared in self._declared.items():
            with located(f"option {name}"):
                self._parents[name] = self._binary(declared.text("parent") or ROOT)
                parts = (part for entry in declared.entries("excludedOptions") for part in entry.split("|"))
                self._excluded[name] = dict.fromkeys(map(self._resolve, parts))
                if declared.numeric and declared.text("deselectedFlag"):
                    self._off_values[name] = parse_number(declared.text("deselectedFlag"))

    def _declare(self, declared: _Declared) -> None:
        name = declared.text("name")
        if name == ROOT:
            return
        if not plain_name(name) or plain_name(name) in self._names:
            raise InputError(
                f"the option name '{name}' is empty or taken",
                remedy="Give each option a <name> that differs in its letters, digits or underscores.",
            )
        self._declared[name], self._names[plain_name(name)] = declared, name
        if declared.text("optional") not in ("True", "False", ""):
            self._notes.append(
                f"{name} is mandatory: only <optional>True</optional> makes an option optional"
            )

    def _resolve(self, reference: str) -> str:
        if plain_name(reference) not in self._names:
            reference = reference.strip()
            raise InputError(f"there is no option '{reference}'", remedy=suggest(reference, self._declared))
        return self._names[plain_name(reference)]

    def _binary(self, reference: str) -> str:
        name = self._resolve(reference)
        if name != ROOT and self._declared[name].numeric:
            raise InputError(f"'{name}' is numeric", remedy="Name a binary option here.")
        return name

    def space(self) -> Space:
        self._refuse_circles()
        groups = self._alternative_groups()
        grouped = {member: group for group in groups for member in group.members}
        options = [Option(ROOT, mandatory=True)]
        constraints: list[Constraint] = []
        for name in self._declared:
            with located(f"option {name}"):
                options.append(self._option(name, name in grouped))
                constraints.extend(self._relations(name, grouped.get(name)))
        by_name = {option.name: option for option in options}
        for section in SECTIONS[2:]:
            for number, element in enumerate(self._root.findall(f"{section}/constraint"), 1):
                text, where = " ".join((element.text or "").split()), f"{section} {number}"
                if text:
                    with located(where):
                        expr = (
                            self._clause(text) if section == SECTIONS[2] else self._comparison(text, element)
                        )
                        check_condition(expr, by_name)
                    constraints.append(Constraint(expr, text, where))
        self._note_unknown_tags()
        name = self._root.get("name", "")
        return Space(
            tuple(options), tuple(dict.fromkeys(constraints)), tuple(groups), name, notes=tuple(self._notes)
        )

    def _refuse_circles(self) -> None:
        rooted = {ROOT}
        for name in self._declared:
            path: dict[str, None] = {}
            while name not in rooted:
                if name in path:
                    raise InputError(
                        f"{listed(path)} are each other's parents", remedy="Correct their <parent>."
                    )
                path[name] = None
                name = self._parents[name]
            rooted.update(path)

    def _is_mandatory(self, name: str) -> bool:
        return name != ROOT and not self._declared[name].numeric and not self._declared[name].optional

    def _alternative_groups(self) -> list[Group]:
        """There is no tag for one: it is a mandatory option and the mandatory siblings that it excludes."""
        position = {name: index for index, name in enumerate(self._declared)}
        groups: dict[Group, None] = {}
        for name in filter(self._is_mandatory, self._declared):
            parent = self._parents[name]
            rivals = {other for other in self._excluded[name] if self._is_mandatory(other)}
            members = sorted(
                {name, *(r for r in rivals if self._parents[r] == parent)}, key=position.__getitem__
            )
            if len(members) > 1:
                groups[Group(parent, tuple(members))] = None
        return list(groups)

    def _option(self, name: str, grouped: bool) -> Option:
        declared, parent = self._declared[name], self._parents[name]
        if declared.numeric:
            off = [self._off_values[name]] if name in self._off_values else []
            values = ascending([*numeric_values(declared.element, name), *off])
            before, after = (
                escape_braces(declared.element.findtext(tag) or "") for tag in ("prefix", "postfix")
            )
            arguments = tuple(f"{before}{{}}{after}".split()) if (before + after).strip() else ()
            return Option(name, Kind.NUMBER, values, parent=parent, arguments=arguments)
        forced = not declared.optional and not grouped
        if forced and self._excluded[name]:
            self._notes.append(
                f"{name} is mandatory, so the options that it excludes are off whenever {parent} is on"
            )
        output = declared.text("outputString")
        arguments = () if output == "noOutput" else tuple(escape_braces(output).split())
        return Option(name, parent=parent, mandatory=forced, arguments=arguments)

    def _relations(self, name: str, group: Group | None) -> Iterator[Constraint]:
        for entry in self._declared[name].entries("impliedOptions"):
            yield Constraint(
                tree.Implies(self._selected(name), self._clause(entry)), f"{name} implies {entry}"
            )
        for other in self._excluded[name]:
            if other != name and (group is None or other not in group.members):
                neither = tuple(tree.Not(self._selected(each)) for each in sorted((name, other)))
                yield Constraint(tree.Or(neither), f"{name} excludes {other}")

    def _selected(self, reference: str) -> Expr:
        """An optional numeric option brings the pseudo-options Enabled<name> and Disabled<name>."""
        for name, off in self._off_values.items():
            operator = {f"Enabled{name}": "!=", name: "!=", f"Disabled{name}": "=="}.get(reference.strip())
            if operator:
                return tree.Compare(operator, tree.Name(name), tree.Const(off))
        name = self._resolve(reference)
        return tree.TRUE if name != ROOT and self._declared[name].numeric else tree.Name(name)

    def _clause(self, text: str) -> Expr:
        if re.search(r"[()=<>]", text) or ("&" in text and "|" in text):
            raise InputError(
                f"'{text}' is not a flat list of options", remedy="Join them all by | or all by &."
            )
        literals = []
        for literal in map(str.strip, re.split(r"[&|]+", text)):
            negated = literal.startswith(("!", "-"))
            selected = self._selected(literal[negated:])
            literals.append(tree.Not(selected) if negated else selected)
        return tree.all_of(literals) if "&" in text else tree.any_of(literals)

    def _comparison(self, text: str, element: Element) -> Expr:
        required, kind = (element.get(key, "").strip().lower() for key in ("req", "exprKind"))
        if required not in ("", "none", "all") or kind not in ("", "pos", "neg"):
            raise InputError(
                "unknown attribute value", remedy='Use req="none" or "all", and exprKind="pos" or "neg".'
            )
        written = parse_expression(re.sub(r"(?<=\b\d),(?=\d)", ".", text))
        expr = self._with_values(written)
        expr = tree.Not(expr) if kind == "neg" else expr
        present = tree.all_of(map(self._selected, tree.names_in(written)))
        return tree.Implies(present, expr) if required == "all" and present != tree.TRUE else expr

    def _with_values(self, expr: Expr) -> Expr:
        """Names as declared, and a numeric option that is off as 0."""
        if not isinstance(expr, tree.Name):
            return tree.map_children(expr, self._with_values)
        if plain_name(expr.name) not in self._names:
            return self._selected(expr.name)
        name = self._resolve(expr.name)
        if self._off_values.get(name):
            return tree.Arithmetic("*", tree.Name(name), self._selected(name))
        return tree.Name(name)

    def _note_unknown_tags(self) -> None:
        unknown = [child.tag for child in self._root if child.tag not in SECTIONS]
        for declared in self._declared.values():
            unknown += [child.tag for child in declared.element if child.tag.lower() not in _OPTION_TAGS]
        for tag in dict.fromkeys(unknown):
            hint = (
                "; constraints on numbers go in <nonBooleanConstraints>"
                if tag == "numericConstraints"
                else ""
            )
            self._notes.append(f"the unknown tag <{tag}> is skipped, as SPL Conqueror skips it{hint}")


def parse_number(text: str) -> int | float:
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"'{text.strip()}' is not a number", remedy="Write it like 16 or 0.5.")
    return plain_number(number)


def numeric_values(element: Element, name: str) -> list[int | float]:
    texts = {child.tag: text for child in element if (text := (child.text or "").strip())}
    ways = [tag for tag in texts if tag in ("values", "stepFunction")]
    if ways and ways[-1] == "values":
        return [parse_number(part) for part in texts["values"].split(";") if part.strip()]
    low, high = (parse_number(texts.get(tag, str(default))) for tag, default in _DEFAULT_BOUNDS.items())
    if low > high or not (ways or low == high):
        raise InputError(
            "the option has no values", remedy="Give <values>, or a range with a <stepFunction>."
        )
    return _steps(texts["stepFunction"], name, low, high) if ways else [low]


def _steps(function: str, name: str, value: int | float, high: float) -> list[int | float]:
    def over_n(expr: tree.Expr) -> tree.Expr:
        return tree.Name("n") if expr == tree.Name(name) else tree.map_children(expr, over_n)

    def space_at(value: float) -> Space:
        return Space((Option("n", Kind.NUMBER, (value,)),))

    step = over_n(parse_expression(re.sub(r"(?<=\d),(?=\d)", ".", function)))
    check_condition(tree.Compare(">", step, tree.Const(0)), space_at(value).by_name)
    values = []
    while value <= high:
        values.append(value)
        following = round(
            float(space_at(value).evaluator(np.zeros((1, 1), np.int32)).number(step)[0][0]), _STEP_DECIMALS
        )
        if value == high:
            break
        if not following > value:
            raise InputError(
                f"the step '{function}' does not grow from {value}", remedy="Use one like n + 1 or n * 2."
            )
        if len(values) > MAX_VALUES_PER_OPTION:
            raise InputError(
                f"the range has over {MAX_VALUES_PER_OPTION:,} values", remedy="Use a larger step."
            )
        value = plain_number(following)
    return values
