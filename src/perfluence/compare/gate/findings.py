"""From cases that changed to findings: the shortest condition for each change, and its size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from perfluence.compare.failures import StatusChange
from perfluence.compare.finding import FindingKind
from perfluence.compare.gate.cases import Region, inside
from perfluence.compare.gate.regions import VOTE_FOR, best_region, shift_votes, status_votes
from perfluence.compare.gate.result import Example, GateFinding
from perfluence.compare.gate.shifts import Comparison, Shifts, average
from perfluence.compare.gate.suspects import suspects
from perfluence.core.types import Bools, Floats, Ints
from perfluence.data.study import Accepted
from perfluence.stats.ratios import FROM_ZERO, ROUNDING, relative_change

# Without fresh runs, a change is reported if noise alone gives as much anywhere at most this often.
READ_OFF_LEVEL = 0.02
# Of one metric and direction. More would not be read, and would not change the verdict.
_MOST_CHANGES = 12
# Slowdowns from this share of the threshold on are mentioned, though they pass.
_WORTH_MENTIONING = 0.3


@dataclass(frozen=True, eq=False)
class Change:
    anchor: int
    region: Region
    rivals: Sequence[Region] = ()


def locate(seen: Comparison, votes: Floats, anchor: int, among: Bools) -> Change:
    """Cases outside `among` are accounted for: they may keep the region from growing, but not attract it."""
    votes = np.where(among, votes, np.minimum(votes, 0))
    return Change(anchor, *best_region(seen.cases, seen.levels, votes, anchor))


def read_off(
    seen: Comparison, shifts: Shifts, among: Bools, limit: float, level: float = READ_OFF_LEVEL
) -> list[Change]:
    """The upward shifts of at least `limit` that the data shows as it stands."""
    changes = []
    for _ in range(_MOST_CHANGES):
        found = suspects(shifts, seen.bands, among, limit)
        if not found or found[0].chance > level:
            break
        # Another tool's results may have a metric for some benchmarks only; the finding should say which.
        without_metric = (shifts.count == 0) & seen.working_in_both
        votes = shift_votes(shifts, found[0].size, limit) - VOTE_FOR * without_metric
        change = locate(seen, votes, found[0].anchor, among)
        changes.append(change)
        among = among & ~inside(change.region, seen.levels)
    return changes


def read_off_status(seen: Comparison, affected: Bools, unaffected: Bools) -> list[Change]:
    changes: list[Change] = []
    while affected.any() and len(changes) < _MOST_CHANGES:
        changes.append(locate(seen, status_votes(affected, unaffected), int(np.argmax(affected)), affected))
        affected = affected & ~inside(changes[-1].region, seen.levels)
    return changes


def covered(seen: Comparison, changes: Sequence[Change], levels: Ints | None = None) -> Bools:
    levels = seen.levels if levels is None else levels
    mask = np.zeros(len(levels), bool)
    for change in changes:
        mask |= inside(change.region, levels)
    return mask


def _with_worst_parts(
    seen: Comparison, shifts: Shifts, changes: Sequence[Change], among: Bools
) -> list[Change]:
    """A corner that suffers far more than the rest of its region deserves a finding of its own."""
    parts = []
    for change in changes:
        own = _own_cases(seen, change, changes) & among & shifts.known
        if own.sum() > 1:
            usual = max(float(np.quantile(shifts.value[own], 0.25)), 0.0)
            beyond = replace(
                shifts, value=shifts.value - usual, variance=np.where(own, shifts.variance, np.inf)
            )
            for part in read_off(seen, beyond, own, max(shifts.gate.resolution, usual))[:1]:
                both = {at: allowed & change.region.get(at, True) for at, allowed in part.region.items()}
                parts += [Change(part.anchor, {**change.region, **both})] if both else []
    return [*parts, *changes]


def _own_cases(seen: Comparison, change: Change, changes: Sequence[Change]) -> Bools:
    """The region without its overlap with others, where both changes would be measured at once."""
    mask = inside(change.region, seen.levels)
    others = [o for o in changes if o is not change and not inside(o.region, seen.levels)[mask].all()]
    alone = mask & ~covered(seen, others)
    return alone if alone.any() else mask


def shift_findings(
    seen: Comparison, shifts: Shifts, changes: Sequence[Change], among: Bools, at_least: float = -np.inf
) -> list[GateFinding]:
    """Largest first. A region whose mean is below `at_least` is sized by the case that confirmed it."""
    ranked = []
    changes = [part for change in changes for part in _split_by_size(seen, shifts, change, among)]
    for change in changes:
        for mask in _by_workload(seen, change, among & shifts.known):
            own = mask & _own_cases(seen, change, changes)
            own = own if own.any() else mask
            size = average(shifts, own).value
            typical = int(np.argmin(np.where(own, abs(shifts.value - size) + shifts.variance**0.5, np.inf)))
            case = change.anchor if own[change.anchor] else typical
            if size < at_least <= shifts.value[case]:
                own, size = np.arange(len(own)) == case, float(shifts.value[case])
            ranked.append((abs(size), with_size(_named(seen, change, case), shifts, own, case)))
    return [finding for _, finding in sorted(ranked, key=lambda entry: -entry[0])]


def _split_by_size(seen: Comparison, shifts: Shifts, change: Change, among: Bools) -> list[Change]:
    """A region that lists several values of a choice, such as benchmarks, has one size only if they agree."""
    mask = inside(change.region, seen.levels) & among & shifts.known
    for at, allowed in change.region.items():
        levels = np.unique(seen.levels[mask, at])
        if seen.cases.factors[at].ordered or not 1 < len(levels) <= _MOST_CHANGES:
            continue
        parts = [mask & (seen.levels[:, at] == level) for level in levels]
        lows, highs = zip(*(average(shifts, part).bounds() for part in parts), strict=True)
        if max(lows) - min(highs) > shifts.gate.resolution:
            return [
                Change(
                    int(np.argmax(np.where(part, abs(shifts.value), -1))),
                    {**change.region, at: np.arange(len(allowed)) == level},
                )
                for level, part in zip(levels, parts, strict=True)
            ]
    return [change]


def with_size(finding: GateFinding, shifts: Shifts, mask: Bools, case: int) -> GateFinding:
    gate, estimate = shifts.gate, average(shifts, mask)
    finding = replace(
        finding,
        change=None,
        low=None,
        high=None,
        metric=gate.metric.name,
        worse=estimate.value > 0,
        absolute=float(np.mean(shifts.head[mask] - shifts.base[mask])),
        example=replace(finding.example, base=float(shifts.base[case]), head=float(shifts.head[case])),
    )
    if (shifts.base[mask] == 0).any():
        return finding
    if (shifts.base[mask] < 0).any() or np.abs(shifts.value[mask]).max() >= FROM_ZERO:
        # Ratios mean nothing across zero, and the shift only stood in for one.
        return replace(finding, change=float(relative_change(shifts.base, shifts.head)[mask].mean()))
    low, high = sorted(map(gate.change, estimate.bounds()))
    change = gate.change(estimate.value)
    if estimate.error < ROUNDING:
        low = high = change = round(change, 12)
    return replace(finding, change=change, low=low, high=high)


def status_findings(
    seen: Comparison, status: StatusChange, changes: Sequence[Change] | None = None
) -> list[GateFinding]:
    """A finding for each of the `changes`, which by default are read off the data."""
    if changes is None:
        changes = read_off_status(seen, status.affected, status.unaffected)
    return [
        replace(
            _named(seen, change, case),
            metric=seen.shifts[0].gate.metric.name,
            kind=status.kind,
            worse=status.worse,
            timeout=bool(seen.head.timeouts[case]),
        )
        for change in changes
        for mask in _by_workload(seen, change, status.affected)
        for case in [change.anchor if mask[change.anchor] else int(np.argmax(mask))]
    ]


def regression_findings(
    seen: Comparison, shifts: Shifts, changes: Sequence[Change], among: Bools
) -> list[GateFinding]:
    sized = shift_findings(
        seen, shifts, _with_worst_parts(seen, shifts, changes, among), among, shifts.gate.limit
    )
    return [replace(finding, worse=True) for finding in sized]


def _by_workload(seen: Comparison, change: Change, among: Bools) -> list[Bools]:
    """The region's cases: apart for each workload, unless it holds on all."""
    mask = inside(change.region, seen.levels) & among
    mask[change.anchor] = True
    if seen.cases.workload_factor not in change.region:
        return [mask]
    return [mask & (seen.rows[:, -1] == workload) for workload in np.unique(seen.rows[mask, -1])]


