import numpy as np
import pytest
from scipy.stats import kendalltau

from perfluence.compare.changes.configurations import kendall_tau


@pytest.mark.parametrize("count", [2, 3, 30, 200, 201])
@pytest.mark.parametrize("values", [3, 1000])
def test_kendalls_tau_is_scipys_with_and_without_ties(count, values):
    rng = np.random.default_rng(count)
    old, new = (1.0 * rng.permutation(np.arange(count) % values) for _ in range(2))
    old[old == old.max()] = np.finfo(float).max  # as failing configurations rank
    assert kendall_tau(old, new) == pytest.approx(kendalltau(old, new).statistic, abs=1e-12)
