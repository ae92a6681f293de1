"""On a noisy machine, steadier metrics find the suspects, and the timed runs are spent on those."""

import statistics
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from perfluence.compare.gate import wording
from perfluence.compare.gate.confirm import Confirmation
from perfluence.compare.gate.counts import Counts
from perfluence.compare.gate.evidence import Evidence
from perfluence.compare.gate.investigation import Investigation, Question
from perfluence.compare.gate.measured import conclude, passing_sign_test
from perfluence.compare.gate.pairs import PairRunner
from perfluence.compare.gate.result import CheckResult, Verdict
from perfluence.compare.verdicts import findings
from perfluence.compare.verdicts.result import Doubt, GateFinding
from perfluence.compare.verdicts.shifts import Gate
from perfluence.core.errors import InputError
from perfluence.core.metric import BLIND_SPOTS, CPU, INSTRUCTIONS, TIME, Metric
from perfluence.core.words import percent
from perfluence.data.run import Measure, Status
from perfluence.session.allowance import Allowance, Budget

# The clock is noisy if, after so many pairs, a pair varies by so many thresholds.
_PAIRS_TO_TELL, _NOISY = 12, 1.5
# CPU time is the cheaper scout, and goes first unless a pair of it varies by so many thresholds.
_TOO_NOISY_TO_BEGIN = 3.0
# A scout that could have seen so many thresholds under two options leaves nothing for the next.
_SHARP = 2.0
# Of what is left of the budget, for each steadier metric.
_SHARE = 0.4
# Counting is begun only if so many runs fit. At worst, one takes so many times its CPU time, plus seconds.
_FEWEST_COUNTS, _SLOWDOWN, _START = 24, 11, 0.3


