"""A declared space, and the other flags for a table."""

from dataclasses import replace

import numpy as np
import pytest

from perfluence.core.errors import InputError
from perfluence.data.run import Status
from perfluence.formats.tables.configurations import read_configurations
from perfluence.session.api.load import load
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.space import Group, Space
from tests.formats.tables.helpers import noted, rows_of

STUDY = """
constraints = ["not (cache and level == 9)"]
[options]
cache = [false, true]
codec = ["none", "zstd"]
level = { values = [1, 9], when = "codec == 'zstd'" }
[versions]
zebra = {}
aardvark = {}
[run]
command = ["tool", "{cache}", "{codec}", "{level}"]
[metrics]
gain = { regex = '([0-9.]+)', unit = "dB", better = "higher" }
"""
TREE = Space(
    (
        Option("root", mandatory=True),
        Option("crc", parent="root"),
        Option("level", parent="root", mandatory=True),
        *(Option(f"level_{k}", parent="level") for k in (0, 1, 10)),
    ),
    groups=(Group("level", ("level_0", "level_1", "level_10")),),
)
ONE_HOT = "crc,level_0,level_1,level_10,version,time\n0,1,0,0,v1,1.5\n1,0,0,1,v1,2.5\n1,0,1,0,v2,3.5\n"
NUMERIC = "level,crc,time,version\n0,0,1.5,v1\n10,1,2.5,v1\n1,1,3.5,v2\n"


@pytest.fixture
def study(write):
    return write(STUDY, "study.toml")


def test_columns_are_matched_by_name(write, study):
    data = load(write("time,Level,CODEC,cache\n1.5,,none,yes\n2.5,9.0,ZSTD,no\n"), space=study)
    assert rows_of(data) == [
        ({"cache": 1, "codec": "none", "level": None}, 1.5),
        ({"cache": 0, "codec": "zstd", "level": 9}, 2.5),
    ]
    assert not data.notes
    assert not data.space.inferred


def test_rows_that_break_the_space_are_named_and_kept(write, study):
    data = load(write("cache,codec,level,time\n0,zstd,1,1.5\n1,zstd,9,2.5\n0,zstd,5,3.5\n"), space=study)
    assert [row["level"] for row, _ in rows_of(data)] == [1, 9, 5]
    assert data.space.valid(data.codes).tolist() == [True, False, False]
    assert noted(
        data, "2 of 3 rows", "not (cache and level == 9)", "line 3", "level is one of 1, 9", "line 4"
    )


def test_the_value_of_an_inactive_option_is_ignored(write, study):
    data = load(write("cache,codec,level,time\n1,none,9,1.5\n0,zstd,,2.5\n"), space=study)
    assert rows_of(data) == [({"cache": 1, "codec": "none", "level": None}, 1.5)]
    assert noted(data, "level", "ignored", "line 2")
    assert noted(data, "no value for level", "line 3")


def test_a_study_tells_the_order_of_versions_and_the_direction(write, study):
    data = load(
        write("cache,codec,level,version,gain\n0,none,,aardvark,1.5\n0,none,,zebra,2.5\n"), space=study
    )
    assert data.versions == ("zebra", "aardvark")
    assert (data.metric().unit, data.metric().higher_is_better) == ("dB", True)


@pytest.mark.parametrize("text", [ONE_HOT, NUMERIC])
def test_mandatory_options_may_be_absent_and_numbers_may_face_one_hot_options(write, text):
    data = load(write(text), space=TREE)
    assert data.codes.tolist() == [[1, 0, 1, 1, 0, 0], [1, 1, 1, 0, 0, 1], [1, 1, 1, 0, 1, 0]]


def test_one_hot_columns_may_face_a_numeric_option(write):
    space = Space((Option("crc"), Option("level", Kind.NUMBER, (0, 1, 10))))
    assert [row["level"] for row, _ in rows_of(load(write(ONE_HOT), space=space))] == [0, 10, 1]


def test_an_option_that_constraints_force_may_be_absent(write):
    space = Space((Option("a"), Option("on"), Option("off"))).requiring("on and not off")
    assert load(write("a,time\n0,1.5\n1,2.5\n"), space=space).codes.tolist() == [[0, 1, 0], [1, 1, 0]]


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("level,time\n1,1.5\n", {"space": TREE}, "no column for the option crc"),
        (
            NUMERIC.replace("10,1,", "10,2,"),
            {"space": TREE},
            r"line 3, column 'crc': '2' is neither on nor off",
        ),
        (NUMERIC, {"space": TREE, "options": ["crc"]}, "--space and --options"),
        (NUMERIC, {"options": ["lvel"]}, "Did you mean 'level'"),
        (NUMERIC, {"metric": "tme"}, "Did you mean 'time'"),
        (NUMERIC, {"space": TREE, "metric": "crc"}, "not a metric"),
        (NUMERIC, {"version": "v3"}, "no version 'v3'"),
        (NUMERIC, {"workloads": "input"}, "neither a column nor the parent"),
        (NUMERIC, {"repetitions": 5}, "--deviations"),
        (NUMERIC, {"timeout_limit": -1}, "--timeout-limit"),
        (NUMERIC, {"decimal": ";"}, "--decimal"),
        (NUMERIC, {"version_order": ["v1", "v1"]}, "--version-order"),
        (NUMERIC, {"metrik": "time"}, "Did you mean 'metric'"),
        ("a,status,time\n0,ok,1.5\n1,okk,2.5\n", {}, "line 3.*'okk' is not a status"),
    ],
)
def test_refusals(write, text, flags, message):
    with pytest.raises(InputError, match=message):
        load(write(text), **flags)


