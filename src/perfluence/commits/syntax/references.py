"""What a file refers to. Every file of a repository is scanned for this, so it is not parsed.

An import inside a comment or a string adds a needless link, which at worst marks a test too many.
"""

import re
from typing import NamedTuple

from perfluence.commits.syntax.language import Language

_PYTHON_FROM = re.compile(r"\bfrom[ \t]+([\w.]+)[ \t]+import[ \t]*(\([^)]*\)|(?:\\\r?\n|[^\n#;])*)")
_PYTHON_IMPORT = re.compile(r"(?:^|[;:])[ \t]*import[ \t]+([\w., \t]+)", re.MULTILINE)
_PYTHON_DYNAMIC = re.compile(r"(?:import_module|__import__|importorskip)\(\s*['\"]([\w.]+)")
_JAVA_PACKAGE = re.compile(r"^\s*package\s+([\w.]+)", re.MULTILINE)
_JAVA_IMPORT = re.compile(r"\bimport\s+(?:static\s+)?([\w.*]+)")
_JAVA_CLASS = re.compile(r"\b[A-Z]\w*[a-z]\w*|\b[A-Z][A-Z0-9]{0,5}\b")
_QUOTED = {
    "path": re.compile(r"\b(?:from|import|require)\s*\(?\s*['\"]([^'\"\n]+)['\"]"),
    "go": re.compile(r"^\s*(?:import\s+)?(?:[\w.]+\s+)?\"([\w./~-]+)\"\s*(?://.*)?$", re.MULTILINE),
    "include": re.compile(r"#\s*include\s*[\"<]([^\">\n]+)"),
}
_SPAWNS = re.compile(r"subprocess|os\.system|ProcessBuilder|child_process|os/exec|\bpopen\(")
_STATES_COST = re.compile(r"[sS]leep|setTimeout|\d{5}|\d_000|\d\s*(?:\*\*|<<)\s*\d|\de\d")


class References(NamedTuple):
    imports: list[str]
    #: In Java: the file's package, and the classes it names, which need no import within a package.
    package: str
    classes: list[str]
    #: Whether it starts other programs, and so may run code that it does not import.
    spawns: bool
    #: Whether it may hold a sleep or a long loop.
    states_cost: bool


def references(source: bytes, language: Language) -> References:
    code = source.decode(errors="replace")
    package, classes = "", []
    if language.import_style == "python":
        imports = _python_imports(code)
    elif language.import_style == "java":
        imports = _JAVA_IMPORT.findall(code)
        package = match[1] if (match := _JAVA_PACKAGE.search(code)) else ""
        classes = sorted(set(_JAVA_CLASS.findall(code)) - {name.rpartition(".")[2] for name in imports})
    else:
        imports = _QUOTED[language.import_style].findall(code)
    spawns, states_cost = bool(_SPAWNS.search(code)), bool(_STATES_COST.search(code))
    return References(sorted(set(imports)), package, classes, spawns, states_cost)


def _python_imports(code: str) -> list[str]:
    """Dotted names, of which the last part may be a module or something inside one."""
    found = _PYTHON_DYNAMIC.findall(code)
    for listed in _PYTHON_IMPORT.findall(code):
        found += _first_words(listed)
    for module, listed in _PYTHON_FROM.findall(code):
        prefix = module if module.endswith(".") else module + "."
        found += [prefix + name for name in _first_words(re.sub(r"#.*|[()\\]", " ", listed))]
    return found


def _first_words(listed: str) -> list[str]:
    return [item.split()[0] for item in listed.split(",") if item.strip()]