class Scouts:
    """Only timed runs decide. What the steadier metrics show and the clock cannot clear is a doubt."""

    def __init__(
        self,
        at: int,
        measure: Measure | None,
        counts: Callable[[Gate], Counts] | None,
        rng: np.random.Generator,
    ) -> None:
        """`at` is the gate on time. `measure` gives `cpu`, and is None where that misses the program's work."""
        self._at, self._measure, self._counts, self._rng = at, measure, counts, rng
        self._noise = 0.0
        self._asked: list[str] = []
        self._leads: dict[Confirmation, list[str]] = {outcome: [] for outcome in Confirmation}
        self._doubts: list[Doubt] = []

    def __call__(self, timed: Investigation) -> bool:
        """Whether it went to work, which it does once."""
        shifts = timed.seen.shifts[self._at]
        if (
            self._noise
            or shifts.count.sum() < _PAIRS_TO_TELL
            or shifts.noise < _NOISY * shifts.gate.resolution
        ):
            return False
        self._noise = shifts.noise / 2**0.5
        cpu = self._by_cpu_time(timed).comparison.shifts[0]
        ways = (self._ask_cpu, self._ask_counts)
        for ask in ways if cpu.noise < _TOO_NOISY_TO_BEGIN * shifts.gate.resolution else reversed(ways):
            if (scout := ask(timed)) is None:
                continue
            result = conclude(scout)
            self._asked.append(result.gates[0].metric.name)
            self._follow(timed, scout, result)
            if result.regressions or _is_sharp_pass(result):
                break
        return True

    def _gate(self, timed: Investigation, metric: Metric) -> Gate:
        return Gate(metric, timed.question.gates[self._at].threshold)

    def _by_cpu_time(self, timed: Investigation) -> Evidence:
        evidence = Evidence(timed.question.cases, [self._gate(timed, CPU)])
        evidence.add(timed.evidence.pairs)
        return evidence

    def _ask_cpu(self, timed: Investigation) -> Investigation | None:
        if self._measure is None:
            return None
        scout = self._search(timed, _asking(timed.question, self._gate(timed, CPU)), self._measure)
        timed.evidence.add(scout.evidence.pairs)  # they were timed like any others
        timed.runner.hanging = timed.runner.hanging or scout.runner.hanging
        return scout

    def _ask_counts(self, timed: Investigation) -> Investigation | None:
        if self._counts is not None and _can_afford_counts(timed):
            with suppress(InputError):  # no meter is installed, or it cannot run this program
                counts = self._counts(gate := self._gate(timed, INSTRUCTIONS))
                asked = replace(_asking(timed.question, gate), pairwise=True, known_noise=counts.noise)
                return self._search(timed, asked, counts)
        return None

    def _search(self, timed: Investigation, question: Question, measure: Measure) -> Investigation:
        whole = timed.runner.allowance
        budget: Budget = replace(
            whole.budget,
            runs=_SHARE * whole.runs_left,
            seconds=_SHARE * whole.seconds_left,
            warmup=whole.budget.warmup * whole.budget.warm_every_run,
            batched=whole.budget.batched or isinstance(measure, Counts),
            started=None,
        )
        part = Allowance(budget, whole.progress)
        scout = Investigation(question, PairRunner(measure, question.cases, part, self._rng), self._rng)
        try:
            scout.run(stop_when_found=True)
        finally:
            whole.executed += part.executed
        return scout

    def _follow(self, timed: Investigation, scout: Investigation, result: CheckResult) -> None:
        for change in scout.changes[0]:
            outcome = timed.follow(self._at, scout.seen.rows[change.anchor], change)
            found = findings.regression_findings(scout.seen, scout.seen.shifts[0], [change], scout.gated(0))
            self._leads[outcome] += [wording.sentence(finding, result) for finding in found[:1]]
            if outcome is Confirmation.OPEN:
                self._doubts += [_doubt(finding, result) for finding in found[:1]]

    def added_to(self, result: CheckResult, timed: Investigation) -> CheckResult:
        if result.verdict is Verdict.UNKNOWN and not self._doubts and self._measure is not None:
            self._doubts += self._read_off_cpu(result, timed)
        doubts = () if result.regressions else (*self._doubts, *result.doubts)
        return replace(result, doubts=doubts, basis=(*result.basis, *self._sentences(result)))

    def _read_off_cpu(self, result: CheckResult, timed: Investigation) -> list[Doubt]:
        evidence = self._by_cpu_time(timed)
        seen = evidence.comparison
        shifts = seen.shifts[0]
        among = shifts.known & timed.gated(self._at)
        changes = findings.read_off(seen, shifts, among, shifts.gate.limit)
        found = list(passing_sign_test(evidence, findings.shift_findings(seen, shifts, changes, among)))
        return [_doubt(each, replace(result, gates=(shifts.gate,))) for each in found[:1] if each.worse]

    def _sentences(self, result: CheckResult) -> Iterator[str]:
        if self._asked:
            yield (
                f"As time varied by {percent(self._noise)} between the first runs, suspects were sought in "
                f"{' and then '.join(self._asked)} first."
            )
        for lead in self._leads[Confirmation.CONFIRMED]:
            yield f"The options are those of this lead, which fresh timed runs confirmed: {lead}."
        for lead in self._leads[Confirmation.OPEN] if result.regressions else ():
            yield f"The clock could not confirm this lead: {lead}."
        for lead in () if result.regressions else self._leads[Confirmation.CLEARED]:
            yield f"The clock shows no slowdown of the threshold for this lead: {lead}."


def _is_sharp_pass(result: CheckResult) -> bool:
    seen = result.sensitivity[0].two_options
    return result.verdict is Verdict.PASS and seen is not None and seen <= _SHARP * result.gates[0].threshold


def _asking(question: Question, gate: Gate) -> Question:
    """What is accepted of the time is no lead either."""
    accepted = tuple(
        replace(rule, metric=rule.metric and gate.metric.name)
        for rule in question.accepted
        if rule.metric in (None, TIME.name)
    )
    return replace(question, gates=(gate,), accepted=accepted, watched=())


def _can_afford_counts(timed: Investigation) -> bool:
    allowance = timed.runner.allowance
    seconds = [pair.head.seconds for pair in timed.evidence.pairs if pair.head.status is Status.OK]
    each = _START + _SLOWDOWN * statistics.median(seconds) / 2
    return min(allowance.runs_left, allowance.seconds_left / each) * _SHARE >= _FEWEST_COUNTS


def _doubt(finding: GateFinding, result: CheckResult) -> Doubt:
    blind = BLIND_SPOTS if finding.metric == INSTRUCTIONS.name else "CPU time does not see waiting."
    return Doubt(
        "steadier-metric",
        f"The clock is too noisy to confirm what a steadier metric shows: {wording.sentence(finding, result)}.",
        f"Gate on it with --metric {finding.metric}. {blind}",
    )
