"""What the sources together expect: their weighted mean, and the ways in which that may be off."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from perfluence.core.types import Bools, Codes, Floats
from perfluence.learning.borrowing.source import Reading, Source
from perfluence.learning.examples import Examples
from perfluence.spaces.space import Space

_MOST_SOURCES = 4
# A source's weight falls with this power of its squared distance from our values. Below that share, it is dropped.
_SHARPNESS, _LEAST_WEIGHT = 2.5, 0.02
# How far a source's weight may be off, as a standard deviation.
_WEIGHT_DEVIATION = 0.3
# A measurement's distance from its source's process is partly noise. We expect this share of it to carry over.
_CARRIED, _CARRIED_DEVIATION = 0.5, 0.4
_TINY = 1e-12


class Expectation(NamedTuple):
    """For some configurations, in the trend's unit."""

    level: Floats
    leeway: Floats  # columns of which the truth may hold a standard normal amount each
    known: Bools  # most of the sources, by weight, have measured it
    readings: tuple[Reading, ...]


@dataclass(frozen=True, eq=False)
class Trend:
    sources: tuple[Source, ...]
    weights: Floats  # they add up to 1
    gains: Floats  # what brings each source's values to our unit
    offsets: Floats  # subtracted from each source's values first
    in_logs: tuple[bool, ...]

    @staticmethod
    def of(examples: Examples, candidates: Sequence[Source]) -> tuple["Trend", float]:
        """From the sources that follow the examples best. With its unit, on the examples' link scale."""
        ours = examples.link(examples.values)
        in_logs = [examples.positive and source.examples.positive for source in candidates]
        pairs = list(zip(candidates, in_logs, strict=True))
        theirs = np.array([source.levels(examples.space, examples.codes, logs) for source, logs in pairs])
        spreads = np.array([source.measured(logs).std() for source, logs in pairs])
        # Ratios carry over as they are. Differences may be on any scale.
        seen = np.maximum(theirs.std(axis=1), 0.1 * spreads)
        gains = np.where(in_logs, 1.0, (ours.std() or _TINY) / seen)
        distances = (ours - gains[:, None] * theirs).var(axis=1) + _TINY * (gains * spreads) ** 2
        weights = (distances.min() / distances) ** _SHARPNESS
        best = np.argsort(-weights, kind="stable")[: min(_MOST_SOURCES, (weights >= _LEAST_WEIGHT).sum())]
        weights = weights[best] / weights[best].sum()
        unit = float(np.sqrt((weights @ (gains * spreads)[best] ** 2 + ours.var()) / 2))
        sources, logs = zip(*(pairs[at] for at in best), strict=True)
        return Trend(sources, weights, gains[best] / unit, theirs[best].mean(axis=1), logs), unit

    def at(self, space: Space, codes: Codes) -> Expectation:
        pairs = zip(self.sources, self.in_logs, strict=True)
        readings = tuple(source.read(space, codes, in_logs) for source, in_logs in pairs)
        own = np.column_stack([each.own for each in readings]) * self.gains
        levels = (np.column_stack([each.smooth for each in readings]) - self.offsets) * self.gains
        levels += _CARRIED * own
        level = levels @ self.weights
        leeway = [
            _WEIGHT_DEVIATION * (levels - level[:, None]),
            _CARRIED_DEVIATION * own * self.weights,
            _CARRIED_DEVIATION * own @ self.weights,
        ]
        known = np.column_stack([each.known for each in readings]) @ self.weights > 0.5
        return Expectation(level, np.column_stack(leeway), known, readings)

    def _scales(self, expected: Expectation) -> list[Floats]:
        """How each source's doubt enters the level. Where it has measured, less of that is left."""
        return [
            factor * each.stretch * np.where(each.known, 1 - _CARRIED, 1)
            for factor, each in zip(self.weights * self.gains, expected.readings, strict=True)
        ]

    def covariance(self, first: Expectation, second: Expectation) -> Floats:
        """Of the level, since the sources' own processes are not sure of it."""
        parts = zip(
            self.sources,
            first.readings,
            second.readings,
            self._scales(first),
            self._scales(second),
            strict=True,
        )
        return np.asarray(
            sum(
                left[:, None] * source.model.process.covariance(one.rows, other.rows) * right
                for source, one, other, left, right in parts
            )
        )

    def variance(self, expected: Expectation) -> Floats:
        pairs = zip(self._scales(expected), expected.readings, strict=True)
        return np.asarray(sum(scale**2 * each.variance for scale, each in pairs))

    def hidden(self, expected: Expectation) -> Floats:
        """The variance of what would have carried over, had the sources measured these configurations."""
        pairs = zip(self._scales(expected), expected.readings, strict=True)
        return np.asarray(sum(_CARRIED * scale**2 * each.scatter * ~each.known for scale, each in pairs))

    def scatter(self, expected: Expectation) -> float:
        """The typical variance of a source's values around its process."""
        each = [np.median(reading.scatter * reading.stretch**2) for reading in expected.readings]
        return float(self.weights @ (self.gains**2 * each))
