"""What the summary and the page say, on data whose truth is planted."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

from perfluence.core.metric import MEMORY, TIME, Metric
from perfluence.core.types import INACTIVE
from perfluence.data.dataset import Dataset
from perfluence.data.details import Caution, Details
from perfluence.data.run import Run, Status, Trial
from perfluence.reporting.analysis import analyser, models, plan, views
from perfluence.reporting.analysis.analyser import analyse
from perfluence.reporting.page import render
from perfluence.reporting.sections.trade_offs import trade_offs
from perfluence.reporting.wording import summary
from perfluence.reporting.wording.answer import what_to_run
from perfluence.reporting.wording.configurations import Describer
from perfluence.reporting.wording.effects import notable_terms
from perfluence.spaces.constraints import expression as tree
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.space import Group, Space
from tests.reporting.samples import (
    SIZE,
    SPACE,
    carried,
    every_configuration,
    planted,
    rich_analysis,
    text_of,
    true_size,
    true_time,
)

LEVELS = Space((Option("level", Kind.NUMBER, tuple(range(1, 10))),))


def told(data, **settings):
    """The summary and the page's text, which must hold no trace of a missing number."""
    analysis = analyse(data, **settings) if isinstance(data, Dataset) else data
    json.dumps(analysis.to_json(), allow_nan=False)
    lines, page = "\n".join(summary.lines(analysis)), text_of(render(analysis))
    assert not re.search(r"\b(nan|inf|None|unknown)\b", lines + page)
    return lines, page


def levels(values, metric=TIME, **labels):
    return Dataset.of(
        LEVELS, np.arange(len(values))[:, None] % 9, {metric: np.array(values, float)}, **labels
    )


def time_only(data):
    return replace(data, metrics=(TIME,))


def test_the_answer_names_the_planted_effect_change_and_best_configuration():
    lines, page = told(rich_analysis())
    for text in (lines, page):
        assert re.search(r"codec.* the largest effect on time", text)
        assert re.search(r"1\.10 → 2\.0( on small)?: \+2[45][.\d]* % \(.*?\) when codec = zstd", text)
        assert re.search(r"Change from the default: cache on, threads = [48]\.", text)
        assert "52 % below the default (50 ms)" in re.sub(r"\((49\.\d|50\.\d) ms", "(50 ms", text)
        assert "always guessing the median" in text
        assert "The default is assumed: the first value of cache, crc, threads and window" in text
    assert "1.0 → 1.10" not in lines and "No step from 1.0 to 2.0 changed size" in lines


def test_the_trade_off_is_the_front_that_brute_force_finds():
    (found,) = rich_analysis().views[0].trade_offs
    points = list(zip(found.own, found.others, strict=True))
    unbeaten = {p for p in points if not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in points)}
    assert found.other == SIZE and {points[row] for row in found.front} == unbeaten
    assert [true_size(one) for one in SPACE.decode(found.codes[found.front])] == [5e6, 3e6]


def test_every_pair_of_metrics_has_its_front_drawn_with_the_default(monkeypatch):
    monkeypatch.setattr(views, "LEAST_TO_LEARN", 99)
    columns = {
        TIME: [1, 2, 3, 4, 5],
        SIZE: [50, 10, 60, 70, 80],
        MEMORY: [9, 9.5, 7, 8, 6],
        Metric("score", higher_is_better=True): [8, 5, 4, 7, 6],
    }
    space = Space((Option("level", Kind.NUMBER, (1, 2, 3, 4, 5), 4, default_stated=True),))
    analysis = analyse(
        Dataset.of(space, np.arange(5)[:, None], {m: np.array(v, float) for m, v in columns.items()})
    )
    fronts = {
        (view.metric.name, found.other.name): found.front.tolist()
        for view in analysis.views
        for found in view.trade_offs
    }
    assert len(fronts) == 12 and fronts["time", "size"] == [0, 1] and fronts["memory", "score"] == [4, 3, 0]
    large, _, small, _, aside = trade_offs(analysis, analysis.views[0], Describer(space, analysis.data.codes))
    assert (
        large.title == "Trade-off with size" and aside.text == "The best in time is also the best in score."
    )
    drawn = {trace["name"]: (trace["x"], trace["y"]) for trace in small.figures[0].plot["data"]}
    assert drawn["best trade-offs"] == ([1, 3, 5], [9, 7, 6]) and drawn["default"] == ([4], [8])