def _named(seen: Comparison, change: Change, case: int) -> GateFinding:
    """A finding that says where, with `case` as its example; what and how much is still to be filled in."""
    cases = seen.cases
    example = Example(cases.configuration(seen.rows[case]), cases.workload(seen.rows[case]))
    condition = cases.condition(change.region)
    rivals = dict.fromkeys(cases.condition(rival) for rival in change.rivals)
    return GateFinding(
        condition,
        metric="",
        kind=FindingKind.SHIFT,
        worse=True,
        alternatives=tuple(rival for rival in rivals if rival != condition and rival.options),
        example=example,
        workload=example.workload if cases.workload_factor in change.region else None,
    )


def improvements(seen: Comparison, passing: StatusChange) -> list[GateFinding]:
    findings = status_findings(seen, passing)
    for shifts in seen.shifts:
        level = READ_OFF_LEVEL / len(seen.shifts)
        changes = read_off(seen, shifts.negated(), shifts.known, shifts.gate.limit, level)
        findings += [f for f in shift_findings(seen, shifts, changes, shifts.known) if not f.worse]
    return findings


def accepted_findings(seen: Comparison, rules: Sequence[Accepted]) -> list[GateFinding]:
    findings: list[GateFinding] = []
    for number, rule in enumerate(rules):
        mask, found = seen.cases.accepts(rule, seen.rows), []
        if rule.metric is None:
            failing = (
                mask & seen.newly_failing.affected & ~seen.cases.accepted(rules[:number], None, seen.rows)
            )
            found += status_findings(seen, replace(seen.newly_failing, affected=failing))
        for shifts in seen.shifts:
            name = shifts.gate.metric.name
            if rule.metric in (None, name):
                own = mask & ~seen.cases.accepted(rules[:number], name, seen.rows)
                found += shift_findings(seen, shifts, read_off(seen, shifts, own, shifts.gate.limit), own)
        findings += [replace(finding, reason=rule.reason) for finding in found]
    return findings


def small_slowdowns(seen: Comparison, shifts: Shifts, among: Bools) -> list[GateFinding]:
    """Those that are real, but under the threshold."""
    gate = shifts.gate
    changes = read_off(seen, shifts, among, _WORTH_MENTIONING * gate.limit, READ_OFF_LEVEL / len(seen.shifts))
    findings = shift_findings(seen, shifts, changes, among)
    return [f for f in findings if f.worse and f.change is not None and abs(f.change) < gate.threshold]
