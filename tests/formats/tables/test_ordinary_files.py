"""A table as people save it gives the same result as a clean one, or a message that names the cause."""

import gzip
import io
import lzma
import unicodedata

import openpyxl
import pytest

from perfluence.core.errors import InputError
from perfluence.formats.grid import read_grid
from perfluence.session.api.load import load
from tests.formats.tables.helpers import noted, rows_of

CLEAN = "cache,codec,level,time\n1,lz4,1,12.5\n0,lz4,9,1234.75\n1,größe,9,3.125\n0,größe,1,8.25\n"
EXPECTED = [
    ({"cache": 1, "codec": "lz4", "level": 1}, 12.5),
    ({"cache": 0, "codec": "lz4", "level": 9}, 1234.75),
    ({"cache": 1, "codec": "größe", "level": 9}, 3.125),
    ({"cache": 0, "codec": "größe", "level": 1}, 8.25),
]
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
SEMICOLONS = CLEAN.replace(",", ";")
GERMAN = SEMICOLONS.replace(".", ",")


def switches(on, off):
    return CLEAN.replace("\n1,", f"\n{on},").replace("\n0,", f"\n{off},")


SAME = {
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned by spaces": CLEAN.replace(",", "    "),
    "markdown": "".join(
        f"| {row.strip().replace(',', ' | ')} |\n" for row in (HEADER, "---,---,---,---", *ROWS)
    ),
    "stated separator": "sep=;\n" + SEMICOLONS,
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234,", "1.234,"),
    "thousands commas": CLEAN.replace("1234.75", '"1,234.75"'),
    "thousands spaces": GERMAN.replace("1234,", "1\u00a0234,"),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "Results of Monday\n\n" + CLEAN,
    "padded title": "Results;;;\nMachine:;box 2;;\n;;;\n" + SEMICOLONS,
    "title with commas": "Results, May, box 2, quiet\n" + CLEAN,
    "comments": "# made by hand, on Monday, at noon, twice\n" + CLEAN + "# the end\n",
    "commented header": "# " + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "empty margins": "".join(f",{row.strip()},,\n" for row in (HEADER, *ROWS)),
    "stray spaces": CLEAN.replace(",", " , "),
    "all quoted": "".join('"' + row.strip().replace(",", '","') + '"\n' for row in (HEADER, *ROWS)),
    "repeated header": "".join([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "totals": CLEAN + "Total,,,1258.625\nMeasured in May\n",
    "averages": CLEAN + "Mean,,,314.66\nMedian,,,10.4\n",
    "index column": "," + HEADER + "".join(f"{at},{row}" for at, row in enumerate(ROWS)),
    "yes and no": switches("yes", "No"),
    "on and off": switches("On", "OFF"),
    "true and false": switches("TRUE", "false"),
    "y and n": switches("Y", "N"),
    "units": HEADER + "".join(f"{row.strip()} ms\n" for row in ROWS),
    "mixed units": HEADER + "".join(f"{row.strip()}ms\n" for row in ROWS).replace("1234.75ms", "1.23475 s"),
    "exponents": CLEAN.replace("12.5", "1.25E+01"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "full-width digits": CLEAN.replace("12.5", "\uff11\uff12\uff0e\uff15"),
    "colour codes": CLEAN.replace("lz4", "\x1b[32mlz4\x1b[0m", 1),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")},
    "gzip": gzip.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_result_however_it_was_saved(write, name):
    assert rows_of(load(write(SAME[name]))) == [(options, pytest.approx(time)) for options, time in EXPECTED]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", ["empty"]),
        (HEADER, ["no rows"]),
        ("1,2,3\n4,5,6\n", ["line 1", "no header"]),
        (CLEAN.replace("12.5", "12,5"), ["line 2", "5 cells", "header has 4"]),
        (CLEAN.replace("8.25", "about 8"), ["line 5", "'time'", "'about 8'", "not a number"]),
        (CLEAN.replace("0,lz4", '0,"lz4'), ["line 3", "never closed"]),
        (CLEAN.replace("level", "codec"), ["two columns are named codec"]),
        (CLEAN.replace("12.5", "12 ms").replace("8.25", "8 MB"), ["line 5", "cannot be turned into ms"]),
        (CLEAN.replace("12.5", "12 ms").replace("8.25", "8 s"), ["line 3", "unit"]),
        ("a;time\n0;1,234\n1;5,678\n", ["line 2", "'1,234'", "ambiguous", "--decimal"]),
        ("a,b\nx,y\nu,v\n", ["no column holds measured numbers"]),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", ["not a text file"]),
        (b"\xd0\xcf\x11\xe0 and so on", ["old or a locked Excel"]),
        (b"PK\x03\x04 torn", ["not a readable .xlsx"]),
        ('{"learner": "gp"}', ["not a result file"]),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(write, text, words):
    with pytest.raises(InputError) as error:
        load(write(text))
    assert all(word in str(error.value) for word in ("table.csv", *words)), error.value


def test_an_open_decimal_mark_is_settled_by_the_flag_or_by_another_column(write):
    path = write("a;time\n0;1,234\n1;5,678\n")
    assert load(path, decimal=",").values["time"].tolist() == [1.234, 5.678]
    assert load(path, decimal=".").values["time"].tolist() == [1234, 5678]
    assert load(write("a;time;cpu\n0;1,234;0,5\n1;5,678;0,75\n")).values["time"].tolist() == [1.234, 5.678]


def test_a_version_is_no_evidence_of_the_decimal_mark(write):
    with pytest.raises(InputError, match="ambiguous"):
        load(write("a;version;time\n0;1.5;1,234\n1;1.5;5,678\n"))


@pytest.mark.parametrize("cell", ["", "NaN", "inf", "n/a", "#DIV/0!", "1e999"])
def test_missing_and_infinite_cells_are_counted_and_their_lines_named(write, cell):
    data = load(write("A title\n\n" + CLEAN.replace("3.125", cell)))
    assert rows_of(data) == EXPECTED[:2] + EXPECTED[3:]
    assert noted(data, "1 row (line 6)", "time")


def test_zeros_negative_numbers_and_constant_columns_are_ordinary(write):
    data = load(write("a,fixed,time,errors\n0,7,0,0\n1,7,\u22122.5,0\n"))
    assert rows_of(data) == [({"a": 0, "fixed": 7}, 0), ({"a": 1, "fixed": 7}, -2.5)]
    assert data.values["errors"].tolist() == [0, 0]


@pytest.mark.parametrize("top", ["a,time (ms)", "a,time [ms]", "a,time_ms", "a,time\n,ms"])
def test_a_unit_in_the_header_is_kept(write, top):
    data = load(write(f"{top}\n0,12.5\n1,2 s\n"))
    assert (data.metric().unit, [time for _, time in rows_of(data)]) == ("ms", [12.5, 2000])


def test_an_option_whose_last_value_is_mean_is_no_row_of_totals(write):
    assert len(load(write("pooling,level,time\nmax,1,1.5\nmin,2,2.25\nmean,1,3.5\n"))) == 3


def test_times_as_the_shell_prints_them(write):
    assert load(write("a,time\n0,1m2.5s\n1,1:00:01\n")).values["time"].tolist() == [62.5, 3601]


def test_a_line_break_in_a_cell_does_not_shift_the_line_numbers(write):
    grid = read_grid(write('a,b\n"x\ny",1\n\nz,2\n'))
    assert (grid.rows(), grid.lines.tolist()) == ([("x\ny", "1"), ("z", "2")], [2, 5])


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


TYPED = [
    HEADER.strip().split(","),
    *([bool(o["cache"]), o["codec"], o["level"], time] for o, time in EXPECTED),
]


def test_a_workbook_is_read_from_its_only_table(write):
    book = workbook(About=[["Measured in May"]], Runs=[["Results"], [], *TYPED])
    assert rows_of(load(write(saved(book), "runs.xlsx"))) == EXPECTED


def test_two_tables_in_a_workbook_need_a_choice(write):
    path = write(saved(workbook(May=TYPED[:4], June=TYPED)), "runs.xlsx")
    with pytest.raises(InputError, match=r"May, June.*--sheet"):
        load(path)
    assert rows_of(load(path, sheet="June")) == EXPECTED


def test_a_workbook_keeps_the_zero_of_a_formatted_version(write):
    book = workbook(Runs=[["a", "version", "time"], [1, 9.6, 1.5], [1, 10, 2.5]])
    book["Runs"]["B3"].number_format = "0.0"
    assert load(write(saved(book), "runs.xlsx")).versions == ("9.6", "10.0")
