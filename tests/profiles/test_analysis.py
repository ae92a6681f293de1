"""From planted costs to models."""

from itertools import product

import numpy as np
import pytest

from perfluence.formats.study.reader import read_study_space
from perfluence.profiles import wording
from perfluence.profiles.analysis import break_down
from tests.measure.support import write
from tests.profiles.planted import profile

CODES = np.array(list(product([0, 1], repeat=4)), np.int32)


@pytest.fixture
def space(tmp_path):
    options = "".join(f"{name} = [0, 1]\n" for name in "abcd")
    return read_study_space(write(tmp_path / "study.toml", f"[options]\n{options}"))[0]


def named(term):
    return "".join(term.condition.options)


def test_costs_that_add_up_are_each_found_in_their_function(space):
    """A product comes near these totals too, with terms that lie in no function."""
    profiles = [
        profile({"main": 14e6, "stem": 13e6 * a, "fold": b * (6e6 + 4.6e6 * a), "sum": 6e6 * c, "odd": 9 * d})
        for a, b, c, d in CODES
    ]
    found = break_down(space, CODES, profiles)
    assert {
        named(effect.term): (round(effect.term.effect), [part.function.name for part in effect.parts])
        for effect in found.effects
        if effect.is_notable
    } == {"a": (13e6, ["stem"]), "b": (6e6, ["fold"]), "ab": (4.6e6, ["fold"]), "c": (6e6, ["sum"])}
    assert [(one.name, one.seen) for one in found.functions] == [
        ("main", 16), ("stem", 8), ("fold", 8), ("sum", 8),
    ]  # fmt: skip
    assert found.functions[0].share == pytest.approx(14 / 27.65)
    assert {named(term): term.effect for term in found.functions[2].terms} == {"b": 6e6, "ab": 4.6e6}
    assert "When a = 1, the cost changes by +93 %, nearly all of it in stem." in wording.lines(found)


def test_costs_that_multiply_stay_a_product(space):
    profiles = [profile({"work": 1000 * 2**a * 3**b * 5**c}) for a, b, c, _ in CODES]
    found = break_down(space, CODES, profiles)
    assert found.whole.relative
    assert {named(one.term): one.term.effect for one in found.effects} == {"a": 1, "b": 2, "c": 4}


def test_an_option_of_several_steps_is_told_from_end_to_end(tmp_path):
    options = "[options]\nworkers = [1, 2, 3, 4]\nlevel = [1, 2, 3, 4, 5]\n"
    space = read_study_space(write(tmp_path / "study.toml", options))[0]
    codes = np.array(list(product(range(4), range(5))), np.int32)
    profiles = [profile({"fill": 1200 * 2**level / (1 + workers)}) for workers, level in codes]
    assert list(map(str, wording.effect_sentences(break_down(space, codes, profiles)))) == [
        "When level = 5 rather than level = 1, the cost changes by +1,500 %, nearly all of it in fill.",
        "When workers = 4 rather than workers = 1, the cost changes by -75 %, nearly all of it in fill.",
    ]


def test_a_function_that_takes_over_from_another_is_named_with_it(space):
    profiles = [profile({"main": 1000, "slow": 900 * a, "quick": 300 * (1 - a)}) for a, *_ in CODES]
    (sentence,) = wording.effect_sentences(break_down(space, CODES, profiles))
    assert (
        str(sentence)
        == "When a = 1, the cost changes by +46 %, nearly all of it in slow; less is spent in quick."
    )


def test_noise_alone_is_rarely_an_effect(space):
    chance = np.random.default_rng(0)

    def has_effect():
        profiles = [profile({"work": 1000 * chance.lognormal(0, 0.2)}, "samples", False) for _ in CODES]
        found = break_down(space, CODES, profiles)
        return bool(found.effects or found.functions[0].terms)

    assert sum(has_effect() for _ in range(10)) <= 2


def test_zeros_do_not_make_the_noise_of_the_other_rows_an_effect(space):
    """Four rows fit any four terms without error."""
    codes = CODES[CODES[:, 3] == 0]
    costs = [0, 0, 0, 0, 2170, 2171, 2240, 2241]
    profiles = [profile({"main": 1, "child": cost}, "steps", not cost) for cost in costs]
    found = break_down(space, codes, profiles)
    (term,) = found.functions[0].terms
    assert (named(term), term.low < 2170, term.high > 2241) == ("a", True, True)
    assert "varies from run to run" in list(wording.trust(found))[-1]


def test_two_configurations_give_shares_and_no_model(space):
    found = break_down(space, CODES[:2], [profile({"f": 3, "g": 1})] * 2)
    assert [(one.name, one.share, one.model) for one in found.functions] == [
        ("f", 0.75, None), ("g", 0.25, None),
    ]  # fmt: skip
    assert "too few configurations" in next(wording.lines(found))


def test_no_effect_is_put_down_to_a_constant_function(tmp_path):
    """The exact formula has a term for every level, which together repeat the base."""
    options = "[options]\na = [0, 1]\nb = [0, 1]\nlevel = [1, 2, 3, 4]\n"
    space = read_study_space(write(tmp_path / "study.toml", options))[0]
    codes = np.array(list(product(range(2), range(2), range(4))), np.int32)
    profiles = [
        profile({"main": 5000, "pack": 1000 * (1 + at) * (1 + 4 * a), "sum": 700 * b}) for a, b, at in codes
    ]
    found = break_down(space, codes, profiles)
    assert found.whole.predict(codes) == pytest.approx([one.total for one in profiles])
    assert {(named(one.term) == "b", *(part.function.name for part in one.parts)) for one in found.told} == {
        (False, "pack"), (True, "sum"),
    }  # fmt: skip
    assert "When level = 4, the cost changes by +50 %, nearly all of it in pack." in wording.lines(found)


@pytest.mark.parametrize("is_exact", [True, False])
@pytest.mark.parametrize("extra", [0, 6000])
def test_a_cost_that_no_option_explains_is_pointed_out(space, extra, is_exact):
    codes = CODES[[0, 3, 5, 6, 9, 10, 12, 15]]
    profiles = [
        profile(
            {"main": 10_000 + 7 * at % 5, "small": 500 * row[2], "odd": extra * (at in (1, 6))},
            is_exact=is_exact,
        )
        for at, row in enumerate(codes)
    ]
    text = " ".join(wording.lines(break_down(space, codes, profiles)))
    assert ("differ in a way that the effects do not explain" in text) == bool(extra)
