"""The forecasting methods: their interface, and a forecast before it is calibrated."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from perfluence.commits.recording.records import CommitRecord


class RawForecast(NamedTuple):
    #: The time before the change.
    level: float
    #: The change: what follows from the source and from measured times, and what a model adds.
    stated: float = 0.0
    learned: float = 0.0
    #: How much lower and higher the change may be, apart from the noise of measuring.
    down: float = 0.0
    up: float = 0.0
    #: The size of the diff in tokens.
    size: int = 0

    @property
    def seconds(self) -> float:
        return max(self.level + self.stated + self.learned, 0.0)


class Method(Protocol):
    def estimate(self, history: Sequence[CommitRecord], commit: str) -> RawForecast:
        """Forecast `commit` from `history`: successful records of its ancestors, oldest first."""
