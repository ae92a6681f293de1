"""Whole options, ranked by what they do from end to end, and the few changes that are worth making."""

import re
from dataclasses import replace

import numpy as np
import pytest

from perfluence.core.metric import TIME
from perfluence.data.dataset import Dataset
from perfluence.data.run import Status
from perfluence.formats.study.options import read_options
from perfluence.learning.examples import Examples, Failures
from perfluence.learning.model import Prediction
from perfluence.learning.validation import HeldOut, percentage_errors
from perfluence.reporting.analysis.advice import fewest_changes
from perfluence.reporting.analysis.analyser import analyse
from perfluence.reporting.analysis.option_effects import option_effects
from perfluence.reporting.page import render
from perfluence.reporting.sections.best import best
from perfluence.reporting.sections.effects import effects
from perfluence.reporting.wording import summary
from perfluence.reporting.wording.effects import without_an_effect
from perfluence.spaces import solve
from perfluence.spaces.option import Option
from perfluence.spaces.space import Group, Space
from tests.reporting.samples import carried, every_configuration, text_of


def analysis_of(space, codes, cost, fails=lambda _: False):
    rows = space.decode(codes)
    status = [Status.FAILED * fails(row) for row in rows]
    return analyse(
        Dataset.of(space, codes, {TIME: np.array([cost(row) for row in rows], float)}, status=status)
    )


def lines_of(analysis):
    return "\n".join(summary.lines(analysis))


@pytest.fixture(scope="module")
def buffered():
    options = {
        "buffer": {"min": 1, "max": 1000, "default": 64},
        "mode": ["a", "b", "c"],
        "direct": [False, True],
        "workers": {"min": 1, "max": 4, "when": "mode != 'a'"},
    }
    space = read_options(options)
    codes = np.vstack([space.default_codes(), solve.even_pool(space, 30, np.random.default_rng(0))])
    return analysis_of(
        space,
        codes,
        lambda row: (1000 + 3 * row["buffer"]) / (row["workers"] or 1),
        lambda row: (row["buffer"], row["mode"]) == (64, "a"),
    )


def test_an_option_of_many_small_steps_is_one_large_effect(buffered):
    options = buffered.to_json()["views"][0]["options"]
    found = {each["option"]: each for each in options if each["clear"] and abs(each["effect"]) > 0.001}
    assert set(found) == {"workers", "buffer"}
    assert (found["workers"]["from"], found["workers"]["to"], found["buffer"]["to"]) == ("1", "4", "1000")
    assert found["workers"]["effect"] == pytest.approx(-0.75, abs=0.005)
    assert found["buffer"]["effect"] == pytest.approx(
        4000 / (1000 + 3 * int(found["buffer"]["from"])) - 1, rel=0.05
    )
    assert re.search(r"(workers and buffer|buffer and workers) have the largest effect", lines_of(buffered))


def test_a_failing_default_is_named_and_the_advice_has_only_what_matters(buffered):
    lines = lines_of(buffered)
    assert "The default configuration fails" in lines
    assert "direct" not in re.search(r"Change from the default: .*", lines)[0]


@pytest.mark.parametrize("unclear, kept", [((), [1, 1, 1]), (("b",), [1, 0, 1]), (("a", "b"), [1, 0, 1])])
def test_a_small_gain_is_advised_only_if_its_option_clearly_matters(unclear, kept):
    space = Space(tuple(map(Option, "abc")))
    codes = every_configuration(space)

    def predict(rows):
        return Prediction(*[np.prod(np.array([0.5, 0.95, 0.9]) ** rows, axis=1)] * 3)

    data = Dataset.of(space, codes, {TIME: predict(codes).predicted})
    ends = np.ones((1, 3), np.int32), np.zeros((1, 3), np.int32)
    assert fewest_changes(*ends, Examples.of(data), Failures.of(data), predict, unclear).tolist() == [kept]


def test_the_prediction_in_the_answer_is_the_pages_and_holds(buffered):
    view = buffered.views[0]
    codes, (value, low, high) = view.learned.promising
    row = buffered.space.decode(codes)[0]
    assert low[0] <= (1000 + 3 * row["buffer"]) / row["workers"] <= high[0]
    assert view.learned.predict(codes).predicted == pytest.approx(value)


def test_options_have_their_own_columns(buffered):
    table = next(best(buffered, buffered.views[0]))
    assert {"buffer", "mode", "direct", "workers"} < {column.title for column in table.columns}
    assert dict(table.saved)["workers"][0] == "4"


