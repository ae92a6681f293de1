"""An input file that is read once: first its start, to tell the format by, then all of it."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from perfluence.core.errors import InputError, located
from perfluence.core.limits import MAX_TEXT_BYTES
from perfluence.formats.files import PathLike, decode, open_input, plain_suffix
from perfluence.formats.json import parse_json

_CHUNK = 1 << 20
_SAFE_END = re.compile(rb"[^\r\x80-\xff]*")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


class InputFile:
    """Take either `content`, and what is made from it, or `chunks()`. A pipe works too."""

    def __init__(self, path: PathLike, stream: io.BufferedIOBase) -> None:
        self.path = Path(path)
        self._stream = stream
        self._start = self._read_block()

    def _read_block(self) -> bytes:
        """About a megabyte, which ends between two characters and not within a line end."""
        block = bytearray(self._stream.read(_CHUNK))
        while (
            not _SAFE_END.fullmatch(block[-4:]) and len(block) < 2 * _CHUNK and (more := self._stream.read(4))
        ):
            block += more
        return bytes(block)

    @cached_property
    def head(self) -> str:
        try:
            return decode(self._start, str(self.path)).lstrip("\ufeff")
        except InputError:  # a workbook or a damaged file has a format too, and its reader reports on it
            return self._start.decode("ascii", "replace")

    @property
    def is_xml(self) -> bool:
        start = self.head.lstrip()[:2]
        return start[:1] == "<" and (start[1:].isalpha() or start[1:] in ("?", "!"))

    @property
    def is_json(self) -> bool:
        start = self.head.lstrip()
        if plain_suffix(self.path) == ".json" and start:
            return True
        return start[:1] in ("{", "[") and start[1:].lstrip()[:1] in ('"', "{", "[", "]", "}", "")

    @cached_property
    def content(self) -> bytes:
        content = self._start + self._stream.read(MAX_TEXT_BYTES)
        if len(content) > MAX_TEXT_BYTES:
            raise InputError(
                f"its content is over the limit of {MAX_TEXT_BYTES // 1024**2} MiB", remedy="Split it."
            )
        return content

    @cached_property
    def text(self) -> str:
        return decode(self.content, str(self.path))

    @cached_property
    def document(self) -> Any:
        """None unless the file is JSON."""
        return parse_json(self.text) if self.is_json else None

    def chunks(self) -> Iterator[str]:
        """The text, block by block. The file's first bytes go before each, as they hold any byte-order mark."""
        where, first = str(self.path), self._start[:4]
        yield decode(self._start, where)
        while block := self._read_block():
            yield decode(first + block, where)[len(decode(first, where)) :]


@contextmanager
def open_file(path: PathLike) -> Iterator[InputFile]:
    """Errors raised while it is open name the file."""
    with located(str(path)), open_input(path) as stream:
        yield InputFile(path, stream)


def without_colours(text: str) -> str:
    """Text copied from a terminal or a CI log may hold its colour codes."""
    return _COLOUR.sub("", text) if "\x1b" in text else text
