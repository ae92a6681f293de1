"""The errors of a learner on a fully measured table, after samples from it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from perfluence.core.types import Ints, Json
from perfluence.learning.examples import Examples
from perfluence.learning.learners import LEARNERS
from perfluence.learning.learners.protocol import Settings
from perfluence.learning.model import estimate_with, one_thread
from perfluence.learning.validation import percentage_errors
from perfluence.stats.estimates import mean_of


class ModelErrors(NamedTuple):
    """Mean absolute percentage errors of one model."""

    whole: float  # over all configurations, the sampled ones included, as in the dissertation
    unseen: float  # NaN if all were sampled
    baseline: float  # of the sample's median, over all
    size: int


def score(population: Examples, rows: Ints, learner: str, settings: Settings, seed: int) -> ModelErrors:
    sample = population.take(rows)
    with one_thread():
        predictor = LEARNERS[learner].fit(sample, settings, seed)
    predicted = estimate_with(predictor, population.space, population.codes).value
    errors = percentage_errors(population.values, predicted)
    unseen = np.delete(errors, rows)
    trivial = percentage_errors(population.values, np.full(len(population), np.median(sample.values)))
    return ModelErrors(
        float(errors.mean()),
        float(unseen.mean()) if len(unseen) else np.nan,
        float(trivial.mean()),
        len(rows),
    )


@dataclass(frozen=True)
class ArmErrors:
    """Of one arm of the comparison, a strategy with a learner, at one size."""

    strategy: str
    learner: str
    n: int
    scores: tuple[ModelErrors, ...]  # one for each seed
    seconds: float | None = None  # of CPU, that the strategy takes for one sample

    @property
    def errors(self) -> list[float]:
        return [each.whole for each in self.scores]

    @property
    def mean(self) -> float:
        return float(np.mean(self.errors))

    @property
    def means(self) -> ModelErrors:
        whole, unseen, baseline, size = np.mean(self.scores, axis=0).tolist()
        return ModelErrors(whole, unseen, baseline, round(size))

    @property
    def interval(self) -> tuple[float, float] | None:
        """Of the mean, at 95 %."""
        if len(self.scores) == 1:
            return None
        low, high = mean_of(self.errors).bounds()
        return max(low, 0.0), high

    @property
    def arm(self) -> Json:
        return {"strategy": self.strategy, "learner": self.learner}

    def to_json(self) -> Json:
        low, high = self.interval or (None, None)
        return {
            **self.arm,
            "n": self.n,
            "size": self.means.size,
            "errors": self.errors,
            "mean": self.mean,
            "low": low,
            "high": high,
            "unseen_errors": [_or_none(each.unseen) for each in self.scores],
            "unseen_mean": _or_none(self.means.unseen),
            "baseline_mean": self.means.baseline,
            "sampling_seconds": self.seconds,
        }


def _or_none(number: float) -> float | None:
    return None if np.isnan(number) else number
