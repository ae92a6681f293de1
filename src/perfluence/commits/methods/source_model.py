"""Predicting a running time from source code: ridge regression on words and counts, in the log of time.

Only numpy is used, since importing scikit-learn would take most of the time that a git hook may.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from perfluence.core.types import Floats

#: Test runners report whole milliseconds, so this is added to a time before its logarithm is taken.
RESOLUTION = 1e-3
#: The standard deviation of log times assumed where there are too few to measure it.
PRIOR_SPREAD = 1.5
#: 90 % of a normal distribution lies within this many standard deviations.
Z_90 = 1.645
_MAX_WORDS = 4000
# Standardised numbers are clipped at this, so that the linear term does not extrapolate far.
_MOST_DEVIATIONS = 6
# Weights in the kernel, relative to that of the words.
_LINEAR_WEIGHT, _RBF_WEIGHT, _CONTEXT_WEIGHTS = 0.15, 0.4, (0.0, 0.8)
_PENALTIES = np.geomspace(0.03, 30, 13)
# Fewer held-out errors than this cannot show their own 5 % and 95 % points.
_ERRORS_FOR_QUANTILES = 19


class Description(NamedTuple):
    """A piece of code as numbers, and as its distinct words."""

    numbers: Sequence[float]
    words: Sequence[str]
    #: Words for where it stands: its name, its class or package, what it imports.
    context: Sequence[str]


@dataclass(frozen=True)
class Times:
    """`typical` is as likely too high as too low. `expected` is the one that adds up to the right total."""

    typical: Floats
    expected: Floats
    low: Floats
    high: Floats


def to_log(seconds: Sequence[float] | Floats) -> Floats:
    logs: Floats = np.log(np.asarray(seconds, dtype=float) + RESOLUTION)
    return logs


class TfIdf:
    """TF-IDF vectors of unit length in which a word counts once. The commonest words come first."""

    def __init__(self, documents: Sequence[Sequence[str]]) -> None:
        frequency = Counter(word for document in documents for word in document).most_common(_MAX_WORDS)
        self._columns = {word: column for column, (word, _) in enumerate(frequency)}
        self._idf = np.array([1 + math.log((1 + len(documents)) / (1 + count)) for _, count in frequency])

    def vectors(self, documents: Sequence[Sequence[str]]) -> Floats:
        present = np.zeros((len(documents), len(self._columns)))
        for row, document in zip(present, documents, strict=True):
            row[[self._columns[word] for word in document if word in self._columns]] = 1
        weighted = present * self._idf
        unit: Floats = weighted / np.maximum(np.linalg.norm(weighted, axis=1, keepdims=True), 1e-12)
        return unit


class SourceVectors(NamedTuple):
    numbers: Floats
    words: Floats
    context: Floats


class Encoder:
    def __init__(self, known: Sequence[Description]) -> None:
        numbers = np.array([item.numbers for item in known], dtype=float)
        self._mean, spread = numbers.mean(axis=0), numbers.std(axis=0)
        self._spread = np.where(spread > 1e-9, spread, 1.0)
        self._words = TfIdf([item.words for item in known])
        self._context = TfIdf([item.context for item in known])

    def __call__(self, items: Sequence[Description]) -> SourceVectors:
        scaled = (np.array([item.numbers for item in items], dtype=float) - self._mean) / self._spread
        return SourceVectors(
            np.clip(scaled, -_MOST_DEVIATIONS, _MOST_DEVIATIONS),
            self._words.vectors([item.words for item in items]),
            self._context.vectors([item.context for item in items]),
        )


class Ridge:
    """Kernel ridge regression, averaged over penalties and weights of context by their leave-one-out errors."""

    def __init__(self, known: SourceVectors, logs: Floats) -> None:
        self._known, self._mean = known, float(logs.mean())
        kernel, context = self._kernels(known)
        weights, errors = [], []
        for context_weight in _CONTEXT_WEIGHTS:
            values, vectors = np.linalg.eigh(kernel + context_weight * context)
            inverses = 1 / (np.maximum(values, 0)[:, None] + _PENALTIES)
            weights.append(vectors @ (inverses * (vectors.T @ (logs - self._mean))[:, None]))
            errors.append(weights[-1] / (vectors**2 @ inverses))
        squares = (np.hstack(errors) ** 2).sum(axis=0) + 1e-12
        # The square root of the Gaussian likelihood: picking the one best fit would mostly pick noise.
        shares = (squares.min() / squares) ** (len(logs) / 4)
        shares /= shares.sum()
        self._weights = np.hstack(weights) @ shares
        self._context_weights = np.hstack(weights) @ (shares * np.repeat(_CONTEXT_WEIGHTS, len(_PENALTIES)))
        #: Each known item's log time as predicted from the others.
        self.held_out: Floats = logs - np.hstack(errors) @ shares

    def predict(self, items: SourceVectors) -> Floats:
        kernel, context = self._kernels(items)
        logs: Floats = self._mean + kernel @ self._weights + context @ self._context_weights
        return logs

    def _kernels(self, items: SourceVectors) -> tuple[Floats, Floats]:
        """The sum of a cosine kernel on words, linear and RBF ones on numbers and a constant; and the context's."""
        known = self._known
        products = items.numbers @ known.numbers.T / known.numbers.shape[1]
        distances = (items.numbers**2).mean(axis=1)[:, None] + (known.numbers**2).mean(axis=1) - 2 * products
        kernel = (
            items.words @ known.words.T + _LINEAR_WEIGHT * products + _RBF_WEIGHT * np.exp(-distances) + 1
        )
        return kernel, items.context @ known.context.T


class Calibration:
    """From predicted logs to seconds, by what held-out predictions missed.

    Undoing the logarithm gives a median, and medians of skewed times add up to far too little. So
    `expected` raises the medians, the larger ones most, until the held-out predictions add up to the truth.
    """

    def __init__(self, held_out: Floats, logs: Floats) -> None:
        errors, actual = np.sort(logs - held_out), np.exp(logs)
        if len(errors) >= _ERRORS_FOR_QUANTILES:
            outside = (len(errors) + 1) // 20
            self._below, self._above = min(errors[outside - 1], 0.0), max(errors[-outside], 0.0)
        else:
            spread = math.sqrt((float(errors @ errors) + 2 * PRIOR_SPREAD**2) / (len(errors) + 2))
            self._below, self._above = -Z_90 * spread, Z_90 * spread
        self._ranked = np.sort(held_out)
        medians = np.exp(held_out)
        shortfall = max(float(actual.sum() - medians.sum()), 0.0)
        self._boost = shortfall / float(medians @ self._slowness(held_out))

    def times(self, logs: Floats) -> Times:
        expected = np.exp(logs) * (1 + self._boost * self._slowness(logs))
        low, high = np.exp(logs + self._below), np.exp(logs + self._above)
        values = (np.exp(logs), expected, low, np.maximum(high, expected))
        return Times(*(np.maximum(value - RESOLUTION, 0.0) for value in values))

    def _slowness(self, logs: Floats) -> Floats:
        """From 0 for the quickest predictions to 1 for the slowest, among which most of the missing time is."""
        return np.asarray(np.interp(logs, self._ranked, np.linspace(0, 1, len(self._ranked))) ** 2)
