"""What a bisection answers."""

from dataclasses import dataclass

from perfluence.compare.gate.result import CheckResult
from perfluence.compare.verdicts.result import GateFinding
from perfluence.core.types import Json
from perfluence.vcs import Commit


@dataclass(frozen=True, repr=False)
class BisectResult:
    ends: CheckResult  # the good commit against the bad one
    range: tuple[Commit, ...] = ()  # the commits that may be to blame, oldest first
    findings: tuple[GateFinding, ...] = ()  # the commit's own, or those of the whole range
    others: tuple[GateFinding, ...] = ()  # between the ends too, but not shown to be this commit's
    skipped: tuple[str, ...] = ()  # commits that could not be judged
    reason: str | None = None  # why there is no single commit
    between: tuple[str, str] | None = None  # the parent and the commit on which `findings` were measured
    is_first: bool = True  # False: its parent is already worse than the good commit
    runs: int = 0
    reused: int = 0
    notes: tuple[str, ...] = ()

    @property
    def commit(self) -> str | None:
        return self.range[0].id if self.reason is None else None

    def to_json(self) -> Json:
        return {
            "commit": self.commit,
            "subject": self.range[0].subject if self.commit else None,
            "range": [commit.id for commit in self.range],
            "reason": self.reason,
            "doubts": [doubt.to_json() for doubt in self.ends.doubts],
            "findings": [finding.to_json(self.ends.space) for finding in self.findings],
            "other_findings": [finding.to_json(self.ends.space) for finding in self.others],
            "skipped": list(self.skipped),
            "good": self.ends.base.commit,
            "bad": self.ends.head.commit,
            "runs": self.runs,
            "reused": self.reused,
            "not_compared": list(self.ends.not_compared),
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        from perfluence.compare.bisect.wording import lines

        return "\n".join(lines(self))
