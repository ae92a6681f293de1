"""A pass, "no change" and a regression are claims, and each needs evidence."""

import itertools
import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import perfluence
from perfluence.compare.changes import wording
from perfluence.spaces.space import Space
from tests.compare import fooling
from tests.compare.gate import simulation

SMALL = fooling.SHAPES[:-2]
GRID = list(itertools.product((0, 1), (0, 1), (0, 1), "xyz", (1, 4)))
OPTIONS = ["a", "b", "c", "codec", "threads"]


def frame(rows, *columns):
    return pd.DataFrame(rows, columns=[*columns[:-1], "version", columns[-1]])


def grid(run, repeats=3, metric="time", cases=GRID):
    """`run` gets a case's number and whether it is the head, and gives the value or None for a failure."""
    rows = [
        (*case, "ok" if value is not None else "failed", version, value)
        for at, case in enumerate(cases)
        for version in ("1.0", "1.1")
        for value in (run(at, version == "1.1") for _ in range(repeats))
    ]
    return frame(rows, *OPTIONS, "status", metric)


def noisy(seed, factor=lambda at, is_head: 1.0, noise=0.02):
    rng = np.random.default_rng(seed)
    return lambda at, is_head: 10 * factor(at, is_head) * math.exp(noise * rng.normal())


def says_no_change(data):
    return "no change" in "\n".join(wording.lines(perfluence.changes(data)))


