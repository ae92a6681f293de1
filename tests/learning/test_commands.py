import json

import numpy as np
import pytest
from scipy import stats

from perfluence.learning.api.best import best
from perfluence.learning.api.learn import learn
from perfluence.learning.api.predict import predict
from perfluence.stats.significance import compare_samples
from tests.learning.planted import SPACE, additive, every, multiplicative, read_table, some, write_table

OPTIONS = ("--options", "a,b,c,codec,level")
QUICK = ("--learner", "influence", "--set", "stop_error=0", "--set", "min_gain=0")
STUDY = """
constraints = ["not (a and c)"]
[options]
a = [false, true]
b = [false, true]
c = [false, true]
codec = ["none", "lz4", "zstd"]
level = [1, 2, 4, 8]
[run]
command = ["true", "{a}", "{b}", "{c}", "{codec}", "{level}"]
"""


def rows_of(truth, codes, **columns):
    return [{**each, **columns, "time": truth(**each)} for each in SPACE.decode(codes)]


@pytest.fixture
def table(tmp_path):
    rows = [
        {**row, "size": 900 - 50 * row["level"] - 30 * row["b"]} for row in rows_of(additive, some(SPACE, 40))
    ]
    write_table(tmp_path / "runs.csv", rows)
    return tmp_path / "runs.csv"


@pytest.fixture
def model(cli, table):
    assert cli("learn", table, *OPTIONS, "--metric", "time", *QUICK, "-o", "m.json").code == 0
    return "m.json"


def test_learn_gives_terms_with_their_scale(cli, table):
    result = cli("learn", table, *OPTIONS, "--metric", "time", "--json").json
    assert (result["learner"], result["scale"], result["base"]) == ("auto", "absolute", 10)
    assert result["error"] < 0.01 < result["baseline_error"]
    first = result["terms"][0]
    assert (first["when"], first["effect"], first["scale"]) == ({"codec": ["zstd"]}, 5, "absolute")
    assert first["low"] == pytest.approx(5) == first["high"]


def test_learn_in_words(cli, tmp_path):
    write_table(tmp_path / "t.csv", rows_of(multiplicative, some(SPACE, 40)))
    out = cli("learn", "t.csv", "--learner", "short").out
    assert "+30 % " in out and "(30 to 30)" not in out
    assert "Shown not to matter" in out


def test_formula_is_printed_on_request(cli, table):
    formula = cli("learn", table, *OPTIONS, "--metric", "time", *QUICK, "--formula").out
    assert set(formula.strip().split(" + ")) == {
        "10 * root",
        "5 * codec_zstd",
        "3 * a",
        "2 * b",
        "-1.5 * a * b",
    }
    assert cli("learn", table, "--formula").code == 2


def test_a_test_table_is_scored_without_the_rows_learned_from(cli, table, tmp_path):
    write_table(tmp_path / "test.csv", rows_of(lambda **options: 1.25 * additive(**options), every(SPACE)))
    outcome = cli("learn", table, *OPTIONS, "--metric", "time", *QUICK, "--test", "test.csv", "--json")
    assert outcome.json["error"] == pytest.approx(20)
    assert outcome.json["cross_validated_error"] == pytest.approx(0, abs=1e-6)
    assert (outcome.json["test"]["configurations"], outcome.json["test"]["coverage"]) == (56, 0)


def test_versions_and_workloads_are_never_pooled(cli, tmp_path):
    factors = {("1.9", "small"): 7, ("1.10", "small"): 1, ("1.10", "large"): 10}
    rows = [
        {**row, "time": factor * row["time"]}
        for (version, workload), factor in factors.items()
        for row in rows_of(additive, some(SPACE, 30), version=version, workload=workload)
    ]
    write_table(tmp_path / "t.csv", rows)
    outcome = cli("learn", "t.csv", *QUICK, "-o", "m.json", "--json")
    assert (outcome.json["version"], outcome.json["base"]) == (
        "1.10",
        10 * factors["1.10", outcome.json["workload"]],
    )
    assert "--version" in outcome.err
    assert "--workload" in outcome.err
    assert cli("best", "m.json", "--workload", "large", "--json").json["predicted"] == pytest.approx(100)
    write_table(tmp_path / "new.csv", rows[30:])
    predicted = [
        row["predicted"] for row in cli("predict", "m.json", "new.csv", "--json").json["predictions"]
    ]
    assert predicted == pytest.approx([row["time"] for row in rows[30:]])


