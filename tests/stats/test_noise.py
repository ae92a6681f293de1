"""Estimates of noise against planted variances, and intervals against SciPy's."""

import numpy as np
import pytest
from scipy import stats

from perfluence.stats.estimates import mean_of
from perfluence.stats.noise import moderated_variances, pooled_variance, robust_deviation, scatter_of
from perfluence.stats.ratios import as_change, log_ratio, relative_change


@pytest.mark.parametrize("seed", range(5))
def test_the_mean_of_paired_differences_has_the_paired_t_interval(seed):
    base, head = np.random.default_rng(seed).normal(size=(2, 3 + seed))
    assert mean_of(head - base).bounds() == pytest.approx(stats.ttest_rel(head, base).confidence_interval())


@pytest.mark.parametrize("seed", range(5))
def test_values_that_moved_do_not_pass_for_noise(seed):
    values = 0.02 * np.random.default_rng(seed).normal(size=400)
    values[:20] += 1
    assert robust_deviation(values) == pytest.approx(0.02, rel=0.15)
    assert scatter_of(values).deviation == pytest.approx(0.02, rel=0.15)


def test_variances_borrow_from_each_other_only_where_they_are_alike():
    rng, two = np.random.default_rng(0), np.full(500, 2.0)
    alike, degrees_of_freedom = moderated_variances(rng.chisquare(two), two)
    assert alike.min() > 0.6
    assert degrees_of_freedom.min() > 10
    truth = np.repeat([1e-4, 1.0], 250)
    unlike, degrees_of_freedom = moderated_variances(truth * rng.chisquare(two), two)
    assert np.median(unlike[:250]) < np.median(unlike[250:]) / 100
    assert degrees_of_freedom.max() < 4


def test_the_pooled_variance_leaves_out_single_values():
    assert pooled_variance([[1, 3], [7], [2, 4, 6]]) == (pytest.approx((2 + 8) / 3), 3)


def test_a_log_ratio_has_the_sign_of_the_difference_even_across_zero():
    base, head = np.array([[2, 3], [2, 1], [0, 0], [0, 1], [1, 0], [-2, -1], [-1, 1]], float).T
    assert np.sign(log_ratio(base, head)).tolist() == np.sign(head - base).tolist()
    assert [as_change(ratio) for ratio in log_ratio(base, head)[:3]] == pytest.approx([0.5, -0.5, 0])
    assert relative_change(base, head) == pytest.approx([0.5, -0.5, 0, np.nan, -1, 0.5, 2], nan_ok=True)
