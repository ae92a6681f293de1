"""What has to be known about a programming language."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple

#: The five classes of syntax nodes in Table 1 of the PACE paper.
NODE_CLASSES = ("statements", "controls", "expressions", "invocations", "declarations")


class RunsWhen(StrEnum):
    """When a test runner runs a piece of code."""

    TEST = "test"
    EACH = "each"  # around every test
    ONCE = "once"  # once for the file
    CALLED = "called"


class Sleep(NamedTuple):
    """A call that waits: a pattern for its text, which argument says how long, and that one's unit."""

    call: str
    argument: int
    seconds: float


@dataclass(frozen=True, eq=False)
class Language:
    """Node kinds are those of the language's tree-sitter grammar; patterns are regular expressions."""

    name: str
    suffixes: tuple[str, ...]
    #: The grammar's module and the function in it.
    grammar: tuple[str, str]
    #: Node kinds by class of `NODE_CLASSES`, separated by spaces.
    node_classes: Mapping[str, str]
    functions: frozenset[str]
    classes: frozenset[str]
    calls: frozenset[str]
    loops: frozenset[str]
    #: Nodes whose content may never run: branches, handlers and functions kept for later.
    optional: frozenset[str]
    #: For each kind of assignment, the fields that hold its name and its value.
    assignments: Mapping[str, tuple[str, str]]
    sleeps: tuple[Sleep, ...]
    #: The rough cost of one pass through a simple loop.
    seconds_per_iteration: float
    test_file: re.Pattern[str]
    #: Searched in a function's annotations followed by a line with its name. The first match decides.
    roles: tuple[tuple[RunsWhen, re.Pattern[str]], ...]
    import_style: Literal["python", "java", "path", "go", "include"]
    #: Calls such as describe("title", ...) that group tests, and those that declare one.
    suite_calls: frozenset[str] = frozenset()
    test_calls: Mapping[str, RunsWhen] = field(default_factory=dict)
    #: Whether a test's parameters name functions that run before it, as pytest's fixtures do.
    has_fixtures: bool = False
    #: Node kinds that count as no class under these parents.
    uncounted_under: Mapping[str, frozenset[str]] = field(default_factory=dict)
