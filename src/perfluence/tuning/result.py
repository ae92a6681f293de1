"""What `tune` returns."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

from perfluence.core.errors import listed
from perfluence.core.metric import Metric
from perfluence.core.types import Json
from perfluence.spaces.configuration import Configuration
from perfluence.spaces.constraints.expression import Value
from perfluence.spaces.space import Space
from perfluence.stats.estimates import Interval
from perfluence.tuning.gain import Tuned


@dataclass(frozen=True)
class Choice:
    configuration: Configuration
    changes: Mapping[str, Value | None]  # where it differs from the default
    command: str

    def to_json(self) -> Json:
        return {
            "configuration": dict(self.configuration),
            "changes": dict(self.changes),
            "command": self.command,
        }


@dataclass(frozen=True, eq=False)
class TuneResult:
    space: Space
    metric: Metric
    workloads: tuple[str, ...]
    tuned: Tuned
    winner: Choice | None  # None: nothing ran and met the requirements
    default: Choice
    shortcut: Choice | None
    assumed_defaults: tuple[str, ...]

    @property
    def configuration(self) -> Configuration | None:
        return self.winner.configuration if self.winner else None

    @property
    def measured(self) -> float | None:
        return self.tuned.measured.value if self.tuned.measured else None

    @property
    def runs(self) -> int:
        return self.tuned.runs

    @property
    def notes(self) -> tuple[str, ...]:
        assumed = f"The default is assumed: the first value of {listed(self.assumed_defaults)}."
        return (*self.tuned.notes, *([assumed] if self.assumed_defaults and self.winner else []))

    def to_json(self) -> Json:
        tuned, nothing = self.tuned, dict.fromkeys(("configuration", "changes", "command"))
        shortcut = (
            self.shortcut
            and tuned.shortcut
            and {**self.shortcut.to_json(), "gain": asdict(tuned.shortcut.gain)}
        )
        return {
            **(self.winner.to_json() if self.winner else nothing),
            "metric": self.metric.name,
            **_measured(tuned.measured),
            "gain": tuned.gain and asdict(tuned.gain),
            "default": {
                "configuration": dict(self.default.configuration),
                **_measured(tuned.default_measured),
            },
            "fewest_changes": shortcut,
            "runs": tuned.runs,
            "fresh_runs": tuned.confirming_runs,
            "tried": tuned.tried,
            "failed": tuned.failed,
            "cut_off": tuned.cut_off,
            "notes": list(self.notes),
        }


def _measured(estimate: Interval | None) -> Json:
    return {
        "measured": estimate and estimate.value,
        "low": estimate and estimate.low,
        "high": estimate and estimate.high,
    }
