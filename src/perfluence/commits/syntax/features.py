"""The features of a whole source file."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from perfluence.commits.syntax import amounts
from perfluence.commits.syntax.languages import NODE_CLASSES, Language
from perfluence.commits.syntax.parsing import first_error_line, kind_names, text
from perfluence.commits.syntax.units import Traits
from perfluence.commits.syntax.vocabulary import IO_NAMES, count_identifiers, heading

if TYPE_CHECKING:
    from tree_sitter import Node

# Frequent nodes with nothing inside that is counted.
_ATOMS = frozenset(
    {"identifier", "type_identifier", "scoped_identifier", "string_literal", "import_declaration"}
    | {"decimal_integer_literal", "integral_type", "void_type", "null_literal", "true", "false"}
)


@dataclass(frozen=True)
class FileFeatures:
    language: str
    characters: int
    lines: int
    #: The number of nodes of each kind, and of each of PACE's classes.
    nodes: Mapping[str, int]
    classes: Mapping[str, int]
    #: The kinds of the nodes in PACE's classes, in source order.
    sequence: list[str]
    identifiers: Mapping[str, int]
    #: The words in the lines that declare its package, imports and classes.
    heading: list[str]
    literals: list[float]
    traits: Traits
    #: The sleeps whose length is written as a number, and that run whenever their function does.
    sleep_seconds: float
    error_line: int | None

    @property
    def statistical(self) -> dict[str, float]:
        """PACE's statistical representation: −log10(nodes ÷ characters), or 0 for none."""
        return {name: math.log10(self.characters / n) if n else 0.0 for name, n in self.classes.items()}


@cache
def _classes_of_kind(language: Language) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name in NODE_CLASSES:
        for kind in language.node_classes[name].split():
            found.setdefault(kind, []).append(name)
    return found


def file_features(root: Node, source: bytes, language: Language) -> FileFeatures:
    code = source.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    identifiers = count_identifiers(source)
    kinds, numbers, loops = _walk(root, language)
    classes_of_kind = _classes_of_kind(language)
    nodes, classes = Counter(kinds), dict.fromkeys(NODE_CLASSES, 0)
    for kind, names in classes_of_kind.items():
        for name in names:
            classes[name] += nodes.get(kind, 0)
    literals = [value for value in map(amounts.number, map(text, numbers)) if value is not None]
    sleeps = _sleeps(root, source, language)
    return FileFeatures(
        language=language.name,
        characters=len(code),
        lines=len(code.splitlines()),
        nodes=nodes,
        classes=classes,
        sequence=list(filter(classes_of_kind.__contains__, kinds)),
        identifiers=identifiers,
        heading=heading(code),
        literals=literals,
        traits=Traits(
            loops=len(loops),
            nesting=_deepest(loops),
            sleeps=len(sleeps),
            io=sum(identifiers[name] for name in IO_NAMES & identifiers.keys()),
            large_literals=sum(value >= amounts.LARGE_LITERAL for value in literals),
        ),
        sleep_seconds=math.fsum(sleep.factor for sleep in sleeps if not sleep.names),
        error_line=first_error_line(root),
    )


def _walk(root: Node, language: Language) -> tuple[list[str], list[Node], list[Node]]:
    """The kinds of all named nodes, the numbers and the loops. Most of the time goes here, so it does little."""
    names, uncounted = kind_names(language), language.uncounted_under
    special = amounts.NUMBERS | language.loops | uncounted.keys()
    kinds, numbers, loops = [], [], []
    # A cursor is faster than `children`, which makes and caches an object for every token.
    cursor: Any = root.walk()
    descend, advance, ascend = cursor.goto_first_child, cursor.goto_next_sibling, cursor.goto_parent
    while True:
        if kind := names[cursor.node.kind_id]:
            if kind in special:
                node = cursor.node
                if kind in amounts.NUMBERS:
                    numbers.append(node)
                elif kind in language.loops:
                    loops.append(node)
                elif (parent := node.parent) and parent.type in uncounted[kind]:
                    kind = "body"
            kinds.append(kind)
            if kind not in _ATOMS and descend():
                continue
        while not advance():
            if not ascend():
                return kinds, numbers, loops


def _deepest(loops: list[Node]) -> int:
    open_until: list[int] = []
    deepest = 0
    for loop in loops:
        open_until = [*(end for end in open_until if end > loop.start_byte), loop.end_byte]
        deepest = max(deepest, len(open_until))
    return deepest


def _sleeps(root: Node, source: bytes, language: Language) -> list[amounts.Amount]:
    """Found from the text, which is quicker than asking every call for its name."""
    found = {}
    for word in (b"leep", b"Timeout(", b"delay("):
        position = source.find(word)
        while position >= 0:
            node = root.descendant_for_byte_range(position, position + 1)
            node = node if node and node.type.endswith("identifier") else None
            while node and node.type not in language.calls:
                node = node.parent
            if node and (seconds := amounts.sleep_seconds(node, language)):
                found[node.id] = seconds.times(_certain_runs(node, language))
            position = source.find(word, position + 1)
    return list(found.values())


def _certain_runs(call: Node, language: Language) -> amounts.Amount:
    """How often a call runs for each run of the outermost function around it; zero if it may not."""
    runs, functions, node = amounts.ONCE, 0, call.parent
    while node:
        functions += node.type in language.functions
        count = amounts.iterations(node) if node.type in language.loops else amounts.ONCE
        if count is None or functions > 1 or node.type in language.optional:
            return amounts.Amount(0.0)
        runs, node = runs.times(count), node.parent
    return runs
