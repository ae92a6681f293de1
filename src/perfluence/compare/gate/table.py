"""The gate on results that exist already: nothing can be measured again, so the search is allowed for."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from perfluence.compare.gate import doubts, findings
from perfluence.compare.gate.cases import CaseSpace
from perfluence.compare.gate.result import CheckResult, Doubt, GateFinding, NamedVersion
from perfluence.compare.gate.sensitivity import sensitivity
from perfluence.compare.gate.shifts import LEAST_VARIANCE, Comparison, Gate, Shifts
from perfluence.compare.noise import comparable, run_variance, steps_at_zero
from perfluence.compare.pairing import Matched, Measurements, Side
from perfluence.core.errors import listed
from perfluence.core.types import Codes, Floats
from perfluence.data.dataset import Dataset
from perfluence.stats.noise import NO_NOISE, scatter_of

# From this many cases on, their scatter says something about the noise.
_ENOUGH_CASES = 6


class _Basis(Enum):
    STATED = "the noise is known from repetitions or deviations"
    SCATTER = "the noise is judged from their scatter"
    NONE = "differences are taken at face value"


@dataclass(frozen=True, eq=False)
class _Reading:
    seen: Comparison  # its shifts are each gate's steps at zero, if any, and then its ratios
    steps: list[Shifts]
    ratios: list[tuple[Shifts, _Basis]]  # for each gate, with what its noise rests on
    # Cases that only one version has.
    only_base: Codes
    only_head: Codes
    failing_only_head: Codes
    one_sided: dict[str, Codes]  # by metric: cases that work in both versions, and have it in one


def check_table(data: Dataset, base: str, head: str, gates: Sequence[Gate]) -> CheckResult:
    reading = _compare(data, base, head, gates)
    seen, notes = reading.seen, [*_left_out(reading, base, head), *_guessed_noise(reading)]
    everything = np.ones(len(seen.rows), bool)
    found = findings.status_findings(seen, seen.newly_failing)
    small: list[GateFinding] = []
    for shifts in seen.shifts:
        limit = shifts.gate.limit
        changes = findings.read_off(seen, shifts, everything, limit, findings.READ_OFF_LEVEL / len(gates))
        rest = ~findings.covered(seen, changes)
        small += findings.small_slowdowns(seen, shifts, rest)
        found += findings.regression_findings(seen, shifts, changes, everything)
        if more := int((rest & shifts.known & (shifts.value - 4 * shifts.variance**0.5 > limit)).sum()):
            notes += [f"{more:,} more cases seem worse in {shifts.gate.metric.name}."] if changes else []
    return CheckResult(
        space=data.space,
        base=NamedVersion(base),
        head=NamedVersion(head),
        gates=tuple(gates),
        findings=(*found, *findings.improvements(seen, seen.newly_passing)),
        accepted=(),
        below_threshold=tuple(small),
        doubts=() if found else tuple(_doubts(reading)),
        sensitivity=tuple(
            replace(detectable, noise=None) if basis is _Basis.NONE else detectable
            for shifts, basis in reading.ratios
            for detectable in [sensitivity(shifts, seen.bands, everything)]
        ),
        compared=int(seen.working_in_both.sum()),
        coverage=1.0 if len(seen.rows) else 0.0,
        measured=False,
        missing=len(reading.only_base),
        notes=tuple(notes),
    )


def _doubts(reading: _Reading) -> Iterator[Doubt]:
    seen = reading.seen
    everything = np.ones(len(seen.rows), bool)
    broken = [] if seen.base.ok.any() else list(doubts.broken(seen, seen.failing_in_both))
    yield from broken
    if not broken and not any(shifts.count.any() for shifts in seen.shifts):
        reason = "No configuration has a result in both versions."
        yield Doubt("nothing-compared", reason, "Measure the same configurations and workloads in both.")
    # A benchmark that fails before it reaches its cases is reported under another name than theirs.
    if len(reading.only_base) and len(reading.failing_only_head):
        failing, lost = (_names(seen.cases, rows) for rows in (reading.failing_only_head, reading.only_base))
        reason = f"The head fails in {failing}, and has no result for {lost}."
        yield Doubt("missing", reason, "Mend that failure, and measure the head again.")
    yield from doubts.flakier(seen, everything)
    effort = doubts.Effort(None)
    for shifts, _ in reading.ratios:
        yield from doubts.undecided(seen, shifts, everything, effort)
    for steps in reading.steps:
        if (unclear := ~steps.known & (steps.gate.shift(steps.base, steps.head) > 0)).any():
            step = (
                f"{steps.gate.metric.name} left or reached zero in {_names(seen.cases, seen.rows[unclear])}"
            )
            yield Doubt("unconfirmed", f"{step}, but noise could explain that.", f"{effort.more(2)}.")


def _compare(data: Dataset, base: str, head: str, gates: Sequence[Gate]) -> _Reading:
    table, versions = Measurements(data), (data.version_index(base), data.version_index(head))
    paired = [table.matched_exactly(*versions, gate.metric) for gate in gates]
    matched, only_base, only_head = paired[0]
    tables = [each for each, _, _ in paired]
    ratios = list(map(_shifts, gates, tables))
    steps = [_steps(ratios[at][0], each) for at, each in enumerate(tables) if each.at_zero.any()]
    shifts = sorted([*steps, *(each for each, _ in ratios)], key=lambda each: gates.index(each.gate))
    cases = CaseSpace(data.space, data.workloads)
    seen = Comparison(cases, _rows(matched.new), tuple(shifts), matched.old, matched.new)
    one_sided = {
        each.metric.name: seen.rows[seen.working_in_both & (each.old.measured != each.new.measured)]
        for each in tables
    }
    added = _rows(only_head)
    return _Reading(seen, steps, ratios, _rows(only_base), added, added[only_head.broken], one_sided)


def _rows(side: Side) -> Codes:
    return np.column_stack([side.codes, side.workload]).astype(np.int32)


def _left_out(reading: _Reading, base: str, head: str) -> Iterator[str]:
    seen = reading.seen
    reasons = {
        f"only {base} has results for it": reading.only_base,
        f"only {head} has results for it": reading.only_head,
        "it fails in both versions": seen.rows[seen.failing_in_both],
    }
    reasons |= {f"only one version has its {name}": rows for name, rows in reading.one_sided.items()}
    for why, rows in reasons.items():
        if len(rows):
            yield f"Not compared, because {why}: {_names(seen.cases, rows)}."


def _guessed_noise(reading: _Reading) -> Iterator[str]:
    for guess in (_Basis.SCATTER, _Basis.NONE):
        names = [
            shifts.gate.metric.name
            for shifts, basis in reading.ratios
            if basis is guess and shifts.known.any()
        ]
        if names:
            yield f"There is only one value of {listed(names)} for each case, so {guess.value}."


def _names(cases: CaseSpace, rows: Codes) -> str:
    names = (" ".join(filter(None, [cases.workload(row), str(cases.configuration(row))])) for row in rows[:3])
    rest = f" and {len(rows) - 3:,} more" if len(rows) > 3 else ""
    return listed(f"[{name}]" for name in names) + rest


def _shifts(gate: Gate, matched: Matched) -> tuple[Shifts, _Basis]:
    """Steps at zero have no ratio, and are left to `_steps`."""
    known, count = comparable(matched)[0], np.minimum(matched.old.count, matched.new.count)
    base, head = (np.where(matched.measured, side.mean, 0.0) for side in (matched.old, matched.new))
    value = np.where(known, gate.shift(base, head), 0.0)
    variance, degrees_of_freedom = np.full(len(known), np.inf), np.zeros(len(known))
    variance[known], degrees_of_freedom[known], basis = _variances(gate, matched.take(known), value[known])
    noise = math.sqrt(float(np.median(variance[known] * count[known]))) if known.any() else 0.0
    variance = np.maximum(variance, LEAST_VARIANCE)
    return Shifts(gate, value, variance, degrees_of_freedom, count, known, base, head, noise), basis


def _steps(ratios: Shifts, matched: Matched) -> Shifts:
    """The clear steps from or to zero, as shifts without noise among cases that did not move."""
    clear = steps_at_zero(matched)
    known, value = ratios.known | clear, clear * ratios.gate.shift(ratios.base, ratios.head)
    variance = np.where(known, LEAST_VARIANCE, np.inf)
    exact = np.full(len(known), NO_NOISE.degrees_of_freedom)
    return replace(ratios, value=value, variance=variance, degrees_of_freedom=exact, trusted=known, noise=0.0)


def _variances(gate: Gate, matched: Matched, shifts: Floats) -> tuple[Floats | float, Floats | float, _Basis]:
    """Of each shift, with its degrees of freedom: from repeated runs, or else from how the cases scatter."""
    scatter = scatter_of(shifts) if len(shifts) >= _ENOUGH_CASES else None
    of_one_run, degrees_of_freedom = run_variance([matched.old, matched.new], logarithmic=True)
    if of_one_run is None:
        noise = scatter or NO_NOISE
        return noise.deviation**2, noise.degrees_of_freedom, _Basis.SCATTER if scatter else _Basis.NONE
    variance = of_one_run * (1 / matched.old.count + 1 / matched.new.count)
    if scatter is not None:
        # Runs made one after another agree better than runs of different days. Real changes widen the
        # scatter too, so only a clear excess, and no more than half the threshold, is put down to that.
        between = scatter.deviation**2 - 2 * float(np.median(variance))
        variance += min(max(between, 0.0), (gate.limit / 2) ** 2)
    return variance, degrees_of_freedom, _Basis.STATED
