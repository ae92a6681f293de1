import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from perfluence.core.metric import Metric
from perfluence.data.study import MetricSource
from perfluence.measure import metrics
from perfluence.measure.stages import Environment, StageError


@pytest.fixture
def read(tmp_path):
    def call(out, err=b"", **source):
        (tmp_path / "out").write_bytes(out)
        (tmp_path / "err").write_bytes(err)
        places = {
            "study.dir": str(tmp_path),
            "run.stdout": f"{tmp_path}/out",
            "run.stderr": f"{tmp_path}/err",
        }
        return metrics.read_metrics([MetricSource(Metric("m"), **source)], Environment(places, {}, {}), {})[
            "m"
        ]

    return call


@pytest.mark.parametrize(
    ("reduce", "expected"),
    [
        ("last", 2),
        ("first", 4),
        ("mean", 5),
        ("median", 4),
        ("min", 2),
        ("max", 9),
        ("sum", 15),
        ("p75", 6.5),
    ],
)
def test_reductions(read, reduce, expected):
    assert read(b"4 ms\n\xff\x00\n9 ms\r2 ms", regex=r"^(\d+) ms", reduce=reduce) == expected


@pytest.mark.parametrize(
    ("text", "expected"), [("1,500.25", 1500.25), ("0,25", 0.25), ("1e3", 1000), ("-2", -2)]
)
def test_numbers_as_programs_print_them_also_on_stderr(read, text, expected):
    assert read(b"", f"v={text}".encode(), regex=r"v=(\S+)") == expected


@pytest.mark.parametrize(
    ("text", "key", "expected"),
    [
        ('{\n"a": {"b": 3}}', "a.b", 3),
        ('{"a.b": "4"}', "a.b", 4),
        ('{"r": [{"t": 1}, {"t": 2}]}', "r[0].t", 1),
        ('{"r": [{"t": 1}, {"t": 2}]}', "r.t", 2),
        ('starting\n{"t": 5}\n{"t": 6}\n{"u": 7}', "t", 6),
    ],
)
def test_json(read, text, key, expected):
    assert read(text.encode(), json=key) == expected


def test_size(read):
    assert read(b"12345", size="out") == 5


@pytest.mark.parametrize(
    ("out", "source"),
    [
        (b"v=nan", {"regex": r"v=(\S+)"}),
        (b"", {"regex": "(1)"}),
        (b'{"t": true}', {"json": "t"}),
        (b"[" * 100_000, {"json": "t"}),
        (b"", {"size": "absent"}),
    ],
    ids=["nan", "no match", "not a number", "deep", "no file"],
)
def test_an_unreadable_metric_is_never_a_number(read, out, source):
    with pytest.raises(StageError, match="metric 'm' cannot be read"):
        read(out, **source)


@given(st.lists(st.sampled_from(["t=1\n", "t=234\n", "xt=5\n", "\n", "....."]), max_size=60).map("".join))
def test_searching_in_pieces_finds_what_one_search_finds(tmp_path_factory, text):
    path, pattern = tmp_path_factory.getbasetemp() / "pieces", re.compile(r"^t=(\d+)", re.MULTILINE)
    path.write_text(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(metrics, "_PIECE", 16)
        patch.setattr(metrics, "_OVERLAP", 8)
        assert list(metrics._matches(pattern, path)) == pattern.findall(text)
