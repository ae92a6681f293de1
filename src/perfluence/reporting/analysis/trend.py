"""A metric's level in each version."""

import numpy as np

from perfluence.core.metric import Metric
from perfluence.data.dataset import Dataset, pool
from perfluence.reporting.analysis.result import Trend


def trend_of(data: Dataset, metric: Metric) -> Trend | None:
    """Of one workload. Only configurations with a value in every version count, so that like meets like."""
    cells = pool(data, metric.name)
    values = np.full((len(data.distinct[0]), max(len(data.versions), 1)), np.nan)
    values[cells.configuration, cells.version] = cells.mean
    measured = np.isfinite(values).any(axis=0)
    common = values[np.isfinite(values[:, measured]).all(axis=1)]
    if measured.sum() < 2 or not len(common):
        return None
    low, median, high = np.quantile(common, [0, 0.5, 1], axis=0)
    return Trend(len(common), *((high, median, low) if metric.higher_is_better else (low, median, high)))
