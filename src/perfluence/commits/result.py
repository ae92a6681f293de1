"""What the `commits` commands return."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from perfluence.commits.calls.reach import Reach
from perfluence.commits.methods.file_model import FilePredictions
from perfluence.commits.methods.pace_costs import PaceCosts
from perfluence.commits.methods.pricing import TimeChange
from perfluence.commits.methods.track_record import Assessment, Baseline, Errors, errors
from perfluence.commits.sources.diff import Diff, EditKind
from perfluence.commits.syntax.features import FileFeatures
from perfluence.commits.verdict import Span, Verdict
from perfluence.core.extras import data_frame
from perfluence.core.types import DataFrame, Floats, Json
from perfluence.data.run import Status

MODEL = "model"


class Recorded(NamedTuple):
    commit: str
    subject: str
    status: Status
    seconds: float | None
    reason: str
    reused: bool = False


@dataclass(frozen=True, repr=False)
class Recording:
    #: Oldest first.
    commits: list[Recorded]
    store: Path
    notes: tuple[str, ...] = ()

    @property
    def complete(self) -> bool:
        return all(commit.status is Status.OK for commit in self.commits)

    @property
    def counts(self) -> dict[str, int]:
        """This call's outcomes by status, and how many were known already."""
        fresh = [commit.status for commit in self.commits if not commit.reused]
        return {**{s.label: fresh.count(s) for s in Status}, "reused": len(self.commits) - len(fresh)}

    def to_json(self) -> Json:
        return {
            "runs": self.counts,
            "commits": [{**commit._asdict(), "status": commit.status.label} for commit in self.commits],
            "store": str(self.store),
            "warnings": list(self.notes),
        }

    def __repr__(self) -> str:
        from perfluence.commits.wording import recording_lines

        return "\n".join(recording_lines(self))


@dataclass(frozen=True)
class Verification:
    """The tests at risk, measured before and after the change."""

    #: What the test runner was asked to run; None for the whole suite.
    tests: list[str] | None
    before: list[float]
    after: list[float]
    #: The change that had been forecast.
    forecast_change: float
    #: Why there is no result.
    failure: str = ""
    flaky: list[str] = field(default_factory=list)


class ProbedFunction(NamedTuple):
    """An edited function whose cost has changed."""

    name: str
    file: str
    line: int | None
    #: What it adds, as a share of the suite's time. None if it cannot be told from the other edits.
    change: float | None
    #: How many times as long it takes, if it was timed by itself.
    times: Span | None

    def to_json(self) -> Json:
        times = dict(zip(("times", "times_low", "times_high"), self.times or [None] * 3, strict=True))
        return {**self._asdict(), "edited": True, **times}


@dataclass(frozen=True)
class Probe:
    """What running a few tests on both sides showed."""

    #: For the whole suite. None if nothing could be measured.
    change: Span | None
    verdict: Verdict
    seconds: float = 0.0
    #: Those that were measured; None for the whole suite.
    tests: list[str] | None = field(default_factory=list)
    #: The seconds of each run of the pairs that finished.
    before: list[float] = field(default_factory=list)
    after: list[float] = field(default_factory=list)
    functions: list[ProbedFunction] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)
    #: Why it cannot show that nothing got slower.
    gaps: list[str] = field(default_factory=list)
    #: Whether a test was stopped, so that the change is larger than stated.
    is_cut_off: bool = False
    failure: str = ""
    notes: tuple[str, ...] = ()

    def to_json(self) -> Json:
        details = {key: getattr(self, key) for key in ("tests", "flaky", "gaps", "failure")}
        return {
            "functions": [function.to_json() for function in self.functions],
            "probe_seconds": self.seconds,
            "probe": {**details, "pairs": len(self.before), "cut_off": self.is_cut_off},
        }


