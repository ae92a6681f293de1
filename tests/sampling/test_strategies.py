"""What sets each strategy apart."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from perfluence.sampling import distance, draw
from perfluence.sampling.coverage import coverage_of
from perfluence.sampling.protocol import Sample
from perfluence.spaces import solve
from perfluence.spaces.solve import components
from perfluence.spaces.space import Group
from tests.sampling import spaces
from tests.spaces.solve.spaces import as_set, brute_force, make_space, random_space, switches

# Table 2.3 of the dissertation: c1 to c10, and the same with CheckIntegrity as c11 to c20.
FIRST_TEN = [
    "L0", "Encryption L0",
    "Compression L1 A1", "Compression L2 A1", "Compression L1 A2", "Compression L2 A2",
    "Encryption Compression L1 A1", "Encryption Compression L2 A1",
    "Encryption Compression L1 A2", "Encryption Compression L2 A2",
]  # fmt: skip
TABLE = [frozenset(f"{text} {extra}".split()) for extra in ("", "CheckIntegrity") for text in FIRST_TEN]


def table_numbers(space, codes):
    def words(row):
        on = {name for name, value in row.items() if value and name not in ("root", "Algorithm", "Level")}
        return on if "L0" in row else on | {f"L{row['Level']}"}

    return sorted(TABLE.index(words(row)) + 1 for row in space.decode(codes))


@pytest.mark.parametrize("one_hot", [False, True])
def test_the_running_example(one_hot):
    plain, extended = (spaces.compressor(extended=extra, one_hot=one_hot) for extra in (False, True))
    assert table_numbers(plain, draw(plain, "all").codes) == list(range(1, 11))
    assert table_numbers(extended, draw(extended, "all").codes) == list(range(1, 21))
    assert table_numbers(extended, draw(extended, "option-wise").codes) == [1, 2, 3, 4, 5, 11]  # Table 2.4


def test_the_solvers_first_rows_are_clustered():
    def spread(strategy):
        codes = draw(spaces.too_many_to_list(), strategy, n=30).codes
        return np.mean([(first != second).sum() for first, second in combinations(codes, 2)])

    assert 2 * spread("solver") < min(spread("random-solver"), spread("random"))


@pytest.mark.parametrize("numbering", ["diagram", "circuit"])
def test_random_is_uniform_on_a_lopsided_space(numbering, monkeypatch):
    if numbering == "circuit":
        monkeypatch.setattr(components, "build_diagram", lambda *_: None)
    # With s0 off there is one configuration, and with it on 48: a fair coin for s0 would be far off.
    space = make_space(
        {**switches(5), "n": [1, 2, 3]}, *(f"s{at} => s0" for at in range(1, 5)), "n > 1 => s0"
    )
    rows = [tuple(row) for seed in range(500) for row in draw(space, "random", n=5, seed=seed).codes.tolist()]
    assert set(rows) == as_set(brute_force(space))
    assert stats.chisquare(list(Counter(rows).values())).pvalue > 0.01


def test_random_is_uniform_where_the_count_passes_64_bits():
    space = make_space(switches(90), groups=[Group(None, tuple(switches(90)), 0, 30)])
    sizes = draw(space, "random", n=3000).codes.sum(axis=1)
    weights = stats.binom.pmf(np.arange(31), 90, 0.5)
    expected = np.append(weights[:27].sum(), weights[27:]) / weights.sum() * 3000
    assert stats.chisquare(np.bincount(np.maximum(sizes - 26, 0)), expected).pvalue > 0.01


def test_auto_includes_values_that_uniform_draws_never_meet():
    space = make_space(switches(30), *(f"s0 => not s{at}" for at in range(1, 30)))
    assert not draw(space, "random", n=1000).codes[:, 0].any()
    assert draw(space, "auto", n=10).codes[:, 0].any()


def test_auto_scales_down_its_method_on_very_many_options():
    sample = draw(make_space(switches(1100), "s0 => s1"), "auto", n=5)
    assert len(sample.codes) == 5
    assert "diversified" in sample.notes[0]


def features_of(space, row):
    return {(column, code) for column, code in enumerate(row) if code >= space.options[column].is_switch}


def least_distances(space, codes, t):
    least = {}
    for row in codes.tolist():
        for chosen in combinations(sorted(features_of(space, row)), t):
            least[chosen] = min(least.get(chosen, 99), sum(code > 0 for code in row))
    return least


@pytest.mark.parametrize(("t", "seed"), [(1, 0), (2, 0), (3, 0), (1, 1), (2, 2)])
def test_t_wise_has_a_smallest_configuration_for_each_combination(t, seed, route):
    for space in spaces.mixed(), spaces.compressor(extended=True, one_hot=False):
        expected = least_distances(space, brute_force(space), t)
        found = least_distances(space, draw(space, "t-wise", t=t, seed=seed).codes, t)
        with_root = {chosen for chosen in expected if space.names[chosen[0][0]] == "root"}
        assert found.keys() == expected.keys()
        assert all(found[chosen] == expected[chosen] for chosen in expected.keys() - with_root)


def test_the_seed_chooses_among_equally_small_configurations(route):
    # s4 can go with any one of the other four.
    space = make_space(switches(5), groups=[Group(None, tuple(switches(4)))])

    def partners(strategy, seeds):
        samples = [draw(space, strategy, t=1, seed=seed).codes for seed in seeds]
        return {int(row.argmax()) for codes in samples for row in codes if row[4]}

    assert len(partners("t-wise", range(1, 20))) > 2
    assert partners("option-wise", range(8)) == partners("t-wise", [0])


def test_t_wise_on_options_that_never_go_together():
    space = make_space(switches(3), groups=[Group(None, tuple(switches(3)))])
    sample = draw(space, "t-wise", t=2)
    assert len(sample.codes) == 3
    assert "no 2 options" in sample.notes[0]


def test_negative_option_wise_leaves_out_each_option_from_a_largest_configuration(route):
    space = spaces.compressor(extended=True, one_hot=True)
    valid, codes = brute_force(space), draw(space, "negative-option-wise").codes
    assert codes.sum(axis=1).max() == valid.sum(axis=1).max()
    for column in np.flatnonzero((valid == 0).any(axis=0)):
        assert (
            codes[codes[:, column] == 0].sum(axis=1).max() == valid[valid[:, column] == 0].sum(axis=1).max()
        )


def tuples_of(codes, t):
    return {chosen for row in codes.tolist() for chosen in combinations(enumerate(row), t)}


@pytest.mark.parametrize("t", [1, 2, 3])
def test_covering_holds_every_valid_combination(t):
    for space in [spaces.mixed(), *map(random_space, range(25))]:
        if len(valid := brute_force(space)):
            assert tuples_of(draw(space, "covering", t=t).codes, t) == tuples_of(valid, t)


def test_covering_is_small():
    # The smallest possible for 35 switches has 8 rows (Kleitman and Spencer).
    assert len(draw(make_space(switches(35)), "covering").codes) <= 10


@pytest.mark.parametrize("strategy", ["distance", "diversified"])
def test_distances_are_uniform_though_configurations_are_not(strategy):
    distances = draw(make_space(switches(200)), strategy, n=400).codes.sum(axis=1)
    assert stats.chisquare(np.histogram(distances, np.linspace(0, 201, 6))[0]).pvalue > 0.01


def test_the_other_distributions():
    space = make_space(switches(100))
    binomial, geometric = (
        draw(space, "distance", n=300, distribution=name).codes.sum(axis=1)
        for name in ("binomial", "geometric")
    )
    assert (binomial.mean(), binomial.std()) == pytest.approx((50, 5), abs=1)
    assert np.median(geometric) == pytest.approx(25 * np.log(2), abs=5)


def test_diversified_selects_options_evenly_at_each_distance_despite_dead_ones(route):
    options = {**switches(12), **switches(20, "dead")}
    exactly_two = " + ".join(switches(12)) + " == 2"
    space = make_space(options, exactly_two, *(f"not {name}" for name in switches(20, "dead")))
    assert draw(space, "diversified", n=11).codes[:, :12].any(axis=0).all()


def test_a_distance_is_given_up_silently_only_when_it_is_empty(route):
    space = make_space(switches(8), *(f"s{at} <=> s{at + 1}" for at in range(0, 8, 2)))
    sample = draw(space, "diversified", n=16)
    assert Counter(sample.codes.sum(axis=1).tolist()) == {0: 1, 2: 4, 4: 6, 6: 4, 8: 1}
    assert not sample.notes


def test_a_distance_that_the_solver_cannot_settle_gets_a_note(monkeypatch):
    monkeypatch.setattr(distance, "_CONFLICTS", 10)
    space = make_space(switches(60), *(f"s{at} <=> s{at + 1}" for at in range(0, 60, 2)))
    sample = draw(space, "distance", n=20)
    assert len(sample.codes) == 20
    assert "gave up on the distances" in sample.notes[0]


def test_coverage_of_a_small_sample():
    space = make_space({**switches(4), "c": ["x", "y", "z"]}, "s0 => s1")
    codes = np.array([[0, 0, 1, 0, 0], [1, 1, 0, 0, 0], [0, 1, 1, 0, 1]], np.int32)
    coverage = coverage_of(space, Sample(codes))
    assert coverage.constant == ("s3",)
    assert coverage.missing == {"c": ["z"]}
    assert (coverage.values_covered, coverage.values) == (9, 11)
    assert coverage.aliases == (("s0", "s2"),)
    assert coverage.distances == {1: 1, 2: 1, 3: 1}
    assert coverage.pairs.exact
    assert coverage.pairs.share == len(tuples_of(codes, 2)) / len(tuples_of(brute_force(space), 2))


def test_coverage_of_very_many_pairs_is_estimated_with_an_interval():
    space = make_space({**switches(250), "n": range(40)})
    codes = solve.random_pool(space, 4, np.random.default_rng(0))
    pairs = coverage_of(space, Sample(codes)).pairs
    assert pairs.low < len(tuples_of(codes, 2)) / (250 * 249 * 2 + 500 * 40) < pairs.high < pairs.low + 0.07
