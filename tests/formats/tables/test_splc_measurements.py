import numpy as np
import pytest

from perfluence.core.errors import InputError
from perfluence.session.api.load import load
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.space import Space
from tests.formats.tables.helpers import noted, rows_of

SPACE = Space(
    (
        Option("root", mandatory=True),
        *(Option(name, parent="root") for name in ("no_asm", "level1", "unused")),
        Option("size", Kind.NUMBER, (8, 16)),
    )
)
EXPECTED = [
    ({"root": 1, "no_asm": 1, "level1": 1, "unused": 0, "size": 16}, 1.5),
    ({"root": 1, "no_asm": 0, "level1": 0, "unused": 0, "size": 8}, 2.25),
]


def results(*rows, top="", row=""):
    cells = (
        "".join(f'<data columname="{name}">{text}</data>' for name, text in each.items()) for each in rows
    )
    return f"<results {top}>\n" + "".join(f"<row {row}>{each}</row>\n" for each in cells) + "</results>"


LISTED = results(
    {"Configuration": "\n\t,no_asm, level1,\n", "Variable Features": "size;16", "GC Time": " 1,5 "},
    {"BinaryOptions": "root", "NumericOptions": "size 8,", "GC Time": "2.25"},
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_list_variant(write, encoding):
    assert rows_of(load(write(LISTED, "m.xml", encoding), space=SPACE)) == EXPECTED


def test_the_list_variant_without_a_space(write):
    data = load(write(LISTED.replace("no_asm", "größe"), "m.xml", "cp1252"))
    assert rows_of(data) == [
        ({"größe": 1, "level1": 1, "size": 16}, 1.5),
        ({"größe": 0, "level1": 0, "size": 8}, 2.25),
    ]


@pytest.mark.parametrize(("joint", "row"), [("%;%", ""), ("_", 'multipleMeasurements="true"')])
def test_the_id_variant_keeps_a_switch_that_ends_in_a_digit(write, joint, row):
    text = results(
        {"ConfigID": joint.join(["no_asm", "level1", "size16"]), "t": "1.5"},
        {"ConfigID": "size8", "t": "2.25"},
        row=row,
    )
    assert rows_of(load(write(text, "m.xml"), space=SPACE)) == EXPECTED
    with pytest.raises(InputError, match="--space"):
        load(write(text, "m.xml"))


def test_every_repetition_is_kept_whichever_decimal_mark_it_has(write):
    text = results(
        {"Configuration": "a", "Memory": "12,5@13.25@1,234", "Performance": "7"},
        {"Configuration": "", "Performance": "8"},
        top='decimalDelimiter="." separator="@"',
        row='multipleMeasurements="true"',
    )
    data = load(write(text, "m.xml"))
    np.testing.assert_equal(
        data.values, {"Performance": [7, np.nan, np.nan, 8], "Memory": [12.5, 13.25, 1.234, np.nan]}
    )
    assert noted(data, "Memory is missing", "1 row (line 3)")
    assert not noted(data, "Performance is missing")


def test_a_name_that_the_model_lacks_is_reported(write):
    assert noted(load(write(LISTED.replace("level1", "level2"), "m.xml"), space=SPACE), "left out", "level2")


def test_csv_with_a_header(write):
    text = "size;level1;no_asm;unused;PSNR Avg;\n16;true;1;0;1.5;\n8;0;0;0;2.25;\n"
    assert rows_of(load(write(text), space=SPACE)) == EXPECTED


def test_csv_without_a_header(write):
    data = load(write("root;a;b;1,5\nroot;2.25\nb;3"))
    assert rows_of(data) == [({"a": 1, "b": 1}, 1.5), ({"a": 0, "b": 0}, 2.25), ({"a": 0, "b": 1}, 3)]


def test_a_model_is_not_taken_for_measurements(write):
    with pytest.raises(InputError, match="--space"):
        load(write('<vm name="x"/>', "m.xml"))
