from dataclasses import replace

import numpy as np
import pytest

from perfluence.core.errors import InputError
from perfluence.data.dataset import Dataset
from perfluence.data.run import Status
from perfluence.learning.examples import Examples
from perfluence.learning.explanation import explanation_of
from perfluence.learning.learners import gp
from perfluence.learning.model import fit
from perfluence.learning.validation import interval_reach
from perfluence.spaces.constraints.parser import parse_expression
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.space import Space
from tests.learning.planted import (
    SPACE,
    TIME,
    additive,
    every,
    measured,
    multiplicative,
    some,
    terms_of,
    values_of,
)


def explain(data):
    return explanation_of(Examples.of(data))


def test_additive_terms_are_exact_and_in_the_unit():
    explanation = explain(measured(additive))
    assert (explanation.scale, explanation.base) == ("absolute", 10)
    assert terms_of(explanation) == {
        "codec = zstd": 5,
        "a is on": 3,
        "b is on": 2,
        "a is on and b is on": -1.5,
    }
    assert (explanation.irrelevant, explanation.unknown) == (("c", "level"), ())
    assert sum(term.share for term in explanation.terms) == pytest.approx(1)


def test_multiplicative_terms_are_exact_fractions():
    explanation = explain(measured(multiplicative))
    assert (explanation.scale, explanation.base) == ("relative", 10)
    assert terms_of(explanation) == pytest.approx(
        {"a is on": 0.3, "b is on": -0.2, "codec = zstd and level ≥ 4": 0.5}
    )
    np.testing.assert_allclose(
        explanation.predict(every(SPACE)), values_of(SPACE, every(SPACE), multiplicative)
    )


def test_exact_terms_may_be_more_than_a_short_model_has():
    space = Space(tuple(Option(f"x{at}") for at in range(16)))
    codes = np.random.default_rng(0).integers(2, size=(60, 16))
    explanation = explain(Dataset.of(space, codes, {TIME: 20.0 + codes @ np.arange(1, 17)}))
    assert terms_of(explanation) == pytest.approx({f"x{at} is on": at + 1 for at in range(16)})


def test_intervals_of_noisy_terms_hold_the_truth():
    truth = {"a is on": 0.3, "b is on": -0.2, "codec = zstd and level ≥ 4": 0.5}
    terms = [term for seed in range(6) for term in explain(measured(multiplicative, 50, 0.02, seed)).terms]
    held = [term.low <= truth.get(term.condition.describe(SPACE), np.inf) <= term.high for term in terms]
    assert len(held) >= 18
    assert np.mean(held) >= 0.8


def test_no_evidence_is_not_evidence_of_no_effect():
    data = measured(multiplicative, 96, 0.01)
    never_c = explain(data.take(data.codes[:, 2] == 0))
    assert (never_c.irrelevant, never_c.unknown) == ((), ("c",))
    assert "c" in explain(measured(multiplicative, 20, 0.3)).unknown
    assert explain(data).irrelevant == ("c",)


def test_an_effect_without_room_in_the_short_model_is_still_named():
    explanation = fit(measured(multiplicative, 60, 0.01), learner="short", settings={"terms": 1}).explanation
    assert len(explanation.terms) == 1
    assert "b" in explanation.omitted


def test_an_inactive_option_is_credited_with_no_effect():
    level = Option("level", Kind.NUMBER, (1, 2), when=parse_expression("zip"))
    space = Space((Option("zip"), level, Option("fast"), Option("x"), Option("y")))
    space = space.requiring("not (active(level) and level == 1 and fast)")

    def truth(zip, level, fast, x, y):
        return 10 + 4 * zip + 3 * (level == 2) - 2 * fast

    model = fit(measured(truth, 99, space=space))
    off = space.encode([{"zip": 0, "level": None, "fast": 1, "x": 0, "y": 0}])
    assert model.predict(off).predicted == pytest.approx(8, rel=1e-3)
    assert terms_of(model.explanation) == {"zip is on": 4, "level = 2": 3, "fast is on": -2}


def test_repetitions_do_not_leak_into_the_held_out_error():
    codes = np.repeat(some(SPACE, 40), 5, axis=0)
    unpredictable = np.repeat(np.random.default_rng(0).uniform(5, 15, 40), 5)
    model = fit(Dataset.of(SPACE, codes, {TIME: unpredictable}), learner="knn")
    assert model.error.value > 0.8 * model.baseline_error.value
    assert len(model.held_out.measured) == 40


