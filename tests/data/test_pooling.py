import statistics
from dataclasses import replace

import numpy as np
import pytest

from perfluence.core.metric import TIME
from perfluence.data.dataset import Dataset, pool
from perfluence.spaces.option import Option
from perfluence.spaces.space import Space


def test_pooling_leaves_failures_out_of_the_mean():
    codes = np.array([[1], [0], [1], [1], [0], [1]])
    data = Dataset.of(
        Space((Option("a"),)), codes, {TIME: np.array([1, 9, 2, 6, 9, 50.0])}, status=[0, 1, 0, 0, 2, 1]
    )
    cells = pool(data)
    assert cells.codes.tolist() == [[1], [0]]
    assert cells.mean[0] == 3
    assert np.isnan(cells.mean[1])
    assert cells.deviation[0] == pytest.approx(statistics.stdev([1, 2, 6]))
    assert (cells.count.tolist(), cells.failed.tolist(), cells.timeouts.tolist()) == ([3, 0], [1, 1], [0, 1])


def test_pooled_summaries_equal_the_raw_runs():
    groups = [[1.0, 2.0, 4.0], [3.0, 7.0]]
    means = np.array([statistics.mean(group) for group in groups])
    data = Dataset.of(Space((Option("a"),)), np.zeros((2, 1)), {TIME: means})
    deviations = np.array([statistics.stdev(group) for group in groups]) / means
    cells = pool(replace(data, repetitions=np.array([3, 2]), deviations={"time": deviations}))
    assert (cells.mean[0], cells.deviation[0]) == pytest.approx((3.4, statistics.stdev([1, 2, 4, 3, 7])))
