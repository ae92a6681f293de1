import gzip
import lzma
import statistics
from dataclasses import replace

import numpy as np
import pytest

from perfluence.core import words
from perfluence.core.errors import InputError
from perfluence.core.metric import TIME
from perfluence.core.quantities import parse_duration, parse_percent, parse_size
from perfluence.data.dataset import Dataset, pool
from perfluence.data.placeholders import fill
from perfluence.formats.files import read_text, replacing, write_text
from perfluence.spaces.option import Option
from perfluence.spaces.space import Space


def test_pooling_leaves_failures_out_of_the_mean():
    codes = np.array([[1], [0], [1], [1], [0], [1]])
    data = Dataset.of(
        Space((Option("a"),)), codes, {TIME: np.array([1, 9, 2, 6, 9, 50.0])}, status=[0, 1, 0, 0, 2, 1]
    )
    cells = pool(data)
    assert cells.codes.tolist() == [[1], [0]]
    assert cells.mean[0] == 3
    assert np.isnan(cells.mean[1])
    assert cells.deviation[0] == pytest.approx(statistics.stdev([1, 2, 6]))
    assert (cells.count.tolist(), cells.failed.tolist(), cells.timeouts.tolist()) == ([3, 0], [1, 1], [0, 1])


def test_pooled_summaries_equal_the_raw_runs():
    groups = [[1.0, 2.0, 4.0], [3.0, 7.0]]
    means = np.array([statistics.mean(group) for group in groups])
    data = Dataset.of(Space((Option("a"),)), np.zeros((2, 1)), {TIME: means})
    deviations = np.array([statistics.stdev(group) for group in groups]) / means
    cells = pool(replace(data, repetitions=np.array([3, 2]), deviations={"time": deviations}))
    assert (cells.mean[0], cells.deviation[0]) == pytest.approx((3.4, statistics.stdev([1, 2, 4, 3, 7])))


def test_quantities():
    assert [parse_duration(text) for text in ("90", "10m", "1h30m", "250 ms", 2)] == [90, 600, 5400, 0.25, 2]
    assert [parse_percent(text) for text in ("150%", "0.5%", "0 %", 0.05)] == [1.5, 0.005, 0, 0.05]
    assert [parse_size(text) for text in ("512MB", "2GiB")] == [512_000_000, 2**31]


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        (parse_percent, "-5%"),
        (parse_percent, "5"),
        (parse_duration, "soon"),
        (parse_duration, "0"),
        (parse_size, ""),
    ],
)
def test_a_bad_quantity_is_refused(parse, text):
    with pytest.raises(InputError, match=text or "size"):
        parse(text)


@pytest.mark.parametrize(
    ("text", "filled"),
    [
        ("-t{a}", "-t<a>"),
        ("{{a}}", "{a}"),
        ("{{{a}}}", "{<a>}"),
        ('{"x": {"y": {a}}}', '{"x": {"y": <a>}}'),
        ('{{"x": {{"y": {a}}}}}', '{"x": {"y": <a>}}'),
        ("awk '{print $1}'", "awk '{print $1}'"),
    ],
)
def test_placeholders(text, filled):
    assert fill(text, "<{}>".format) == filled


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


def test_numbers_in_words():
    assert words.quantity(0.01234, "s") == "12.3 ms"
    assert words.quantity(2_500_000, "B") == "2.5 MB"
    assert words.percent_with_interval(0.2, 0.18, 0.22) == "+20 % (18 to 22)"