def test_drawn_numbers_are_described_with_the_digits_that_tell_them_apart():
    values = {
        "lr": (2.2310905607443014e-05, 0.014685885989200861),
        "beta": (0.9999912345678901, 0.9999987654321098),
        "chosen": (0.123456, 0.5),
    }
    space = Space(tuple(Option(name, Kind.NUMBER, numbers) for name, numbers in values.items()))
    codes = np.array([[0, 0, 0], [1, 1, 1]], np.int32)
    assert Describer(space, codes)(codes[0]) == "lr = 2.231e-05, beta = 0.99999, chosen = 0.123456"


def test_an_assumed_direction_stands_above_the_answer():
    data = levels([3, 1, 2], Metric("value"))
    unsure = replace(data, provenance=replace(data.provenance, undirected=frozenset({"value"})))
    assert "--higher value" not in told(data)[1]
    assert "--higher value" in told(unsure)[1].partition("What matters")[0]


def test_curves_follow_the_truth_and_leave_out_what_the_rules_forbid():
    view = rich_analysis().views[0]
    curves = {curve.option: curve for curve in view.learned.curves}
    threads, prediction = curves["threads"].lines["the default"]
    assert list(threads) == [1, 2, 4, 8]
    assert prediction.predicted == pytest.approx([0.05, 0.05, 0.04, 0.04], rel=0.02)
    assert list(curves["window"].lines) == ["the best that has it"]


def test_a_mended_regression_and_alike_workloads_are_drawn():
    def time(values, version, workload):
        slow = version == "2" and workload in ("a", "b") and values["cache"]
        return (1.5 if slow else 1) * true_time(values, "1.0")

    analysis = analyse(time_only(planted(("1", "2", "3"), ("a", "c", "b"), time=time)))
    html = render(analysis)
    traces = [(figure["layout"], trace) for figure in carried(html)["figures"] for trace in figure["data"]]
    layout, mended = next((layout, trace) for layout, trace in traces if trace.get("name") == "mended")
    (label,) = layout["yaxis"]["ticktext"]
    assert mended["x"] == [1, 2, None] and re.fullmatch(r"\+(50|49)[.\d]* % when cache is on", label)
    by_term = next(trace for _, trace in traces if trace.get("type") == "heatmap")
    assert np.expm1(by_term["z"][0]) == pytest.approx([0.5, -1 / 3], abs=0.01)
    tree_layout = next(
        layout for layout, _ in traces if layout.get("xaxis", {}).get("title") == {"text": "distance"}
    )
    assert tree_layout["yaxis"]["ticktext"][1] != "c"
    assert "1 of the regressions was mended" in text_of(html) and "There are changes on a and b." in text_of(
        html
    )


def test_an_unmeasured_optimum_is_offered_as_a_prediction():
    data = time_only(planted(repeat=1))
    best = (data.codes[:, 0] == 1) & (data.codes[:, 2] == 1) & (data.codes[:, 3] >= 2)
    lines, page = told(data.take(~best))
    assert re.search(r"Worth measuring: the best, but with [^.]+\. The model expects 2[345]", lines)
    assert "Not measured, but predicted to be better" in page and "No run was repeated" in lines


@pytest.mark.parametrize(("expected", "is_luck"), [(1.01, False), (1.2, True), (3.0, False)])
def test_luck_is_blamed_only_for_a_gap_that_the_noise_explains(expected, is_luck):
    analysis = analyse(replace(levels(np.linspace(1, 3, 9)), deviations={"time": np.full(9, 0.1)}))
    view = analysis.views[0]
    view = replace(view, learned=replace(view.learned, expected_of_best=expected))
    assert ("may be luck" in "\n".join(summary.lines(replace(analysis, views=[view])))) == is_luck


def test_a_huge_effect_reads_as_a_factor():
    data = time_only(planted(repeat=1, time=lambda values, *_: 500 if values["cache"] else 1))
    for text in told(data):
        assert re.search(r"cache from off to on: × (49\d|50\d) \(\d+ to \d+\)", text)


def test_an_exact_model_and_a_single_failure_read_well():
    data = time_only(planted(repeat=1, noise=0, time=lambda values, *_: 1 + values["cache"]))
    lines, _ = told(replace(data, status=(np.arange(len(data)) == 5) * int(Status.FAILED)))
    assert "is off by under 0.1 % on" in lines and "sets it apart" in lines


