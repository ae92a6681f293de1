"""Errors and interval widths from configurations that were held out."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from perfluence.core import words
from perfluence.core.types import Floats, Ints
from perfluence.learning.examples import Examples
from perfluence.learning.learners.protocol import Learner, RawPrediction, Settings, Trained
from perfluence.stats.estimates import mean_of, t_quantile

COVERAGE = 0.9
_FOLDS = 5
# Up to this many examples, leaving out a fifth would cost too much of what there is to learn.
_FEW, _FOLDS_FOR_FEW = 30, 10
# Once this many were held out, further folds would add time and little precision.
ENOUGH_HELD_OUT = 150
_MOST_IN_A_FOLD = 3000


class HeldOut(NamedTuple):
    measured: Floats
    predicted: Floats


@dataclass(frozen=True)
class Accuracy:
    """A mean absolute percentage error with its 95 % interval, all in per cent."""

    value: float
    low: float
    high: float

    @staticmethod
    def of(measured: Floats, predicted: Floats) -> "Accuracy":
        mean = mean_of(percentage_errors(measured, predicted))
        # Errors are skewed and never negative, so the interval is taken on the logarithm of their mean.
        ratio = math.exp(mean.margin() / mean.value) if mean.error > 0 else 1.0
        return Accuracy(mean.value, mean.value / ratio, mean.value * ratio)

    def __str__(self) -> str:
        return f"{error_text(self.value)} ({error_range(self.low, self.high)})"

    def __float__(self) -> float:
        return self.value


@dataclass(frozen=True)
class TestScore:
    """How a model did on a separate table."""

    error: Accuracy
    baseline_error: Accuracy
    coverage: float  # the share of the values that lie in their intervals
    configurations: int


def error_text(error: float) -> str:
    """An error in per cent, where rounding reads as 0."""
    return f"{words.number(round(error, 3 if error < 0.1 else 2 if error < 1 else 1))} %"


def error_range(*ends: float) -> str:
    return " to ".join(error_text(end).removesuffix(" %") for end in ends)


def percentage_errors(measured: Floats, predicted: Floats) -> Floats:
    """A zero has no percentages, nor have values that cross it, so those errors are relative to the mean size."""
    crosses = measured.min(initial=0) < 0 < measured.max(initial=0)
    sizes = np.where(crosses | (measured == 0), np.abs(measured).mean() or 1.0, np.abs(measured))
    return np.asarray(100 * np.abs(predicted - measured) / sizes)


def _folds(count: int, seed: int, number: int | None = None) -> Iterator[tuple[Ints, Ints]]:
    """Rows to learn from, in random order, and rows to hold out."""
    order = np.random.default_rng(seed).permutation(count)
    number = number or (_FOLDS_FOR_FEW if count <= _FEW else max(_FOLDS, count // _MOST_IN_A_FOLD))
    for positions in np.array_split(np.arange(count), min(number, count)):
        yield np.delete(order, positions), order[positions]


def cross_validate(
    count: int,
    seed: int,
    estimate: Callable[[Ints, Ints], RawPrediction],
    number: int | None = None,
    enough: int = ENOUGH_HELD_OUT,
) -> tuple[Ints, RawPrediction]:
    """The held-out rows and their estimates. Equal counts and seeds give equal folds."""
    rows, estimates = np.zeros(0, np.int64), []
    for kept, held in _folds(count, seed, number):
        rows = np.append(rows, held)
        estimates.append(estimate(kept, held))
        if len(rows) >= enough:
            break
    return rows, RawPrediction(*(np.concatenate(columns) for columns in zip(*estimates, strict=True)))


def train(learner: Learner, examples: Examples, settings: Settings, seed: int) -> Trained:
    """Nested cross-validation: whatever the learner selects, it selects again in each fold."""
    if learner.train is not None:
        return learner.train(examples, settings, seed)

    def estimate(kept: Ints, held: Ints) -> RawPrediction:
        return learner.fit(examples.take(kept), settings, seed).predict(examples.space, examples.codes[held])

    return Trained(learner.fit(examples, settings, seed), *cross_validate(len(examples), seed, estimate))


def baseline(examples: Examples, seed: int, count: int) -> Accuracy:
    """How the trivial predictor, the median of the others, does on the first `count` held-out rows."""

    def estimate(kept: Ints, held: Ints) -> RawPrediction:
        return RawPrediction.even(np.full(len(held), np.median(examples.values[kept])))

    rows, guesses = cross_validate(len(examples), seed, estimate, enough=count)
    return Accuracy.of(examples.values[rows], guesses.value)


def interval_reach(misses: Floats) -> float:
    """Conformal prediction: a bound that a new absolute error stays within with probability COVERAGE."""
    count = len(misses)
    if (count + 1) * COVERAGE <= count:
        return float(np.quantile(misses, COVERAGE, method="weibull"))
    # Too few for even the largest to be a bound, so they are taken to be normal.
    return max(float(misses.max()), t_quantile(count, (1 - COVERAGE) / 2) * math.sqrt(np.mean(misses**2)))
