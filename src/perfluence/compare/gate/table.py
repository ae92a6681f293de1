"""The gate on results that exist already: nothing can be measured again, so the search is allowed for."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from perfluence.compare.finding import FindingKind
from perfluence.compare.gate import doubts, findings
from perfluence.compare.gate.cases import CaseSpace
from perfluence.compare.gate.result import CheckResult, Doubt, GateFinding, NamedVersion
from perfluence.compare.gate.sensitivity import sensitivity
from perfluence.compare.gate.shifts import NO_NOISE, Comparison, Gate, Shifts
from perfluence.compare.noise import Basis, table_noise
from perfluence.core.errors import listed
from perfluence.core.types import Codes, Ints
from perfluence.data.dataset import Cells, Dataset, pool
from perfluence.spaces.rows import distinct_rows


@dataclass(frozen=True, eq=False)
class _Reading:
    seen: Comparison
    bases: tuple[Basis, ...]  # of each gate's noise
    # Cases that only one version has.
    only_base: Codes
    only_head: Codes
    failing_only_head: Codes
    one_sided: dict[str, Codes]  # by metric: cases that work in both versions, and have it in one


def check_table(data: Dataset, base: str, head: str, gates: Sequence[Gate]) -> CheckResult:
    reading = _compare(data, base, head, gates)
    seen, notes = reading.seen, [*_left_out(reading, base, head), *_guessed_noise(reading)]
    everything, bands = np.ones(len(seen.rows), bool), seen.cases.bands(seen.levels)
    failures = findings.read_off_status(seen, seen.newly_failing, seen.head_ok > 0)
    found = findings.status_findings(seen, failures, seen.newly_failing, FindingKind.NEWLY_FAILING)
    small: list[GateFinding] = []
    for shifts in seen.shifts:
        limit = shifts.gate.limit
        changes = findings.read_off(seen, shifts, everything, limit, findings.READ_OFF_LEVEL / len(gates))
        rest = ~findings.covered(seen, changes)
        small += findings.small_slowdowns(seen, shifts, rest)
        changes = findings.with_worst_parts(seen, shifts, changes, everything)
        sized = findings.shift_findings(seen, shifts, changes, everything, limit)
        found += [replace(finding, worse=True) for finding in sized]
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
        doubts=() if found else tuple(_doubts(reading, bands)),
        sensitivity=tuple(
            replace(sharpness, noise=None) if basis is Basis.NONE else sharpness
            for shifts, basis in zip(seen.shifts, reading.bases, strict=True)
            for sharpness in [sensitivity(shifts, bands, everything)]
        ),
        compared=int(((seen.base_ok > 0) & (seen.head_ok > 0)).sum()),
        coverage=1.0 if len(seen.rows) else 0.0,
        measured=False,
        missing=len(reading.only_base),
        notes=tuple(notes),
    )


def _doubts(reading: _Reading, bands: Ints) -> Iterator[Doubt]:
    seen = reading.seen
    everything = np.ones(len(seen.rows), bool)
    broken = [] if seen.base_ok.any() else list(doubts.broken(seen, seen.failing_in_both))
    yield from broken
    if not broken and not any(shifts.known.any() for shifts in seen.shifts):
        reason = "No configuration has a result in both versions."
        yield Doubt("nothing-compared", reason, "Measure the same configurations and workloads in both.")
    # A benchmark that fails before it reaches its cases is reported under another name than theirs.
    if len(reading.only_base) and len(reading.failing_only_head):
        failing, lost = (_names(seen.cases, rows) for rows in (reading.failing_only_head, reading.only_base))
        reason = f"The head fails in {failing}, and has no result for {lost}."
        yield Doubt("missing", reason, "Mend that failure, and measure the head again.")
    yield from doubts.flakier(seen, everything)
    for shifts in seen.shifts:
        yield from doubts.undecided(seen, shifts, bands, everything, doubts.Effort(None))


def _compare(data: Dataset, base: str, head: str, gates: Sequence[Gate]) -> _Reading:
    versions = data.version_index(base), data.version_index(head)
    data = data.take(np.isin(data.version, versions))
    cells = [pool(data, gate.metric.name) for gate in gates]
    rows = np.column_stack([cells[0].codes, cells[0].workload]).astype(np.int32)
    first, case = distinct_rows(rows)
    cell = np.full((2, len(first)), -1)
    for side, version in enumerate(versions):
        cell[side, case[cells[0].version == version]] = np.flatnonzero(cells[0].version == version)
    cases, shared = CaseSpace(data.space, data.workloads), (cell >= 0).all(axis=0)
    every_row, (old, new) = rows[first], cell[:, shared]
    rows = every_row[shared]
    failed = cells[0].failed + cells[0].timeouts
    ok = np.bincount(cells[0].cell_of_row, minlength=len(failed)) - failed
    shifts, bases = zip(
        *(_shifts(gate, pooled, old, new) for gate, pooled in zip(gates, cells, strict=True)), strict=True
    )
    seen = Comparison(
        cases,
        rows,
        cases.levels(rows),
        shifts,
        ok[old],
        failed[old],
        ok[new],
        failed[new],
        cells[0].timeouts[new],
    )
    only_base, only_head = cell[1] < 0, cell[0] < 0
    failing = only_head & (ok[cell[1]] == 0)
    working = (ok[old] > 0) & (ok[new] > 0)
    one_sided = {
        gate.metric.name: rows[working & (np.isfinite(pooled.mean[old]) != np.isfinite(pooled.mean[new]))]
        for gate, pooled in zip(gates, cells, strict=True)
    }
    return _Reading(seen, bases, every_row[only_base], every_row[only_head], every_row[failing], one_sided)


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
    for guess in (Basis.SCATTER, Basis.NONE):
        names = [
            shifts.gate.metric.name
            for shifts, basis in zip(reading.seen.shifts, reading.bases, strict=True)
            if basis is guess and shifts.known.any()
        ]
        if names:
            yield f"There is only one value of {listed(names)} for each case, so {guess.value}."


def _names(cases: CaseSpace, rows: Codes) -> str:
    names = (" ".join(filter(None, [cases.workload(row), str(cases.configuration(row))])) for row in rows[:3])
    rest = f" and {len(rows) - 3:,} more" if len(rows) > 3 else ""
    return listed(f"[{name}]" for name in names) + rest


def _shifts(gate: Gate, cells: Cells, old: Ints, new: Ints) -> tuple[Shifts, Basis]:
    known = np.isfinite(cells.mean[old]) & np.isfinite(cells.mean[new])
    base, head = np.where(known, cells.mean[old], 0.0), np.where(known, cells.mean[new], 0.0)
    value = gate.shift(base, head)
    variance, degrees_of_freedom, basis = table_noise(gate, cells, np.stack([old, new]), value, known)
    count = np.minimum(cells.count[old], cells.count[new])
    noise = math.sqrt(float(np.median((variance * count)[known]))) if known.any() else 0.0
    variance = np.where(known, np.maximum(variance, NO_NOISE), np.inf)
    return Shifts(gate, value, variance, degrees_of_freedom, count, known, base, head, noise), basis
