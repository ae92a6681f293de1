import gzip
import lzma

import pytest

from perfluence.core.errors import InputError
from perfluence.formats.files import read_text, replacing, write_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress, lzma.compress])
def test_text_is_read_however_it_was_saved(tmp_path, encoding, pack):
    (tmp_path / "file").write_bytes(pack("größe = 1\r\nb\r\n".encode(encoding)))
    assert read_text(tmp_path / "file") == "größe = 1\nb\n"


def test_a_packed_file_is_refused_when_too_large_or_cut_off(tmp_path):
    packed = gzip.compress(b"x" * 5_000_000)
    (tmp_path / "large.gz").write_bytes(packed)
    (tmp_path / "cut.gz").write_bytes(packed[:100])
    with pytest.raises(InputError, match="limit of 1 MiB"):
        read_text(tmp_path / "large.gz", limit=2**20)
    with pytest.raises(InputError, match="damaged"):
        read_text(tmp_path / "cut.gz")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    write_text(tmp_path / "out", "old")
    with pytest.raises(InputError, match="No space"), replacing(tmp_path / "out") as file:
        file.write(b"new")
        raise OSError(28, "No space left on device")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "old")]