def test_predict_keeps_rows_and_extra_columns(cli, model, tmp_path):
    rows = rows_of(additive, every(SPACE)[[9, 2, 9]], note="=a, b", low="mine")
    write_table(tmp_path / "new.csv", rows)
    assert cli("predict", model, "new.csv", "-o", "out.csv").code == 0
    written = read_table(tmp_path / "out.csv")
    assert list(written[0]) == [*SPACE.names, "note", "input_low", "time", "predicted", "low", "high"]
    assert [float(row["predicted"]) for row in written] == pytest.approx([row["time"] for row in rows])
    assert {row["note"] for row in written} == {"'=a, b"}
    assert cli("predict", model, "new.csv").out == (tmp_path / "out.csv").read_text()


@pytest.mark.parametrize("learner", ["gp", "influence"])
def test_an_inferred_space_takes_new_numbers_but_no_new_words(table, learner):
    learned = learn(table, options=SPACE.names, metric="size", learner=learner)
    row = {"a": 0, "b": 0, "c": 0, "codec": "lz4", "level": 3}
    result = predict(learned, [row, {**row, "level": 9}])
    assert result.predicted[0] == pytest.approx(750, rel=0.03)
    assert 440 < result.predicted[1] < 500  # the trend goes on beyond level 8
    assert "level = 9" in result.notes[-1]
    with pytest.raises(ValueError, match="does not know the value 'lz5' of codec"):
        predict(learned, [{**row, "codec": "lz5"}])


def test_predict_refuses_an_invalid_configuration_by_name(cli, tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    rows = rows_of(additive, every(SPACE))
    write_table(tmp_path / "t.csv", [row for row in rows if not (row["a"] and row["c"])][::2])
    write_table(tmp_path / "new.csv", [rows[0], rows[-1]])
    assert cli("learn", "t.csv", "--space", "study.toml", *QUICK, "-o", "m.json").code == 0
    outcome = cli("predict", "m.json", "new.csv", "-o", "out.csv")
    assert outcome.code == 2
    assert "line 3" in outcome.err
    assert "not (a and c)" in outcome.err
    assert not (tmp_path / "out.csv").exists()


def test_best_across_metrics_needs_only_the_model(cli, model, table):
    table.unlink()
    outcome = cli("best", model, "--require", "size <= 480", "--json")
    assert outcome.json["predicted"] == pytest.approx(12)
    assert outcome.json["metrics"]["size"]["predicted"] == pytest.approx(470)
    assert "constraints are unknown" in outcome.err
    front = cli("best", model, "--pareto", "size", "--json").json["front"]
    assert [round(each["metrics"]["size"]["predicted"]) for each in front] == [500, 470]
    assert best(model, metric="size", maximize="size").predicted == pytest.approx(850)
    for flags in (["--top", 3], ["--pareto", "size"], []):
        shown = cli("best", model, *flags).out
        assert ("90 % interval" in shown) == (" to " in shown)


def test_pandas_in_and_out(table):
    frame = pytest.importorskip("pandas").read_csv(table)
    learned = learn(frame, options=SPACE.names, metric="time", learner="short")
    assert learned.to_pandas()["effect"].tolist() == [5, 3, 2, -1.5]
    for source in (frame, table):
        assert predict(learned, source).to_pandas()["predicted"].tolist() == pytest.approx(
            frame["time"].tolist()
        )
    assert best(learned, top=2).to_pandas()["predicted"].tolist() == pytest.approx([10, 10])


def test_evaluate_replays_and_tests(cli, tmp_path):
    write_table(tmp_path / "all.csv", rows_of(additive, every(SPACE)))
    command = (
        "evaluate",
        "all.csv",
        "--strategy",
        "random,diversified",
        "--learner",
        "influence,knn",
        "-n",
        "30",
    )
    command += ("--seeds", 6, "--set", "neighbours=3")
    result = cli(*command, "-o", "plot.html", "--json").json
    means = {(each["strategy"], each["learner"]): each["mean"] for each in result["results"]}
    assert means["random", "influence"] < 1 < means["random", "knn"]
    for each in result["results"]:
        assert (each["n"], len(each["errors"]), each["mean"]) == (
            30,
            6,
            pytest.approx(np.mean(each["errors"])),
        )
        assert each["unseen_mean"] == pytest.approx(each["mean"] * 96 / 66, abs=0.3)
    (tests,) = result["tests"]
    assert tests["kruskal_wallis"]["p"] < 0.01
    assert (tests["pairs"][0]["second"]["learner"], tests["pairs"][0]["a12"]) == ("knn", 1)
    assert "the errors differ (Kruskal-Wallis" in (tmp_path / "plot.html").read_text()
    assert "beats random + knn" in cli(*command).out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-n", "500"], "from 3 to 40"),
        (["-n", "ten"], "not a sample size"),
        (["--learner", "gq"], "no learner"),
        (["--set", "x"], "KEY=VALUE"),
    ],
)
def test_evaluate_refuses_bad_flags(cli, table, flags, message):
    outcome = cli("evaluate", table, *flags)
    assert outcome.code == 2
    assert message in outcome.err


