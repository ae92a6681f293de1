"""`evaluate` on several systems, and what it says is best."""

import numpy as np
import pytest
from scipy import stats

import perfluence
from perfluence.learning.evaluation import wording
from perfluence.learning.evaluation.contest import Contest
from perfluence.learning.evaluation.scores import ArmErrors, ModelErrors
from tests.learning.planted import SPACE, additive, every, measured, multiplicative, write_table

ARMS = ("--strategy", "random", "--learner", "influence,knn", "--set", "neighbours=3", "-n", 30, "--seeds", 5)
STUDY = """[options]
a = [false, true]
b = [false, true]
c = [false, true]
codec = ["none", "lz4", "zstd"]
level = [1, 2, 4, 8]
"""


@pytest.fixture
def tables(tmp_path):
    for name, metric, truth in (("one.csv", "time", additive), ("<two>.csv", "energy", multiplicative)):
        rows = [
            {**row, "other": 1 + row["level"], metric: truth(**row)} for row in SPACE.decode(every(SPACE))
        ]
        write_table(tmp_path / name, rows)
    (tmp_path / "space.toml").write_text(STUDY)
    return "one.csv", "<two>.csv", "--space", "space.toml"


def contest(*errors):
    scores = [tuple(ModelErrors(error, error, 50, 9) for error in own) for own in errors]
    return Contest.of([ArmErrors(name, "gp", 9, own) for name, own in zip("abc", scores, strict=False)])


def test_each_system_is_as_alone_and_the_tests_pool_standardised_errors(cli, tables, tmp_path):
    result = cli(
        "evaluate", *tables, "--metric", "time", "--metric", "energy", *ARMS, "-o", "p.html", "--json"
    ).json
    assert [(each["name"], each["metric"]) for each in result["systems"]] == [
        ("one.csv", "time"),
        ("<two>.csv", "energy"),
    ]
    alone = cli("evaluate", *tables[1:], "--metric", "energy", *ARMS, "--json").json
    assert alone["results"] == result["systems"][1]["results"]
    errors = np.array([[arm["errors"] for arm in each["results"]] for each in result["systems"]])
    first, second = np.hstack([stats.zscore(each.round(9), axis=None) for each in errors])
    (tests,) = result["tests"]
    assert tests["kruskal_wallis"]["p"] == pytest.approx(stats.kruskal(first, second).pvalue)
    assert tests["pairs"][0]["f_test"]["statistic"] == pytest.approx(first.var() / second.var())
    assert tests["best"] == {"strategy": "random", "learner": "influence"}
    assert [arm["mean"] for arm in result["results"]] == pytest.approx(errors.mean(axis=(0, 2)))
    page = (tmp_path / "p.html").read_text()
    for text in (
        "random + influence is best",
        "Errors on all systems together",
        "&lt;two&gt;.csv",
        "at each distance",
    ):
        assert text in page


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--metric", "time"] * 3, "--metric is not given as often as there are tables (2)"),
        (["--metric", "time"], "<two>.csv"),
        (["-n", "97"], "one.csv: a sample of 97"),
        (["-o", "<two>.csv"], "would replace an input"),
        (["-o", "space.toml"], "would replace an input"),
    ],
)
def test_a_mistake_names_its_table(cli, tables, flags, message):
    outcome = cli("evaluate", *tables, *flags)
    assert outcome.code == 2
    assert message in outcome.err


def test_a_system_with_large_errors_does_not_outweigh_the_others():
    low = np.arange(1.0, 9)
    systems = [contest(low, low + 8)] * 3 + [contest(1000 * (low + 8), 1000 * low)]
    pooled = Contest.pooled("9", systems)
    assert pooled.arms[0].mean > pooled.arms[1].mean
    assert [arm.strategy for arm in pooled.contenders] == ["a"]


def test_the_answer_names_a_best_only_if_it_beats_every_other():
    low = np.arange(1.0, 9)
    assert "b + gp is best" in wording.answer(contest(low + 20, low, low + 10))
    assert "a + gp leads, but is not shown to beat b + gp." in wording.answer(
        contest(low, low + 0.5, low + 10)
    )
    assert "cannot tell which is best." in wording.answer(contest(low, low + 0.5))
    assert "from one seed" in wording.answer(contest([1], [9]))
    assert "cannot tell" in wording.answer(Contest.pooled("9", [contest(low * 1e-14, (low + 8) * 1e-14)] * 2))


def test_times_are_measured_only_on_request_so_that_results_repeat():
    systems = [measured(truth, n=96) for truth in (additive, multiplicative)]
    plain, again, timed = (
        perfluence.evaluate(systems, strategies="random", learners="influence", n="t2", seeds=2, times=times)
        for times in (False, False, True)
    )
    assert plain.to_json() == again.to_json()
    assert plain.to_json()["results"][0]["sampling_seconds"] is None
    assert isinstance(timed.to_json()["results"][0]["sampling_seconds"], float)
    assert "sampling (CPU)" in str(timed)
    assert list(plain.to_pandas()["system"]) == ["table 1"] * 2 + ["table 2"] * 2
