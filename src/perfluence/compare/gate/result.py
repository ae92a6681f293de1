"""What a check answers."""

from dataclasses import dataclass, field
from enum import StrEnum

from perfluence.compare.verdicts.result import Doubt, GateFinding, Sensitivity, Tally
from perfluence.compare.verdicts.shifts import Gate
from perfluence.core.extras import data_frame
from perfluence.core.metric import Metric
from perfluence.core.types import DataFrame, Json
from perfluence.formats.tables.layout import direction
from perfluence.spaces.space import Space


class Verdict(StrEnum):
    PASS = "pass"
    REGRESSION = "regression"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Account:
    cases: Tally = field(default_factory=Tally)  # the base's
    base_runs: Tally = field(default_factory=Tally)
    head_runs: Tally = field(default_factory=Tally)
    options: Tally = field(default_factory=Tally)
    files: Tally = field(default_factory=Tally)  # of imported results, in both versions

    def to_json(self) -> Json:
        return {name: tally.to_json() for name, tally in vars(self).items()}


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


@dataclass(frozen=True, repr=False)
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
    account: Account = field(default_factory=Account)
    order: str | None = None  # for a table: why the head is taken to be the newer version
    watched: tuple[Gate, ...] = ()  # recorded metrics that do not gate
    other_metrics: tuple[GateFinding, ...] = ()  # large changes in those
    basis: tuple[str, ...] = ()  # what the verdict rests on, and what that leaves open
    identical: bool = False  # it passed without a measurement, as both sides run the same bytes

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
        return next(gate.metric for gate in (*self.gates, *self.watched) if gate.metric.name == name)

    def to_json(self) -> Json:
        return {
            "verdict": str(self.verdict),
            "base": self.base.name,
            "head": self.head.name,
            "base_commit": self.base.commit,
            "head_commit": self.head.commit,
            "findings": [finding.to_json(self.space) for finding in self.findings],
            "accepted": [finding.to_json(self.space) for finding in self.accepted],
            "below_threshold": [finding.to_json(self.space) for finding in self.below_threshold],
            "doubts": [doubt.to_json() for doubt in self.doubts],
            "runs": self.runs,
            "compared": self.compared,
            "missing": self.missing,
            "coverage": self.coverage,
            "thresholds": {gate.metric.name: gate.threshold for gate in self.gates},
            "detectable": {each.gate.metric.name: each.to_json() for each in self.sensitivity},
            "better": {gate.metric.name: direction(gate.metric) for gate in self.gates},
            "order": self.order,
            "other_metrics": [finding.to_json(self.space) for finding in self.other_metrics],
            "account": self.account.to_json(),
            "not_compared": list(self.not_compared),
            "identical": self.identical,
            "basis": list(self.basis),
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

    def __repr__(self) -> str:
        from perfluence.compare.gate.wording import lines

        return "\n".join(lines(self))
