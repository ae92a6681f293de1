"""What only a whole history shows: how long regressions last, slow drift, and the best configuration's moves."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from perfluence.compare.changes.differences import Claim, Differences, differences
from perfluence.compare.changes.result import BestMove, Drift, Pair, Regression, Trace
from perfluence.compare.changes.settings import NOTICEABLE
from perfluence.compare.changes.shifts import ALPHA, find_shifts
from perfluence.compare.finding import Finding, FindingKind
from perfluence.compare.noise import run_variance
from perfluence.compare.pairing import Matched, Measurements, Side
from perfluence.core.metric import Metric
from perfluence.spaces.condition import Condition
from perfluence.stats.estimates import Estimate, Interval

_MENDED = 0.2  # the share of a regression that may remain; up to half if that is within the noise
_PARTLY_MENDED = 0.9  # the share that remains at most
_LARGEST_STEP = 2 / 3  # of a drift; more would be one jump that its own pair was too noisy to show
_TRACES = 12  # conditions for each workload


class Timeline:
    """One workload's pairs, oldest first."""

    def __init__(
        self, table: Measurements, workload: int, pairs: Sequence[Pair], min_change: float | None
    ) -> None:
        self._table, self._data, self._min_change = table, table.data, min_change
        self._workload, self._name = workload, table.workload_name(workload)
        self._pairs, self._steps = pairs, table.steps(workload)
        self._differences: dict[tuple[int, int, str], Differences] = {}

    def _matched(self, old: int, new: int, metric: str) -> Matched:
        return self._table.matched(old, new, self._workload, self._data.metric(metric))

    def _between(self, old: int, new: int, metric: str) -> Differences:
        if (old, new, metric) not in self._differences:
            self._differences[old, new, metric] = differences(self._matched(old, new, metric))
        return self._differences[old, new, metric]

    def regressions(self) -> Iterator[Regression]:
        for at, (pair, (before, came)) in enumerate(zip(self._pairs, self._steps, strict=True)):
            for finding in pair.findings:
                if finding.worse:
                    later = (version for _, version in self._steps[at + 1 :])
                    mended = next((v for v in later if self._is_mended(finding, before, came, v)), None)
                    name = None if mended is None else self._data.versions[mended]
                    is_open = mended is None and came != self._steps[-1][1]
                    remaining = self._remaining(finding, before, came) if is_open else None
                    yield Regression(finding, self._name, pair.old, pair.new, name, remaining)

    def _remaining(self, finding: Finding, before: int, came: int) -> Interval | None:
        """What the newest version has left of a regression, if that is clearly less than there was."""
        if finding.kind is not FindingKind.SHIFT or finding.change is None or finding.change <= -1:
            return None
        moves = []
        for old in (before, came):
            if not self._matched(old, self._steps[-1][1], finding.metric).measured.any():
                return None
            between = self._between(old, self._steps[-1][1], finding.metric)
            inside = finding.mask(between.space, between.codes)
            if not (between.logarithmic and inside.any() and (between.base >= 0).all()):
                return None
            moves.append(between.mean(inside))
        (left, since), size = moves, math.log1p(finding.change)
        is_less = 0 < left.value / size <= _PARTLY_MENDED and since.value / size < 0
        if not (is_less and abs(since.value) > since.margin() and abs(size - left.value) > left.margin()):
            return None
        return Interval(*map(math.expm1, (left.value, *left.bounds())))

    def _is_mended(self, finding: Finding, before: int, came: int, now: int) -> bool:
        matched = self._matched(before, now, finding.metric)
        rows = finding.mask(matched.space, matched.codes) & matched.old.measured
        if not rows.any():
            return self._is_undone(finding, came, now)
        if finding.kind is FindingKind.FAILING_MORE:
            return bool(
                matched.new.failed[rows].sum() * matched.old.runs[rows].sum()
                <= matched.old.failed[rows].sum() * matched.new.runs[rows].sum()
            )
        if finding.kind is not FindingKind.SHIFT:
            return not matched.new.broken[rows].any()
        if matched.new.broken[rows].mean() > _MENDED:
            return False
        between = self._between(before, now, finding.metric)
        inside = finding.mask(matched.space, between.codes)
        has_ratios = between.logarithmic and inside.any() and (between.base >= 0).all()
        if finding.change is None or finding.change <= -1 or not has_ratios:
            remaining = (matched.new.mean - matched.old.mean)[rows & matched.measured]
            return bool(len(remaining) and remaining.mean() / (finding.absolute or 1.0) <= _MENDED)
        size, left = math.log1p(finding.change), between.mean(inside)
        return left.value / size <= _MENDED or (left.value / size <= 0.5 and abs(left.value) <= left.margin())

    def _is_undone(self, finding: Finding, came: int, now: int) -> bool:
        """Without configurations in common, only later findings under the same condition can tell."""
        factor = 1 + (finding.change or 0.0)
        for pair, (old, new) in zip(self._pairs, self._steps, strict=True):
            for later in pair.findings:
                if (
                    came <= old
                    and new <= now
                    and (later.condition, later.metric) == (finding.condition, finding.metric)
                ):
                    factor *= 1 + (later.change or 0.0)
        return bool(finding.change and (factor - 1) / finding.change <= _MENDED)

    def drifts(self, metric: Metric) -> Iterator[Drift]:
        """Sums each configuration's steps, leaving out those that a finding covers."""
        if len(self._steps) < 2:
            return
        versions = [self._steps[0][0], *(new for _, new in self._steps)]
        sides = [self._table.side(version, self._workload, metric) for version in versions]
        common = reduce(np.intersect1d, (side.configuration[side.mean > 0] for side in sides))
        if not len(common):
            return
        sides = [side.take(np.isin(side.configuration, common)) for side in sides]
        space, codes = self._data.space, sides[0].codes
        silent = np.ones((len(self._pairs), len(common)), bool)
        for row, pair in zip(silent, self._pairs, strict=True):
            for finding in pair.findings:
                if finding.metric == metric.name:
                    row &= ~finding.mask(space, codes)
        steps = np.diff(np.log([side.mean for side in sides]), axis=0) * silent
        # A version between two silent steps cancels out, and so does its noise.
        ends = np.diff(np.pad(silent, ((1, 1), (0, 0))), axis=0)
        noise, degrees_of_freedom = run_variance(sides, logarithmic=True)
        if noise is not None:
            noise = (
                noise * np.maximum(ends.sum(axis=0), 2) * np.mean([1 / side.count for side in sides], axis=0)
            )
        summed = Differences(
            space, metric, codes, steps.sum(axis=0), sides[0].mean, True, noise, degrees_of_freedom
        )
        least = NOTICEABLE[1] if self._min_change is None else self._min_change
        for finding in find_shifts(summed, least).findings:
            rows = finding.mask(space, codes)
            each, overall = steps[:, rows].mean(axis=1), np.log(sides[-1].mean / sides[0].mean)[rows].mean()
            gradual = (each / each.sum()).max() <= _LARGEST_STEP if each.sum() else False
            if gradual and overall * each.sum() > 0:
                yield Drift(finding, self._name, self._pairs[0].old, self._pairs[-1].new)

    def traces(self) -> Iterator[Trace]:
        weight: dict[tuple[Condition, str], float] = defaultdict(float)
        for pair in self._pairs:
            for finding in pair.findings:
                if finding.change is not None and finding.change > -1 and not finding.cases:
                    size = abs(math.log1p(finding.change))
                    weight[finding.condition, finding.metric] += size * (finding.share or 0.0) + size / 100
        for condition, metric in sorted(weight, key=lambda key: -weight[key])[:_TRACES]:
            changes: list[float | None] = [None] * (len(self._data.versions) - 1)
            for old, new in self._steps:
                between = self._between(old, new, metric)
                rows = condition.mask(between.space, between.codes)
                if rows.any():
                    changes[new - 1] = between.finding(Claim(condition, rows, between.mean(rows))).change
            yield Trace(condition, metric, self._name, tuple(changes))