def test_a_group_is_one_option_with_a_log_axis_and_no_interaction():
    names = tuple(f"level_{n}" for n in range(6))
    options = (
        Option("level", mandatory=True),
        *(Option(name, parent="level") for name in names),
        Option("crc"),
    )
    space = Space(options, groups=(Group("level", names),))
    costs = dict(zip(names, (1, 1, 1, 40, 1, 300), strict=True))
    analysis = analysis_of(
        space,
        every_configuration(space),
        lambda row: (1 + row["crc"] / 10) * sum(costs[n] * row[n] for n in names),
    )
    assert "level from 0 to 5: × 300" in lines_of(analysis)
    blocks = list(effects(analysis, analysis.views[0]))
    assert "×100" in blocks[0].plot["layout"]["xaxis"]["ticktext"]
    assert "Interactions" not in [getattr(block, "title", "") for block in blocks]


def test_a_switch_that_only_follows_its_parent_has_no_effect_of_its_own():
    options = (
        *map(Option, ("lp", "crc", "log")),
        Option("solver", parent="lp", mandatory=True),
        *(Option(name, parent="solver") for name in ("cplex", "soplex")),
    )
    space = Space(options, groups=(Group("solver", ("cplex", "soplex")),))
    analysis = analysis_of(space, every_configuration(space), lambda row: 1 + row["lp"] + row["soplex"])
    learned = analysis.views[0].learned
    assert [(each.options, each.tied) for each in learned.clear_effects] == [
        (("lp",), ()),
        (("cplex", "soplex"), ()),
    ]
    doubting = replace(learned, explanation=replace(learned.explanation, unknown=("solver", "crc")))
    assert list(without_an_effect(doubting, TIME))[-1] == "The sample says too little about: crc."


def test_an_average_over_some_of_many_configurations_has_the_truth_in_its_interval():
    space = Space(tuple(map(Option, "abcdefghijk")))
    codes = every_configuration(space)

    def predict(rows):
        # Each switch doubles the time or halves it, by the next one, so on average it does nothing.
        signs = 2.0 * rows - 1
        return Prediction(*[2 ** (signs * np.roll(signs, 1, axis=1)).sum(axis=1)] * 3)

    data = Dataset.of(space, codes, {TIME: predict(codes).predicted})
    found = option_effects(Examples.of(data), Failures.of(data), codes, predict, None)
    held = [each.effect.low <= 0 <= each.effect.high for each in found]
    assert sum(held) >= 9


def test_an_effect_is_taken_only_where_runs_succeed():
    space = read_options({"a": [False, True], "b": [False, True], "k": [1, 2, 3, 4]})
    analysis = analysis_of(
        space,
        every_configuration(space),
        lambda row: row["k"] * (1 + 0.1 * row["a"] + 0.3 * row["b"]),
        lambda row: row["a"] and row["k"] > 1,
    )
    k, b, *_ = analysis.views[0].learned.clear_effects
    assert (k.effect.low, k.effect.high, b.effect.value) == pytest.approx((3, 3, 0.3), rel=0.1)


def test_an_effect_does_not_rest_on_an_end_far_from_the_measured_values():
    space = read_options({"heap": {"min": 8, "max": 8000}, "gc": ["a", "b"]})
    codes = solve.even_pool(space, 30, np.random.default_rng(0))
    codes = codes[space["heap"].numbers[codes[:, 0]] >= 256]
    (heap,) = analysis_of(space, codes, lambda row: row["heap"]).views[0].learned.clear_effects
    assert int(heap.start) >= 256
    assert heap.effect.value == pytest.approx(int(heap.end) / int(heap.start) - 1, rel=0.05)


def test_errors_of_values_that_cross_zero_are_relative_to_their_mean_size():
    measured = np.array([-4, 0.01, 3.99])
    assert percentage_errors(measured, measured + 0.08) == pytest.approx([3, 3, 3])


def test_options_that_rules_tie_together_still_get_an_effect():
    space = read_options({name: [False, True] for name in "abcde"}, ["a <=> b", "c => d"])
    analysis = analysis_of(space, every_configuration(space), lambda row: (1 + 2 * row["b"]) * (1 + row["c"]))
    first, second = analysis.views[0].learned.clear_effects
    assert (first.name, first.tied, second.name) == ("a", ("b",), "c")
    assert [first.effect.value, second.effect.value] == pytest.approx([2, 1], abs=0.02)


def test_effects_that_predict_worse_than_a_guess_are_not_told(buffered):
    view = buffered.views[0]
    explanation = view.learned.explanation
    bad = replace(
        explanation, held_out=HeldOut(explanation.held_out.measured, 30 * explanation.held_out.measured)
    )
    learned = replace(view.learned, explanation=bad, model=None, stand_in=None)
    page = render(analysis := replace(buffered, views=[replace(view, learned=learned)]))
    for text in (lines_of(analysis), text_of(page)):
        assert "no better than a guess" in text and "off by 2,900 %" in text and "largest effect" not in text
    assert not any(
        trace.get("type") == "bar" for figure in carried(page)["figures"] for trace in figure["data"]
    )
