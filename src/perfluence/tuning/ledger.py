"""What is being minimised, and everything measured so far."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from perfluence.core.metric import Metric
from perfluence.core.types import Bools, Codes, Floats
from perfluence.data.record import CUTOFF
from perfluence.data.run import Run, Status
from perfluence.spaces.space import Space
from perfluence.stats.noise import pooled_variance

# One run on each workload, as the average of every metric.
Evaluation: TypeAlias = Mapping[str, float]


@dataclass(frozen=True)
class Goal:
    space: Space  # only configurations that may win
    metric: Metric
    version: str | None = None
    workloads: tuple[str | None, ...] = (None,)
    is_run_time: bool = False  # the metric is how long the run takes, so a slow run can be cut off
    # A requirement on other metrics: which rows meet it, given their values of `required_metrics`.
    requirement: Callable[[Codes, Mapping[str, Floats]], Bools] | None = None
    required_metrics: tuple[str, ...] = ()


@dataclass(eq=False)
class Entry:
    row: Codes
    allowed: bool
    evaluations: list[Evaluation] = field(default_factory=list)
    longest: dict[str | None, float] = field(default_factory=dict)  # seconds, by workload
    failed: bool = False
    at_least: float | None = None  # it was cut off, or timed out, with this much on the clock

    def values(self, metric: str) -> list[float]:
        return [evaluation.get(metric, math.nan) for evaluation in self.evaluations]


def average(values: Sequence[float]) -> float:
    """Over workloads: geometric where possible, so that the longest one does not decide alone."""
    if len(values) > 1 and min(values) > 0:
        return math.exp(math.fsum(map(math.log, values)) / len(values))
    return math.fsum(values) / len(values)


class Ledger:
    def __init__(self, goal: Goal) -> None:
        self.goal = goal
        self.entries: list[Entry] = []
        self._by_row: dict[bytes, Entry] = {}
        self._positive = True

    def __contains__(self, row: Codes) -> bool:
        return row.tobytes() in self._by_row

    def entry(self, row: Codes) -> Entry:
        if row not in self:
            self.entries.append(Entry(row, bool(self.goal.space.valid(row[None])[0])))
            self._by_row[row.tobytes()] = self.entries[-1]
        return self._by_row[row.tobytes()]

    def add(self, row: Codes, runs: Sequence[Run]) -> Evaluation | None:
        """Record one run for each workload, and return their evaluation if all went well."""
        entry, metric = self.entry(row), self.goal.metric.name
        if all(run.status is Status.OK and metric in run.metrics for run in runs):
            names = [name for name in runs[0].metrics if all(name in run.metrics for run in runs)]
            entry.evaluations.append({name: average([run.metrics[name] for run in runs]) for name in names})
            for run in runs:
                entry.longest[run.trial.workload] = max(run.seconds, entry.longest.get(run.trial.workload, 0))
            self._positive &= entry.evaluations[-1][metric] > 0
            return entry.evaluations[-1]
        if self.goal.is_run_time and all(run.status is not Status.FAILED for run in runs):
            entry.at_least = average([run.metrics.get(metric, run.seconds) for run in runs])
        # A cut-off says that it is slow, or that time ran out, and not that it cannot run.
        entry.failed |= any(run.status is not Status.OK and run.stage != CUTOFF for run in runs)
        return None

    @property
    def relative(self) -> bool:
        """Whether losses are logarithms."""
        return self._positive

    def losses(self, values: Sequence[float]) -> list[float]:
        """Values on the scale that is minimised."""
        return [self.goal.metric.sign * (math.log(value) if self._positive else value) for value in values]

    def losses_of(self, entry: Entry) -> list[float]:
        return self.losses(
            entry.values(self.goal.metric.name) or ([entry.at_least] if entry.at_least else [])
        )

    def loss(self, entry: Entry) -> float:
        losses = self.losses_of(entry)
        return math.fsum(losses) / len(losses)

    def noise(self) -> tuple[float, int]:
        return pooled_variance([self.losses_of(entry) for entry in self.entries])

    def contenders(self) -> list[Entry]:
        """The configurations that could be recommended, best first."""
        sound = [entry for entry in self.entries if entry.allowed and entry.evaluations and not entry.failed]
        if self.goal.requirement is not None and sound:
            means = {
                name: np.array([np.mean(entry.values(name)) for entry in sound])
                for name in self.goal.required_metrics
            }
            met = self.goal.requirement(np.array([entry.row for entry in sound]), means)
            sound = [entry for entry, fits in zip(sound, met, strict=True) if fits]
        return sorted(sound, key=self.loss)