def test_terms_that_only_fit_rounding_are_not_told():
    explanation = rich_analysis().views[0].learned.explanation
    residue = replace(explanation.terms[0], effect=1e-6)
    assert notable_terms(replace(explanation, terms=(explanation.terms[0], residue))) == [
        explanation.terms[0]
    ]
    assert notable_terms(replace(explanation, terms=(residue,))) == [residue]


def test_the_answer_gives_the_noise_of_its_own_workload():
    data = levels([1, 2, 3, 4] * 2, workloads=["calm", "wild"], workload=np.repeat([0, 1], 4))
    page = told(replace(data, deviations={"time": np.repeat([0.01, 0.08], 4)}))[1]
    assert re.findall(r"typically vary by ([\d.]+) %", page) == ["1.0", "8.0"] * 2


def test_a_member_of_an_alternative_group_is_named_with_its_parent():
    search, levels = ("blind", "greedy"), ("level_1", "level_9")
    options = [Option("search"), Option("level", mandatory=True)]
    options += [Option(name, parent="search") for name in search]
    options += [Option(name, parent="level") for name in levels]
    space = Space(tuple(options), groups=(Group("search", search), Group("level", levels)))
    codes = every_configuration(space)
    assert set(map(Describer(space, codes), codes)) == {
        f"{choice}, {level}"
        for choice in ("search off", "search = blind", "search = greedy")
        for level in levels
    }


def test_higher_is_better_turns_the_ranking_around():
    lines, _ = told(
        levels([10, 20, 30, 40, 50, 60, 70, 80, 90], Metric("speed", "MB/s", higher_is_better=True))
    )
    assert "level = 9" in lines and "90 MB/s, 80 % above the median configuration (50 MB/s)" in lines


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([2.0], "The only configuration with a result measured 2 s"),
        ([3, 1, 2], "3 configurations are too few to learn from"),
        ([1, 320, 400], "1 s, 320 times lower than the median"),
        ([0] * 9, "Every configuration has the same time"),
        ([0, 0, 0, 0, 0, 3, 3, 3, 3], "The best of 9 measured: 0 s"),
        ([-4, -3, -2, -1, 0, 1, 2, 3, 4], "-4 s, 4 s below the median"),
        ([1e200, 1, 2, 3, 4, 5], "No model could be learned"),
    ],
)
def test_little_or_odd_data_is_reported_as_what_it_is(values, expected):
    lines, page = told(levels(values))
    assert expected in lines and expected in page and "Measured, best first" in page


def test_results_without_options_are_measurements_and_not_a_choice():
    values = {TIME: np.array([1.0, 1.01, 0.99, 2.0, 2.01, 1.99])}
    data = Dataset.of(
        Space(()), np.zeros((6, 0)), values, versions=["old", "new"], version=np.repeat([0, 1], 3)
    )
    lines, page = told(data)
    assert re.search(r"old → new: \+100(\.0)? %", lines) and "no options" in lines
    assert "What to run" not in page and "What if" not in page


def test_when_every_run_failed_the_page_shows_why():
    run = Run(
        Trial(LEVELS.decode(np.array([[0]]))[0]),
        Status.FAILED,
        reason="exited with code 3",
        output="no <disk>",
    )
    details = Details(
        ({"name": "host", "cpus": "2"},), (run,), (Caution("busy", "It was busy. Stop that."),), 0.0, 60.0
    )
    lines, page = told(levels([1] * 9, status=np.full(9, Status.FAILED)), details=details)
    assert "Of 9 runs, 9 failed." in lines and "Runs fail in every configuration." in lines
    assert all(
        text in page for text in ("no <disk>", "It was busy. Stop that.", "CPUs 2", "1970-01-01 00:00")
    )


def test_what_fails_is_named_and_is_never_the_best():
    data = time_only(planted())
    broken = (data.codes[:, 0] == 1) & (data.codes[:, 2] == 1)
    data = replace(
        data,
        status=broken * int(Status.FAILED),
        values={"time": np.where(broken, np.nan, data.values["time"])},
    )
    analysis = analyse(data)
    assert "Runs fail when cache is on and codec = lz4." in told(analysis)[0]
    assert SPACE.decode(analysis.views[0].ranking.codes[:1])[0]["codec"] == "none"


