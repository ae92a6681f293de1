import numpy as np
import pytest

from perfluence.regression.conditions.fit import common_conditions, find_effects
from perfluence.regression.conditions.vocabulary import Vocabulary, vocabulary_of
from perfluence.spaces.condition import Condition
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.space import Group, Space
from tests.compare.changes.planting import EVERYTHING, SPACE, every_row, sample, when

PLANTED = [
    when(cache=[1], codec=["zstd"]),
    when(cache=[0]),
    when(level=range(2, 10)),
    when(level=[4, 5, 6]),
    when(codec=["none", "zstd"], threads=[4, 8]),
    when(cache=[1], crc=[0], sync=[1]),
    Condition.of({}, ["crc", "mmap"]),
    Condition(),
]


def conditions(fit):
    return [effect.condition for effect in fit.effects]


@pytest.mark.parametrize("truth", PLANTED, ids=lambda each: each.describe(SPACE))
@pytest.mark.parametrize("noise", [0, 0.02])
def test_a_planted_effect_is_named_in_its_shortest_form(truth, noise):
    codes, rng = sample(120), np.random.default_rng(1)
    y = 0.2 * truth.mask(SPACE, codes) + noise * rng.standard_normal(120)
    fit = find_effects(Vocabulary(SPACE, codes), y, intercept=False, alpha=0.01)
    assert conditions(fit) == [truth]
    assert fit.effects[0].estimate == pytest.approx(0.2, abs=0.015)


def test_estimates_and_intervals_are_those_of_least_squares():
    from scipy.stats import linregress, t

    codes, rng = sample(80), np.random.default_rng(0)
    y = 3 + 2 * codes[:, 0] + rng.uniform(-0.1, 0.1, 80)
    fit, line = find_effects(Vocabulary(SPACE, codes), y), linregress(codes[:, 0], y)
    (effect,) = fit.effects
    assert (fit.intercept, effect.estimate) == pytest.approx((line.intercept, line.slope))
    assert effect.high - effect.estimate == pytest.approx(t.ppf(0.975, 78) * line.stderr)
    assert effect.share == pytest.approx(line.rvalue**2)


@pytest.mark.parametrize("degrees_of_freedom", [1.5, 100])
def test_noise_seldom_yields_an_effect_whatever_its_tails(degrees_of_freedom):
    noises = (np.random.default_rng(seed).standard_t(degrees_of_freedom, 100) for seed in range(100))
    assert sum(bool(find_effects(Vocabulary(SPACE, sample(100)), y).effects) for y in noises) <= 8


def test_wild_outliers_neither_hide_nor_bend_an_effect():
    codes, rng = sample(100), np.random.default_rng(2)
    y = 0.1 * codes[:, 2] + 0.01 * rng.standard_normal(100)
    y[:4] += [50, -8, 1e4, 3]
    (effect,) = find_effects(Vocabulary(SPACE, codes), y).effects
    assert effect.condition == when(mmap=[1])
    assert effect.estimate == pytest.approx(0.1, abs=0.01)


def test_noise_free_data_is_reproduced_on_unseen_rows():
    def truth(codes):
        return 5 + 3 * codes[:, 0] + 0.5 * codes[:, 0] * codes[:, 1] - 1.0 * (codes[:, 6] >= 6)

    codes = sample(150)
    assert find_effects(Vocabulary(SPACE, codes), truth(codes)).predict(EVERYTHING) == pytest.approx(
        truth(EVERYTHING)
    )


def test_options_that_the_sample_confounds_are_alternatives():
    codes = sample(80)
    codes[:, 2] = codes[:, 0]
    (effect,) = find_effects(Vocabulary(SPACE, codes), 1.0 * codes[:, 0]).effects
    assert {effect.condition, *effect.alternatives} == {when(cache=[1]), when(mmap=[1])}


def test_many_options_and_more_rows_than_are_screened():
    space, rng = (
        Space(tuple(Option(f"flag{chr(97 + at % 26)}{chr(97 + at // 26)}") for at in range(200))),
        np.random.default_rng(0),
    )
    codes = rng.integers(2, size=(20_000, 200), dtype=np.int32)
    fit = find_effects(
        Vocabulary(space, codes), 0.1 * codes[:, 3] * codes[:, 150] + 0.05 * rng.standard_normal(20_000)
    )
    assert [each.options for each in conditions(fit)] == [(space.names[3], space.names[150])]


@pytest.mark.parametrize("rows", [0, 1, 2])
def test_next_to_no_rows_give_no_effect(rows):
    assert not find_effects(Vocabulary(SPACE, sample(rows)), np.arange(rows) + 1.0).effects


def grouped(names, high):
    options = (Option("main", mandatory=True), *(Option(name, parent="main") for name in names), Option("x"))
    return Space(options, groups=(Group("main", tuple(names), 1, high),))


