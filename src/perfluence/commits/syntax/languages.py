"""What has to be known about a programming language, and the table of languages."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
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


def _kinds(names: str) -> frozenset[str]:
    return frozenset(names.split())


def _roles(**patterns: str) -> tuple[tuple[RunsWhen, re.Pattern[str]], ...]:
    return tuple((RunsWhen(role), re.compile(pattern, re.MULTILINE)) for role, pattern in patterns.items())


JAVA = Language(
    name="java",
    suffixes=(".java",),
    grammar=("tree_sitter_java", "language"),
    # The counterparts of the javalang nodes that the paper lists.
    node_classes={
        "statements": "if_statement while_statement do_statement assert_statement switch_expression "
        "for_statement enhanced_for_statement continue_statement return_statement throw_statement "
        "synchronized_statement try_statement try_with_resources_statement break_statement block "
        "binary_expression instanceof_expression catch_clause",
        "controls": "for_statement enhanced_for_statement",
        "expressions": "expression_statement explicit_constructor_invocation ternary_expression "
        "lambda_expression",
        "invocations": "method_invocation explicit_constructor_invocation array_access method_reference "
        "annotation_type_element_declaration",
        "declarations": "field_declaration method_declaration constructor_declaration package_declaration "
        "class_declaration record_declaration enum_declaration interface_declaration "
        "annotation_type_declaration constant_declaration local_variable_declaration enum_constant "
        "variable_declarator",
    },
    # To javalang these bodies are lists of statements, and not block statements.
    uncounted_under={
        "block": _kinds(
            "method_declaration try_statement try_with_resources_statement catch_clause finally_clause "
            "synchronized_statement lambda_expression static_initializer class_body"
        )
    },
    functions=_kinds("method_declaration constructor_declaration"),
    classes=_kinds("class_declaration enum_declaration interface_declaration record_declaration"),
    calls=_kinds("method_invocation object_creation_expression"),
    loops=_kinds("for_statement enhanced_for_statement while_statement do_statement"),
    optional=_kinds("if_statement switch_expression catch_clause ternary_expression lambda_expression"),
    assignments={"variable_declarator": ("name", "value")},
    sleeps=(Sleep(r"((\w+\.)*(Thread|[A-Z]+S)\.)?sleep(Uninterruptibly)?\(", 0, 1e-3),),
    seconds_per_iteration=2e-9,
    test_file=re.compile(r"(^|/)(Test\w*|\w*(Tests?|TestCase|IT))\.java$|(^|/)src/test/"),
    roles=_roles(
        test=r"@(\w+\.)*\w*Test(Factory|Template)?\b|^test\w*\Z",
        once=r"@(Before|After)(All|Class)\b",
        each=r"@(Before|After)(Each|Method)?\b|^(setUp|tearDown)\Z",
    ),
    import_style="java",
)

PYTHON = Language(
    name="python",
    suffixes=(".py",),
    grammar=("tree_sitter_python", "language"),
    node_classes={
        "statements": "if_statement elif_clause while_statement assert_statement match_statement "
        "for_statement continue_statement return_statement raise_statement with_statement try_statement "
        "break_statement binary_operator boolean_operator comparison_operator except_clause",
        "controls": "for_statement for_in_clause",
        "expressions": "expression_statement conditional_expression lambda",
        "invocations": "call subscript",
        "declarations": "function_definition class_definition assignment",
    },
    functions=_kinds("function_definition"),
    classes=_kinds("class_definition"),
    calls=_kinds("call"),
    loops=_kinds(
        "for_statement while_statement list_comprehension set_comprehension dictionary_comprehension "
        "generator_expression"
    ),
    optional=_kinds("if_statement match_statement except_clause conditional_expression lambda"),
    assignments={"assignment": ("left", "right")},
    sleeps=(Sleep(r"((t|_*time|asyncio|anyio|trio|gevent|eventlet)\.)?_?sleep\(", 0, 1.0),),
    seconds_per_iteration=5e-8,
    test_file=re.compile(r"(^|/)(test_[^/]*|[^/]*_tests?|tests?)\.py$|(^|/)tests?/(?!(.*/)?conftest\.py)"),
    roles=_roles(
        once=r"fixture\([^@]*scope\s*=\s*.(session|package|module|class)"
        r"|^((setUp|tearDown)(Class|Module)|(setup|teardown)_(class|module))\Z",
        each=r"autouse\s*=\s*True|^(setUp|tearDown|async(SetUp|TearDown)|(setup|teardown)_(method|function))\Z",
        called=r"@(\w+\.)?fixture\b",
        test=r"^test\w*\Z",
    ),
    import_style="python",
    has_fixtures=True,
)

JAVASCRIPT = Language(
    name="javascript",
    suffixes=(".js", ".jsx", ".mjs", ".cjs"),
    grammar=("tree_sitter_javascript", "language"),
    node_classes={
        "statements": "if_statement while_statement do_statement switch_statement for_statement "
        "for_in_statement continue_statement return_statement throw_statement try_statement break_statement "
        "binary_expression catch_clause",
        "controls": "for_statement for_in_statement",
        "expressions": "expression_statement ternary_expression arrow_function function_expression",
        "invocations": "call_expression subscript_expression",
        "declarations": "function_declaration generator_function_declaration method_definition "
        "class_declaration field_definition public_field_definition lexical_declaration variable_declaration "
        "variable_declarator interface_declaration enum_declaration type_alias_declaration",
    },
    functions=_kinds("function_declaration generator_function_declaration method_definition"),
    classes=_kinds("class_declaration"),
    calls=_kinds("call_expression new_expression"),
    loops=_kinds("for_statement for_in_statement while_statement do_statement"),
    optional=_kinds("if_statement switch_statement catch_clause ternary_expression"),
    assignments={"variable_declarator": ("name", "value")},
    # A timer holds a test up only when the test waits for it, through a promise's `resolve` or `done`.
    sleeps=(
        Sleep(r"setTimeout\(\s*(\(\)\s*=>\s*)?(r|res|resolve|done|ok)\b", 1, 1e-3),
        Sleep(r"(\w+\.)?(sleep|delay|waitForTimeout|setTimeout(?=\(\s*\d))\(", 0, 1e-3),
    ),
    seconds_per_iteration=2e-9,
    test_file=re.compile(r"[._-](test|spec)\.\w+$|(^|/)(__tests__|tests?)/"),
    roles=(),
    import_style="path",
    suite_calls=_kinds("describe suite context"),
    test_calls={
        **dict.fromkeys(("it", "test"), RunsWhen.TEST),
        **dict.fromkeys(("beforeEach", "afterEach"), RunsWhen.EACH),
        **dict.fromkeys(("beforeAll", "afterAll", "before", "after"), RunsWhen.ONCE),
    },
)

TYPESCRIPT = replace(
    JAVASCRIPT,
    name="typescript",
    suffixes=(".ts", ".mts", ".cts"),
    grammar=("tree_sitter_typescript", "language_typescript"),
)
TSX = replace(TYPESCRIPT, suffixes=(".tsx",), grammar=("tree_sitter_typescript", "language_tsx"))

GO = Language(
    name="go",
    suffixes=(".go",),
    grammar=("tree_sitter_go", "language"),
    node_classes={
        "statements": "if_statement for_statement expression_switch_statement type_switch_statement "
        "select_statement continue_statement return_statement break_statement go_statement defer_statement "
        "binary_expression",
        "controls": "for_clause range_clause",
        "expressions": "expression_statement assignment_statement inc_statement dec_statement func_literal",
        "invocations": "call_expression index_expression",
        "declarations": "package_clause function_declaration method_declaration type_spec field_declaration "
        "var_spec const_spec short_var_declaration",
    },
    functions=_kinds("function_declaration method_declaration"),
    classes=frozenset(),
    calls=_kinds("call_expression"),
    loops=_kinds("for_statement"),
    optional=_kinds(
        "if_statement expression_switch_statement type_switch_statement select_statement go_statement"
    ),
    assignments={
        "const_spec": ("name", "value"),
        "var_spec": ("name", "value"),
        "short_var_declaration": ("left", "right"),
    },
    sleeps=(Sleep(r"time\.Sleep\(", 0, 1e-9),),
    seconds_per_iteration=1e-9,
    test_file=re.compile(r"_test\.go$"),
    roles=_roles(once=r"^(TestMain|init)\Z", test=r"^(Test|Example|Fuzz)\w*\Z"),
    import_style="go",
)

C = Language(
    name="c",
    suffixes=(".c",),
    grammar=("tree_sitter_c", "language"),
    node_classes={
        "statements": "if_statement while_statement do_statement switch_statement for_statement "
        "for_range_loop continue_statement return_statement throw_statement try_statement break_statement "
        "goto_statement binary_expression catch_clause",
        "controls": "for_statement for_range_loop",
        "expressions": "expression_statement conditional_expression lambda_expression",
        "invocations": "call_expression subscript_expression",
        "declarations": "function_definition declaration field_declaration init_declarator type_definition "
        "enumerator field_declaration_list namespace_definition",
    },
    functions=_kinds("function_definition"),
    classes=_kinds("class_specifier"),
    calls=_kinds("call_expression"),
    loops=_kinds("for_statement for_range_loop while_statement do_statement"),
    optional=_kinds("if_statement switch_statement catch_clause conditional_expression lambda_expression"),
    assignments={"init_declarator": ("declarator", "value"), "preproc_def": ("name", "value")},
    sleeps=(
        Sleep(r"(::)?sleep\(|(\w+::)*sleep_for\(", 0, 1.0),
        Sleep(r"(::)?Sleep\(", 0, 1e-3),
        Sleep(r"(::)?usleep\(", 0, 1e-6),
    ),
    seconds_per_iteration=1e-9,
    test_file=re.compile(r"((^|/)test_[^/]*|[_-](unit)?tests?|Tests?|(^|/)tests?/.*)\.c\w*$"),
    roles=_roles(test=r"^(TYPED_)?TEST(_[FP])?$|^test_\w*\Z", each=r"^([sS]etUp|[tT]earDown)\Z"),
    import_style="include",
)

# A ".h" file may hold either language, and the C++ grammar reads nearly all C.
CPP = replace(
    C,
    name="c++",
    suffixes=(".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx"),
    grammar=("tree_sitter_cpp", "language"),
)

LANGUAGES = (JAVA, PYTHON, JAVASCRIPT, TYPESCRIPT, TSX, GO, C, CPP)
_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes}
SUFFIXES = tuple(_BY_SUFFIX)


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(path[path.rfind(".") :].lower())


def is_test_file(path: str) -> bool:
    language = language_of(path)
    return language is not None and language.test_file.search(path) is not None
