"""Which views a report has, in which order they are learned, and which of them get the full model."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from perfluence.core.metric import BUILT_IN_METRICS, Metric
from perfluence.data.dataset import Dataset, pool
from perfluence.reporting.analysis.models import MOST_LEARNED
from perfluence.reporting.analysis.views import LEAST_TO_LEARN

# A full model takes a second or more, so only this many views get one, and the others get the short model.
_MOST_FULL_MODELS = 6
# If the user's metrics have at most this many views, they all get one.
_FEW_VIEWS = 24
# Either way, no full model is begun once the others hold this many configurations together.
_MOST_ROWS_IN_FULL_MODELS = 2 * MOST_LEARNED


class Subject(NamedTuple):
    """What one view is about."""

    metric: Metric
    runs: Dataset  # of one version and one workload


def asked_for(metrics: Sequence[Metric]) -> list[Metric]:
    """The main metric and the user's own. The others are always measured, so nobody has asked about them."""
    return [metric for metric in metrics if metric == metrics[0] or metric not in BUILT_IN_METRICS]


def full_models(configurations: int, views_asked_for: int) -> int:
    """How many views of that size get one."""
    rows = min(max(configurations, 1), MOST_LEARNED)
    return min(_most_full_models(views_asked_for), math.ceil(_MOST_ROWS_IN_FULL_MODELS / rows))


def _most_full_models(views_asked_for: int) -> int:
    return max(views_asked_for, _MOST_FULL_MODELS) if views_asked_for <= _FEW_VIEWS else _MOST_FULL_MODELS


def with_full_model(subjects: Sequence[Subject]) -> set[int]:
    """The positions of those that get one. The main metric is the first subject's."""
    metrics = list(dict.fromkeys(subject.metric for subject in subjects))
    asked = asked_for(metrics)
    most = _most_full_models(sum(subject.metric in asked for subject in subjects))
    others = [metric for metric in metrics if metric not in asked]
    chosen: set[int] = set()
    rows = 0
    for at, configurations in chain(_in_turns(subjects, asked), _in_turns(subjects, others)):
        if len(chosen) >= most or rows >= _MOST_ROWS_IN_FULL_MODELS:
            break
        chosen.add(at)
        rows += configurations
    return chosen


def _in_turns(subjects: Sequence[Subject], metrics: Sequence[Metric]) -> Iterator[tuple[int, int]]:
    """Each metric's first workload comes before any second one."""
    turns = zip_longest(*(_learnable(subjects, metric) for metric in metrics))
    return filter(None, chain.from_iterable(turns))


def _learnable(subjects: Sequence[Subject], metric: Metric) -> Iterator[tuple[int, int]]:
    """The position of each of the metric's views that has something to learn, and from how many configurations."""
    for at, subject in enumerate(subjects):
        if subject.metric == metric:
            cells = pool(subject.runs, metric.name)
            values = cells.mean[cells.count > 0]
            if len(values) >= LEAST_TO_LEARN and np.ptp(values):
                yield at, min(len(values), MOST_LEARNED)
