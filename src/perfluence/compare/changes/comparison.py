"""Comparing two versions, and a whole history."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from perfluence.compare.changes import unpaired
from perfluence.compare.changes.agreement import agreement, by_workload
from perfluence.compare.changes.coefficients import Coefficients
from perfluence.compare.changes.configurations import directions, rank_stability
from perfluence.compare.changes.differences import differences
from perfluence.compare.changes.metrics import narrowed, select_metrics
from perfluence.compare.changes.result import BestMove, Changes, Pair
from perfluence.compare.changes.settings import METHODS, Settings
from perfluence.compare.changes.shifts import FoundShifts, find_shifts
from perfluence.compare.changes.statuses import status_findings, with_unpaired_statuses, zero_findings
from perfluence.compare.changes.timeline import Timeline, best_move
from perfluence.compare.changes.whether import Whether
from perfluence.compare.finding import Finding, FindingKind
from perfluence.compare.noise import comparable
from perfluence.compare.pairing import Matched, Measurements, Side, is_suite
from perfluence.compare.verdicts import doubts
from perfluence.compare.verdicts.result import Doubt, Tally
from perfluence.compare.verdicts.shifts import LARGE_CHANGE
from perfluence.compare.verdicts.strays import without_outliers
from perfluence.core import words
from perfluence.core.deadline import checkpoint
from perfluence.core.errors import listed, require_known
from perfluence.core.metric import Metric
from perfluence.core.progress import SILENT, Progress
from perfluence.core.types import INACTIVE, Floats, Ints
from perfluence.data.dataset import Dataset
from perfluence.stats.ratios import as_change, log_ratio, relative_change

_FEWEST_PAIRED = 0.3  # of the smaller version's configurations; with fewer, a model bridges the two
_SCATTERS = 3  # without repeated runs, a changed configuration lies this far beyond the scatter

_NO_COEFFICIENT = "some configurations changed, but no coefficient did; --method auto names them"
_NOTHING_IN_COMMON = "the versions have too few measured configurations in common"


def history(
    data: Dataset,
    *,
    metric: str | Sequence[str] | None = None,
    method: str = "auto",
    settings: Settings | None = None,
    watch_others: bool = False,
    progress: Progress = SILENT,
) -> Changes:
    """Every two consecutive versions on every workload. With fewer than two versions there are no pairs.

    With `watch_others`, the pairs also have the large changes in the metrics that are not compared.
    """
    settings = settings or Settings()
    comparer = Comparer(data, metric, method, settings)
    table, timelines = comparer.table, []
    watched = tuple(each for each in data.metrics if watch_others and each not in comparer.metrics)
    pairs: dict[tuple[int, int, int], Pair] = {}
    total = sum(len(table.steps(workload)) for workload in table.workloads)
    for workload in table.workloads:
        for old, new in table.steps(workload):
            checkpoint()
            progress.update(len(pairs), total, "Comparing versions")
            pairs[old, new, workload] = comparer.pair(old, new, workload, watched)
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
        by_workload=by_workload(data.space, (pairs[key] for key in keys)),
        notes=(*data.notes, *_passed_over(table)),
        not_compared=tuple(_not_compared(table, list(pairs.values()))),
        threshold=settings.detectable,
        provenance=data.provenance,
        watched=watched,
    )


def _passed_over(table: Measurements) -> Iterator[str]:
    data = table.data
    newest = int(data.version.max(initial=0))
    if lacking := sorted(set(data.workload.tolist()) - set(data.workload[data.version == newest].tolist())):
        yield f"{data.versions[newest]} has no runs on {listed(data.workloads[at] for at in lacking)}"


def _not_compared(table: Measurements, pairs: Sequence[Pair]) -> Iterator[str]:
    """What no pair speaks of, and could hide a change."""
    data, compared = table.data, {name for pair in pairs for name in (pair.old, pair.new)}
    gaps = {gap.version: gap.reason for gap in data.provenance.gaps if gap.version not in ("", *compared)}
    yield from (f"{name}: cannot tell: {reason}" for name, reason in gaps.items())
    yield from (f"Cannot tell everywhere: {reason}" for reason in _passed_over(table))
    never = (data.codes == INACTIVE).all(axis=0)
    if unused := [
        o.name for o, off in zip(data.space.options, never, strict=True) if off and (o.since or o.until)
    ]:
        yield f"Cannot tell for {listed(unused)}: `since` or `until` left it inactive in every run"


@dataclass(frozen=True)
class _MetricChanges:
    """Of one metric."""

    shifts: FoundShifts
    whether: Whether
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
        return np.concatenate([directions(without_outliers(matched)) for matched in parts])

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

    def pair(self, old: int, new: int, workload: int, watched: Sequence[Metric] = ()) -> Pair:
        parts = self._parts(old, new, workload)
        outcomes = [self._outcome(matched, old, new, workload) for matched, _ in parts]
        counted = [matched.take(own) for matched, own in parts]
        signs = [
            directions(without_outliers(m), _threshold(m, o.shifts.scatter))
            for m, o in zip(counted, outcomes, strict=True)
        ]
        all_codes = np.concatenate([matched.codes for matched in counted])
        names, empty = (self._data.versions[old], self._data.versions[new]), self._data.provenance.empty
        findings: list[Finding] = []
        unsure: list[Iterator[Doubt]] = []
        for (matched, _), own, outcome in zip(parts, counted, outcomes, strict=True):
            found = [
                *self._statuses(own, old, new, workload),
                *zero_findings(matched),
                *outcome.shifts.findings,
            ]
            findings += [narrowed(finding, matched, all_codes) for finding in found]
            unsure.append(outcome.whether.doubts(findings, (empty.get(names[0], 0), empty.get(names[1], 0))))
        main, outcome = counted[0], outcomes[0]
        for finding in findings:
            if finding.kind in (FindingKind.FAILING_MORE, FindingKind.FAILING_LESS):
                failing = (main.new if finding.worse else main.old).failed > 0
                signs[0][finding.mask(main.space, main.codes) & failing] = 1 if finding.worse else -1
        oldest, newest = (self.table.side(version, workload, main.metric) for version in (old, new))
        account = self._account(old, workload, [matched for matched, _ in parts])
        lost = account.missing
        if outcome.paired and not findings:
            unsure.append(doubts.too_few(account.compared, account.total, 0.0))
        reasons = chain(
            (each.cannot_tell for each in outcomes if each.cannot_tell),
            (doubt.reason for doubt in doubts.gaps(self._data.provenance, names)),
            [f"{names[1]} has no result for {words.counted(lost, 'configuration')} of {names[0]}"]
            if lost and not findings
            else [],
            (doubt.reason for doubt in chain(*unsure)),
        )
        others = (Whether(self.table.matched(old, new, workload, each), LARGE_CHANGE) for each in watched)
        return Pair(
            old=names[0],
            new=names[1],
            workload=self.table.workload_name(workload),
            codes=all_codes,
            change=np.concatenate([relative_change(each.old.mean, each.new.mean) for each in counted]),
            direction=np.concatenate(signs),
            kendall_tau=rank_stability(main, signs[0] != 0),
            findings=tuple(sorted(findings, key=lambda finding: finding.kind is FindingKind.SHIFT)),
            overall=_overall(main),
            unexplained=outcome.shifts.unexplained,
            cannot_tell=next(map(_as_clause, reasons), None),
            paired=outcome.paired,
            best_move=self._best_move(main, (oldest, newest), outcome, findings),
            account=account,
            other_metrics=tuple(finding for other in others for finding in other.large_changes(findings)),
            term_tau=outcome.term_tau,
        )

    def _account(self, old: int, workload: int, parts: Sequence[Matched]) -> Tally:
        """A configuration is missing if the new version lacks it, or a value of it that would be compared."""
        partners = {matched.metric: matched.old.configuration for matched in parts}
        lost: set[int] = set()
        for metric in self.metrics:
            side = self.table.side(old, workload, metric)
            lost.update(np.setdiff1d(side.configuration[side.measured], partners.get(metric, [])).tolist())
        compared = {each for m in parts for each in m.old.configuration[m.measured].tolist()}
        failed = {each for m in parts for each in m.old.configuration[m.new.broken].tolist()}
        failed = (failed | set(side.configuration[side.broken].tolist())) - compared
        lost -= failed if self._on_every_row else failed | compared
        counts = len(compared - lost), len(failed), len(lost)
        return Tally(*counts, len(side.configuration) - sum(counts))

    def _statuses(self, matched: Matched, old: int, new: int, workload: int) -> list[Finding]:
        if (matched.old.flaky | matched.new.flaky).any():
            return Whether(matched, self._settings.detectable).failures()
        paired = list(status_findings(matched))
        if matched.metric != self.metrics[0]:
            return paired
        before, after = (self.table.side(version, workload, matched.metric) for version in (old, new))
        before, after = (side.take(side.measured | side.broken) for side in (before, after))
        if len(matched.codes) >= _FEWEST_PAIRED * min(len(before.mean), len(after.mean)):
            return paired
        return with_unpaired_statuses(matched, before, after, paired)

    def _best_move(
        self, matched: Matched, sides: tuple[Side, Side], outcome: _MetricChanges, findings: Sequence[Finding]
    ) -> BestMove | None:
        if not outcome.paired or is_suite(matched.space):  # the quickest benchmark is nobody's choice
            return None
        return best_move(matched, *sides, findings, outcome.shifts.scatter, self._settings.min_change)

    def _outcome(self, matched: Matched, old: int, new: int, workload: int) -> _MetricChanges:
        sides = [self.table.side(version, workload, matched.metric) for version in (old, new)]
        before, after = (side.take(side.measured) for side in sides)
        fewest = min(len(before.mean), len(after.mean))
        apart = fewest >= unpaired.FEWEST and len(matched.codes) < _FEWEST_PAIRED * fewest
        between, whether = differences(matched), Whether(matched, self._settings.detectable)
        if apart and not self._models:
            bridged = unpaired.unpaired_shifts(
                matched.space, matched.metric, before, after, self._settings.min_change
            )
            if bridged is not None:
                return _MetricChanges(replace(bridged, scatter=None), whether, paired=False)
        shifts = FoundShifts()
        if not self._models or between.variance is None:  # single runs need its scatter under any method
            shifts = find_shifts(between, self._settings.min_change, matched, whether.settled)
        reason = _NOTHING_IN_COMMON if not len(matched.codes) or (apart and not shifts.findings) else None
        if not self._models:
            return _MetricChanges(shifts, whether, reason)
        findings, tau = self._models[matched.metric].compare(old, new, workload, matched)
        if between.variance is None and shifts.scatter is None:
            findings = []
        if not findings and not reason and whether.settled([]):
            reason = _NO_COEFFICIENT
        shifts = FoundShifts(tuple(findings), scatter=shifts.scatter)
        return _MetricChanges(shifts, whether, None if findings else reason, not apart, tau)


def _as_clause(sentence: str) -> str:
    """A doubt speaks of a head and a base, and in whole sentences."""
    text = (
        sentence.rstrip(".")
        .replace("The head", "The new version")
        .replace("in the base", "in the old one")
        .replace("the base's", "the old version's")
    )
    return (
        text[0].lower() + text[1:]
        if text.startswith(("The ", "Runs ", "Results ", "One ", "Only "))
        else text
    )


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