@pytest.mark.parametrize("noise", fooling.NOISES)
def test_a_tenth_of_the_cases_worse_is_never_nothing(noise):
    for seed, change in enumerate(fooling.CHANGES * 2):
        data = fooling.world(seed, noise, change, SMALL).table(1 + seed // 2)
        assert perfluence.check(data).verdict != "pass"
        assert not says_no_change(data)


def test_noise_of_any_kind_is_no_regression():
    tables = (
        fooling.world(seed, noise, None, SMALL).table(1 + seed % 5)
        for seed in range(15)
        for noise in fooling.NOISES
    )
    assert Counter(perfluence.check(data).verdict for data in tables)["regression"] <= 2


def test_three_repeats_of_plain_noise_pass():
    tables = [fooling.world(seed, "plain", None, SMALL[1:]).table(3) for seed in range(20)]
    assert sum(perfluence.check(data).verdict == "pass" for data in tables) >= 18
    assert sum(map(says_no_change, tables)) >= 17


@pytest.mark.parametrize("noise", ["plain", "none", "outliers"])
@pytest.mark.parametrize("change", ["any tenth", "failures"])
def test_a_study_finds_a_tenth_of_its_cases_worse(noise, change):
    assert [fooling.world(seed, noise, change, SMALL).check(seed).verdict for seed in range(2)] == [
        "regression"
    ] * 2


def test_a_study_on_a_machine_with_two_speeds_raises_no_alarm():
    assert not any(
        fooling.world(seed, "two modes", None, SMALL).check(seed).regressions for seed in range(12)
    )


def test_a_change_that_no_short_condition_explains_is_found_with_its_cases():
    world = fooling.world(0, "plain", "any tenth", fooling.SHAPES[-2:-1])
    world.sigma[:] = 0.01
    data, truth = world.table(3), world.factors > 1
    for found in perfluence.check(data).regressions, perfluence.changes(data).pairs[0].findings:
        assert (np.any([each.mask(world.space, world.codes) for each in found], axis=0) == truth).all()
        listed = max(found, key=lambda each: len(each.cases))
        assert (len(listed.cases) > 10, listed.change) == (True, pytest.approx(0.2, abs=0.01))
        assert listed.to_json()["cases"][0]["head"] > 1.15 * listed.to_json()["cases"][0]["base"]


@pytest.mark.parametrize("seed", range(3))
def test_large_changes_of_mixed_sizes_in_single_runs_are_named(seed):
    sizes = np.random.default_rng(seed).permutation(
        [11, 11, 10, 2.5, 2.4, 2.3, 2.3, 1.6, 1.3, 1.2, 1.2, 1.15] + [1] * 36
    )
    data = grid(noisy(seed, lambda at, is_head: sizes[at] if is_head else 1, 0.005), repeats=1)
    assert perfluence.check(data).verdict == "regression"
    assert any(each.worse for each in perfluence.changes(data).pairs[0].findings)


@pytest.mark.parametrize(("rate", "factor"), [(0.03, 10), (0.3, 1.5)])
def test_single_runs_with_outliers_or_two_modes_are_no_regression(rate, factor):
    for seed in range(15):
        rng = np.random.default_rng(seed)
        data = grid(noisy(seed, lambda *_, rng=rng: factor if rng.random() < rate else 1), repeats=1)
        (pair,) = perfluence.changes(data).pairs
        assert (perfluence.check(data).regressions, pair.findings, pair.best_move) == ((), (), None)


def test_a_metric_without_noise_needs_no_repeats_even_if_its_changes_are_mirrored():
    data = grid(lambda at, is_head: 12_345 + at + is_head * {3: 2_500, 9: -2_500}.get(at, 0), 1, "bytes")
    for found in perfluence.check(data).findings, perfluence.changes(data).pairs[0].findings:
        assert sorted(each.absolute for each in found) == pytest.approx([-2_500, 2_500])


def test_one_value_of_each_version_decides_nothing():
    for head in (1.0123, 2.4567):
        result = perfluence.check(frame([("a", "1.0", 1.0234), ("a", "1.1", head)], "codec", "time"))
        assert (result.verdict, "three times" in result.doubts[0].remedy) == ("unknown", True)


def test_a_rare_outlier_is_set_aside_but_not_a_head_that_has_many():
    def table(slow):
        turn = itertools.count()
        return grid(noisy(0, lambda at, is_head: 3 if next(turn) % 5 == 0 and slow(at, is_head) else 1), 5)

    result = perfluence.check(table(lambda at, is_head: at % 6 == is_head))
    assert (result.verdict, result.account.base_runs.set_aside, result.account.head_runs.set_aside) == (
        "pass",
        8,
        8,
    )
    assert perfluence.check(table(lambda at, is_head: is_head and at % 3 == 0)).verdict != "pass"


@pytest.mark.parametrize("step", [0.001, 0.004])
@pytest.mark.parametrize("repeats", [1, 3])
def test_one_step_of_the_resolution_is_no_regression(step, repeats):
    ticks = [(0, 0), (1, 0), (0, 1), (1, 2), (1, 2), (2, 1), (2, 2), (3, 3), (4, 4), (409, 412), (1207, 1203)]
    data = grid(lambda at, is_head: round(ticks[at][is_head] * step, 3), repeats, cases=GRID[: len(ticks)])
    result = perfluence.check(data)
    assert (result.verdict, result.findings) == ("unknown", ())
    assert f"rounded to steps of {step:g}:" in result.doubts[0].remedy
    assert not perfluence.changes(data).pairs[0].findings


def test_many_steps_of_the_resolution_are_one():
    data = grid(lambda at, is_head: 0.020 if is_head and GRID[at][3] == "z" else 0.002 + 0.001 * (at % 2))
    assert [each.when["codec"] for each in perfluence.check(data).regressions][:1] == [["z"]]


def failing(where, times):
    """Runs in which the head fails that often in each three."""
    turn, run = itertools.count(), noisy(0)
    return grid(
        lambda at, is_head: None if next(turn) % 3 < times and is_head and where(at) else run(at, is_head)
    )


def test_failing_more_often_is_a_regression_with_its_options_and_both_rates():
    data = failing(lambda at: GRID[at][3] == "z", 2)
    for (finding,) in perfluence.check(data).findings, perfluence.changes(data).pairs[0].findings:
        rates = finding.to_json()["failure_rates"]
        assert (finding.when, finding.kind, finding.worse) == ({"codec": ["z"]}, "failing-more", True)
        assert [(rates[side]["failed"], rates[side]["runs"]) for side in ("base", "head")] == [
            (0, 48),
            (32, 48),
        ]
    (finding,) = perfluence.check(data, base="1.1", head="1.0").findings
    assert (finding.when, finding.kind, finding.worse) == ({"codec": ["z"]}, "failing-less", False)


def test_timeouts_in_a_table_are_told(cli):
    data = failing(lambda at: GRID[at][3] == "z", 2).replace("failed", "timeout")
    data.to_csv("t.csv", index=False)
    for command in ("check", "changes"):
        assert (
            "timing out more often (32 of 48 runs, against 0 of 48 runs before) when codec = z"
            in cli(command, "t.csv").out
        )


def test_failures_in_too_few_runs_are_unknown():
    data = failing(lambda at: at == 5, 1)
    assert ([doubt.kind for doubt in perfluence.check(data).doubts], says_no_change(data)) == (
        ["flaky"],
        False,
    )


def test_a_case_that_always_fails_is_found_beside_a_little_flakiness():
    turn, run = itertools.count(), noisy(0)
    data = grid(
        lambda at, is_head: None if next(turn) in (0, 9) or (is_head and at == 7) else run(at, is_head)
    )
    assert [each.kind for each in perfluence.check(data).regressions] == ["newly-failing"]


def test_vanished_cases_stand_in_the_way_until_they_are_allowed():
    data = grid(noisy(0))
    data = data[(data.version == "1.0") | (data.index >= 12)]
    result = perfluence.check(data)
    assert (result.verdict, result.doubts[0].kind, says_no_change(data)) == ("unknown", "missing", False)
    assert "--allow-missing 5%" in result.doubts[0].remedy
    assert [perfluence.check(data, allow_missing=share).verdict for share in ("4%", "5%")] == [
        "unknown",
        "pass",
    ]
    assert perfluence.check(data, base="1.1", head="1.0").verdict == "pass"


def test_a_run_without_a_value_is_a_missing_case():
    data = grid(noisy(0)).assign(memory=1.0)
    data.loc[3:5, "time"] = None
    assert [doubt.kind for doubt in perfluence.check(data).doubts] == ["missing"]
    assert not says_no_change(data)


def test_a_pass_needs_most_of_the_cases_compared():
    run = noisy(0)
    result = perfluence.check(grid(lambda at, is_head: run(at, is_head) if at < 20 else None))
    assert "Only 20 of the base's 48 cases" in result.doubts[0].reason


@pytest.mark.parametrize("seed", range(10))
def test_every_case_and_run_is_accounted_for(seed):
    rng = np.random.default_rng(seed)
    data = grid(noisy(seed, lambda *_: 5 if rng.random() < 0.03 else 1))
    data.loc[rng.random(len(data)) < 0.3, "status"] = "failed"
    data = data[rng.random(len(data)) < 0.7]
    account = perfluence.check(data, require="threads == 1 or a").account
    base, head = (data[data.version == version] for version in ("1.0", "1.1"))
    assert (account.cases.total, account.base_runs.total, account.head_runs.total) == (
        len(base.groupby(OPTIONS)),
        len(base),
        len(head),
    )
    asked = [side.query("threads == 1 or a == 1") for side in (base, head)]
    working = [set(side[side.status == "ok"].groupby(OPTIONS).groups) for side in asked]
    assert (account.cases.compared, account.head_runs.failed) == (
        len(working[0] & working[1]),
        (asked[1].status == "failed").sum(),
    )
    assert min(count for tally in vars(account).values() for count in vars(tally).values()) >= 0


def test_a_parameter_that_one_benchmark_gained_is_paired_at_its_first_value():
    rows = [("sort", size, 2, version, 1.0) for size in (10, 1000) for version in ("1.0", "1.1")]
    rows += [("scan", size, None, "1.0", 3.0) for size in (10, 1000)]
    rows += [
        ("scan", size, workers, "1.1", (6.0 if size > 10 else 3.0) / workers)
        for size in (10, 1000)
        for workers in (1, 4)
    ]
    data = frame(
        [(*row[:-1], row[-1] * jitter) for row in rows for jitter in (0.9912, 1, 1.0111)],
        "benchmark",
        "size",
        "workers",
        "time",
    )
    result = perfluence.check(data, options=["benchmark", "size", "workers"])
    assert [(each.example.configuration["size"], each.change) for each in result.findings] == [
        (1000, pytest.approx(1))
    ]
    assert (result.compared, result.not_compared) == (4, ("workers",))


def test_the_best_configuration_does_not_move_between_other_values():
    rows = [
        (a, threads, version, (1 + a) * (64 / threads + threads / 4) * jitter)
        for version, values in (("1.0", (1, 4, 16, 64)), ("1.1", (2, 8, 32, 64)))
        for a, threads, jitter in itertools.product((0, 1), values, (0.9912, 1, 1.0111))
    ]
    (pair,) = perfluence.changes(frame(rows, "a", "threads", "time")).pairs
    assert (pair.best_move, pair.account.missing, bool(pair.cannot_tell)) == (None, 6, True)


def test_a_large_change_in_another_metric_gets_a_line(cli):
    data = grid(noisy(0))
    data["memory"] = np.where((data.version == "1.1") & (data.codec == "x"), 2_200_000, 1_000_000)
    data["memory.unit"] = "B"
    data.to_csv("t.csv", index=False)
    for command in ("check", "changes", "report"):
        outcome = cli(command, "t.csv", "--options", ",".join(OPTIONS))
        assert outcome.code == 0
        assert any("memory +120" in line and "codec = x" in line for line in outcome.out.splitlines())


def test_the_summary_and_the_page_claim_no_more_than_changes_does(cli, tmp_path):
    grid(noisy(0, noise=0.4)).to_csv("t.csv", index=False)
    out = cli("report", "t.csv", "-o", "r.html").out
    assert "cannot be told whether time changed" in out
    assert "No change was found" not in (tmp_path / "r.html").read_text()


def test_no_pair_of_real_releases_is_unchanged_and_a_regression(data_dir):
    folder = data_dir / "releases/OpenVPN"
    flags = {"space": folder / "FeatureModel.xml", "metric": "performance", "higher_is_better": True}
    data = perfluence.load(folder / "measurements.csv.xz", deviations=folder / "deviations.csv.xz", **flags)
    pairs = perfluence.changes(data).pairs
    failed = [pair for pair in pairs if perfluence.check(data, base=pair.old, head=pair.new).regressions]
    assert failed
    assert all(pair.findings or pair.cannot_tell for pair in failed)


@pytest.mark.parametrize("others", [{}, {"memory": 1.0}])
def test_runs_of_the_head_that_gave_no_value_stand_in_the_way(others):
    data = grid(noisy(0)).drop(columns="status").assign(**others)
    data.loc[[3, 9], "time"] = None
    assert "2 runs without a value for time" in perfluence.check(data).doubts[0].reason
    assert not says_no_change(data)
    assert perfluence.check(data, allow_missing="2%").verdict == "pass"


def test_rows_that_do_not_say_what_was_run_stand_in_the_way():
    data = grid(noisy(0))
    data.loc[:2, "codec"] = None
    assert ([doubt.kind for doubt in perfluence.check(data).doubts], says_no_change(data)) == (
        ["incomplete"],
        False,
    )


def worse_by(factor, metric):
    return grid(noisy(0, lambda at, is_head: factor if is_head and GRID[at][3] == "z" else 1), metric=metric)


@pytest.mark.parametrize("metric", ["throughput", "hit_rate", "Mbps"])
def test_a_fall_in_a_rate_is_a_regression_and_the_direction_is_printed(cli, metric):
    worse_by(0.77, metric).to_csv("t.csv", index=False)
    outcome = cli("check", "t.csv")
    assert (outcome.code, f"Higher is better for {metric}" in outcome.out) == (1, True)
    assert "newer version by their numbers" in outcome.out
    assert f"Higher is better for {metric}" in cli("changes", "t.csv").out


def test_every_metric_of_a_long_table_gates():
    data = worse_by(0.9, "throughput").drop(columns="status").assign(latency=2.0)
    long = data.melt([*OPTIONS, "version"], ["latency", "throughput"], "metric", "value")
    for found in perfluence.check(long).regressions, perfluence.changes(long).pairs[0].findings:
        assert [(each.metric, each.worse) for each in found] == [("throughput", True)]


@pytest.mark.parametrize(("factor", "codes"), [(0.7, [3, 1, 0]), (1.3, [3, 0, 1]), (1, [0, 0, 0])])
def test_a_guessed_direction_decides_no_verdict(cli, factor, codes):
    worse_by(factor, "frobs").to_csv("t.csv", index=False)
    outcomes = [cli("check", "t.csv", *flags) for flags in ([], ["--higher", "frobs"], ["--lower", "frobs"])]
    assert [outcome.code for outcome in outcomes] == codes
    assert factor == 1 or "--higher frobs or --lower frobs" in outcomes[0].out
    assert "is a guess for frobs" in cli("changes", "t.csv").out


@pytest.mark.parametrize(("factor", "codes"), [(0.7, [3, 0, 1]), (1.3, [3, 1, 0]), (1, [0, 0, 0])])
def test_a_guessed_order_decides_no_verdict(cli, factor, codes):
    worse_by(factor, "time").replace({"1.0": "pear", "1.1": "apple"}).to_csv("t.csv", index=False)
    flags = [], ["--base", "pear", "--head", "apple"], ["--version-order", "apple,pear"]
    assert [cli("check", "t.csv", *each).code for each in flags] == codes


def test_a_run_that_ends_in_a_panic_is_no_pass_after_the_trip_through_a_table(cli, tmp_path):
    results = "".join(f"BenchmarkAdd-4 5000 {time} ns/op\n" for time in (2000, 2008, 1992))
    (tmp_path / "old.txt").write_text(f"goos: linux\n{results}PASS\n")
    (tmp_path / "new.txt").write_text(f"goos: linux\n{results}panic: index out of range\nexit status 2\n")
    assert cli("import", "old=old.txt", "new=new.txt", "-o", "t.csv").code == 0
    outcome = cli("check", "t.csv", "--json")
    assert (outcome.code, [doubt["kind"] for doubt in outcome.json["doubts"]]) == (3, ["incomplete"])
    assert outcome.json["account"]["files"] == {
        "total": 2,
        "compared": 1,
        "failed": 1,
        "missing": 0,
        "set_aside": 0,
    }
    assert "cannot tell: results are incomplete: new.txt" in cli("changes", "t.csv").out


def test_a_study_tells_of_a_large_change_in_a_metric_that_does_not_gate(cli, tmp_path):
    for folder, size in ("old", 100), ("new", 220):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "p.sh").write_text(
            f'[ $1 = 1 ] && echo "50 ms {size} kB" || echo "50 ms 100 kB"\n'
        )
    (tmp_path / "s.toml").write_text(
        'metric = "ms"\n[options]\nblock = [1, 2]\n[versions]\nold = { dir = "old" }\nnew = { dir = "new" }\n'
        '[run]\ncommand = ["sh", "{version.dir}/p.sh", "{block}"]\n'
        "[metrics]\nms = { regex = '(\\d+) ms' }\nheap = { regex = '(\\d+) kB' }\n"
    )
    result = cli("check", "s.toml", "--json").json
    heap = [(each["when"], each["change"]) for each in result["other_metrics"] if each["metric"] == "heap"]
    assert (result["verdict"], heap) == ("pass", [({"block": [1]}, 1.2)])


