"""XML within limits: no entities, bounded nesting, and errors that name the line."""

import itertools
from collections.abc import Iterable
from typing import Protocol
from xml.etree import ElementTree
from xml.parsers import expat

from perfluence.core.errors import InputError
from perfluence.core.limits import MAX_NESTING


class Listener(Protocol):
    """Receives a document's parts in order, as a TreeBuilder does. Tags come without their namespace prefix."""

    def open(self, tag: str, attributes: dict[str, str], line: int) -> None: ...

    def data(self, text: str, /) -> None: ...

    def end(self, tag: str, /) -> object: ...


def stream_xml(chunks: Iterable[str], listener: Listener) -> None:
    """Parse text that has been decoded already, whatever encoding it declares."""
    parser = expat.ParserCreate()
    parser.buffer_text = True
    depth = 0
    # Editors leave blank lines above the declaration, which XML forbids.
    chunks = iter(chunks)
    first = next(chunks, "")
    stripped = first.lstrip("\ufeff \t\r\n")
    skipped = first.count("\n", 0, len(first) - len(stripped))

    def refuse(cause: str, remedy: str) -> InputError:
        return InputError(cause, where=f"line {parser.CurrentLineNumber + skipped}", remedy=remedy)

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > MAX_NESTING:
            raise refuse(f"the XML is nested deeper than the limit of {MAX_NESTING} levels", "Flatten it.")
        listener.open(tag.rpartition(":")[2], attributes, parser.CurrentLineNumber + skipped)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        listener.end(tag.rpartition(":")[2])

    def entity(name: str, *_: object) -> None:
        raise refuse(
            f"the XML entity '{name}' is not expanded", "Write its text out, and remove the DOCTYPE."
        )

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = listener.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = entity
    try:
        for chunk in itertools.chain([stripped], chunks):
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


class _TreeListener(ElementTree.TreeBuilder):
    def open(self, tag: str, attributes: dict[str, str], line: int) -> None:
        self.start(tag, attributes)


def parse_xml(text: str) -> ElementTree.Element:
    """The root of the whole tree."""
    listener = _TreeListener()
    stream_xml([text], listener)
    return listener.close()
