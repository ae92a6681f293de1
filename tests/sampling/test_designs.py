"""Numeric designs against their textbook forms."""

from itertools import combinations, product

import numpy as np
import pytest

from perfluence.sampling import draw
from tests.sampling import spaces
from tests.spaces.solve.spaces import as_set, brute_force, make_space


def points(design, options, values=range(-100, 101), **settings):
    space = make_space({f"x{at}": values for at in range(options)})
    return np.array(values)[draw(space, numeric=design, **settings).codes]


def test_ofat_moves_one_option_at_a_time():
    expected = {(0, 0)} | {point for x in (-100, -50, 50, 100) for point in ((x, 0), (0, x))}
    assert as_set(points("ofat", 2)) == expected


def test_levels_follow_the_list_of_values():
    assert as_set(points("box-behnken", 1, [1, 2, 4, 8, 16])) == {(1,), (4,), (16,)}


def test_box_behnken_is_the_centre_and_the_middle_of_each_edge():
    edges = {point for point in product((-100, 0, 100), repeat=3) if point.count(0) == 1}
    assert as_set(points("box-behnken", 3)) == edges | {(0, 0, 0)}


def test_central_composite_is_inscribed_and_rotatable():
    cube = set(product((-71, 71), repeat=2))
    assert as_set(points("central-composite", 2)) == cube | {(0, 0), (100, 0), (-100, 0), (0, 100), (0, -100)}


def quadratic(levels):
    pairs = combinations(range(levels.shape[1]), 2)
    return np.column_stack(
        [np.ones(len(levels)), levels, levels**2, *(levels[:, a] * levels[:, b] for a, b in pairs)]
    )


@pytest.mark.parametrize(("options", "cube"), [(3, 8), (5, 16), (6, 32), (8, 64), (11, 128)])
def test_central_composite_determines_a_quadratic_with_a_fraction_of_the_cube(options, cube):
    terms = quadratic(points("central-composite", options, range(-2, 3)))
    assert len(terms) == cube + 2 * options + 1
    assert np.linalg.matrix_rank(terms) == terms.shape[1]


@pytest.mark.parametrize(
    ("options", "runs"), [(3, 4), (4, 8), (7, 8), (11, 12), (12, 16), (19, 20), (25, 32)]
)
def test_plackett_burman_is_balanced_and_orthogonal(options, runs):
    design = np.column_stack([np.ones(runs), points("plackett-burman", options, [-1, 0, 1])])
    assert (design.T @ design == runs * np.eye(options + 1)).all()


def test_d_optimal_matches_the_best_of_all_subsets():
    def information(levels):
        return np.linalg.det(quadratic(levels).T @ quadratic(levels))

    grid = list(product((-1, 0, 1), repeat=2))
    best = max(information(np.array(subset)) for subset in combinations(grid, 7))
    assert information(points("d-optimal", 2, [-1, 0, 1], n=7)) == pytest.approx(best)
    assert information(points("d-optimal", 2, n=7) / 100) > 0.9 * best


@pytest.mark.parametrize("design", ["random", "d-optimal"])
def test_n_sizes_the_design_when_all_options_are_numeric(design):
    space = make_space({"a": range(20), "b": range(20)}, "a + b <= 10")
    assert len(draw(space, numeric=design, n=25).codes) == 25


def test_a_design_is_crossed_with_the_sample_of_the_other_options():
    space = make_space({"x": None, "y": None, "a": [1, 2, 3]})
    expected = {(*pair, code) for pair in [(0, 0), (1, 0), (0, 1)] for code in range(3)}
    assert as_set(draw(space, "option-wise", numeric="full").codes) == expected


def test_all_with_full_is_the_whole_space():
    space = spaces.mixed()
    assert as_set(draw(space, "all", numeric="full").codes) == as_set(brute_force(space))


def test_an_invalid_point_moves_to_the_nearest_valid_value():
    space = make_space({"x": None, "a": range(101)}, "x => a >= 30 and a <= 60")
    sample = draw(space, "all", numeric="box-behnken")
    assert as_set(sample.codes) == {(0, 0), (0, 50), (0, 100), (1, 30), (1, 50), (1, 60)}
    assert "2 points broke a rule" in sample.notes[0]


def test_the_other_options_obey_what_the_numbers_imply():
    space = make_space({"x": None, "y": None, "a": [1, 2, 3]}, "x => a > 1", "not y => a == 1")
    assert as_set(draw(space, "option-wise", numeric="full").codes[:, :2]) == {(0, 0), (0, 1), (1, 1)}


def test_a_number_that_activates_a_switch_stays_with_the_sample():
    space = make_space({"a": [1, 2, 3], "b": [1, 2, 3], "x": None}, when={"x": "a > 1"})
    sample = draw(space, "all", numeric="plackett-burman")
    assert len(sample.codes) == 5 * 2
    assert "leaves out a" in sample.notes[0]


def test_a_design_without_numeric_options_is_noted():
    sample = draw(make_space({"x": None}), "all", numeric="ofat")
    assert len(sample.codes) == 2
    assert "no numeric option" in sample.notes[0]