@pytest.mark.parametrize(
    ("after", "verdict"),
    [((1.5123, 2.0345), "regression"), ((1.1123, 2.0345), "unknown"), ((1.5123, 1.3345), "unknown")],
)
def test_of_a_few_benchmarks_only_a_large_change_that_nothing_mirrors_is_believed(after, verdict):
    rows = [
        (name, version, time)
        for version, times in (("1.0", (1.0012, 2.0123)), ("1.1", after))
        for name, time in zip("ab", times, strict=True)
    ]
    assert perfluence.check(frame(rows, "benchmark", "time")).verdict == verdict


def stalls_in(cases, every, versions=("head",)):
    """A factor that makes every so many runs of those cases thirty times as long."""
    made = Counter()

    def factor(trial):
        if not simulation.meets(cases, trial.configuration) or trial.version not in versions:
            return 1.0
        made[trial.version] += 1
        return 30.0 if made[trial.version] % every == 0 else 1.0

    return factor


SIX_CASES = Space(tuple(option for option in simulation.SPACE.options if option.name in ("cache", "codec")))


@pytest.mark.parametrize(("cases", "every"), [({"cache": [1], "codec": ["lz4"]}, 4), ({}, 12)])
@pytest.mark.parametrize("seed", range(3))
def test_a_head_that_stalls_now_and_then_does_not_pass(cases, every, seed):
    program = simulation.Program(stalls_in(cases, every), noise=0.01, seed=seed)
    result = simulation.check(program, space=SIX_CASES, seed=seed)
    assert [doubt.kind for doubt in result.doubts] == ["stalls"]


