"""Numbers that the source states: how long a sleep lasts, and how often a loop runs."""

from __future__ import annotations

import math
import re
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from perfluence.commits.syntax.languages import Language
from perfluence.commits.syntax.parsing import COMMENTS, descendants, text

if TYPE_CHECKING:
    from tree_sitter import Node

NUMBERS = frozenset(
    {"integer", "float", "number", "number_literal", "int_literal", "float_literal", "user_defined_literal"}
    | {"decimal_integer_literal", "decimal_floating_point_literal", "preproc_arg"}
)
#: From here on a literal is more often a size or a count of repetitions than a value under test.
LARGE_LITERAL = 1000
_NAMES = frozenset(
    {"identifier", "attribute", "field_access", "member_expression", "selector_expression"}
    | {"qualified_identifier"}
)
_WRAPPERS = frozenset({"parenthesized_expression", "expression_list", "cast_expression"})
_SEQUENCES = frozenset({"list", "tuple", "set", "array", "expression_list"})
_EXITS = frozenset({"break_statement", "return_statement", "yield"})
_NUMBER = re.compile(r"\s*((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)[a-zA-Z]{0,3}\s*")
_CONVERSION = re.compile(
    r"(of|to)(Nanos|Millis|Seconds|Minutes)|(nano|micro|milli|)seconds|Duration|int|float"
)
_GO_NANOSECONDS = {"time.Microsecond": 1e3, "time.Millisecond": 1e6, "time.Second": 1e9, "time.Minute": 6e10}
# Java's TimeUnit and Duration, and C++'s chrono types and suffixes, overrule a sleep's own unit.
_NAMED_UNITS = tuple(
    (re.compile(pattern), seconds)
    for pattern, seconds in (
        (r"\bNANOSECONDS\b|ofNanos|::nanoseconds|\dns\b", 1e-9),
        (r"\bMICROSECONDS\b|::microseconds|\dus\b", 1e-6),
        (r"\bMILLISECONDS\b|ofMillis|\bmilliseconds\(|\dms\b", 1e-3),
        (r"TimeUnit\.SECONDS|^SECONDS\.|ofSeconds", 1.0),
        (r"TimeUnit\.MINUTES|^MINUTES\.|ofMinutes|::minutes", 60.0),
    )
)
_COUNTING_LOOP = re.compile(
    r"for\s*\(?[^;{]*=\s*(?P<start>\d+)\s*;\s*\w+\s*<(?P<inclusive>=?)[^;]+;\s*(\w+\+\+|\+\+\w+|\w+\s*\+=\s*1\b)"
)
_MEMBER_FIELDS = ("attribute", "property", "field", "name")
_MAX_EXPRESSION_DEPTH = 8


class Amount(NamedTuple):
    """A number times some names, such as 2 × DELAY. The names are looked up later."""

    factor: float
    names: tuple[str, ...] = ()

    def times(self, other: Amount) -> Amount:
        return Amount(self.factor * other.factor, self.names + other.names)


ONCE = Amount(1.0)


@lru_cache(maxsize=1 << 12)
def number(literal: str) -> float | None:
    match = _NUMBER.fullmatch(literal.replace("_", "").replace("'", ""))
    return float(match[1]) if match and math.isfinite(float(match[1])) else None


def last_name(dotted: str) -> str:
    return re.split(r"\.|::|->", dotted)[-1].strip()


def callee(call: Node) -> str:
    """The name of the function or class that is called, without its receiver."""
    for field in ("name", "function", "type", "constructor"):
        if target := call.child_by_field_name(field):
            while inner := next(filter(None, map(target.child_by_field_name, _MEMBER_FIELDS)), None):
                target = inner
            return text(target).partition("<")[0]
    return ""


def arguments(call: Node) -> list[Node]:
    listed = call.child_by_field_name("arguments")
    return [node for node in listed.named_children if node.type not in COMMENTS] if listed else []


