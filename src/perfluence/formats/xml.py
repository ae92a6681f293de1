"""XML within limits: no entities, bounded nesting, and errors that name the line."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Protocol
from xml.etree import ElementTree
from xml.parsers import expat

from perfluence.core.errors import InputError
from perfluence.core.limits import MAX_NESTING


class Listener(Protocol):
    """Hears a document's parts in order. Tags come without their namespace prefix."""

    def start(self, tag: str, attributes: dict[str, str], line: int) -> None: ...

    def text(self, text: str) -> None: ...

    def end(self, tag: str) -> None: ...


def stream_xml(chunks: Iterable[str], listener: Listener) -> None:
    """Parse text that has been decoded already, whatever encoding it declares."""
    parser = expat.ParserCreate()
    parser.buffer_text = True
    depth = 0
    skipped, chunks = _without_leading_space(iter(chunks))

    def refuse(cause: str, remedy: str) -> InputError:
        return InputError(cause, where=f"line {parser.CurrentLineNumber + skipped}", remedy=remedy)

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > MAX_NESTING:
            raise refuse(f"the XML is nested deeper than the limit of {MAX_NESTING} levels", "Flatten it.")
        listener.start(tag.rpartition(":")[2], attributes, parser.CurrentLineNumber + skipped)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        listener.end(tag.rpartition(":")[2])

    def entity(name: str, *_: object) -> None:
        raise refuse(
            f"the XML entity '{name}' is not expanded", "Write its text out, and remove the DOCTYPE."
        )

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = listener.text
    parser.EntityDeclHandler = parser.SkippedEntityHandler = entity
    try:
        for chunk in chunks:
            parser.Parse(chunk, False)
        parser.Parse("", True)
    except expat.ExpatError as error:
        raise InputError(
            f"this is not well-formed XML ({expat.ErrorString(error.code)})",
            where=f"line {error.lineno + skipped}",
            remedy="Mend it there; if the file was cut off, write it again.",
        ) from None
    except UnicodeEncodeError:
        raise refuse("this is not valid Unicode text", "Save it as UTF-8.") from None


def _without_leading_space(chunks: Iterator[str]) -> tuple[int, Iterator[str]]:
    """Editors leave blank lines above the declaration, which XML forbids. Also gives their number."""
    first = next(chunks, "")
    rest = first.lstrip("\ufeff \t\r\n")
    return first.count("\n", 0, len(first) - len(rest)), itertools.chain([rest], chunks)


class _TreeListener:
    def __init__(self) -> None:
        self.builder = ElementTree.TreeBuilder()

    def start(self, tag: str, attributes: dict[str, str], line: int) -> None:
        self.builder.start(tag, attributes)

    def text(self, text: str) -> None:
        self.builder.data(text)

    def end(self, tag: str) -> None:
        self.builder.end(tag)


def parse_xml(text: str) -> ElementTree.Element:
    """The root of the whole tree."""
    listener = _TreeListener()
    stream_xml([text], listener)
    return listener.builder.close()
