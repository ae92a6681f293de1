"""Growth with an input's size, against planted costs."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest

import perfluence
from perfluence.core.errors import InputError
from perfluence.learning.model import fit
from perfluence.learning.model_file import load_model, model_from_stored, model_to_stored

SIZES = (1000, 2000, 4000, 8000)
SWITCH = (0, 1)
LAWS = {
    "constant": lambda n: 5,
    "logarithmic": np.log,
    "square root": np.sqrt,
    "linear": lambda n: n,
    "n log n": lambda n: n * np.log(n),
    "quadratic": lambda n: n**2,
    "cubic": lambda n: n**3,
}
STUDY = """\
metric = "cost"
[options]
{options}
[workloads]
{workloads}
[run]
command = ["sh", "-c", "echo cost $(( ({{index}} ? 100 : {size}) * {size} ))"]
repeat = 1
warmup = 0
[metrics]
cost = {{ regex = 'cost (\\d+)' }}
"""


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def planted(cost, *, noise=0.03, seed=0, metric="time", keep=lambda **_: True, **options):
    """A table of every combination. A cost of None is a timeout."""
    generator, lines = np.random.default_rng(seed), [",".join([*options, "status", metric])]
    for values in itertools.product(*options.values()):
        if keep(**(row := dict(zip(options, values, strict=True)))):
            value = cost(**row)
            result = "timeout," if value is None else f"ok,{value * np.exp(generator.normal(0, noise))}"
            lines.append(",".join([*map(str, values), result]))
    Path("runs.csv").write_text("\n".join(lines))
    return "runs.csv"


def words(learned):
    return [growth["text"] for growth in learned.to_json()["growth"]]


def assert_foretold(model, row, truth, within=0.25, **flags):
    found = perfluence.predict(model, [row], **flags)
    assert found.predicted[0] == pytest.approx(truth, rel=within)
    assert found.low[0] <= truth <= found.high[0]


def indexed(n, index, cache=0):
    return (n if index else n * n / 500) * (1 + cache)


def test_an_exactly_linear_cost_is_followed_to_a_million_with_widening_intervals():
    learned = perfluence.learn(planted(lambda n: 0.00099 * n, noise=0, n=SIZES), "model.json")
    assert "Growth of time with n (measured from 1,000 to 8,000): linear" in str(learned)
    found = perfluence.predict("model.json", [{"n": n} for n in (8000, 8001, 10**5, 10**6)])
    assert found.predicted[-1] == pytest.approx(990, rel=0.02)
    assert found.predicted[1] == pytest.approx(found.predicted[0], rel=1e-3)
    assert (np.diff(found.high / found.low) > -1e-9).all()
    assert found.high[-1] / found.low[-1] > 1.2 * found.high[0] / found.low[0]


@pytest.mark.parametrize(("seed", "law"), list(enumerate(LAWS)))
def test_each_law_is_named_and_holds_at_ten_times_the_size(seed, law):
    def cost(n, a, b):
        return LAWS[law](n) * (1 + a) * (1 + b / 3)

    learned = perfluence.learn(planted(cost, seed=seed, n=SIZES, a=SWITCH, b=SWITCH), size="n", learner="gp")
    assert [group["law"] for group in learned.to_json()["growth"][0]["groups"]] == [law]
    assert_foretold(learned, {"n": 80000, "a": 1, "b": 0}, cost(80000, 1, 0))


def test_a_start_up_cost_that_all_configurations_share_does_not_flatten_the_curve():
    def cost(n, a, b):
        return 3000 + n * (1 + 3 * a) * (1 + b)

    learned = perfluence.learn(planted(cost, n=SIZES, a=SWITCH, b=SWITCH))
    for on in SWITCH:
        assert_foretold(learned, {"n": 80000, "a": on, "b": on}, cost(80000, on, on))


def test_growth_differs_by_configuration_and_leaves_measured_sizes_alone():
    table = planted(indexed, n=SIZES, index=SWITCH, cache=SWITCH)
    learned, plain = perfluence.learn(table), fit(perfluence.load(table))
    assert words(learned) == ["linear; quadratic when index is off"]
    assert_foretold(learned, {"index": 0, "cache": 1}, indexed(80000, 0, 1), size=80000)
    assert np.array_equal(learned.model.predict(plain.examples.codes), plain.predict(plain.examples.codes))


def test_two_sizes_cannot_tell_and_the_interval_spans_the_candidates():
    learned = perfluence.learn(planted(lambda n, a: n**1.06 * (1 + a), noise=0, n=(1000, 8000), a=SWITCH))
    assert words(learned)[0].startswith("cannot tell between linear")
    assert "n log n" in words(learned)[0]
    found = perfluence.predict(learned, [{"n": 8e6, "a": 0}])
    linear = 8000**1.06 * 1000
    assert found.low[0] < linear < linear * np.log(8e6) / np.log(8000) < found.high[0]


def test_a_throughput_falls_as_the_cost_grows():
    table = planted(lambda n, a: 1e6 / n * (1 + a), metric="throughput", n=SIZES, a=SWITCH)
    assert_foretold(perfluence.learn(table), {"n": 80000, "a": 1}, 25)


@pytest.mark.parametrize("settings", [{}, {"timeouts": "double"}])
def test_timeouts_at_the_largest_sizes_do_not_bend_the_curve(settings):
    def cost(**row):
        return None if indexed(**row) > 100_000 else indexed(**row)

    table = planted(cost, n=SIZES, index=SWITCH, cache=SWITCH)
    learned = perfluence.learn(table, settings=settings, timeout_limit=100_000)
    row = {"n": 40000, "index": 0, "cache": 1}
    assert_foretold(learned, row, indexed(**row))
    assert perfluence.predict(learned, [row]).may_fail[0]


def test_a_value_that_was_measured_at_one_size_may_grow_in_any_way():
    def keep(n, method, a):
        return method != "z" or n == 1000

    table = planted(lambda n, method, a: n * (1 + a), keep=keep, n=SIZES, method="xyz", a=SWITCH)
    learned = perfluence.learn(table)
    assert words(learned) == ["linear; unknown (measured at one size) when method = z"]
    found = perfluence.predict(learned, [{"n": 8000, "method": "z", "a": 0}])
    assert found.low[0] < 8000 < 30000 < found.high[0]


@pytest.mark.parametrize(
    "costs",
    [[9, 5, 3.7, 3, 2.6, 2.3, 2], [1, 1.2, 1.3, 3.5, 4, 4.2, 4.4], [2] * 7],
    ids=["falling", "step", "flat"],
)
def test_a_setting_is_no_size_and_its_intervals_widen_beyond_its_values(costs):
    table = planted(lambda level, a: costs[level - 1] * (1 + a), level=range(1, 7), a=SWITCH)
    learned = perfluence.learn(table, "model.json")
    assert words(learned) == []
    assert json.loads(Path("model.json").read_text())["format"] == 1
    found = perfluence.predict("model.json", [{"level": level, "a": 0} for level in (6, 7, 60)])
    assert (np.diff(found.high / found.low) > 0).all()
    assert found.low[1] < costs[6] < found.high[1]
    with pytest.raises(InputError, match="knows no size"):
        perfluence.predict("model.json", [{"a": 0}], size=60)


def test_a_file_keeps_its_growth_and_an_older_one_predicts_without():
    table = planted(indexed, n=SIZES, index=SWITCH)
    learned, rows = perfluence.learn(table, "model.json"), [{"n": 10**6, "index": 0}]
    document = json.loads(Path("model.json").read_text())
    assert document["format"] == 3
    assert perfluence.predict("model.json", rows).to_json() == perfluence.predict(learned, rows).to_json()
    older = {key: value for key, value in document.items() if key != "growth"} | {"format": 1}
    plain = perfluence.predict(fit(perfluence.load(table)), rows).to_json()
    assert perfluence.predict(model_from_stored(older), rows).to_json() == plain
    assert "growth" not in model_to_stored(model_from_stored(older))
    curve = document["growth"]["curves"][0]
    for damage in ({"size": "index"}, {"size": "m"}, {"groups": []}, {"variances": [-1] * 6}, {"groups": 1}):
        with pytest.raises(InputError, match="damaged"):
            model_from_stored(document | {"growth": document["growth"] | {"curves": [curve | damage]}})


@pytest.mark.parametrize("options", ["index = [0, 1]", "index = [0, 1]\nidle = [0, 1]"])
def test_workloads_state_their_sizes_without_making_runs_stale(measure, options):
    def write(size):
        workloads = "\n".join(f'w{n} = {{ rows = "{n}" {size(n)} }}' for n in (1, 2, 4, 8))
        Path("s.toml").write_text(STUDY.format(options=options, workloads=workloads, size="{workload.rows}"))

    write(lambda n: "")
    assert measure(study="s.toml").code == 0
    assert perfluence.learn("s.toml", size="rows").to_json()["growth"][0]["size"] == "rows"
    write(lambda n: f', size = "{n * 256}KB"' if n < 4 else f', size = "{n // 4}MB"')
    assert words(perfluence.learn("s.toml", "model.json")) == ["linear; quadratic when index = 0"]
    assert_foretold("model.json", {"index": 0, "idle": 0}, 80 * 80, size="20MB")
    assert_foretold("model.json", {"index": 1, "idle": 0, "size": "1GB"}, 100 * 4096)
    with pytest.raises(InputError, match="Write it like 2MB"):
        perfluence.predict("model.json", [{"index": 0, "idle": 0}], size=5)
    perfluence.export("s.toml", "exported.csv")
    assert_foretold(
        perfluence.learn("exported.csv", metric="cost"), {"index": 0, "idle": 0}, 6400, size="20MB"
    )
    if "idle" in options:
        assert load_model("model.json").workload == "w1"
        assert_foretold("model.json", {"index": 1, "idle": 0}, 100)


@pytest.mark.parametrize("values", ["[100, 200, 400, 800]", "{ min = 100, max = 800, factor = 2 }"])
def test_a_size_may_leave_the_values_that_a_study_lists(values):
    options = f"index = [0, 1]\nn = {values}"
    Path("s.toml").write_text(STUDY.format(options=options, workloads="", size="{n}"))
    learned = perfluence.learn(
        planted(indexed, n=(100, 200, 400, 800), index=SWITCH), space="s.toml", metric="time"
    )
    assert_foretold(learned, {"index": 0, "n": 8000}, indexed(8000, 0))
    with pytest.raises(InputError, match="invalid"):
        perfluence.predict(learned, [{"index": 0, "n": -1}])


def test_a_table_may_have_a_size_for_each_workload():
    def keep(workload, n, **_):
        return workload == f"w{n}"

    names = [f"w{n}" for n in SIZES]
    table = planted(
        lambda workload, **row: indexed(**row), keep=keep, workload=names, n=SIZES, index=SWITCH, cache=SWITCH
    )
    learned = perfluence.learn(table)
    assert words(learned) == ["linear; quadratic when index is off"]
    assert_foretold(learned, {"n": 80000, "index": 1, "cache": 0}, 80000)
    own = {"workload": "w2000", "n": 2000, "index": 1, "cache": 0}
    assert perfluence.predict(learned, [own]).notes == ()


@pytest.mark.parametrize("name", ["size", "bytes", "file_size"])
def test_a_lone_column_of_sizes_is_no_metric(name):
    table = planted(lambda **row: row[name] / 1000, **{name: SIZES})
    assert_foretold(perfluence.learn(table), {name: 80000}, 80)
    measured = planted(lambda **row: row[name] / 1000, **{name: (1031, 2217, 4409, 8123)})
    assert name in perfluence.load(measured).values


def test_sizes_that_are_not_on_the_curve():
    learned = perfluence.learn(planted(lambda n: n, n=SIZES))
    with pytest.raises(InputError, match="'1M' has a unit"):
        perfluence.predict(learned, [{"n": "1M"}])
    grown, unknown = perfluence.predict(learned, [{"n": 0}, {"n": 10}]).notes
    assert grown.startswith("for n = 10, the growth")
    assert "no measurement with n = 0;" in unknown


def test_a_workload_has_one_size():
    Path("runs.csv").write_text("a,workload,time,workload.size\n0,w,1.5,10\n1,w,2.5,20\n")
    with pytest.raises(InputError, match=r"line 3.*second size"):
        perfluence.load("runs.csv")


@pytest.mark.parametrize(
    ("name", "said"), [("m", "neither an option"), ("index", "not all numbers"), ("time", "is a metric")]
)
def test_a_wrong_name_for_the_size_is_refused(name, said):
    with pytest.raises(InputError, match=said):
        perfluence.learn(planted(indexed, n=SIZES, index=SWITCH), size=name)


@pytest.mark.parametrize("lowest", [0, 1])
def test_a_quality_up_to_100_is_no_size(lowest):
    rows = (
        f"{q},{m},{(1500 + 60 * q + 30_000 * (q / 100) ** 12) / m}"
        for q in range(lowest, 101)
        for m in (1, 2)
    )
    Path("runs.csv").write_text("\n".join(["q,m,time", *rows]))
    assert perfluence.learn("runs.csv").to_json()["growth"] == []