def test_stalls_of_both_versions_are_noise():
    programs = (
        simulation.Program(stalls_in({}, 12, ("base", "head")), noise=0.01, seed=seed) for seed in range(5)
    )
    assert {simulation.check(program, space=SIX_CASES).verdict for program in programs} == {"pass"}


def test_slow_runs_that_only_the_head_has_in_a_tenth_of_a_table_are_not_noise():
    made = Counter()

    def first_run_stalls(at, is_head):
        made[at, is_head] += 1
        return 10.0 if is_head and at < 2 and made[at, is_head] == 1 else 1.0

    data = grid(noisy(0, first_run_stalls, 0.01), cases=GRID[:20])
    assert [doubt.kind for doubt in perfluence.check(data).doubts] == ["stalls"]
    assert not says_no_change(data)


@pytest.mark.parametrize("marker", [0, -1])
def test_a_time_of_zero_or_less_is_no_gain(marker):
    usual = noisy(0)
    data = grid(lambda at, is_head: marker if is_head and at < 24 else usual(at, is_head))
    assert perfluence.check(data).verdict == "unknown"


@pytest.mark.parametrize("count", [2, 3, 4, 5])
def test_one_of_few_benchmarks_is_named_and_gets_an_interval(count):
    rows = [
        (
            f"b{at}",
            version,
            100 * (at + 1) * (1 + (version == "1.1") * (1.0 if at == 1 else 0.003 * (at - 2.5))),
        )
        for at in range(count)
        for version in ("1.0", "1.1")
    ]
    (finding,) = perfluence.check(frame(rows, "benchmark", "time")).findings
    assert finding.when == {"benchmark": ["b1"]}
    assert finding.low < 1.0 < finding.high