def amount(node: Node | None, depth: int = 0) -> Amount | None:
    """The value of an expression, if it is simple enough to tell."""
    if node is None or depth > _MAX_EXPRESSION_DEPTH:
        return None
    kind = node.type
    if kind in NUMBERS:
        value = number(text(node))
        return None if value is None else Amount(value)
    if kind in _NAMES:
        name = text(node)
        return Amount(_GO_NANOSECONDS[name]) if name in _GO_NANOSECONDS else Amount(1.0, (last_name(name),))
    if kind in _WRAPPERS and node.named_children:
        return amount(node.named_children[-1], depth + 1)
    if kind in ("binary_operator", "binary_expression"):
        left, right = (amount(node.child_by_field_name(side), depth + 1) for side in ("left", "right"))
        return _combine(left, text(node.child_by_field_name("operator")), right) if left and right else None
    if len(given := arguments(node)) == 1 and _CONVERSION.fullmatch(callee(node)):
        return amount(given[0], depth + 1)
    return None


def _combine(left: Amount, operator: str, right: Amount) -> Amount | None:
    if operator == "*":
        return left.times(right)
    if operator in ("/", "//") and right.factor and not right.names:
        return Amount(left.factor / right.factor, left.names)
    if left.names or right.names:
        return None
    first, second = left.factor, right.factor
    if operator in ("+", "-"):
        return Amount(first + second if operator == "+" else first - second)
    if 0 <= first <= 1e6 and 0 <= second <= 40 and operator in ("**", "<<"):
        return Amount(first**second if operator == "**" else first * 2**second)
    return None


def sleep_seconds(call: Node, language: Language) -> Amount | None:
    """How long a call waits; None if it is no sleep. A length that cannot be read counts as zero."""
    source = text(call)
    for sleep in language.sleeps:
        if re.match(sleep.call, source):
            length = amount(next(iter(arguments(call)[sleep.argument :]), None)) or Amount(0.0)
            unit = next((seconds for name, seconds in _NAMED_UNITS if name.search(source)), sleep.seconds)
            return length.times(Amount(unit))
    return None


def length(sequence: Node | None) -> Amount | None:
    """The number of items in a written-out list or in a range(...)."""
    if sequence is None:
        return None
    if sequence.type in _SEQUENCES:
        return Amount(float(sum(item.type not in COMMENTS for item in sequence.named_children)))
    if sequence.type != "call" or callee(sequence) != "range":
        return None
    bounds = [amount(argument) for argument in arguments(sequence)]
    if len(bounds) == 1:
        return bounds[0]
    values = [bound.factor for bound in bounds if bound and not bound.names]
    if not values or len(values) < len(bounds):
        return None
    step = values[2] if len(values) > 2 else 1
    return Amount(max(0.0, (values[1] - values[0]) / step)) if step else None


def iterations(loop: Node) -> Amount | None:
    """How often a loop's body runs; None if that is not stated, or if the loop may end early."""
    count = _stated_iterations(loop)
    if count is None or any(node.type in _EXITS for node in descendants(loop)):
        return None
    return count


def _stated_iterations(loop: Node) -> Amount | None:
    clauses = {child.type: child for child in loop.named_children}
    if clause := clauses.get("range_clause"):
        return amount(clause.child_by_field_name("right"))
    if sequence := clauses.get("for_in_clause", loop).child_by_field_name("right"):
        lazy = loop.type == "generator_expression" and not (loop.parent and loop.parent.type == "call")
        return None if lazy else length(sequence)
    header = _COUNTING_LOOP.match(text(loop))
    condition = clauses.get("for_clause", loop).child_by_field_name("condition")
    if not header or not condition:
        return None
    if condition.type == "expression_statement":
        condition = condition.named_children[0]
    bound = amount(condition.child_by_field_name("right"))
    if bound is None or bound.names:
        return bound
    return Amount(max(0.0, bound.factor - float(header["start"]) + len(header["inclusive"])))
