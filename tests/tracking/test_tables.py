"""`history` on tables with planted changes."""

import itertools
import json

import numpy as np
import pandas
import pytest

import perfluence
from perfluence.core.errors import InputError
from perfluence.tracking.wording import lines

CONFIGURATIONS = list(itertools.product((0, 1), (0, 1), ("none", "lz4", "zstd")))


def planted(factor, versions=60, noise=0.02, seed=0, speeds=None, workloads=("all",)):
    """`factor` takes a version and a row, and gives None for a failure."""
    rng, rows = np.random.default_rng(seed), []
    for version in range(versions):
        speed = 1 if speeds is None else rng.uniform(*speeds)
        for (cache, sync, codec), workload in itertools.product(CONFIGURATIONS, workloads):
            row = {"cache": cache, "sync": sync, "codec": codec, "workload": workload}
            own = factor(version, row)
            time = None if own is None else (2 + cache + len(codec)) * own / speed * rng.lognormal(0, noise)
            rows.append({**row, "version": f"r{version}", "status": "ok" if own else "failed", "time": time})
    frame = pandas.DataFrame(rows)
    return frame if len(workloads) > 1 else frame.drop(columns="workload")


def steps(result):
    return [
        (step["version"], found["when"], round(found["change"], 1), found["mended"])
        for step in result.to_json()["steps"]
        for found in step["findings"]
    ]


def zstd_cached(row):
    return row["codec"] == "zstd" and row["cache"]


@pytest.mark.parametrize("noise", [0, 0.002, 0.03])
def test_a_step_and_its_mending_have_their_versions_and_options(noise):
    result = perfluence.history(
        planted(lambda at, row: 1.3 if 20 <= at < 26 and zstd_cached(row) else 1, noise=noise)
    )
    when = {"cache": [1], "codec": ["zstd"]}
    assert steps(result) == [("r20", when, 0.3, "r26"), ("r26", when, -0.2, None)]
    assert not result.open
    assert not result.creep


def test_a_partial_mend_leaves_the_rest_open():
    result = perfluence.history(
        planted(lambda at, row: 1 + row["sync"] * (0.5 * (at >= 20) - 0.25 * (at >= 40)))
    )
    (found,) = result.to_json()["open"]
    assert (found["to"], found["mended"], found["remaining"]) == ("r20", None, pytest.approx(0.25, abs=0.03))


@pytest.mark.parametrize("where", [lambda row: True, zstd_cached, lambda row: row["sync"]])
def test_a_single_spike_is_no_step(where):
    result = perfluence.history(planted(lambda at, row: 2 if at in (0, 30) and where(row) else 1))
    assert (result.steps, result.creep, result.cannot_tell) == ((), (), None)


def test_what_a_spike_leaves_behind_is_a_step():
    result = perfluence.history(
        planted(lambda at, row: 1 + row["sync"] * (0.6 * (at == 30) + 0.2 * (at > 30)))
    )
    assert steps(result) == [("r30", {"sync": [1]}, 0.2, None)]


def test_a_jump_in_the_last_version_is_not_yet_a_step():
    result = perfluence.history(planted(lambda at, row: 1.5 if at == 59 and row["sync"] else 1))
    assert not result.steps
    assert [step["version"] for step in result.to_json()["unconfirmed"]] == ["r59"]


