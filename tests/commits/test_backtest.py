import math
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from perfluence.commits.api.backtest import backtest
from perfluence.commits.methods import pace_costs
from perfluence.commits.methods.anchored import SuiteTimes, TimesOnly, Transition, anchor
from perfluence.commits.methods.pace import REGRESSORS
from perfluence.commits.methods.track_record import really_moved
from perfluence.commits.recording.records import CommitRecord
from perfluence.commits.sources.locate import Location
from perfluence.data.run import Status
from tests.reporting.samples import carried


def series(tmp_path, seconds):
    path = tmp_path / "series.csv"
    path.write_text("commit,seconds\n" + "".join(f"c{n},{value}\n" for n, value in enumerate(seconds)))
    return path


def test_each_error_of_the_baselines_by_hand(cli, tmp_path):
    errors = cli("commits", "backtest", "--times", series(tmp_path, [1, 3, 7]), "--json").json["errors"]
    assert errors["previous"] == pytest.approx(
        {"mae": 3, "mse": 10, "rmse": math.sqrt(10), "rmsle": math.log(2)}
    )
    assert errors["median"]["mae"] == 3.5


def test_the_paper_s_table_3_and_impacts(cli, data_dir):
    result = cli(
        "commits",
        "backtest",
        "--times",
        data_dir / "commits/addressbook_commits.csv",
        "--method",
        "pace",
        "--json",
    ).json
    rows = result["commits"]
    assert [row["paper_error"] for row in rows] == pytest.approx([0.1395, 0.1124, 0.0116, 0.0416], abs=1e-4)
    assert [row["impact"] for row in rows[1:]] == pytest.approx([0.0270, 0.1008, -0.0300], abs=1e-4)
    assert [row["change_seconds"] for row in rows] == pytest.approx([-0.22, 0.18, 0.02, -0.07])


@pytest.mark.parametrize(("name", "published"), [("addressbook", 0.0763), ("dspace", 0.7366)])
def test_the_paper_s_headline_is_that_of_the_previous_commit(cli, data_dir, name, published):
    times = data_dir / f"commits/{name}_commits.csv"
    means = cli("commits", "backtest", "--times", times, "--method", "pace", "--json").json["paper_mean"]
    assert means["model"] == pytest.approx(published, abs=1e-4)
    assert means["model"] == pytest.approx(means["previous"])


@pytest.mark.parametrize("flags", [*(["--regressor", r] for r in REGRESSORS), ["--representation", "neural"]])
def test_pace_on_real_sources_repeats_the_previous_time(cli, dozen, flags):
    if "neural" in flags:
        pytest.importorskip("gensim")
    result = cli("commits", "backtest", "HEAD~9", "--method", "pace", *flags, "--json").json
    tolerance = 0.3 if "mlp" in flags else 1e-6
    assert [row["predicted"] for row in result["commits"]] == pytest.approx(
        [row["previous"] for row in result["commits"]], abs=tolerance
    )


def test_pace_says_that_it_ignores_the_code(cli, dozen):
    dozen.box.write({"tests/test_other.py": None})
    forecast = cli("commits", "predict", "--method", "pace", "--json")
    assert forecast.json["change_seconds"] == 0
    assert "repeats the previous time" in forecast.err
    assert "no better than the previous commit" in cli("commits", "backtest", "--method", "pace").out


def test_the_default_method_sees_what_the_baselines_cannot(cli, dozen, tmp_path):
    result = cli("commits", "backtest", "-o", tmp_path / "plot.html", "--json").json
    assert (result["verdict"], result["leans_on"], result["forecasts"]) == ("better", None, 11)
    assert result["errors"]["model"]["mae"] < 0.2 * result["errors"]["previous"]["mae"]
    assert "better than both baselines" in (tmp_path / "plot.html").read_text(encoding="utf-8")


