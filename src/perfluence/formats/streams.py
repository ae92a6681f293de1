"""Text of large files, piece by piece."""

import codecs
import io
from collections.abc import Iterator

from perfluence.core.errors import InputError
from perfluence.formats.files import wide_encoding

_CHUNK = 1 << 20


def head_text(stream: io.BufferedReader) -> str:
    """The start of the file, to tell its format by; the stream is left where it was."""
    start = stream.peek(_CHUNK)
    return start.decode(wide_encoding(start) or "utf-8", "replace").replace("\r\n", "\n").replace("\r", "\n")


def text_chunks(stream: io.BufferedReader) -> Iterator[str]:
    """UTF-8, UTF-16 or UTF-32; from the first byte that is not UTF-8 on, Windows-1252."""
    marked = wide_encoding(stream.peek(_CHUNK))
    decoder = codecs.getincrementaldecoder(marked or "utf-8")()
    while chunk := stream.read(_CHUNK):
        try:
            yield decoder.decode(chunk)
        except UnicodeDecodeError as error:
            if marked:
                raise InputError(f"this is not valid {marked} text", remedy="Save it as UTF-8.") from error
            decoder = codecs.getincrementaldecoder("cp1252")("replace")
            yield error.object[: error.start].decode() + decoder.decode(error.object[error.start :])
