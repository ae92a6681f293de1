"""The gate on results that exist already: nothing can be measured again, so the search is allowed for."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from perfluence.core.cells import Cells, pool
from perfluence.core.dataset import Dataset, distinct_rows
from perfluence.core.errors import listed
from perfluence.core.finding import FindingKind
from perfluence.core.types import Codes, Ints
from perfluence.search.gate import doubts, findings
from perfluence.search.gate.cases import CaseSpace
from perfluence.search.gate.result import CheckResult, Doubt, GateFinding, Side
from perfluence.search.gate.sensitivity import sensitivity
from perfluence.search.gate.shifts import NO_NOISE, Comparison, Gate, Shifts
from perfluence.search.gate.table_noise import table_noise


def check_table(data: Dataset, base: str, head: str, gates: Sequence[Gate]) -> CheckResult:
    seen, notes = _compare(data, base, head, gates)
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
        base=Side(base),
        head=Side(head),
        gates=tuple(gates),
        findings=(*found, *findings.improvements(seen, seen.newly_passing)),
        accepted=(),
        below_threshold=tuple(small),
        doubts=() if found else tuple(_doubts(seen, bands)),
        sensitivity=tuple(sensitivity(shifts, bands, everything) for shifts in seen.shifts),
        compared=int(((seen.base_ok > 0) & (seen.head_ok > 0)).sum()),
        coverage=1.0 if len(seen.rows) else 0.0,
        measured=False,
        notes=tuple(notes),
    )


def _doubts(seen: Comparison, bands: Ints) -> Iterator[Doubt]:
    everything = np.ones(len(seen.rows), bool)
    broken = [] if seen.base_ok.any() else list(doubts.broken(seen, seen.failing_in_both))
    yield from broken
    if not broken and not any(shifts.known.any() for shifts in seen.shifts):
        reason = "No configuration has a result in both versions."
        yield Doubt("nothing-compared", reason, "Measure the same configurations and workloads in both.")
    yield from doubts.flakier(seen, everything)
    for shifts in seen.shifts:
        yield from doubts.undecided(seen, shifts, bands, everything, doubts.Effort(None))


def _compare(data: Dataset, base: str, head: str, gates: Sequence[Gate]) -> tuple[Comparison, list[str]]:
    versions = data.version_index(base), data.version_index(head)
    data = data.take(np.isin(data.version, versions))
    cells = [pool(data, gate.metric.name) for gate in gates]
    rows = np.column_stack([cells[0].codes, cells[0].workload]).astype(np.int32)
    first, case = distinct_rows(rows)
    cell = np.full((2, len(first)), -1)
    for side, version in enumerate(versions):
        cell[side, case[cells[0].version == version]] = np.flatnonzero(cells[0].version == version)
    cases, shared = CaseSpace(data.space, data.workloads), (cell >= 0).all(axis=0)
    notes = [
        _not_compared(f"only {version} has results for it", cases, rows[first[alone]])
        for version, alone in ((base, cell[1] < 0), (head, cell[0] < 0))
        if alone.any()
    ]
    rows, (old, new) = rows[first[shared]], cell[:, shared]
    failed = cells[0].failed + cells[0].timeouts
    ok = np.bincount(cells[0].cell_of_row, minlength=len(failed)) - failed
    shifts = []
    for gate, pooled in zip(gates, cells, strict=True):
        own, note = _shifts(gate, pooled, old, new)
        shifts.append(own)
        notes += [note] if note else []
    seen = Comparison(
        cases,
        rows,
        cases.levels(rows),
        tuple(shifts),
        ok[old],
        failed[old],
        ok[new],
        failed[new],
        cells[0].timeouts[new],
    )
    if seen.failing_in_both.any():
        notes.append(_not_compared("it fails in both versions", cases, rows[seen.failing_in_both]))
    return seen, notes


def _not_compared(why: str, cases: CaseSpace, rows: Codes) -> str:
    names = (" ".join(filter(None, [cases.workload(row), str(cases.configuration(row))])) for row in rows[:3])
    rest = f" and {len(rows) - 3:,} more" if len(rows) > 3 else ""
    return f"Not compared, because {why}: {listed(f'[{n}]' for n in names)}{rest}."


def _shifts(gate: Gate, cells: Cells, old: Ints, new: Ints) -> tuple[Shifts, str]:
    known = np.isfinite(cells.mean[old]) & np.isfinite(cells.mean[new])
    base, head = np.where(known, cells.mean[old], 0.0), np.where(known, cells.mean[new], 0.0)
    value = gate.shift(base, head)
    variance, freedom, note = table_noise(gate, cells, np.stack([old, new]), value, known)
    count = np.minimum(cells.count[old], cells.count[new])
    noise = math.sqrt(float(np.median((variance * count)[known]))) if known.any() else 0.0
    variance = np.where(known, np.maximum(variance, NO_NOISE), np.inf)
    return Shifts(gate, value, variance, freedom, count, known, base, head, noise), note
