"""What `tune` and `suggest` return."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import overload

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


@dataclass(frozen=True)
class FrontPoint(Choice):
    intervals: Mapping[str, Interval]
    runs: int  # on each workload

    @property
    def measured(self) -> dict[str, float]:
        return {name: interval.value for name, interval in self.intervals.items()}

    def to_json(self) -> Json:
        return {
            **super().to_json(),
            "measured": self.measured,
            "low": {name: interval.low for name, interval in self.intervals.items()},
            "high": {name: interval.high for name, interval in self.intervals.items()},
            "runs": self.runs,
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
    second: Metric | None = None
    front: tuple[FrontPoint, ...] = ()  # with a second metric; from the best in the first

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

    def __repr__(self) -> str:
        from perfluence.tuning.wording import lines

        return "\n".join(lines(self))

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
            **({"front": [point.to_json() for point in self.front]} if self.second else {}),
            "runs": tuned.runs,
            "fresh_runs": tuned.confirming_runs,
            "tried": tuned.tried,
            "failed": tuned.failed,
            "cut_off": tuned.cut_off,
            "notes": list(self.notes),
        }


@dataclass(frozen=True, repr=False)
class Suggestions(Sequence[Configuration]):
    configurations: tuple[Configuration, ...]
    metric: Metric
    results: int  # the runs that they build on
    is_guided: bool  # by a model; else they are spread over the space
    output: Path | None
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.configurations)

    @overload
    def __getitem__(self, index: int) -> Configuration: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Configuration]: ...
    def __getitem__(self, index: int | slice) -> Configuration | Sequence[Configuration]:
        return self.configurations[index]

    def to_json(self) -> Json:
        return {
            "configurations": list(map(dict, self.configurations)),
            "metric": self.metric.name,
            "results": self.results,
            "output": self.output and str(self.output),
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        from perfluence.tuning.wording import suggestion_lines

        return "\n".join(suggestion_lines(self))


def _measured(estimate: Interval | None) -> Json:
    return {
        "measured": estimate and estimate.value,
        "low": estimate and estimate.low,
        "high": estimate and estimate.high,
    }
