"""What comparing versions yields."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from perfluence.compare.finding import Finding
from perfluence.compare.verdicts.result import Tally
from perfluence.compare.verdicts.shifts import DEFAULT_THRESHOLD
from perfluence.core.extras import data_frame
from perfluence.core.metric import Metric
from perfluence.core.types import Codes, DataFrame, Floats, Ints, Json
from perfluence.data.provenance import Provenance
from perfluence.formats.tables.layout import direction
from perfluence.spaces.condition import Condition
from perfluence.spaces.configuration import Configuration
from perfluence.spaces.space import Space
from perfluence.stats.counts import rate_of
from perfluence.stats.estimates import Interval, tau_interval


@dataclass(frozen=True)
class Lead:
    """A commit or changelog entry that may explain a finding. It proves nothing."""

    source: str  # "commit" or "changelog"
    reference: str  # the commit's id, or the entry's version
    text: str
    words: tuple[str, ...] = ()  # those that matched

    def to_json(self) -> Json:
        return {"source": self.source, "reference": self.reference, "text": self.text, "words": [*self.words]}


class Documented(StrEnum):
    """The first that holds."""

    YES = "documented"  # one sentence has the finding's direction and one of its options, if it has any
    DIRECTION = "direction-only"
    OPPOSITE = "opposite"
    OPTIONS = "options-only"
    NO = "not-mentioned"
    CANNOT_TELL = "cannot-tell"  # there was nothing to read


@dataclass(frozen=True)
class Documentation:
    """What the commits and the changelog between a finding's versions say, going by their words alone."""

    verdict: Documented
    options: tuple[str, ...]  # the finding's options and values that are named anywhere
    # Sources, as in a lead: those that had something to read, and those that state each direction.
    read: tuple[str, ...]
    better_in: tuple[str, ...]
    worse_in: tuple[str, ...]
    evidence: Lead | None

    def to_json(self) -> Json:
        agrees = {Documented.YES: True, Documented.DIRECTION: True, Documented.OPPOSITE: False}
        return {
            "verdict": str(self.verdict),
            "direction_agrees": agrees.get(self.verdict),
            **{key: list(getattr(self, key)) for key in ("options", "read", "better_in", "worse_in")},
            "evidence": self.evidence and self.evidence.to_json(),
        }


@dataclass(frozen=True)
class BestMove:
    """The best measured configuration is clearly another than before."""

    old: Configuration
    new: Configuration
    metric: str
    # The old best against the new best, both in the new version. None if the old best fails there.
    cost: float | None = None
    low: float | None = None
    high: float | None = None

    def to_json(self) -> Json:
        sizes = {"cost": self.cost, "low": self.low, "high": self.high}
        return {"old": dict(self.old), "new": dict(self.new), "metric": self.metric, **sizes}


@dataclass(frozen=True, eq=False)
class Pair:
    """Two versions on one workload. The arrays have an entry for each configuration that both have."""

    old: str
    new: str
    workload: str | None
    codes: Codes
    change: Floats  # relative; NaN where a side has no value, or the old one is zero
    direction: Ints  # +1 worse, -1 better, 0 within the noise
    kendall_tau: float | None
    findings: tuple[Finding, ...]  # changes of status first, then by share
    overall: float | None = None  # the geometric mean change of the first metric
    unexplained: float | None = None  # the share of the change beyond noise that no finding accounts for
    cannot_tell: str | None = None  # why the lack of findings means nothing
    paired: bool = True  # False: the findings come from a model, as the configurations differ
    best_move: BestMove | None = None
    term_tau: float | None = None  # coefficients: how stable the ranking of the terms is
    leads: tuple[tuple[Lead, ...], ...] | None = None  # for each finding, if they were asked for
    account: Tally = field(default_factory=Tally)  # what became of the old version's configurations
    other_metrics: tuple[Finding, ...] = ()  # large changes in metrics that were not compared
    documentation: tuple[Documentation, ...] = ()  # for each finding, if there are leads

    @property
    def compared(self) -> int:
        return len(self.direction)

    @property
    def worse(self) -> int:
        return int(np.count_nonzero(self.direction > 0))

    @property
    def better(self) -> int:
        return int(np.count_nonzero(self.direction < 0))

    @property
    def changed_share(self) -> Interval | None:
        return rate_of(self.worse + self.better, self.compared) if self.compared else None

    @property
    def rank_stability(self) -> Interval | None:
        return None if self.kendall_tau is None else tau_interval(self.kendall_tau, self.worse + self.better)

    def to_json(self, space: Space | None = None) -> Json:
        findings = [finding.to_json(space) for finding in self.findings]
        for finding, leads in zip(findings, self.leads or (), strict=False):
            finding["leads"] = [lead.to_json() for lead in leads]
        for finding, documentation in zip(findings, self.documentation, strict=False):
            finding["documentation"] = documentation.to_json()
        tau, share = self.rank_stability, self.changed_share
        return {
            "from": self.old,
            "to": self.new,
            "workload": self.workload,
            "kendall_tau": self.kendall_tau,
            "kendall_tau_low": tau and tau.low,
            "kendall_tau_high": tau and tau.high,
            "changed_share": share and share.to_json(),
            "configurations": {
                "compared": self.compared,
                "worse": self.worse,
                "better": self.better,
            },
            "account": self.account.to_json(),
            "findings": findings,
            "other_metrics": [finding.to_json(space) for finding in self.other_metrics],
            "overall": self.overall,
            "unexplained": self.unexplained,
            "cannot_tell": self.cannot_tell,
            "paired": self.paired,
            "best_moved": self.best_move and self.best_move.to_json(),
            "term_tau": self.term_tau,
        }