def test_the_tests_between_samples_by_hand():
    low, high = np.array([1.0, 2, 3]), np.array([4.0, 8, 12])
    comparison = compare_samples([low, high])
    duel = comparison.duels[0]
    # One of the 20 ways to split six ranks is as extreme; F(2, 2) has the distribution x / (1 + x).
    assert (duel.mann_whitney.p, duel.holm_p, duel.a12) == pytest.approx((1 / 20, 2 / 20, 1))
    assert (duel.f_test.statistic, duel.f_test.p) == pytest.approx((1 / 16, 1 / 17))
    assert comparison.kruskal_wallis.statistic == pytest.approx(12 / 42 * (36 + 225) / 3 - 21)
    assert comparison.levene.p == pytest.approx(stats.f_oneway(abs(low - 2), abs(high - 8)).pvalue)


def test_equal_samples_leave_the_tests_undefined():
    comparison = compare_samples([np.ones(3), np.ones(3)])
    assert (comparison.kruskal_wallis.p, comparison.levene.p, comparison.duels[0].a12) == (None, None, 0.5)
    json.dumps(vars(comparison.duels[0].f_test), allow_nan=False)


def test_a_real_table_is_learned_better_than_published(data_dir):
    from perfluence.learning.evaluation.api import evaluate

    replay = evaluate(
        data_dir / "tables" / "x264_AllNumeric.csv", strategies="random", learners="gp", n=48, seeds=3
    )
    assert replay.to_json()["results"][0]["unseen_mean"] < 1.77


def test_no_output_replaces_an_input(cli, table, model):
    before = table.read_text()
    for command in (
        ("learn", table, "-o", table),
        ("evaluate", table, "-o", table),
        ("predict", model, table, "-o", model),
    ):
        assert "would replace an input" in cli(*command).err
    assert table.read_text() == before


def test_a_whole_small_space_gets_its_influence_terms(cli, tmp_path):
    (tmp_path / "t.csv").write_text("E,C,time\n0,0,5\n1,0,8\n0,1,7\n1,1,9\n")
    result = cli("learn", "t.csv", "--learner", "influence", "--json").json
    assert [(term["when"], term["effect"]) for term in result["terms"]] == [
        ({"E": [1]}, 3),
        ({"C": [1]}, 2),
        ({"C": [1], "E": [1]}, -1),
    ]


def test_a_logarithm_of_zero_is_declined_aloud(cli, tmp_path):
    write_table(tmp_path / "t.csv", rows_of(lambda **options: additive(**options) - 10, some(SPACE, 30)))
    outcome = cli("learn", "t.csv", "--learner", "short", "--set", "effects=relative", "--json")
    assert (outcome.json["scale"], outcome.json["base"]) == ("absolute", 0)
    assert "not always above 0" in outcome.err


def test_two_seeds_say_nothing_about_variances():
    assert compare_samples([np.array([0.1, 0.7]), np.array([1.0, 9.0])]).levene.p is None


def test_best_explains_the_brackets_that_it_prints(cli, tmp_path):
    noisy = tmp_path / "noisy.csv"
    noisy.write_text("a,time\n" + "".join(f"{a},{10 + a + a * 7 % 5}\n" for a in range(12)))
    cli("learn", noisy, "--options", "a", "-o", tmp_path / "noisy.json")
    assert "In brackets: the 90 % interval." in cli("best", tmp_path / "noisy.json").out