def test_no_change_needs_most_cases_to_work():
    usual = noisy(0)
    assert not says_no_change(grid(lambda at, is_head: usual(at, is_head) if at < 8 else None))


def test_a_workload_that_vanished_is_said_with_the_changes():
    data = pd.concat([grid(noisy(0)).assign(workload="r"), grid(noisy(1)).assign(workload="w")])
    result = perfluence.changes(data[(data.workload == "r") | (data.version == "1.0")])
    assert "Cannot tell everywhere: 1.1 has no runs on w" in wording.lines(result)


def test_a_mean_of_very_unlike_changes_comes_with_their_range():
    data = grid(noisy(0))
    data["memory"] = np.where(data.version == "1.0", 1e6, np.where(data.a == 1, 6e6, 1.6e6))
    (finding,) = perfluence.check(data).other_metrics
    assert finding.extremes == pytest.approx((0.6, 5.0))


def test_a_negative_metric_changes_by_one_ratio():
    usual = noisy(0, lambda at, is_head: GRID[at][4] * (1.5 if is_head and GRID[at][0] else 1), 0.01)
    (finding,) = perfluence.changes(grid(lambda at, is_head: -usual(at, is_head))).pairs[0].findings
    assert (finding.when, finding.worse) == ({"a": [1]}, False)
    assert finding.low < -0.5 < finding.high
