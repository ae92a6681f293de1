"""Text with {placeholders}.

`{{` is a literal brace, and so is the `}}` that closes it. Braces around anything that cannot be a name, as
in JSON or awk, stay as they are.
"""

import re
from collections.abc import Callable, Collection, Iterator

from perfluence.core.errors import InputError, suggest

_BRACES = re.compile(r"\{\{|\{(?P<name>\w[\w.+-]*(?: [\w.+-]+)*)\}|\{|\}")


def _pieces(text: str) -> Iterator[tuple[str, bool]]:
    """Each piece of `text`, and whether it is the name of a placeholder."""
    open_braces: list[str] = []
    position = 0
    while match := _BRACES.search(text, position):
        yield text[position : match.start()], False
        position = match.end()
        if match["name"]:
            yield match["name"], True
            continue
        yield match[0][0], False
        if match[0] != "}":
            open_braces.append(match[0])
        elif (open_braces.pop() if open_braces else "{{") == "{{" and text.startswith("}", position):
            position += 1
    yield text[position:], False


def escape_braces(text: str) -> str:
    """Written so that none of its braces makes a placeholder."""
    return text.replace("{", "{{").replace("}", "}}")


def placeholders_in(text: str) -> tuple[str, ...]:
    return tuple(piece for piece, is_name in _pieces(text) if is_name)


def fill(text: str, value_of: Callable[[str], str]) -> str:
    """One pass, so that braces in a value stay text."""
    return "".join(value_of(piece) if is_name else piece for piece, is_name in _pieces(text))


def check_placeholders(text: str, known: Collection[str]) -> None:
    for name in placeholders_in(text):
        if name not in known:
            raise InputError(
                f"there is no placeholder {{{name}}} here",
                remedy=f"{suggest(name, known)} For a literal brace, write {{{{.",
            )