def best_move(
    matched: Matched,
    old: Side,
    new: Side,
    findings: Sequence[Finding],
    scatter: float | None,
    min_change: float | None,
) -> BestMove | None:
    """`old` and `new` have all of their version's configurations. `scatter` is the noise of a ratio of single runs."""
    if not matched.old.measured.any() or not new.measured.any() or len(new.mean) < 2:
        return None
    sign, space, name = matched.metric.sign, matched.space, matched.metric.name
    scores = sign * matched.old.mean
    # Of configurations that were about as good, the user may have had the one that still is.
    tied = scores <= np.nanmin(scores) + np.abs(np.nanmin(scores)) * 1e-12
    stay = int(np.argmin(np.where(tied, np.nan_to_num(sign * matched.new.mean, nan=1e300), np.inf)))
    best = int(np.nanargmin(sign * new.mean))
    old_best, new_best = space.decode(np.array([matched.old.codes[stay], new.codes[best]]))
    # Another best among other configurations is no move. Nor is one that no finding accounts for.
    in_both = (
        np.nanmin(scores) <= np.nanmin(sign * old.mean)
        and new.configuration[best] in matched.new.configuration
    )
    ends = np.array([matched.codes[stay], new.codes[best]])
    if not in_both or not any(finding.mask(space, ends).any() for finding in findings):
        return None
    if matched.new.broken[stay]:
        return BestMove(old_best, new_best, name)
    if not min(matched.new.mean[stay], new.mean[best]) > 0:
        return None
    there = int(np.searchsorted(new.configuration, matched.new.configuration[stay]))
    noise, degrees_of_freedom = run_variance([new], logarithmic=True)
    if noise is not None:
        rows = [there, best]
        error = math.sqrt((noise[rows] / new.count[rows]).sum())
        degrees = float(degrees_of_freedom[rows].sum())
    elif scatter is not None:
        error, degrees = scatter, len(new.mean) - 1.0
    else:
        return None
    gap = Estimate(math.log(new.mean[there] / new.mean[best]), error, degrees)
    least = NOTICEABLE[0] if min_change is None else min_change
    # The new best was picked as the luckiest of many.
    if abs(gap.value) <= max(math.log1p(least), gap.margin(ALPHA / len(new.mean))):
        return None
    return BestMove(old_best, new_best, name, *map(math.expm1, (gap.value, *gap.bounds())))
