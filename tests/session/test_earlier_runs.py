"""Runs of other versions, and runs that no longer count, inform models and searches. They are never measurements."""

from pathlib import Path

import pytest

import perfluence

STUDY = """
metric = "cost"
[options]
a = [1, 2, 3, 4, 5, 6]
b = [1, 2, 3, 4, 5]
c = [1, 2, 3, 4]
{more}
[run]
command = ["sh", "-c", "echo cost $(({factor} * (100 + 40*({{a}}-4)*({{a}}-4) + 90*{{b}}/{{c}} + 30*{{c}})))"]
repeat = 1
warmup = 0
[metrics]
cost = {{ regex = 'cost (\\d+)' }}
"""
ALL = [{"a": a, "b": b, "c": c} for a in range(1, 7) for b in range(1, 6) for c in range(1, 5)]


def cost(a, b, c):
    return 100 + 40 * (a - 4) ** 2 + 90 * b // c + 30 * c


def write(factor, more=""):
    Path("study.toml").write_text(STUDY.format(factor=factor, more=more))


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_stale_runs_inform_the_model_and_do_not_count(measure):
    write(10)
    measure("-n", "60")
    write(13, "d = [false, true]")
    measure("-n", "7")
    assert len(perfluence.load("study.toml")) == 7
    learned = perfluence.learn("study.toml", settings={"terms": 0})
    (loan,) = learned.to_json()["borrowed"]
    assert (loan["configurations"], bool(loan["measured"])) == (60, True)
    predicted = perfluence.predict(learned, [each | {"d": 0} for each in ALL]).predicted
    assert predicted == pytest.approx([13 * cost(**each) for each in ALL], rel=0.15)
    assert not perfluence.learn("study.toml", borrow=False).to_json()["borrowed"]


def test_tune_starts_from_what_was_good_before(measure):
    write(10)
    measure("-n", "120")
    write(13)
    tuned = perfluence.tune("study.toml", runs=6)
    assert cost(**tuned.configuration) == min(cost(**each) for each in ALL)
    assert any("started from the best" in note for note in tuned.notes)


def test_a_new_version_reaches_the_target_error_with_few_runs_of_its_own(measure):
    write("{version.factor}", "[versions]\nold = { factor = 10 }")
    measure("-n", "70")
    write("{version.factor}", "[versions]\nold = { factor = 10 }\nnew = { factor = 13 }")
    result = perfluence.run("study.toml", target_error="3%")
    counts = perfluence.load("study.toml").to_pandas().version.value_counts()
    assert any("was reached" in note for note in result.notes)
    assert counts["new"] <= 24
    assert counts["old"] <= 70 + counts["new"] - 12


def test_tune_does_not_claim_a_start_that_it_had_measured_already(measure):
    write(10)
    measure("-n", "6")
    write(13)
    measure("-n", "120")
    assert not any("started from" in note for note in perfluence.tune("study.toml", runs=4).notes)


def test_a_version_that_dropped_an_option_does_not_catch_up_twice(measure):
    write("{version.factor}", "d = [0, 1]\n[versions]\nold = { factor = 10 }")
    measure("-n", "30")
    versions = "[versions]\nold = { factor = 10 }\nnew = { factor = 13 }"
    write("{version.factor}", f'd = {{ values = [0, 1], until = "old" }}\n{versions}')
    measure("-n", "30")
    before = len(perfluence.load("study.toml"))
    perfluence.run("study.toml", target_error="50%")
    assert len(perfluence.load("study.toml")) == before


def test_failures_of_a_new_version_do_not_count_towards_the_target(measure):
    def fail_in_new(versions):
        write("{version.factor}", f"[versions]\nold = {{ factor = 10 }}\n{versions}")
        study = Path("study.toml")
        study.write_text(study.read_text().replace("echo", "[ {version.factor}{c} != 132 ] && echo"))

    fail_in_new("")
    measure("-n", "30")
    fail_in_new("new = { factor = 13 }")
    perfluence.run("study.toml", target_error="50%")
    runs = perfluence.load("study.toml", version="new").to_pandas()
    assert (runs.status == "failed").any()
    assert len(runs[runs.status == "ok"].drop_duplicates(["a", "b", "c"])) >= 12