@pytest.mark.parametrize(
    ("penalty", "expected"), [(2, "learned as 2 times the limit"), (None, "timed out are left out")]
)
def test_it_says_what_became_of_timeouts(penalty, expected):
    data = levels(range(1, 10), status=np.array([0] * 7 + [Status.TIMEOUT] * 2))
    lines, page = told(replace(data, timeout_limit=7.5, timeout_penalty=penalty))
    assert expected in lines and expected in page and "Runs time out when level ≥ 8." in lines


def test_a_version_in_which_all_fails_gives_way_to_the_one_before():
    labels = {
        "versions": ["1", "2"],
        "version": np.repeat([0, 1], 9),
        "status": np.repeat([0, Status.FAILED], 9),
    }
    analysis = analyse(levels([*range(1, 10)] * 2, **labels))
    lines, page = told(analysis)
    assert analysis.version == "1" and "1 → 2: newly failing in every configuration" in lines
    assert analysis.notes[0] in page


def test_an_option_that_the_newest_version_lacks_cannot_be_set():
    data = time_only(planted(("1.0", "2.0"), repeat=1))
    codes = data.codes.copy()
    codes[data.version == 1, 1] = INACTIVE
    analysis = analyse(replace(data, codes=codes))
    assert analysis.space["crc"].when == tree.FALSE and (analysis.listed[:, 1] == INACTIVE).all()
    assert analysis.views[0].baseline.is_default
    assert carried(render(analysis))["whatIf"]["options"][1]["whyInactive"] == "not in this version"


def test_limits_on_effort_are_stated(monkeypatch):
    monkeypatch.setattr(models, "MOST_LEARNED", 30)
    monkeypatch.setattr(plan, "_MOST_FULL_MODELS", 1)
    monkeypatch.setattr(plan, "_FEW_VIEWS", 1)
    monkeypatch.setattr(analyser, "_MOST_VIEWS", 3)
    analysis = analyse(planted(workloads=("small", "large"), repeat=1))
    page = told(analysis)[1]
    assert [view.learned.model is not None for view in analysis.views] == [True, False, False]
    assert f"a random 30 of the {len(every_configuration(SPACE))} configurations" in page
    assert "the first 3 of 4 pairs" in page and "This metric was not analysed on this workload" in page


def test_a_workload_on_which_all_fails_says_so_in_every_section():
    labels = {"workloads": ["good", "bad"], "workload": np.repeat([0, 1], 9)}
    page = told(levels([*range(1, 10)] * 2, status=np.repeat([0, Status.FAILED], 9), **labels))[1]
    assert page.count("No run gave a value for time.") == 3  # the answer, the effects and the accuracy
    assert page.count("Nothing: no configuration ran without failing.") == 2  # the answer and the best
    assert (
        "Runs fail in every configuration, on bad."
        in told(levels([1] * 18, status=labels["workload"], **labels))[0]
    )


def test_a_best_configuration_that_moves_is_listed():
    def time(values, version, _):
        return true_time(values, "1.0") * (3 if version == "2" and values["cache"] else 1)

    page = told(time_only(planted(("1", "2"), time=time)))[1]
    assert re.search(r"Where the best configuration moved .* 1 → 2 moved to cache=0", page)


def test_a_model_that_adds_up_has_its_effects_in_the_metrics_unit():
    data = time_only(planted(repeat=1, noise=0, time=lambda values, *_: 3 * values["cache"] - values["crc"]))
    figures = carried(render(analyse(data)))["figures"]
    better, worse = figures[0]["data"]
    assert (better["x"], worse["x"]) == (pytest.approx([-1], abs=0.01), pytest.approx([3], abs=0.01))
    assert figures[0]["layout"]["xaxis"]["ticksuffix"] == " s"


def test_among_many_options_the_best_is_told_by_its_changes():
    space = Space(tuple(Option(f"o{at}", default_stated=True) for at in range(25)))
    codes = np.zeros((3, 25), np.int32)
    codes[1, [3, 7]], codes[2] = 1, 1
    analysis = analyse(Dataset.of(space, codes, {TIME: np.array([2.0, 1.0, 3.0])}))
    assert next(what_to_run(analysis, analysis.views[0])) == "Change from the default: o3 on, o7 on."
