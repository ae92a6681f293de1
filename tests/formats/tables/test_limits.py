"""Any input gives a value or our own error, and quickly."""

import contextlib
import gzip
import io
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from perfluence.core.errors import InputError
from perfluence.core.limits import MAX_NESTING
from perfluence.core.numbers import Numerals
from perfluence.formats import files, grid, workbook
from perfluence.formats.json import parse_json
from perfluence.formats.xml import parse_xml
from perfluence.session.api.load import load


@pytest.mark.parametrize(
    "declaration",
    ['<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">', '<!ENTITY b SYSTEM "other.xml">', '<!ENTITY % b "x">'],
)
def test_xml_entities_are_not_expanded(declaration):
    with pytest.raises(InputError, match=r"line 2.*entity"):
        parse_xml(f"<!DOCTYPE r [\n{declaration}]><r>&b;</r>")


def test_xml_knows_its_lines_and_ignores_a_wrong_declaration():
    root = parse_xml('\n<?xml version="1.0" encoding="UTF-16"?>\n<a>\n<b>é &lt;</b></a>')
    assert root[0].text == "é <"
    with pytest.raises(InputError, match="line 3"):
        parse_xml("<a>\n<b>\n</a>")


@pytest.mark.parametrize(
    ("parse", "opening", "closing"), [(parse_xml, "<a>", "</a>"), (parse_json, "[", "]")]
)
def test_nesting_is_limited(parse, opening, closing):
    assert parse(opening * MAX_NESTING + closing * MAX_NESTING) is not None
    for depth in (MAX_NESTING + 1, 100_000):
        with pytest.raises(InputError, match=f"limit of {MAX_NESTING}"):
            parse(opening * depth + closing * depth)


@pytest.mark.parametrize(
    ("text", "message"),
    [('{\n"a": 1,\n}', "line 3|line 2"), ('{"a": 1, "a": 2}', "twice"), ("9" * 5000, "digits")],
)
def test_bad_json_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_json(text)


def zipped(text):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", text)
    return content.getvalue()


@pytest.mark.parametrize(
    ("module", "limit", "content"),
    [
        (files, "MAX_TEXT_BYTES", gzip.compress(b"a,time\n" + b"0,1.5\n" * 1000)),
        (workbook, "MAX_TEXT_BYTES", zipped(" " * 5000)),
        (grid, "MAX_CELLS", "a,time\n" + "0,1.5\n" * 1000),
        (grid, "MAX_OPTIONS", ",".join(f"o{k}" for k in range(2000)) + "\n" + "1," * 1999 + "1\n"),
    ],
    ids=["text", "workbook", "cells", "columns"],
)
def test_what_is_over_a_limit_is_refused(write, monkeypatch, module, limit, content):
    monkeypatch.setattr(module, limit, 1000)
    with pytest.raises(InputError, match="over the limit"):
        load(write(content))


def test_a_workbook_with_entities_is_refused(write):
    with pytest.raises(InputError, match="entities"):
        load(write(zipped('<!DOCTYPE r [<!ENTITY a "x">]><r/>')))


NAMES = [
    "a",
    "a_1",
    "a_2",
    "level",
    "time",
    "cpu",
    "version",
    "workload",
    "workloads",
    "repetition",
    "status",
    "",
]
NAMES += ["time.unit", "time.better", "time.deviation", "version.order", "repetition.count", "status.limit"]
CELLS = [
    "0",
    "1",
    "1",
    "2",
    "1.5",
    "1,234",
    "-3",
    "1e308",
    "1e-320",
    "",
    "",
    "x",
    "ok",
    "failed",
    "skipped",
    "12 ms",
]
CELLS += ["3 %", "NaN", "yes", '"', "# c", "Total", "---", "none", "1:30", "'", "(s)"]
FLAGS = [
    {},
    {},
    {"metric": "time"},
    {"options": ["a"]},
    {"workloads": "a"},
    {"timeout_value": 1},
    {"decimal": ","},
]


@st.composite
def tables(draw):
    header = draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=6, unique=True))
    pools = [draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=3)) for _ in header]
    rows = draw(st.lists(st.tuples(*map(st.sampled_from, pools)), max_size=6))
    return "\n".join(map(draw(st.sampled_from(",;\t ")).join, [header, *rows]))


PIECES = [
    "<results>",
    "</results>",
    "<row>",
    '<row m="true">',
    "</row>",
    "</data>",
    "a,b",
    "n;2",
    "1,5",
    "&x;",
]
PIECES += [f'<data c="{name}">' for name in ("Configuration", "NumericOptions", "ConfigID", "a", "time", "")]
XML = st.lists(st.sampled_from(PIECES), max_size=12).map(
    lambda pieces: f"<results><row>{''.join(pieces)}</row></results>"
)


@settings(max_examples=300)
@given(st.one_of(tables(), tables(), XML, st.text(), st.binary()), st.sampled_from(FLAGS))
def test_any_file_gives_a_dataset_or_our_own_error(tmp_path_factory, content, flags):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with contextlib.suppress(InputError):
        data = load(path, **flags)
        assert len(data.space.decode(data.codes)) == len(data.values[data.metric().name]) > 0


@given(st.text(), st.sampled_from([parse_xml, parse_json]))
def test_any_text_gives_a_document_or_our_own_error(text, parse):
    try:
        parse(text)
    except InputError as error:
        assert error.remedy


@given(st.floats(-1e12, 1e12), st.sampled_from([(".", ","), (",", "."), (",", " "), (".", "'")]))
def test_a_number_reads_back_in_any_locale(number, marks):
    text = f"{number:,.2f}".translate(str.maketrans(".,", "".join(marks)))
    assert Numerals.of([text]).values(None)[0] == float(f"{number:.2f}")
