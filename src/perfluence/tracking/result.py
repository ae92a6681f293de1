"""What `track` added, and what `history` found."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from perfluence.compare.finding import Finding
from perfluence.core.extras import data_frame
from perfluence.core.metric import Metric
from perfluence.core.types import DataFrame, Json
from perfluence.formats.history import Entry
from perfluence.formats.tables.layout import direction
from perfluence.spaces.space import Space

if TYPE_CHECKING:
    from perfluence.tracking.analysis.events import Course
    from perfluence.tracking.analysis.sensitivity import Detectable


@dataclass(frozen=True, repr=False)
class Tracked:
    folder: Path
    entries: tuple[Entry, ...]
    files: tuple[Path, ...]
    broken: Mapping[str, str]  # commits of which no run worked, each with the cause
    known: int  # commits that the history had already
    left: tuple[str, ...]  # commits for which the budget did not last
    runs: int
    notes: tuple[str, ...] = ()

    @property
    def commits(self) -> tuple[str, ...]:
        return tuple(entry.head.id for entry in self.entries)

    def to_json(self) -> Json:
        return {
            "commits": list(self.commits),
            "broken": list(self.broken),
            "known": self.known,
            "left": list(self.left),
            "folder": str(self.folder),
            "files": list(map(str, self.files)),
            "runs": self.runs,
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        from perfluence.tracking.wording import tracked_lines

        return "\n".join(tracked_lines(self))


@dataclass(frozen=True)
class Change:
    """A finding with its place in the history."""

    finding: Finding
    workloads: tuple[str, ...]  # empty: all
    before: str  # the last version without it
    version: str  # the first with all of it
    between: tuple[str, str] | None = None  # the first and last version that may have brought a step
    mended: str | None = None
    remaining: float | None = None  # of a regression that is not mended, as a share of the old level
    remaining_when: str | None = None  # where that is, if only in some of its cases
    unmeasured: int = 0  # the commits just before a step that have no runs that worked

    @property
    def is_creep(self) -> bool:
        return self.between is None

    @property
    def is_open(self) -> bool:
        return self.finding.worse and self.mended is None

    def to_json(self, space: Space) -> list[Json]:
        """One for each of its workloads."""
        place = {"from": self.before, "to": self.version, "between": self.between and list(self.between)}
        own = {
            **self.finding.to_json(space),
            **place,
            "mended": self.mended,
            "remaining": self.remaining,
            "remaining_when": self.remaining_when,
            "unmeasured": self.unmeasured,
        }
        return [{**own, "workload": workload} for workload in self.workloads or [None]]


@dataclass(frozen=True, eq=False, repr=False)
class History:
    source: str
    space: Space
    metrics: tuple[Metric, ...]
    versions: tuple[str, ...]
    threshold: float
    steps: tuple[Change, ...]  # oldest first, as are the next three
    creep: tuple[Change, ...]
    spikes: tuple[Change, ...]
    unconfirmed: tuple[Change, ...]
    detectable: Mapping[str, "Detectable"]
    cannot_tell: str | None  # why the lack of further steps means little
    order: str
    subjects: Mapping[str, str] = field(default_factory=dict)
    courses: tuple["Course", ...] = ()
    notes: tuple[str, ...] = ()
    broken: tuple[str, ...] = ()  # the versions of which no run worked

    @property
    def open(self) -> list[Change]:
        """The regressions that are not mended: failures, then the largest first."""
        found = (change for change in (*self.steps, *self.creep) if change.is_open)
        return sorted(found, key=lambda change: -abs(change.remaining or float("inf")))

    def metric(self, name: str) -> Metric:
        return next(metric for metric in self.metrics if metric.name == name)

    def _findings(self, changes: Iterable[Change]) -> list[Json]:
        return [each for change in changes for each in change.to_json(self.space)]

    def _by_version(self, changes: Iterable[Change]) -> list[Json]:
        return [
            {
                "version": version,
                "subject": self.subjects.get(version),
                "findings": self._findings(own),
            }
            for version, own in groupby(changes, lambda change: change.version)
        ]

    def to_json(self) -> Json:
        return {
            "steps": self._by_version(self.steps),
            "creep": self._findings(self.creep),
            "open": self._findings(self.open),
            "spikes": self._by_version(self.spikes),
            "unconfirmed": self._by_version(self.unconfirmed),
            "versions": list(self.versions),
            "threshold": self.threshold,
            "detectable": {name: own.to_json() for name, own in self.detectable.items()},
            "cannot_tell": self.cannot_tell,
            "better": {metric.name: direction(metric) for metric in self.metrics},
            "order": self.order,
            "notes": list(self.notes),
        }

    def to_pandas(self) -> DataFrame:
        """A row for each finding of the steps and the creep."""
        columns = ["from", "to", "metric", "workload", "kind", "worse", "change", "low", "high", "mended"]
        rows = [
            {"when": each["when_text"], **{name: each[name] for name in columns}}
            for each in self._findings((*self.steps, *self.creep))
        ]
        return data_frame(rows, ["when", *columns])

    def __repr__(self) -> str:
        from perfluence.tracking.wording import lines

        return "\n".join(lines(self))