@dataclass(frozen=True)
class Regression:
    finding: Finding
    workload: str | None
    before: str  # the last version without it
    came: str
    mended: str | None  # the first version that is about as good as `before` again
    remaining: Interval | None = None  # if partly mended: the change from `before` to the newest version

    def to_json(self, space: Space | None = None) -> Json:
        versions = {"before": self.before, "came": self.came, "mended": self.mended}
        remaining = self.remaining and self.remaining.to_json()
        return {**self.finding.to_json(space), "workload": self.workload, **versions, "remaining": remaining}


@dataclass(frozen=True)
class Drift:
    """The sum of steps that were each too small to be a finding."""

    finding: Finding
    workload: str | None
    old: str
    new: str

    def to_json(self, space: Space | None = None) -> Json:
        return {**self.finding.to_json(space), "workload": self.workload, "from": self.old, "to": self.new}


@dataclass(frozen=True)
class Trace:
    """The mean change under one condition at every step, whether or not it was a finding there."""

    condition: Condition
    metric: str
    workload: str | None
    changes: tuple[float | None, ...]  # one fewer than there are versions


@dataclass(frozen=True)
class PrecisionRecall:
    """None where there is nothing to count."""

    precision: float | None
    recall: float | None


@dataclass(frozen=True)
class WorkloadAgreement:
    """Precision and recall on one workload over all its pairs. None where there is nothing to count."""

    workload: str
    precision: Interval | None
    recall: Interval | None

    def to_json(self) -> Json:
        shares = {
            "precision": self.precision and self.precision.to_json(),
            "recall": self.recall and self.recall.to_json(),
        }
        return {"workload": self.workload, **shares}


@dataclass(frozen=True, eq=False, repr=False)
class Changes:
    space: Space
    metrics: tuple[Metric, ...]  # those that were compared
    versions: tuple[str, ...]  # oldest first
    workloads: tuple[str, ...]
    method: str
    pairs: tuple[Pair, ...]  # by version, then by workload
    regressions: tuple[Regression, ...] = ()
    drifts: tuple[Drift, ...] = ()
    traces: tuple[Trace, ...] = ()  # of each workload's largest findings
    # Of the findings with the configurations that changed.
    agreement: Mapping[str, PrecisionRecall] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    threshold: float = DEFAULT_THRESHOLD  # a change of this size would have shown where there is "no change"
    provenance: Provenance = field(default_factory=Provenance)
    watched: tuple[Metric, ...] = ()
    not_compared: tuple[str, ...] = ()  # sentences on the versions, workloads and options that no pair has
    by_workload: tuple[WorkloadAgreement, ...] = ()

    def metric(self, name: str) -> Metric:
        return next(metric for metric in (*self.metrics, *self.watched) if metric.name == name)

    def to_json(self) -> Json:
        return {
            "versions": list(self.versions),
            "order": self.provenance.order,
            "better": {metric.name: direction(metric) for metric in self.metrics},
            "threshold": self.threshold,
            "method": self.method,
            "pairs": [pair.to_json(self.space) for pair in self.pairs],
            "not_compared": list(self.not_compared),
            "regressions": [regression.to_json(self.space) for regression in self.regressions],
            "drifts": [drift.to_json(self.space) for drift in self.drifts],
            "agreement": {name: dict(vars(score)) for name, score in self.agreement.items()},
            "agreement_by_workload": [each.to_json() for each in self.by_workload],
        }

    def to_pandas(self) -> DataFrame:
        """A row per finding."""
        keys = ["metric", "kind", "worse", "change", "low", "high", "absolute", "share"]
        rows = [
            [pair.old, pair.new, pair.workload, finding.condition.describe(self.space)]
            + [finding.to_json()[key] for key in keys]
            for pair in self.pairs
            for finding in pair.findings
        ]
        return data_frame(rows, ["from", "to", "workload", "when", *keys])

    def __repr__(self) -> str:
        from perfluence.compare.changes.wording import lines

        return "\n".join(lines(self))