@dataclass(frozen=True, repr=False)
class Forecast:
    method: str
    label: str
    base: str
    time: Span
    change: Span
    baselines: dict[Baseline, float]
    leans_on: Baseline | None
    recorded: int
    diff: Diff
    effects: list[TimeChange] = field(default_factory=list)
    notes: tuple[str, ...] = ()
    #: The commit's own recorded time, which the forecast did not use.
    measured: float | None = None
    verification: Verification | None = None
    verdict: Verdict = Verdict.UNKNOWN
    reach: Reach | None = None
    probe: Probe | None = None

    @property
    def seconds(self) -> float:
        return self.time.seconds

    @property
    def low(self) -> float:
        return self.time.low

    @property
    def high(self) -> float:
        return self.time.high

    @property
    def change_seconds(self) -> float:
        return self.change.seconds

    @property
    def verified(self) -> bool:
        return self.verification is not None and not self.verification.failure

    @property
    def functions(self) -> list[ProbedFunction]:
        return self.probe.functions if self.probe else []

    def with_change(self, change: Span) -> "Forecast":
        """The same level and noise, with another change."""
        own = (self.change.high - self.change.seconds) ** 2
        scatter = math.sqrt(max((self.high - self.seconds) ** 2 - own, 0.0))
        seconds = max(self.seconds - self.change.seconds + change.seconds, 0.0)
        down, up = (math.hypot(scatter, end - change.seconds) for end in (change.low, change.high))
        return replace(self, time=Span(seconds, max(seconds - down, 0.0), seconds + up), change=change)

    def files(self) -> list[Json]:
        """The changed files, the one with the largest effect first."""
        rows: dict[str, Json] = {
            file.path: {
                "file": file.path,
                "change_seconds": 0.0,
                "added": file.added._asdict(),
                "reaches": [],
            }
            for file in sorted(self.diff.files, key=lambda file: -file.risk)
        }
        for effect in self.effects:
            rows[effect.cause]["change_seconds"] += effect.seconds
            if effect.test is None and effect.kind is EditKind.REACHED:
                rows[effect.cause]["reaches"].append(effect.path)
        return sorted(rows.values(), key=lambda row: -abs(row["change_seconds"]))

    def to_json(self) -> Json:
        return {
            **self.time._asdict(),
            "change_seconds": self.change.seconds,
            "change_low": self.change.low,
            "change_high": self.change.high,
            "verdict": self.verdict.value,
            "reach": self.reach and self.reach.to_json(),
            **(self.probe.to_json() if self.probe else {}),
            "method": self.method,
            "base": self.base,
            "baselines": {baseline.value: seconds for baseline, seconds in self.baselines.items()},
            "leans_on": self.leans_on and self.leans_on.value,
            "recorded_commits": self.recorded,
            "measured": self.measured,
            "files": self.files(),
            "tests": [
                _effect_json(effect)
                for effect in self.effects
                if effect.test or effect.kind is EditKind.REACHED
            ],
            "verified": self.verified,
            "verification": self.verification and vars(self.verification),
            "warnings": list(self.notes),
        }

    def __repr__(self) -> str:
        from perfluence.commits.wording import forecast_lines

        return "\n".join(forecast_lines(self))


def _effect_json(effect: TimeChange) -> Json:
    return {
        "file": effect.path,
        "test": effect.test,
        "kind": effect.kind.value,
        "cause": effect.cause,
        "change_seconds": effect.seconds,
        "low": effect.seconds - effect.down,
        "high": effect.seconds + effect.up,
    }


class Row(NamedTuple):
    commit: str
    seconds: float
    predicted: float
    low: float
    high: float
    previous: float
    median: float
    moved: bool
    change_seconds: float
    #: The paper's mean of the four errors for this commit, and how much lower it is than the last commit's.
    paper_error: float
    impact: float | None


def predictions(rows: Sequence[Row]) -> dict[str, Floats]:
    """Of the model and of each baseline."""
    columns = {MODEL: "predicted", **{baseline.value: baseline.value for baseline in Baseline}}
    return {name: np.array([getattr(row, column) for row in rows]) for name, column in columns.items()}


