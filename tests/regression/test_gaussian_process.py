from dataclasses import replace

import numpy as np
import pytest

from perfluence.regression.gaussian_process.features import Features
from perfluence.regression.gaussian_process.kernel import Prior
from perfluence.regression.gaussian_process.process import (
    GaussianProcess,
    Posterior,
    Warp,
    fit_hyperparameters,
)
from perfluence.sampling.informative import pick_informative
from perfluence.spaces.factors import find_factors
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.space import Space
from tests.learning.planted import SPACE, additive, every, measured, multiplicative, some


def problem(truth=multiplicative, noise=0.05, n=30):
    data = measured(truth, n, noise)
    features = Features.of(SPACE, data.codes)
    return features, features.matrix(data.codes), data.values["time"]


def test_the_gradient_is_that_of_the_cost():
    features, rows, values = problem()
    posterior = Posterior(features, rows, values, (0.01 * values) ** 2, None)
    at = np.random.default_rng(0).normal(size=posterior.size) / 2
    steps = 1e-5 * np.eye(len(at))
    differences = [(posterior.cost(at + step)[0] - posterior.cost(at - step)[0]) / 2e-5 for step in steps]
    np.testing.assert_allclose(posterior.cost(at)[1], differences, atol=2e-3)


def test_leaving_one_out_equals_fitting_without_it():
    features, rows, values = problem()
    hyperparameters = fit_hyperparameters(features, rows, values, power=0)
    means, variances = GaussianProcess(hyperparameters, rows, values).leave_one_out(np.array([3, 17]))
    for at, mean, variance in zip((3, 17), means, variances, strict=True):
        without = GaussianProcess(hyperparameters, np.delete(rows, at, axis=0), np.delete(values, at))
        assert np.ravel(without.predict(rows[[at]])) == pytest.approx([mean, variance], rel=1e-5)
        assert without.covariance(rows[[at]], rows[[at]]).item() == pytest.approx(variance, rel=1e-5)


@pytest.mark.parametrize("power", [-0.7, 0, 0.4, 1])
def test_a_warp_is_undone_and_has_its_slope(power):
    values = np.array([0.3, 2.0, 50.0])
    warp = Warp.of(values, power)
    np.testing.assert_allclose(warp.undo(warp.apply(values)), values)
    np.testing.assert_allclose(
        (warp.apply(values + 1e-6) - warp.apply(values)) / 1e-6, warp.slope(values), rtol=1e-4
    )


def test_options_without_effect_get_the_least_weight():
    features, rows, values = problem(additive, 0.01, 40)
    rates = np.bincount(features.factor, fit_hyperparameters(features, rows, values).kernel.rates)
    assert {features.factors[at].options[0] for at in np.argsort(rates)[:2]} == {"c", "level"}


def test_one_hot_groups_are_ordered_by_the_sizes_in_their_names():
    space = Space(tuple(map(Option, ("CS1GB", "CS16MB", "CS512MB", "x1", "x2", "x3"))))
    codes = np.array([(1, 0, 0, 1, 1, 0), (0, 1, 0, 0, 0, 1), (0, 0, 1, 0, 0, 0)], np.int32)
    groups = [factor.options for factor in find_factors(space, codes)]
    assert groups == [("CS16MB", "CS512MB", "CS1GB"), ("x1",), ("x2",), ("x3",)]


def test_a_new_number_lies_between_its_neighbours():
    space = Space((Option("n", Kind.NUMBER, (1, 4, 16, 64)),))
    wider = Space((replace(space["n"], values=(1, 2, 4, 16, 64)),))
    one, two, four = Features.of(space, every(space)).matrix(every(wider)[:3], wider)
    np.testing.assert_allclose(two, (one + four) / 2)


def test_each_pick_removes_most_variance():
    pool = some(SPACE, 40)
    features = Features.of(SPACE, pool)
    rows = features.matrix(pool)
    prior, rows = Prior(features, rows), rows - rows.mean(axis=0)
    covariance = prior.kernel(np.zeros(prior.size)).between(rows, rows)

    def left(picks):
        known = covariance[np.ix_(picks, picks)] + 0.01 * np.eye(len(picks))
        return np.trace(covariance - covariance[:, picks] @ np.linalg.solve(known, covariance[picks]))

    picks = pick_informative(SPACE, pool, 6).tolist()
    for count in range(6):
        least = min(left([*picks[:count], other]) for other in range(40) if other not in picks[:count])
        assert left(picks[: count + 1]) == pytest.approx(least)


def test_picks_are_new_distinct_and_extend_a_smaller_sample():
    pool = some(SPACE, 96)
    picks = pick_informative(SPACE, pool, 200, given=pool[:10])
    assert sorted(picks) == list(range(10, 96))
    assert pick_informative(SPACE, pool, 20, given=pool[:10]).tolist() == picks[:20].tolist()
