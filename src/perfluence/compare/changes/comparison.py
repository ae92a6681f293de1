"""Comparing two versions, and a whole history."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from perfluence.compare.changes import unpaired
from perfluence.compare.changes.agreement import agreement
from perfluence.compare.changes.coefficients import Coefficients
from perfluence.compare.changes.configurations import directions, rank_stability
from perfluence.compare.changes.differences import differences
from perfluence.compare.changes.metrics import is_suite, narrowed, select_metrics
from perfluence.compare.changes.result import BestMove, Changes, Pair
from perfluence.compare.changes.settings import METHODS, Settings
from perfluence.compare.changes.shifts import FoundShifts, find_shifts
from perfluence.compare.changes.statuses import status_findings, with_unpaired_statuses, zero_findings
from perfluence.compare.changes.timeline import Timeline, best_move
from perfluence.compare.finding import Finding, FindingKind
from perfluence.compare.noise import comparable
from perfluence.compare.pairing import Matched, Measurements, Side
from perfluence.core.errors import require_known
from perfluence.core.progress import SILENT, Progress
from perfluence.core.types import Floats, Ints
from perfluence.data.dataset import Dataset
from perfluence.stats.ratios import as_change, log_ratio, relative_change

_FEWEST_PAIRED = 0.3  # of the smaller version's configurations; with fewer, a model bridges the two
_SCATTERS = 3  # without repeated runs, a changed configuration lies this far beyond the scatter

_SINGLE_RUNS = "one run each, and too few configurations to judge the noise from"
_NOTHING_IN_COMMON = "the versions have too few measured configurations in common"


def history(
    data: Dataset,
    *,
    metric: str | Sequence[str] | None = None,
    method: str = "auto",
    settings: Settings | None = None,
    progress: Progress = SILENT,
) -> Changes:
    """Every two consecutive versions on every workload. With fewer than two versions there are no pairs."""
    settings = settings or Settings()
    comparer = Comparer(data, metric, method, settings)
    table, timelines = comparer.table, []
    pairs: dict[tuple[int, int, int], Pair] = {}
    total = sum(len(table.steps(workload)) for workload in table.workloads)
    for workload in table.workloads:
        for old, new in table.steps(workload):
            progress.update(len(pairs), total, "Comparing versions")
            pairs[old, new, workload] = comparer.pair(old, new, workload)
        own = [pairs[old, new, workload] for old, new in table.steps(workload)]
        timelines.append(Timeline(table, workload, own, settings.min_change))
    keys = sorted(pairs, key=lambda key: key[1:])
    regressions = [regression for timeline in timelines for regression in timeline.regressions()]
    drifting = comparer.metrics if method == "auto" else ()
    identified = [(pairs[key], comparer.configurations(*key)) for key in keys]
    return Changes(
        space=data.space,
        metrics=comparer.metrics,
        versions=data.versions,
        workloads=data.workloads,
        method=method,
        pairs=tuple(pairs[key] for key in keys),
        regressions=tuple(sorted(regressions, key=lambda each: data.versions.index(each.came))),
        drifts=tuple(drift for timeline in timelines for each in drifting for drift in timeline.drifts(each)),
        traces=tuple(trace for timeline in timelines for trace in timeline.traces()),
        agreement=agreement(data.space, identified),
        notes=data.notes,
    )


@dataclass(frozen=True)
class _MetricChanges:
    """Of one metric."""

    shifts: FoundShifts
    cannot_tell: str | None = None
    paired: bool = True
    term_tau: float | None = None


class Comparer:
    """Compares versions by their indices. Each configuration is counted under the first metric it has."""

    def __init__(
        self, data: Dataset, metric: str | Sequence[str] | None, method: str, settings: Settings
    ) -> None:
        require_known("method", method, METHODS, "--method")
        self.table, self._data, self._settings = Measurements(data), data, settings
        self.metrics, self._on_every_row = select_metrics(data, metric)
        self._models = {}
        if method == "coefficients":
            self._models = {each: Coefficients(self.table, each, settings) for each in self.metrics}

    def configurations(self, old: int, new: int, workload: int) -> Ints:
        """Which of the dataset's configurations the pair's rows are."""
        parts = self._parts(old, new, workload)
        return np.concatenate([matched.new.configuration[own] for matched, own in parts])

    def directions(self, old: int, new: int, workload: int) -> Ints:
        """As in `pair`, but without a search for findings where repeated runs make it needless."""
        parts = [matched.take(own) for matched, own in self._parts(old, new, workload)]
        if any(np.isnan(np.fmax(m.old.deviation, m.new.deviation)[m.measured]).any() for m in parts):
            return self.pair(old, new, workload).direction
        return np.concatenate([directions(matched) for matched in parts])

    def _parts(self, old: int, new: int, workload: int) -> list[tuple[Matched, Ints]]:
        """For each metric that has something to compare, its rows and those that count under it."""
        everything = [self.table.matched(old, new, workload, metric) for metric in self.metrics]
        has = np.array(
            [(m.old.measured | m.old.broken) & (m.new.measured | m.new.broken) for m in everything]
        )
        valued = has & np.array([m.old.measured | m.new.measured for m in everything])
        first = np.where(valued.any(axis=0), valued.argmax(axis=0), 0)
        parts = []
        for at, matched in enumerate(everything):
            rows = np.flatnonzero(has[at] & ((first == at) | (valued[at] & self._on_every_row)))
            if len(rows) and (at == 0 or valued[at].any()):
                parts.append((matched.take(rows), np.flatnonzero(first[rows] == at)))
        return parts or [(everything[0].take(has[0]), np.zeros(0, np.int64))]

    def pair(self, old: int, new: int, workload: int) -> Pair:
        parts = self._parts(old, new, workload)
        outcomes = [self._outcome(matched, old, new, workload) for matched, _ in parts]
        counted = [matched.take(own) for matched, own in parts]
        signs = [
            directions(m, _threshold(m, o.shifts.scatter)) for m, o in zip(counted, outcomes, strict=True)
        ]
        all_codes = np.concatenate([matched.codes for matched in counted])
        findings: list[Finding] = []
        for (matched, _), own, outcome in zip(parts, counted, outcomes, strict=True):
            found = [
                *self._statuses(own, old, new, workload),
                *zero_findings(matched),
                *outcome.shifts.findings,
            ]
            findings += [narrowed(finding, matched, all_codes) for finding in found]
        main, outcome = counted[0], outcomes[0]
        newest = self.table.side(new, workload, main.metric)
        return Pair(
            old=self._data.versions[old],
            new=self._data.versions[new],
            workload=self.table.workload_name(workload),
            codes=all_codes,
            change=np.concatenate([relative_change(each.old.mean, each.new.mean) for each in counted]),
            direction=np.concatenate(signs),
            kendall_tau=rank_stability(main, signs[0] != 0),
            findings=tuple(sorted(findings, key=lambda finding: finding.kind is FindingKind.SHIFT)),
            overall=_overall(main),
            unexplained=outcome.shifts.unexplained,
            cannot_tell=next((each.cannot_tell for each in outcomes if each.cannot_tell), None),
            paired=outcome.paired,
            best_move=self._best_move(main, newest, outcome),
            term_tau=outcome.term_tau,
        )

    def _statuses(self, matched: Matched, old: int, new: int, workload: int) -> list[Finding]:
        paired = list(status_findings(matched))
        if matched.metric != self.metrics[0]:
            return paired
        before, after = (self.table.side(version, workload, matched.metric) for version in (old, new))
        before, after = (side.take(side.measured | side.broken) for side in (before, after))
        if len(matched.codes) >= _FEWEST_PAIRED * min(len(before.mean), len(after.mean)):
            return paired
        return with_unpaired_statuses(matched, before, after, paired)

    def _best_move(self, matched: Matched, newest: Side, outcome: _MetricChanges) -> BestMove | None:
        if not outcome.paired or is_suite(matched.space):  # the quickest benchmark is nobody's choice
            return None
        return best_move(matched, newest, outcome.shifts.scatter, self._settings.min_change)

    def _outcome(self, matched: Matched, old: int, new: int, workload: int) -> _MetricChanges:
        sides = [self.table.side(version, workload, matched.metric) for version in (old, new)]
        before, after = (side.take(side.measured) for side in sides)
        fewest = min(len(before.mean), len(after.mean))
        apart = fewest >= unpaired.FEWEST and len(matched.codes) < _FEWEST_PAIRED * fewest
        between = differences(matched)
        if apart and not self._models:
            bridged = unpaired.unpaired_shifts(
                matched.space, matched.metric, before, after, self._settings.min_change
            )
            if bridged is not None:
                return _MetricChanges(replace(bridged, scatter=None), paired=False)
        shifts = FoundShifts()
        if not self._models or between.variance is None:  # single runs need its scatter under any method
            shifts = find_shifts(between, self._settings.min_change, matched)
        reason = None
        if not len(matched.codes) or (apart and not shifts.findings):
            reason = _NOTHING_IN_COMMON
        elif between.variance is None and shifts.scatter is None:
            reason = _SINGLE_RUNS
        if not self._models:
            return _MetricChanges(shifts, reason)
        findings, tau = self._models[matched.metric].compare(old, new, workload, matched)
        if reason == _SINGLE_RUNS:
            findings = []
        shifts = FoundShifts(tuple(findings), scatter=shifts.scatter)
        return _MetricChanges(shifts, None if findings else reason, not apart, tau)


def _threshold(matched: Matched, scatter: float | None) -> Floats | float:
    """For configurations with one run in each version."""
    if scatter is None:
        return np.where(matched.old.mean * matched.new.mean == 0, 0.0, np.inf)
    ratios = comparable(matched)[1]
    return np.abs(matched.old.mean) * as_change(_SCATTERS * scatter) if ratios else _SCATTERS * scatter


def _overall(matched: Matched) -> float | None:
    rows = (matched.old.mean > 0) & (matched.new.mean > 0)
    return (
        as_change(float(log_ratio(matched.old.mean, matched.new.mean)[rows].mean())) if rows.any() else None
    )
