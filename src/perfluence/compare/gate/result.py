"""What a check answers."""

from dataclasses import dataclass
from enum import StrEnum

from perfluence.compare.finding import Finding
from perfluence.compare.gate.shifts import Gate
from perfluence.core.extras import data_frame
from perfluence.core.metric import Metric
from perfluence.core.types import DataFrame, Json
from perfluence.spaces.configuration import Configuration
from perfluence.spaces.space import Space


class Verdict(StrEnum):
    PASS = "pass"
    REGRESSION = "regression"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Example:
    """The case that shows a finding best."""

    configuration: Configuration
    workload: str | None = None
    base: float | None = None  # the metric; None where the runs failed
    head: float | None = None

    def to_json(self) -> Json:
        return {
            "configuration": dict(self.configuration),
            "workload": self.workload,
            "base": self.base,
            "head": self.head,
        }


@dataclass(frozen=True, kw_only=True)
class GateFinding(Finding):
    example: Example
    workload: str | None = None  # None: on every workload
    reason: str | None = None  # why it is accepted
    failure: str | None = None  # what went wrong in the head
    reproduce: str | None = None  # a perfluence command line that looks only here
    command: str | None = None  # the program's own command line for the example, in the head

    def to_json(self) -> Json:
        optional = {name: getattr(self, name) for name in ("reason", "failure", "reproduce", "command")}
        shared = {key: value for key, value in super().to_json().items() if key != "share"}
        given = {name: value for name, value in optional.items() if value is not None}
        return {**shared, "workload": self.workload, "example": self.example.to_json(), **given}


@dataclass(frozen=True)
class Sensitivity:
    """The smallest slowdowns that would probably have been seen, as shares; None where none would."""

    gate: Gate
    everywhere: float | None
    one_option: float | None
    two_options: float | None
    noise: float | None  # of a single run; None also where nothing shows how large it is

    def to_json(self) -> Json:
        names = ("everywhere", "one_option", "two_options", "noise")
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True)
class Doubt:
    """A reason for `unknown`."""

    kind: str
    reason: str
    remedy: str

    def to_json(self) -> Json:
        return {"kind": self.kind, "reason": self.reason, "remedy": self.remedy}


@dataclass(frozen=True)
class NamedVersion:
    """One of the two versions."""

    name: str
    commit: str | None = None
    chosen: str | None = None  # how, if the user did not name it

    def __str__(self) -> str:
        short = self.commit[:10] if self.commit and not self.commit.startswith(self.name) else None
        name = self.name[:10] if self.name == self.commit else self.name
        details = ", ".join(filter(None, [short, self.chosen]))
        return f"{name} ({details})" if details else name


@dataclass(frozen=True)
class CheckResult:
    space: Space
    base: NamedVersion
    head: NamedVersion
    gates: tuple[Gate, ...]
    findings: tuple[GateFinding, ...]  # regressions, then improvements
    accepted: tuple[GateFinding, ...]
    below_threshold: tuple[GateFinding, ...]
    doubts: tuple[Doubt, ...]
    sensitivity: tuple[Sensitivity, ...]
    compared: int  # cases
    coverage: float  # the share of all pairs of values that were tried together
    runs: int = 0  # executions; none for a table
    measured: bool = True
    missing: int = 0  # cases of a table's base for which its head has no row
    not_compared: tuple[str, ...] = ()  # options that only one side has
    fail_on_unknown: bool = True
    notes: tuple[str, ...] = ()

    @property
    def regressions(self) -> tuple[GateFinding, ...]:
        return tuple(finding for finding in self.findings if finding.worse)

    @property
    def improvements(self) -> tuple[GateFinding, ...]:
        return tuple(finding for finding in self.findings if not finding.worse)

    @property
    def verdict(self) -> Verdict:
        if self.regressions:
            return Verdict.REGRESSION
        return Verdict.UNKNOWN if self.doubts else Verdict.PASS

    def metric(self, name: str) -> Metric:
        return next(gate.metric for gate in self.gates if gate.metric.name == name)

    def to_json(self) -> Json:
        return {
            "verdict": str(self.verdict),
            "base": self.base.name,
            "head": self.head.name,
            "base_commit": self.base.commit,
            "head_commit": self.head.commit,
            "findings": [finding.to_json() for finding in self.findings],
            "accepted": [finding.to_json() for finding in self.accepted],
            "below_threshold": [finding.to_json() for finding in self.below_threshold],
            "doubts": [doubt.to_json() for doubt in self.doubts],
            "runs": self.runs,
            "compared": self.compared,
            "missing": self.missing,
            "coverage": self.coverage,
            "thresholds": {gate.metric.name: gate.threshold for gate in self.gates},
            "detectable": {each.gate.metric.name: each.to_json() for each in self.sensitivity},
            "not_compared": list(self.not_compared),
            "notes": list(self.notes),
        }

    def to_pandas(self) -> DataFrame:
        """A row for each finding."""
        columns = ["metric", "kind", "worse", "change", "low", "high", "absolute", "workload"]
        rows = [
            {"when": finding.condition.describe(self.space), **{c: finding.to_json()[c] for c in columns}}
            for finding in self.findings
        ]
        return data_frame(rows, ["when", *columns])
