"""The reasons not to pass a comparison in which no regression was confirmed, and what would help."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from perfluence.compare.gate.cases import Region, inside
from perfluence.compare.gate.findings import locate, read_off_status
from perfluence.compare.gate.regions import shift_votes
from perfluence.compare.gate.result import Doubt
from perfluence.compare.gate.sensitivity import TriedShares, detectable_shift, group_weights
from perfluence.compare.gate.shifts import Comparison, Shifts, average
from perfluence.compare.gate.suspects import suspects
from perfluence.core.types import Bools
from perfluence.core.words import percent
from perfluence.data.run import Run
from perfluence.stats.ratios import ROUNDING

# A suspect that noise explains less often than this has to be cleared before a pass.
STRONG = 0.1
# A pass says that the mean change is under the threshold, and may be wrong in that this often.
_PASS_TAIL = 0.05
# It also needs this share of all pairs of values tried, and for as many values...
_MOST = 0.9
# ...that a slowdown of this many thresholds would have shown.
_BLIND_SPOT = 4.0
# The advice aims at this many standard errors between the mean change and the threshold.
_ERRORS_OF_ROOM = 3.5
# The chance below which more failures in the head than in the base are no accident.
_FLAKIER = 0.002


@dataclass(frozen=True)
class Effort:
    """How the data came about, which decides what more of it is called."""

    runs: int | None  # None: a table was read

    def more(self, factor: float) -> str:
        factor = min(max(factor, 1.5), 100)
        if self.runs is None:
            return f"Repeat each benchmark about {math.ceil(factor)} times as often"
        return f"Allow about {math.ceil(max(self.runs, 20) * factor / 10) * 10:,} runs (--runs, --budget)"


def where(seen: Comparison, region: Region) -> str:
    text = seen.cases.condition(region).describe(seen.cases.space)
    parts = [f"when {text}" if text else "in every configuration"]
    allowed = region.get(seen.cases.workload_factor)
    if allowed is not None:
        names = [name for name, yes in zip(seen.cases.workloads, allowed[1:], strict=True) if yes]
        parts = [*parts[: bool(text)], f"on {', '.join(names)}"]
    return " ".join(parts)


def broken(seen: Comparison, both_fail: Bools, detail: str = "") -> Iterator[Doubt]:
    """Cases that could not be compared because the base does not work there."""
    detail = f" ({detail})" if detail else ""
    if not seen.base.ok.any() and seen.base.failed.any():
        yield Doubt(
            "base-broken",
            f"The base fails in every configuration tried{detail}, so there is nothing to compare with.",
            "Name a base that works with --base.",
        )
        return
    for change in read_off_status(seen, both_fail, seen.base.ok + seen.head.ok > 0):
        yield Doubt(
            "base-broken",
            f"Both versions fail {where(seen, change.region)}{detail}.",
            "Mend that, rule it out with a constraint, or list it under [[check.accept]].",
        )


def hanging(run: Run) -> Doubt:
    case = ", ".join(filter(None, [str(run.trial.configuration), run.trial.workload]))
    return Doubt(
        "unconfirmed",
        f"Version {run.trial.version} was still running with {case} when the time ran out.",
        "Allow more time, and set `timeout` under [run] so that a run that hangs counts as a failure.",
    )


def flakier(seen: Comparison, among: Bools) -> Iterator[Doubt]:
    base, head = int(seen.base.failed[among].sum()), int(seen.head.failed[among].sum())
    runs = int(seen.head.ok[among].sum()) + head
    share = runs / max(runs + int(seen.base.ok[among].sum()) + base, 1)
    if head and special.bdtrc(head - 1, base + head, share) < _FLAKIER:
        yield Doubt(
            "flaky",
            f"The head fails now and then: {head:,} of its {runs:,} runs, against {base:,} in the base.",
            "Find the cause of these failures.",
        )


def uncovered(coverage: TriedShares, effort: Effort) -> Iterator[Doubt]:
    if coverage.values < 1 or coverage.pairs < _MOST:
        what, share = (
            ("option values", coverage.values) if coverage.values < 1 else ("pairs of values", coverage.pairs)
        )
        yield Doubt(
            "budget",
            f"Only {math.floor(100 * share)} % of the {what} were tried.",
            f"{effort.more(2 / max(coverage.pairs, 0.1))}.",
        )


def undecided(seen: Comparison, shifts: Shifts, among: Bools, effort: Effort) -> Iterator[Doubt]:
    """At most one doubt: a suspect that is neither confirmed nor cleared, or else too much noise."""
    gate, among = shifts.gate, among & shifts.known
    if not among.any():
        return
    name = gate.metric.name
    found = suspects(shifts, seen.bands, among, gate.limit)
    if found and found[0].chance < STRONG:
        change = locate(seen, shift_votes(shifts, found[0].size, gate.limit), found[0].anchor, among)
        # The suspect's group may be mostly unchanged, and is not the region that is named.
        named = average(shifts, inside(change.region, seen.levels) & among).value
        size = percent(abs(gate.change(named if named >= gate.limit else shifts.value[change.anchor])))
        yield Doubt(
            "unconfirmed",
            f"{name} seems about {size} worse {where(seen, change.region)}, but that is not confirmed.",
            f"{effort.more(2)}.",
        )
        return
    mean = average(shifts, among)
    high = mean.bounds(_PASS_TAIL)[1]
    weight = float(np.quantile(group_weights(shifts, seen.bands, among)[1], 1 - _MOST))
    blind = detectable_shift(weight, gate.resolution)
    if high < gate.resolution and blind <= _BLIND_SPOT * gate.resolution:
        return
    room = max(abs(gate.resolution - max(mean.value, 0)), gate.resolution / 4)
    factor = max(_ERRORS_OF_ROOM * mean.error / room, blind / gate.resolution / (_BLIND_SPOT - 1)) ** 2
    noise = f"Runs vary by {percent(shifts.noise / math.sqrt(2))}, so " if shifts.noise > ROUNDING else ""
    missed = (
        f"{name} may be up to {percent(abs(gate.change(high)))} worse overall"
        if high >= gate.resolution
        else f"{name} could be {percent(abs(gate.change(blind)))} worse under one option without it showing"
    )
    yield Doubt(
        "noise",
        f"{noise}{missed}; the threshold is {100 * gate.threshold:g} %.",
        f"{effort.more(factor)}, use a quieter machine or longer runs, or raise the threshold.",
    )