def test_the_reported_error_and_the_intervals_hold_on_new_measurements():
    ratios, coverages = [], []
    for seed in range(5):
        data = measured(multiplicative, 96, 0.05, seed)
        model = fit(data.take(np.arange(40)), learner="gp")
        (predicted, low, high), values = model.predict(data.codes[40:]), data.values["time"][40:]
        ratios.append(model.error.value / (100 * np.abs(predicted / values - 1).mean()))
        coverages.append(np.mean((low <= values) & (values <= high)))
    assert 1 / 1.5 < np.median(ratios) < 1.5
    assert 0.83 < np.mean(coverages) < 0.97


@pytest.mark.parametrize("count", [5, 9, 40])
def test_the_reach_covers_nine_misses_in_ten(count):
    misses = np.abs(np.random.default_rng(0).standard_normal((1500, count + 1)))
    assert np.mean([row[0] <= interval_reach(row[1:]) for row in misses]) == pytest.approx(0.9, abs=0.03)


def test_a_process_over_many_examples_rests_on_a_part_of_them(monkeypatch):
    for name, limit in {
        "_MOST_ROWS": 60,
        "_MOST_FITTING_ROWS": 40,
        "_MOST_EXACT_ROWS": 30,
        "_GUIDE_ROWS": 20,
    }.items():
        monkeypatch.setattr(gp, name, limit)
    for n in (50, 90):
        model = fit(measured(multiplicative, n, 0.02), learner="gp")
        assert len(model.predictor.used) == min(n, 60)
        assert model.error.value < model.baseline_error.value / 3


def test_auto_leans_on_the_short_model_where_that_is_the_truth():
    model = fit(measured(multiplicative))
    np.testing.assert_allclose(
        model.predict(every(SPACE)).predicted, values_of(SPACE, every(SPACE), multiplicative)
    )


def with_timeouts():
    data = measured(additive)
    status = np.where(data.values["time"] > 17, Status.TIMEOUT, Status.OK)
    return replace(
        Dataset.of(SPACE, data.codes, {TIME: data.values["time"]}, status=status), timeout_limit=17.0
    )


def test_a_timeout_is_no_value_unless_asked_for():
    data = with_timeouts()
    late = int((data.status != Status.OK).sum())
    plain = fit(data, learner="short")
    doubled = fit(data, learner="short", settings={"timeouts": "double"})
    assert (len(plain.examples), (doubled.examples.values == 34).sum()) == (40 - late, late)
    assert f"{late} timed out" in plain.notes[0]
    assert "2 × the limit of 17" in doubled.notes[0]
    assert Examples.of(replace(data, timeout_penalty=3.0)).values.max() == 51
    with pytest.raises(InputError, match="--timeout-limit"):
        fit(replace(data, timeout_limit=None), settings={"timeouts": "double"})


def test_refuses_too_little_data_and_pooled_versions():
    with pytest.raises(InputError, match="at least 3 configurations"):
        fit(measured(additive, 2, repeat=5))
    with pytest.raises(InputError, match="one version"):
        fit(replace(measured(additive), versions=("1", "2"), version=np.arange(40) % 2))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_rounds": "2.5"}, "whole number"),
        ({"stop_error": "nan"}, "a number from 0"),
        ({"backward": "perhaps"}, "true or false"),
        ({"timeouts": "triple"}, "omit, double"),
        ({"min_gian": 1}, "Did you mean 'min_gain'"),
    ],
)
def test_bad_settings_say_what_is_allowed(settings, message):
    with pytest.raises(InputError, match=message):
        fit(measured(additive), learner="influence", settings=settings)


@pytest.mark.parametrize(("learner", "noise"), [("influence", 0), ("short", 0), ("short", 0.01)])
def test_a_full_factorial_of_three_switches(learner, noise):
    def truth(a, b, c):
        return 10 + 5 * a + 3 * b + 2 * c + 4 * a * b

    data = measured(truth, 8, noise, space=Space(tuple(map(Option, "abc"))), repeat=3 if noise else 1)
    model = fit(data, learner=learner)
    expected = {"a is on": 5, "b is on": 3, "c is on": 2, "a is on and b is on": 4}
    assert terms_of(model.explanation) == pytest.approx(expected, abs=40 * noise + 1e-9)
    np.testing.assert_allclose(
        model.predict(data.codes).predicted, data.values["time"], rtol=4 * noise + 1e-9
    )
