"""The words in identifiers, and those that hint at slow work in any language."""

import re
import string
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

IDENTIFIER = re.compile(r"[A-Za-z_]\w+", re.ASCII)
_ONLY_WORDS = re.sub(rb"\W", b" ", bytes(range(256)))
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_HEADING = re.compile(
    r"\n(?:public |abstract |final |export )*(class|package|import|from|#include) ([^{;\n]*)"
)
_DOTTED = re.compile(r"\w[\w./]*")

_IO_NAMES = """
    open fopen fread fwrite fsync read_text write_text read_bytes write_bytes readFile readFileSync
    writeFile writeFileSync ReadFile WriteFile readAllBytes readAllLines FileInputStream FileOutputStream
    FileReader FileWriter RandomAccessFile ifstream ofstream mkdtemp TemporaryDirectory NamedTemporaryFile
    createTempFile copytree rmtree socket Socket ServerSocket connect getConnection openConnection urlopen
    fetch Dial Listen execute executeQuery executeUpdate Popen popen check_call check_output
    ProcessBuilder spawn spawnSync execSync fork subprocess requests
"""
#: Calls and classes that reach files, the network, a database or another process.
IO_NAMES = frozenset(_IO_NAMES.split())


def terms(identifiers: Iterable[str]) -> list[str]:
    """Each identifier and each word in one, once: readHTTPBody also gives ~read, ~http and ~body."""
    return list(dict.fromkeys(term for identifier in identifiers for term in _terms(identifier)))


def count_identifiers(source: bytes) -> dict[str, int]:
    """As `IDENTIFIER` finds them. Splitting the text is several times quicker than searching it."""
    found: dict[str, int] = {}
    for token, count in Counter(source.translate(_ONLY_WORDS).decode().split()).items():
        name = token.lstrip(string.digits)
        if len(name) > 1:
            found[name] = found.get(name, 0) + count
    return found


def heading(code: str) -> list[str]:
    """What a file imports, by its whole names, and the terms in its package and class declarations."""
    found: list[str] = []
    for keyword, rest in _HEADING.findall("\n" + code):
        found += terms(IDENTIFIER.findall(rest)) if keyword in ("class", "package") else _DOTTED.findall(rest)
    return list(dict.fromkeys(found))


@lru_cache(maxsize=1 << 16)
def _terms(identifier: str) -> tuple[str, ...]:
    return identifier, *(f"~{word.lower()}" for word in _WORD.findall(identifier) if len(word) > 1)