@pytest.mark.parametrize(
    ("space", "truth", "words"),
    [
        (grouped("abcd", 4), Condition.of({"x": [1]}, "bd"), "x is on and one of b, d is on"),
        (grouped("ab", 1), when(b=[1]), "b is on"),
        (grouped("abc", 1), when(b=[0]), "b is off"),
        (grouped([f"q_{n}" for n in (1, 2, 4, 8, 16)], 1), Condition.of({}, ["q_4", "q_8", "q_16"]), "q ≥ 4"),
    ],
)
def test_members_of_groups_keep_their_own_names(space, truth, words):
    codes = np.repeat(every_row(space), 3, axis=0)
    assert conditions(
        find_effects(Vocabulary(space, codes), 1.0 * truth.mask(space, codes), intercept=False)
    ) == [truth]
    assert truth.describe(space) == words


def test_an_inactive_option_is_credited_with_nothing():
    zip_on = Space((Option("zip"),)).parse("zip")
    space = Space((Option("zip"), Option("level", Kind.NUMBER, (1, 2), when=zip_on), Option("fast")))
    codes = np.tile(space.deactivate(np.array(list(np.ndindex(2, 2, 2)), np.int32)), (3, 1))
    (effect,) = find_effects(Vocabulary(space, codes), 2.0 * codes[:, 0]).effects
    assert (effect.condition, effect.alternatives) == (when(zip=[1]), ())


def test_common_conditions_name_each_cause_and_nothing_for_chance():
    codes, causes = sample(150), [when(codec=["lz4"]), when(cache=[1], level=[8, 9])]
    flagged = causes[0].mask(SPACE, codes) | causes[1].mask(SPACE, codes)
    assert common_conditions(SPACE, codes, flagged) == causes
    assert common_conditions(SPACE, codes, np.random.default_rng(0).random(150) < 0.1) == []
    assert common_conditions(SPACE, codes, np.ones(150, bool)) == [Condition()]
    assert common_conditions(SPACE, codes, np.zeros(150, bool)) == []


def test_one_flagged_row_is_blamed_on_an_option_only_if_another_row_differs_in_nothing_else():
    space = Space((Option("kind", Kind.CHOICE, ("a", "b")), Option("depth", Kind.NUMBER, (1, 2, 3, 4))))
    flagged = np.array([False, False, False, True])
    drawn, paired = (np.array([[0, 0], [0, 1], [0, 3], [1, depth]], np.int32) for depth in (2, 1))
    assert common_conditions(space, drawn, flagged) == []
    assert common_conditions(space, paired, flagged) == [Condition.of({"kind": ["b"]})]


def test_one_flagged_row_is_not_blamed_on_the_smallest_of_many_drawn_numbers():
    space = Space((Option("buffer", Kind.NUMBER, tuple(range(12))), Option("mode", Kind.CHOICE, ("a", "b"))))
    codes, flagged = np.array([[at, at % 2] for at in range(12)], np.int32), np.arange(12) == 0
    assert common_conditions(space, codes, flagged) == []
    assert common_conditions(space, codes * [1, 0], flagged) == [Condition.of({"buffer": [0]})]


def test_a_drawn_number_is_named_with_the_digits_that_tell_it_apart():
    space = Space((Option("rate", Kind.NUMBER, (0.1234567890123456, 0.6216957202091218, 0.7, 0.9)),))
    assert Condition.of({"rate": [0.6216957202091218]}).describe(space) == "rate = 0.6217"


@pytest.mark.parametrize("rows", [7, 64, 121])
def test_a_terms_rows_are_those_of_its_condition(rows):
    codes, rng = sample(rows), np.random.default_rng(rows)
    vocabulary, some = vocabulary_of(SPACE, codes), rng.permutation(rows)[:5]
    picks = (rng.choice(vocabulary.basic, rng.integers(4)).tolist() for _ in range(60))
    terms = [term for term in map(vocabulary.term, picks) if term is not None]
    expected = np.array([vocabulary.condition(term).mask(SPACE, codes) for term in terms])
    assert np.array_equal(vocabulary.masks(terms), expected)
    assert np.array_equal(vocabulary.masks(terms, some), expected[:, some])


def test_a_search_leaves_no_trace_in_the_next_one_on_the_same_rows():
    codes = sample(120)
    used, fresh = vocabulary_of(SPACE, codes), Vocabulary(SPACE, codes)
    find_effects(used, 1.0 * when(level=[4, 5, 6]).mask(SPACE, codes))
    again = vocabulary_of(SPACE, codes)
    assert len(used.atoms) > len(again.atoms) == len(fresh.atoms)
    y = 1.0 * when(level=[3, 4]).mask(SPACE, codes)
    assert find_effects(again, y).effects == find_effects(fresh, y).effects
    assert [atom.bits for atom in again.atoms] == [atom.bits for atom in fresh.atoms]
