"""The result of recording commits."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from perfluence.core.types import Json
from perfluence.data.run import Status


class Recorded(NamedTuple):
    commit: str
    subject: str
    status: Status
    seconds: float | None
    reason: str
    reused: bool = False


@dataclass(frozen=True)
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
