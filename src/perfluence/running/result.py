"""What `run` and `run --dry-run` return."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from perfluence.core.types import DataFrame, Json
from perfluence.data.dataset import Dataset
from perfluence.data.details import Details
from perfluence.data.run import Run, Trial
from perfluence.data.study import Study
from perfluence.running import wording

if TYPE_CHECKING:
    from perfluence.reporting.analysis.result import Analysis


@dataclass(frozen=True)
class RunCounts:
    """Runs made by this call, and earlier ones that it had no need to repeat."""

    ok: int
    failed: int
    timeout: int
    reused: int


@dataclass(frozen=True, eq=False, repr=False)
class RunResult:
    study: Study
    data: Dataset  # every current run of the study, earlier ones too
    details: Details
    runs: RunCounts
    configurations: int
    complete: bool  # no planned run, new or reused, failed or timed out
    stopped_early: bool
    plan_notes: tuple[str, ...] = ()
    analysis: "Analysis | None" = None  # None if no run succeeded
    report: Path | None = None

    @property
    def notes(self) -> tuple[str, ...]:
        notes = (
            *(
                [wording.stopped_early(self.details.failures, self.data.versions)]
                if self.stopped_early
                else []
            ),
            *self.plan_notes,
            *self.data.notes,
            *(warning.text for warning in self.details.warnings),
            *(self.analysis.notes if self.analysis else ()),
        )
        return tuple(dict.fromkeys(notes))

    def lines(self) -> list[str]:
        """The summary in words."""
        return list(wording.lines(self))

    def to_json(self) -> Json:
        return {
            "runs": asdict(self.runs),
            "report": self.report and str(self.report),
            "configurations": self.configurations,
            "complete": self.complete,
            "stopped_early": self.stopped_early,
            "failures": [_failure_json(run) for run in self.details.failures],
            "warnings": [asdict(warning) for warning in self.details.warnings],
            "analysis": self.analysis and self.analysis.to_json(),
            "notes": list(self.notes),
        }

    def to_pandas(self) -> DataFrame:
        """A row per run, as `export` writes it."""
        from perfluence.formats.tables.frames import to_pandas

        return to_pandas(self.data)

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    def _repr_html_(self) -> str | None:
        from perfluence.reporting.page import embedded

        return embedded(self.analysis) if self.analysis else None


@dataclass(frozen=True, eq=False)
class DryRun:
    study: Study
    configurations: int
    runs: int  # still to make, before any extra repeats
    warmups: int
    reused: int
    seconds_per_run: float | None  # from stored runs
    commands: tuple[tuple[Trial, Mapping[str, str]], ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def seconds(self) -> float | None:
        return None if self.seconds_per_run is None else self.seconds_per_run * (self.runs + self.warmups)

    def lines(self) -> list[str]:
        return list(wording.plan_lines(self))

    def to_json(self) -> Json:
        return {
            "dry_run": True,
            "configurations": self.configurations,
            "versions": [version.name for version in self.study.versions],
            "workloads": [workload.name for workload in self.study.workloads],
            "planned": {
                "runs": self.runs,
                "warmups": self.warmups,
                "reused": self.reused,
                "seconds": self.seconds,
            },
            "commands": [{**_trial_json(trial), **commands} for trial, commands in self.commands],
        }


def _trial_json(trial: Trial) -> Json:
    return {"configuration": dict(trial.configuration), "version": trial.version, "workload": trial.workload}


def _failure_json(run: Run) -> Json:
    told = {key: getattr(run, key) for key in ("stage", "reason", "exit_code", "signal", "output", "node")}
    return {**_trial_json(run.trial), "status": run.status.label, **told}
