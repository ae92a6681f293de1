"""A mandatory OR group, which the dissertation leaves to future work (6.2), from sampling to finding changes."""

import numpy as np
import pytest

import perfluence
from perfluence.data.dataset import Dataset
from perfluence.learning.model import fit
from perfluence.sampling import draw
from perfluence.spaces.option import Option
from perfluence.spaces.space import Group, Space
from tests.learning.planted import TIME, every, terms_of, values_of

MEMBERS = ("blur", "crop", "tint")
SPACE = Space(
    (
        Option("filters", mandatory=True),
        *(Option(name, parent="filters") for name in MEMBERS),
        *map(Option, ("cache", "crc", "mmap")),
    ),
    groups=(Group("filters", MEMBERS, 1, 3),),
)
CODES = every(SPACE)


def seconds(blur, crop, tint, cache, **_):
    return 20 + 8 * blur + 5 * crop + 3 * tint + 6 * blur * crop - 4 * cache


@pytest.mark.parametrize("strategy", ["distance", "diversified"])
def test_samples_have_one_member_or_several_but_never_none(strategy):
    samples = [draw(SPACE, strategy, n=20, seed=seed).codes for seed in range(3)]
    assert set(np.vstack(samples)[:, 1:4].sum(axis=1)) == {1, 2, 3}
    assert len({tuple(row) for row in draw(SPACE, strategy, n=100).codes}) == 7 * 8


@pytest.mark.parametrize("learner", ["influence", "short"])
def test_a_sample_gives_the_exact_model_in_five_terms(learner):
    codes = draw(SPACE, "diversified", n=40).codes
    model = fit(Dataset.of(SPACE, codes, {TIME: values_of(SPACE, codes, seconds)}), learner=learner)
    np.testing.assert_allclose(model.predict(CODES).predicted, values_of(SPACE, CODES, seconds))
    planted = {"blur is on": 8, "crop is on": 5, "tint is on": 3, "cache is on": -4}
    np.testing.assert_allclose(model.explanation.predict(CODES), values_of(SPACE, CODES, seconds))
    assert len(model.explanation.terms) == 5
    if learner == "influence":  # the short model can say "one of", and so has other exact forms as short
        assert terms_of(model.explanation) == pytest.approx({**planted, "blur is on and crop is on": 6})


def findings(method, changed, change):
    """By their conditions, after `change` is applied where all the `changed` members are on."""
    codes = np.repeat(CODES, 3, axis=0)
    old = values_of(SPACE, codes, seconds)
    new = np.where(codes[:, [SPACE.index(name) for name in changed]].all(axis=1), change(old), old)
    values = np.concatenate([old, new]) * np.random.default_rng(0).normal(1, 0.005, 2 * len(codes))
    version = np.repeat([0, 1], len(codes))
    data = Dataset.of(SPACE, np.tile(codes, (2, 1)), {TIME: values}, versions="ab", version=version)
    found = perfluence.changes(data, method=method).pairs[0].findings
    return {finding.condition.describe(SPACE): finding for finding in found}


@pytest.mark.parametrize("changed", [("blur",), ("crop",), ("tint",), ("blur", "tint")])
def test_both_methods_keep_a_change_with_the_members_that_changed(changed):
    when = " and ".join(f"{name} is on" for name in changed)
    # The search looks for factors, and the dissertation's method for summands.
    factors = findings("auto", changed, lambda old: 1.3 * old)
    assert {key: each.change for key, each in factors.items()} == pytest.approx({when: 0.3}, abs=0.01)
    summands = findings("coefficients", changed, lambda old: old + 10)
    assert when in summands
    # Its correction adds an option's change to that of the option's interactions.
    for key, each in summands.items():
        assert when in key
        assert each.absolute == pytest.approx(10, abs=0.2)


@pytest.mark.parametrize("member", MEMBERS)
def test_a_summand_is_told_as_factors_that_each_come_to_about_its_size(member):
    found = findings("auto", (member,), lambda old: old + 10)
    assert found
    assert [each.absolute for each in found.values()] == pytest.approx([10] * len(found), rel=0.2)