@pytest.mark.parametrize("space", [TREE, None])
def test_deviations_are_joined_by_key(write, space):
    deviations = write("version;crc;level;time\n2;1;1;3 %\n1;0;0;1 %\n1;1;0;9 %\n", "deviations.csv")
    data = load(write(ONE_HOT), space=space, deviations=deviations, repetitions=5)
    np.testing.assert_allclose(data.deviations["time"], [0.01, np.nan, 0.03])
    assert data.repetitions.tolist() == [5, 5, 5]
    assert noted(data, "no deviation", "line 3")


def test_deviations_of_other_measurements_are_refused(write):
    with pytest.raises(InputError, match="belong together"):
        load(write(NUMERIC), deviations=write(NUMERIC.replace("5,v", "5,x"), "deviations.csv"))


def test_version_labels_stay_text_and_are_ordered(write):
    path = write("a,Revision,time\n0,10.0,1.5\n0,2016.10,2.5\n0,9.6,3.5\n0,2016.07,4.5\n")
    data = load(path)
    assert (data.versions, data.version.tolist()) == (("9.6", "10.0", "2016.07", "2016.10"), [1, 3, 0, 2])
    data = load(path, version_order=["10.0", "9.6"])
    assert (data.versions, data.version.tolist(), data.values["time"].tolist()) == (
        ("10.0", "9.6"),
        [0, 1],
        [1.5, 3.5],
    )
    assert load(path, version="10.0").values["time"].tolist() == [1.5]


WORKLOADS = "crc,level,input,tiny,huge,time\n0,1,1,1,0,1.5\n0,1,1,0,1,2.5\n1,10,1,0,1,3.5\n"
WITH_WORKLOADS = Space(
    (
        *TREE.options,
        Option("input", mandatory=True),
        Option("tiny", parent="input"),
        Option("huge", parent="input"),
    ),
    groups=(*TREE.groups, Group("input", ("tiny", "huge"))),
)


@pytest.mark.parametrize("space", [None, TREE, WITH_WORKLOADS])
def test_a_one_hot_group_of_workloads_leaves_the_space(write, space):
    data = load(write(WORKLOADS), space=space, workloads="input")
    assert (data.workloads, data.workload.tolist()) == (("tiny", "huge"), [0, 1, 1])
    assert data.space.names == (TREE.names if space else ("crc", "level"))
    assert data.space.valid(data.codes).all()


def test_workloads_that_the_space_lacks_are_not_taken_for_repetitions(write):
    assert load(write(WORKLOADS.replace("input", "workloads")), space=TREE).workloads == ("tiny", "huge")


def test_a_column_of_workloads(write):
    text = "a,file,time\n0,x.txt,1.5\n0,y.txt,2.5\n"
    for data in (load(write(text), workloads="file"), load(write(text.replace("file", "workload")))):
        assert (data.space.names, data.workloads) == (("a",), ("x.txt", "y.txt"))
    assert load(write(text), workloads="file", workload="y.txt").values["time"].tolist() == [2.5]


def test_timeouts_and_failures_are_statuses_never_times(write):
    data = load(write("a,time\n1,1800\n2,failed\n3,Timeout\n4,7.5\n"), timeout_value=1800, timeout_limit=900)
    assert data.status.tolist() == [Status.TIMEOUT, Status.FAILED, Status.TIMEOUT, Status.OK]
    np.testing.assert_equal(data.values["time"], [np.nan, np.nan, np.nan, 7.5])
    assert data.timeout_limit == 900


def test_the_chosen_metric_comes_first_also_for_a_loaded_dataset(write):
    path = write("a,time,score\n0,1.5,7.25\n1,2.5,8.25\n")
    for source in (path, load(path)):
        data = load(source, metric="score", higher_is_better=True)
        assert [(metric.name, metric.higher_is_better) for metric in data.metrics] == [
            ("score", True),
            ("time", False),
        ]


def test_configurations_keep_their_rows_and_an_invalid_one_is_refused_by_name(write, study):
    space = load(write("cache,codec,level,time\n0,none,,1.5\n"), space=study).space
    read = read_configurations(write("note,codec,cache,level\nx,zstd,0,9\ny,none,1,\nx,zstd,0,9\n"), space)
    assert read.codes.tolist() == [[0, 1, 1], [1, 0, -1], [0, 1, 1]]
    with pytest.raises(InputError, match=r"line 3.*not \(cache and level == 9\)"):
        read_configurations(write("codec,cache,level\nzstd,0,9\nzstd,1,9\n"), space)


def test_an_inferred_space_takes_new_values(write):
    space = load(write(NUMERIC)).space
    read = read_configurations(write("crc,level\n1,5\n"), space)
    assert dict(read.space.decode(read.codes)[0]) == {"level": 5, "crc": 1}


@pytest.mark.parametrize("values", [("m", "s", "b"), ("auto", "none", "mean")])
def test_sparse_rows_of_configurations_are_neither_units_nor_footnotes(write, values):
    space = Space((Option("codec", Kind.CHOICE, values), Option("level", Kind.NUMBER, (1, 2))))
    space = replace(
        space,
        options=(space.options[0], replace(space["level"], when=space.parse(f"codec == '{values[1]}'"))),
    )
    read = read_configurations(write("codec,level\n{},\n{},1\n{},\n".format(*values)), space)
    assert read.codes.tolist() == [[0, -1], [1, 0], [2, -1]]


def test_options_may_be_named_by_numbers(write):
    assert read_configurations(write("1,2\n0,1\n"), Space((Option("1"), Option("2")))).codes.tolist() == [
        [0, 1]
    ]


def test_a_column_of_exit_codes_marks_failures(write):
    data = load(write("a,exit_code,time\n0,0,1.5\n1,137,0.01\n"))
    assert (data.space.names, data.status.tolist()) == (("a",), [Status.OK, Status.FAILED])