def test_the_page_has_each_commit_s_impact(cli, tmp_path):
    cli("commits", "backtest", "--times", series(tmp_path, [1, 3, 7, 6]), "--method", "pace", "-o", "p.html")
    *_, in_time, in_error = carried((tmp_path / "p.html").read_text(encoding="utf-8"))["figures"]
    slower, faster, forecast = in_time["data"]
    assert (slower["x"], slower["y"], faster["x"], faster["y"]) == ([0, 1], [2, 4], [2], [-1])
    assert forecast["y"] == [0, 0, 0] and min(forecast["error_y"]["array"]) > 0
    assert [trace["x"] for trace in in_error["data"]] == [[2], [1]]  # the misses are 2, 4 and 1 s


def test_the_cost_of_each_stage_is_its_own_time(cli, dozen, monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(pace_costs, "time", SimpleNamespace(process_time=lambda: clock.now))
    monkeypatch.setattr(pace_costs, "find_spec", lambda _: None)

    def taking(seconds, result):
        clock.now += seconds
        return result

    def trained(rows, seconds, settings):
        model = SimpleNamespace(predict=lambda rows: taking(0.5, np.full(len(rows), seconds[0])))
        return taking(len(settings.regressor), model)

    monkeypatch.setattr(pace_costs.pace, "trained", trained)
    result = cli("commits", "backtest", "HEAD~8", "--costs", "-o", "costs.html", "--json")
    costs = result.json["costs"]
    assert (costs["commits"], list(costs["representations"])) == (3, ["statistical"])
    assert "neural representation is not timed" in result.err
    assert [each["regressor"] for each in costs["regressors"]] == list(REGRESSORS)
    for each in costs["regressors"]:
        assert list(each["training"].values()) == pytest.approx([len(each["regressor"])] * 3)
        assert each["predicting"]["value"] == pytest.approx(0.5)
        assert each["paper_error"] == pytest.approx(result.json["paper_mean"]["previous"])
    training, _ = carried(Path("costs.html").read_text(encoding="utf-8"))["figures"][-1]["data"]
    assert training["x"] == [1000 * len(name) for name in REGRESSORS]
    assert "svr: training" in cli("commits", "backtest", "HEAD~10", "--costs").out


def test_a_table_of_times_has_no_costs(cli, tmp_path):
    result = cli("commits", "backtest", "--times", series(tmp_path, [1, 3, 7]), "--costs")
    assert result.code == 2 and "no source code" in result.err


def test_later_times_change_no_earlier_forecast(cli, dozen):
    def forecasts():
        rows = cli("commits", "backtest", "--json").json["commits"]
        return [(row["predicted"], row["low"], row["high"]) for row in rows]

    earlier = forecasts()
    dozen.commit({"README.md": "x"}, total=100)
    (dozen.box.root / ".git/perfluence/commits/cache.sqlite").unlink()
    later = forecasts()
    assert later[:-1] == earlier
    assert later[-1][2] < 2


def test_one_commit_is_too_few(cli, tmp_path):
    assert "two commits or more" in cli("commits", "backtest", "--times", series(tmp_path, [1])).err


def test_intervals_hold_nine_in_ten_and_noise_is_averaged_out():
    seconds = 10 * np.exp(np.random.default_rng(0).normal(0, 0.05, 300))
    result = backtest(
        "auto", TimesOnly(), [CommitRecord(str(n), Status.OK, s) for n, s in enumerate(seconds)], []
    )
    assert 0.85 <= result.coverage <= 0.96
    assert result.errors()["model"].mae < 0.9 * result.errors()["previous"].mae


def test_a_lasting_step_is_a_move_and_a_spike_is_not():
    seconds = np.array([1, 1.01, 1, 2, 1, 1.01, 1, 1, 3, 3.02, 3, 3.01])
    assert np.flatnonzero(really_moved(seconds)).tolist() == [7]


@pytest.mark.parametrize(("reached", "expected"), [([], 1.5), (["t.py"], 2.5)])
def test_a_jump_is_believed_only_where_the_diff_could_reach(reached, expected):
    seconds = [1, 1.02, 0.98, 1.02, 0.98, 1.02, 0.98, 1.02, 0.98, 1.02, 0.98, 2]
    runs = [SuiteTimes(value + 0.5, {Location("t.py", "test"): value}) for value in seconds]
    steps = [Transition([], [], False, 0.0)] * 10 + [Transition([], reached, bool(reached), 0.0)]
    assert anchor(runs, steps).seconds == pytest.approx(expected, abs=0.3)