@dataclass(frozen=True, repr=False)
class Backtest:
    method: str
    rows: list[Row]
    judgement: Assessment
    #: The baseline that `predict` would now start from.
    leans_on: Baseline | None
    notes: tuple[str, ...] = ()
    costs: PaceCosts | None = None

    def errors(self, moved: bool | None = None) -> dict[str, Errors]:
        """Of the model and of each baseline: on all commits, or on those that did or did not move."""
        rows = [row for row in self.rows if moved in (None, row.moved)]
        actual = np.array([row.seconds for row in rows])
        return {name: errors(actual, predicted) for name, predicted in predictions(rows).items() if rows}

    @property
    def paper_means(self) -> dict[str, float]:
        """As the paper has it: the mean of the four errors for each commit, then the mean over commits."""
        means = {MODEL: float(np.mean([row.paper_error for row in self.rows]))}
        for baseline in Baseline:
            each = [errors(row.seconds, getattr(row, baseline)).paper_mean for row in self.rows]
            means[baseline.value] = float(np.mean(each))
        return means

    @property
    def moved(self) -> int:
        return sum(row.moved for row in self.rows)

    @property
    def coverage(self) -> float:
        return sum(row.low <= row.seconds <= row.high for row in self.rows) / len(self.rows)

    def to_json(self) -> Json:
        def group(moved: bool | None) -> Json:
            return {name: found._asdict() for name, found in self.errors(moved).items()}

        judgement = self.judgement
        return {
            "method": self.method,
            "forecasts": len(self.rows),
            "errors": group(None),
            "moved": {"forecasts": self.moved, "errors": group(True)},
            "steady": {"forecasts": len(self.rows) - self.moved, "errors": group(False)},
            "paper_mean": self.paper_means,
            "coverage": self.coverage,
            "verdict": judgement.verdict.value,
            "best_baseline": judgement.rival.value,
            "mae_difference": {"seconds": judgement.difference, "low": judgement.low, "high": judgement.high},
            "leans_on": self.leans_on and self.leans_on.value,
            "commits": [row._asdict() for row in self.rows],
            "costs": self.costs and self.costs.to_json(),
            "warnings": list(self.notes),
        }

    def to_pandas(self) -> DataFrame:
        return data_frame(self.rows)

    def __repr__(self) -> str:
        from perfluence.commits.wording import backtest_lines

        return "\n".join(backtest_lines(self))


@dataclass(frozen=True)
class FeatureTable:
    paths: list[str]
    features: list[FileFeatures]
    #: PACE's neural representation, if it was asked for.
    neural: Floats | None
    notes: tuple[str, ...]

    def entries(self) -> list[Json]:
        entries: list[Json] = [
            {
                "file": path,
                "language": file.language,
                "characters": file.characters,
                "lines": file.lines,
                "counts": dict(file.classes),
                "statistical": file.statistical,
                **file.traits._asdict(),
                "sleep_seconds": file.sleep_seconds,
                "syntax_error_line": file.error_line,
            }
            for path, file in zip(self.paths, self.features, strict=True)
        ]
        if self.neural is not None:
            for entry, vector in zip(entries, self.neural.tolist(), strict=True):
                entry["neural"] = vector
        return entries

    def rows(self) -> list[Json]:
        """The entries with a column for each class and dimension, such as counts_controls and neural_0."""
        return [dict(_flattened(entry)) for entry in self.entries()]

    def to_json(self) -> Json:
        return {"files": self.entries(), "warnings": list(self.notes)}

    def to_pandas(self) -> DataFrame:
        return data_frame(self.rows())


def _flattened(entry: Json) -> Iterator[tuple[str, object]]:
    for key, value in entry.items():
        parts = dict(enumerate(value)) if isinstance(value, list) else value
        if isinstance(parts, dict):
            yield from ((f"{key}_{name}", part) for name, part in parts.items())
        else:
            yield key, value


@dataclass(frozen=True)
class FileTimes:
    method: str
    paths: list[str]
    predictions: FilePredictions
    notes: tuple[str, ...]

    @property
    def errors(self) -> dict[str, Errors]:
        """On the known files, each predicted without itself: by the model, and by the mean of the others."""
        known = self.predictions.known_seconds
        others_mean = (known.sum() - known) / (len(known) - 1)
        return {MODEL: errors(known, self.predictions.held_out.expected), "mean": errors(known, others_mean)}

    def rows(self) -> list[Json]:
        times = self.predictions.times
        columns = np.column_stack([times.expected, times.low, times.high, times.typical]).tolist()
        return [
            {"file": path, "seconds": seconds, "low": low, "high": high, "typical_seconds": typical}
            for path, (seconds, low, high, typical) in zip(self.paths, columns, strict=True)
        ]

    def to_json(self) -> Json:
        return {
            "files": self.rows(),
            "method": self.method,
            "known_files": len(self.predictions.known_seconds),
            "mean_seconds": float(self.predictions.known_seconds.mean()),
            "errors": {name: found._asdict() for name, found in self.errors.items()},
            "warnings": list(self.notes),
        }

    def to_pandas(self) -> DataFrame:
        return data_frame(self.rows())


@dataclass(frozen=True)
class HookChange:
    path: Path
    installed: bool
    changed: bool
    blocks: bool = False
    #: Whether a hook of the user's was there, and still runs.
    kept: bool = False
    notes: tuple[str, ...] = ()

    def to_json(self) -> Json:
        keys = ("installed", "changed", "blocks", "kept")
        return {
            "hook": str(self.path),
            **{key: getattr(self, key) for key in keys},
            "warnings": list(self.notes),
        }
