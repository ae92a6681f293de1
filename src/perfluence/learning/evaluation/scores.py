"""The outcome of replaying sampling and learning on a fully measured table."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from perfluence.core.metric import Metric
from perfluence.core.types import Ints, Json
from perfluence.learning.examples import Examples
from perfluence.learning.learners import LEARNERS
from perfluence.learning.learners.protocol import Settings
from perfluence.learning.model import estimate_with, one_thread
from perfluence.learning.validation import percentage_errors
from perfluence.stats.estimates import mean_of
from perfluence.stats.significance import SampleComparison, compare_samples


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
        }


def _or_none(number: float) -> float | None:
    return None if np.isnan(number) else number


@dataclass(frozen=True)
class Evaluation:
    metric: Metric
    configurations: int
    seeds: int
    results: tuple[ArmErrors, ...]

    @property
    def sizes(self) -> list[int]:
        return list(dict.fromkeys(result.n for result in self.results))

    def at(self, n: int) -> list[ArmErrors]:
        return [result for result in self.results if result.n == n]

    @cached_property
    def comparisons(self) -> dict[int, SampleComparison]:
        """By size, between the results `at` it. Tests need two results and two seeds."""
        return {
            n: compare_samples([np.array(result.errors) for result in self.at(n)])
            for n in self.sizes
            if len(self.at(n)) > 1 and self.seeds > 1
        }

    def to_json(self) -> Json:
        return {
            "metric": self.metric.name,
            "configurations": self.configurations,
            "seeds": self.seeds,
            "results": [result.to_json() for result in self.results],
            "tests": [self._tests_to_json(n, comparison) for n, comparison in self.comparisons.items()],
        }

    def _tests_to_json(self, n: int, comparison: SampleComparison) -> Json:
        results, tests = self.at(n), asdict(comparison)
        pairs = [
            {**duel, "first": results[duel["first"]].arm, "second": results[duel["second"]].arm}
            for duel in tests.pop("duels")
        ]
        return {"n": n, **tests, "pairs": pairs}
