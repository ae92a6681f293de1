"""One change between two versions."""

from dataclasses import dataclass
from enum import StrEnum

from perfluence.core.types import Json
from perfluence.spaces.condition import Condition


class FindingKind(StrEnum):
    SHIFT = "shift"
    NEWLY_FAILING = "newly-failing"
    NEWLY_PASSING = "newly-passing"


@dataclass(frozen=True)
class Finding:
    condition: Condition
    metric: str
    kind: FindingKind
    worse: bool  # takes the metric's direction into account
    # Relative, with its interval. None from a base of zero, and where only the status changed.
    change: float | None = None
    low: float | None = None
    high: float | None = None
    absolute: float | None = None  # in the metric's unit
    share: float | None = None  # of the whole change between the two versions
    alternatives: tuple[Condition, ...] = ()  # explanations that the sample cannot tell from `condition`
    timeout: bool = False  # the failing side ran out of time; `low` or `high` then bounds the change

    @property
    def when(self) -> Json:
        return self.condition.when

    def to_json(self) -> Json:
        return {
            **self.condition.to_json(),
            "metric": self.metric,
            "kind": str(self.kind),
            "worse": self.worse,
            "change": self.change,
            "low": self.low,
            "high": self.high,
            "absolute": self.absolute,
            "share": self.share,
            "timeout": self.timeout,
            "alternatives": [condition.to_json() for condition in self.alternatives],
        }
