"""What `export` writes reads back with no flags, as CSV and as a pandas table."""

import csv
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perfluence.core.metric import MEMORY, TIME, Metric
from perfluence.data.dataset import Dataset
from perfluence.formats.csv_writer import guard, unguard, write_csv, write_dataset
from perfluence.formats.grid import read_grid
from perfluence.formats.tables.frames import to_pandas
from perfluence.session.api.load import load
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.space import Space
from tests.formats.tables.helpers import noted, rows_of

# Options that look like metrics, and metrics that look like options.
SPACE = Space(
    (
        Option("flag", Kind.CHOICE, ("-O2", "=cmd|x", "none")),
        Option("latency", Kind.NUMBER, (0.137, 1.234, 77.5)),
        Option("crc"),
    )
)
METRICS = (Metric("threads", "MB/s", higher_is_better=True), TIME, Metric("speed"), Metric("hits"))


@pytest.fixture
def data():
    data = Dataset.of(
        SPACE,
        [[0, 0, 0], [0, 0, 0], [1, 1, 1], [2, -1, 1], [1, 2, 0]],
        dict(
            zip(
                METRICS,
                np.array([[1, 2, 4, 8, 16], [0.1, 0.2, 1e-9, 4, 5], [1.234] * 5, [0, 1, 0, 1, 1]]),
                strict=True,
            )
        ),
        status=[0, 0, 0, 1, 2],
        versions=["10.0", "2016.07", "9"],
        version=[2, 2, 0, 1, 1],
        workloads=["small", "1.50"],
        workload=[0, 0, 1, 1, 0],
    )
    deviations = {"time": np.array([np.nan, np.nan, 0.03, np.nan, np.nan])}
    return replace(data, deviations=deviations, repetitions=np.array([1, 1, 5, 1, 1]), timeout_limit=60.0)


def content(data):
    columns = ("values", "deviations", "status", "repetitions", "version", "workload", "timeout_limit")
    labels = (data.metrics, data.versions, data.workloads, data.space.decode(data.codes))
    return [repr(labels), *(getattr(data, name) for name in columns)]


@pytest.mark.parametrize("name", ["runs.csv", "runs.tsv", "runs.csv.gz"])
def test_everything_survives_the_file(tmp_path, data, name):
    write_dataset(tmp_path / name, data)
    np.testing.assert_equal(content(load(tmp_path / name)), content(data))


def test_everything_survives_pandas(data):
    np.testing.assert_equal(content(load(to_pandas(data))), content(data))


def test_the_header_may_change_its_case(tmp_path, data):
    path = tmp_path / "runs.csv"
    write_dataset(path, data)
    header, _, rest = path.read_text().partition("\n")
    path.write_text(f"{header.upper()}\n{rest}")
    read = load(path)
    assert (read.metrics[0], read.versions) == (Metric("THREADS", "MB/s", True), data.versions)


def test_built_in_metrics_need_no_further_columns(tmp_path):
    data = Dataset.of(
        Space((Option("crc"),)), [[0], [1], [0]], {TIME: np.array([1.5, 2, 3]), MEMORY: np.array([7.0, 8, 9])}
    )
    write_dataset(tmp_path / "runs.csv", data)
    assert (tmp_path / "runs.csv").read_text().splitlines() == [
        "crc,version,workload,repetition,status,time,memory",
        "0,,,1,ok,1.5,7",
        "1,,,1,ok,2.0,8",
        "0,,,2,ok,3.0,9",
    ]
    read = load(tmp_path / "runs.csv")
    assert (read.metrics, read.versions, read.workloads, read.notes) == ((TIME, MEMORY), (), (), ())


def test_text_cannot_become_a_formula_and_numbers_stay_numbers(tmp_path):
    cells = ["=1+1", "+x", "-2+3", "@SUM(A1)", "'=quoted", "-1.5", -2, None, float("nan"), True]
    write_csv(tmp_path / "t.csv", ["=name", "b"], [[cell, "x"] for cell in cells])
    with (tmp_path / "t.csv").open() as file:
        written = [row[0] for row in csv.reader(file)]
    assert written == ["'=name", "'=1+1", "'+x", "'-2+3", "'@SUM(A1)", "''=quoted", "-1.5", "-2", "", "", "1"]
    assert read_grid(tmp_path / "t.csv").column("=name").cells()[:6] == cells[:6]


def test_plain_flags_are_written_as_they_are():
    assert [guard(text) for text in ("-O2", "--level=3", "-SUM(A1)", "-cmd|x")] == [
        "-O2",
        "--level=3",
        "'-SUM(A1)",
        "'-cmd|x",
    ]


@given(st.text("'=+-@ \t\r1a."))
def test_the_guard_can_always_be_undone(text):
    assert unguard(guard(text)) == text


def test_a_pandas_table_with_its_own_types():
    frame = pd.DataFrame(
        {
            "cache": [True, False, True],
            "level": pd.array([1, 9, 9], "Int64"),
            "codec": pd.Categorical(["a", "b", "a"]),
            "time": pd.to_timedelta([1500, None, 250], unit="ms"),
        }
    ).set_index("codec")
    data = load(frame)
    assert rows_of(data) == [
        ({"codec": "a", "cache": 1, "level": 1}, 1.5),
        ({"codec": "a", "cache": 1, "level": 9}, 0.25),
    ]
    assert data.metric().unit == "s"
    assert noted(data, "row 1", "missing")