@pytest.mark.parametrize("noise", [0, 0.03])
@pytest.mark.parametrize("every", [1, 8], ids=["smooth", "in small steps"])
def test_creep_is_no_step(noise, every):
    def factor(at, row):
        return 1.005 ** (np.clip(at - 10, 0, 40) // every * every * row["cache"])

    result = perfluence.history(planted(factor, noise=noise)).to_json()
    (creep,) = result["creep"]
    assert (result["steps"], creep["when"]) == ([], {"cache": [1]})
    assert creep["change"] == pytest.approx(1.005**40 - 1, abs=0.025)
    assert abs(int(creep["from"][1:]) - 10) <= every + 3
    assert abs(int(creep["to"][1:]) - 50) <= every + 3


@pytest.mark.parametrize("seed", range(4))
def test_noise_and_stalls_alone_give_nothing(seed):
    rng = np.random.default_rng(seed)
    result = perfluence.history(
        planted(lambda *_: 1 + (rng.random() < 0.03) * rng.uniform(0.2, 2), 100, 0.04, seed)
    )
    assert (result.steps, result.creep) == ((), ())


def test_runners_that_differ_hide_only_what_all_configurations_share():
    result = perfluence.history(
        planted(lambda at, row: 1.2 if at >= 30 and zstd_cached(row) else 1, speeds=(0.7, 1.5))
    )
    assert steps(result) == [("r30", {"cache": [1], "codec": ["zstd"]}, 0.2, None)]
    assert "versions as a whole differ" in result.cannot_tell


def test_too_much_noise_is_no_evidence_of_no_change(cli):
    planted(lambda *_: 1, 6, noise=0.3).to_csv("runs.csv", index=False)
    assert cli("history", "runs.csv").out.startswith("6 versions, r0 to r5: cannot tell.")


def test_a_workload_is_named_and_direction_counts():
    frame = planted(
        lambda at, row: 0.8 if at >= 15 and row["workload"] == "write" else 1, 30, workloads=("read", "write")
    )
    result = perfluence.history(frame.rename(columns={"time": "score"}), higher=["score"]).to_json()
    (found,) = result["open"]
    assert (found["workload"], found["when"], found["worse"]) == ("write", {}, True)


def test_cases_that_each_move_by_their_own_amount_are_all_accounted_for():
    sizes = np.random.default_rng(1).choice([0, 0.1, 0.3, 0.7, -0.3], 30)
    rows = [
        (f"c{case}", at, (case + 1) * (1 + sizes[case] * (at >= 20)))
        for case in range(30)
        for at in range(40)
    ]
    (step,) = perfluence.history(pandas.DataFrame(rows, columns=["case", "version", "time"])).to_json()[
        "steps"
    ]
    said = {name: found["change"] for found in step["findings"][::-1] for name in found["when"]["case"]}
    assert said == pytest.approx({f"c{case}": size for case, size in enumerate(sizes) if size}, abs=0.02)


def test_a_step_across_a_gap_gives_the_range():
    frame = planted(lambda at, row: 1.3 if at >= 25 and row["sync"] else 1)
    in_gap = frame.version.isin([f"r{at}" for at in range(20, 30)]) & (frame.sync == 1)
    (step,) = perfluence.history(frame[~in_gap]).to_json()["steps"]
    assert (step["version"], step["findings"][0]["between"]) == ("r30", ["r20", "r30"])


def test_lasting_failures_are_steps_and_a_flaky_one_is_not():
    def factor(at, row):
        fails = (10 <= at < 20 and row["codec"] == "lz4") or (at == 40 and zstd_cached(row) and row["sync"])
        return None if fails else 1

    result = perfluence.history(planted(factor)).to_json()
    found = [
        (step["version"], each["kind"], each["when"], each["mended"])
        for step in result["steps"]
        for each in step["findings"]
    ]
    assert found == [
        ("r10", "newly-failing", {"codec": ["lz4"]}, "r20"),
        ("r20", "newly-passing", {"codec": ["lz4"]}, None),
    ]


def test_one_series_without_options_and_the_threshold():
    times = np.where(np.arange(80) >= 50, 10.4, 10) * np.random.default_rng(0).lognormal(0, 0.005, 80)
    frame = pandas.DataFrame({"version": range(80), "time": times})
    assert steps(perfluence.history(frame)) == []
    assert steps(perfluence.history(frame, threshold="3%")) == [("50", {}, 0.0, None)]


def test_a_threshold_of_zero_is_raised_with_a_note():
    result = perfluence.history(planted(lambda at, _: 1.002 if at >= 10 else 1, 20, noise=0), threshold="0%")
    assert [change.version for change in result.steps] == ["r10"]
    assert "least threshold is 0.1 %" in result.notes[-1]


def test_intervals_hold_the_planted_size():
    held = 0
    for seed in range(12):
        frame = planted(lambda at, row: 1.1 if at >= 12 and row["sync"] else 1, 24, 0.03, seed)
        (step,) = perfluence.history(frame).steps
        held += step.finding.low <= 0.1 <= step.finding.high
    assert held >= 10


def test_a_table_without_versions_is_refused():
    with pytest.raises(InputError, match="version"):
        perfluence.history(pandas.DataFrame({"cache": [0, 1], "time": [1.0, 2.0]}))


def test_xz_has_the_one_large_step_that_its_plot_shows(data_dir, cli):
    (step,) = json.loads(cli("history", str(data_dir / "histories/xz.csv.xz"), "--json").out)["steps"]
    assert step["version"] == "958"
    assert not any(found["worse"] for found in step["findings"])


@pytest.mark.parametrize("versions", [2, 3, 4, 6])
def test_a_short_series_of_noise_gives_nothing(versions):
    results = [perfluence.history(planted(lambda *_: 1, versions, 0.1, seed)) for seed in range(5)]
    assert not any(result.steps or result.creep for result in results)


def test_a_step_at_the_second_version_is_never_dropped():
    def factor(at, row):
        return 2 if at and row["sync"] else 1

    assert steps(perfluence.history(planted(factor, 5))) == [("r1", {"sync": [1]}, 1.0, None)]
    assert [change.version for change in perfluence.history(planted(factor, 40)).unconfirmed] == ["r1"]


@pytest.mark.parametrize("mend", [31, 45])
def test_what_a_mend_leaves_in_a_few_cases_stays_open(mend):
    result = perfluence.history(
        planted(lambda at, row: 2 if at >= 30 and (at < mend or zstd_cached(row)) else 1)
    )
    (found,) = result.to_json()["open"]
    assert (found["remaining_when"] or found["when_text"]) == "cache is on and codec = zstd"
    assert found["remaining"] == pytest.approx(1, abs=0.05)


def test_failures_stay_open_while_some_cases_fail():
    result = perfluence.history(
        planted(lambda at, row: None if at >= 20 and (at < 30 or zstd_cached(row)) else 1)
    )
    assert [change.version for change in result.open] == ["r20"]


def test_flaky_runs_are_no_outage():
    rng = np.random.default_rng(0)
    assert not perfluence.history(planted(lambda *_: None if rng.random() < 0.05 else 1, 150)).steps


def test_steps_in_a_row_are_no_creep():
    result = perfluence.history(planted(lambda at, _: 1.2 ** np.clip(at - 29, 0, 3)))
    assert (steps(result), result.creep) == ([(f"r{at}", {}, 0.2, None) for at in (30, 31, 32)], ())


def test_frequent_steps_are_no_noise():
    result = perfluence.history(planted(lambda at, _: 1.5 ** (at // 8 % 2), 100))
    assert [change.version for change in result.steps] == [f"r{at}" for at in range(8, 100, 8)]


@pytest.mark.parametrize("seed", range(3))
def test_a_drifting_machine_is_no_creep(seed):
    rng, speeds = np.random.default_rng(seed), [0.0]
    for _ in range(150):
        speeds.append(0.9 * speeds[-1] + rng.normal(0, 0.013))
    result = perfluence.history(planted(lambda at, _: np.exp(speeds[at]), 150, seed=seed))
    assert (result.steps, result.creep) == ((), ())
    assert "drifts" in result.cannot_tell


@pytest.mark.parametrize(("new", "words"), [(0.03, "rounded"), (0.0, "zero or less")])
def test_values_that_cannot_show_a_step_are_no_evidence(new, words):
    frame = pandas.DataFrame({"version": range(40), "time": [0.03] * 20 + [new] * 20})
    assert words in perfluence.history(frame).cannot_tell


def test_ultrajson_has_the_step_that_otava_finds_too(data_dir):
    result = perfluence.history(data_dir / "histories/ultrajson.csv.xz")
    assert "156" in [change.version for change in result.steps if change.finding.worse]


@pytest.mark.parametrize(("noise", "is_noisy"), [(0.002, False), (0.5, True)])
def test_noise_that_hides_steps_comes_with_a_remedy(noise, is_noisy):
    result = perfluence.history(planted(lambda at, row: 1, versions=6, noise=noise))
    assert ("track --again" in "\n".join(lines(result))) == is_noisy
