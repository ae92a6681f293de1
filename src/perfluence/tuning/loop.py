"""Spread, search, settle near ties, and then measure the winner afresh beside the default."""

import math
import time
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from perfluence.core.progress import SILENT, Progress
from perfluence.core.types import Codes
from perfluence.data.record import CUTOFF
from perfluence.data.run import Measure, Run, Status
from perfluence.session.allowance import FAILURES_BEFORE_STOP
from perfluence.tuning.evaluator import TrialRunner
from perfluence.tuning.gain import Estimate, Tuned, find_shortcut, gain_over, mean_of
from perfluence.tuning.ledger import Entry, Goal, Ledger
from perfluence.tuning.proposer import Proposer

_SPREAD_SHARE, _LEAST_SPREAD, _MOST_SPREAD = 0.15, 3, 12
# The share of the allowance for fresh pairs, and for repeats among the leaders before them.
_CONFIRMING_SHARE, _LEAST_PAIRS, _MOST_PAIRS = 0.12, 3, 10
_SETTLING_SHARE, _MOST_SETTLING_RUNS = 0.15, 5


def tune(
    goal: Goal,
    default: Codes,
    measure: Measure,
    rng: np.random.Generator,
    *,
    runs: int | None = None,
    seconds: float | None = None,
    stored: Iterable[tuple[Codes, Sequence[Run]]] = (),
    batch: int = 1,
    clock: Callable[[], float] = time.monotonic,
    progress: Progress = SILENT,
) -> Tuned:
    """`runs` counts every execution. `stored` gives earlier evaluations: a row and one run for each workload."""
    ledger = Ledger(goal)
    for row, earlier in stored:
        ledger.add(row, earlier)
    bench = TrialRunner(ledger, measure, runs, seconds, clock, progress, batch)
    ledger.entry(default)
    proposer = Proposer(ledger, rng)
    if not ledger.entry(default).evaluations and not ledger.entry(default).failed:
        bench.evaluate(default[None])
    _search(bench, proposer, ledger.entry(default))
    return _conclude(bench, proposer, ledger.entry(default), rng)


def _search(bench: TrialRunner, proposer: Proposer, default: Entry) -> None:
    ledger = bench.ledger
    total = bench.evaluations_left(bench.seconds_for(default))
    pairs = min(max(round(_CONFIRMING_SHARE * total / 2), _LEAST_PAIRS), _MOST_PAIRS, total // 4)
    spread = int(min(max(_SPREAD_SHARE * total, _LEAST_SPREAD), _MOST_SPREAD))
    waiting = list(proposer.spread(spread + 1 - len(ledger.entries)))
    while len(ledger.entries) < FAILURES_BEFORE_STOP * 3 or any(
        entry.evaluations for entry in ledger.entries
    ):
        leader = next(iter(ledger.contenders()), None)
        each = bench.seconds_for(leader or default)
        reserve = pairs * (each + bench.seconds_for(default))
        left = min(bench.evaluations_left() - 2 * pairs, (bench.seconds_left() - reserve) / max(each, 1e-3))
        if left < 1:
            return
        count = int(min(bench.batch, left))
        rival = _unsettled(ledger) if left <= _SETTLING_SHARE * total else None
        if rival is None:
            codes, waiting = (
                np.array(waiting[:count]) if waiting else proposer.propose(count),
                waiting[count:],
            )
            if len(codes):
                bench.evaluate(codes, against=leader, reserve=reserve)
                continue
            rival = _unsettled(ledger)
        if rival is None or (bench.evaluate(rival.row[None], reserve=reserve) == [None] and not rival.failed):
            return


def _unsettled(ledger: Ledger) -> Entry | None:
    """The least measured of the configurations that noise does not tell from the leader."""
    contenders, (noise, degrees_of_freedom) = ledger.contenders(), ledger.noise()
    if len(contenders) < 2:
        return None
    leader = contenders[0]
    if not degrees_of_freedom:
        return leader

    def is_close(entry: Entry) -> bool:
        error = math.sqrt(noise * (1 / len(entry.evaluations) + 1 / len(leader.evaluations)))
        return ledger.loss(entry) - ledger.loss(leader) < 2 * error

    close = [entry for entry in contenders[:4] if is_close(entry)]
    least = min(close, key=lambda entry: len(entry.evaluations), default=None)
    return least if least and len(close) > 1 and len(least.evaluations) < _MOST_SETTLING_RUNS else None


def _confirm(
    bench: TrialRunner, winner: Entry, default: Entry, rng: np.random.Generator
) -> tuple[list[float], list[float]]:
    """Fresh values of the winner and of the default, in pairs. The default has none if it cannot run."""
    metric = bench.ledger.goal.metric.name
    sides = [winner] if default is winner or default.failed or not default.evaluations else [winner, default]
    each = sum(map(bench.seconds_for, sides)) / len(sides)
    fresh: tuple[list[float], list[float]] = ([], [])
    while len(fresh[0]) < _MOST_PAIRS and bench.evaluations_left(each) >= len(sides):
        order = rng.permutation(len(sides))
        outcomes = bench.evaluate(np.array([sides[side].row for side in order]))
        if None in outcomes:
            break
        for side, outcome in zip(order, filter(None, outcomes), strict=True):
            fresh[side].append(outcome[metric])
    return fresh


def _first_failure(runs: Sequence[Run]) -> list[str]:
    failed = next((run for run in runs if run.status is not Status.OK and run.stage != CUTOFF), None)
    if failed is None:
        return []
    last_line = failed.output.strip().rpartition("\n")[2]
    cause = ": ".join(filter(None, (failed.reason or failed.status.label, last_line)))
    return [f"The first failure was with {failed.trial.configuration}: {cause}"]


def _conclude(bench: TrialRunner, proposer: Proposer, default: Entry, rng: np.random.Generator) -> Tuned:
    ledger, metric = bench.ledger, bench.ledger.goal.metric
    notes: list[str] = []
    winner: Entry | None = None
    fresh: list[float] = []
    beside: list[float] = []
    while (contenders := ledger.contenders()) and winner not in contenders:
        winner = contenders[0]
        fresh, beside = _confirm(bench, winner, default, rng)
    winner = winner if contenders else None
    gain = gain_over(beside, fresh, metric) if winner and beside else None
    if gain and gain.value <= 0 and default in contenders:
        notes.append("The search's favourite was no better than the default when both were measured afresh.")
        winner, fresh = default, beside
    if winner is default:
        gain, beside = Estimate(0.0, 0.0, 0.0), fresh
    if winner and not fresh:
        notes.append("No runs were left to measure the winner afresh, so its value may be a lucky one.")
    elif winner and not default.evaluations:
        notes.append("The default configuration gave no value, so there is no gain to state.")
    notes += _first_failure(bench.made)
    shortcut = None
    if winner and gain and gain.value > 0:
        shortcut = find_shortcut(ledger, proposer, default.row, winner.row, gain)
    return Tuned(
        winner=None if winner is None else winner.row,
        measured=None if winner is None else mean_of(fresh or winner.values(metric.name)),
        default=default.row,
        default_measured=mean_of(beside or default.values(metric.name)) if default.evaluations else None,
        gain=gain,
        shortcut=shortcut,
        runs=len(bench.made),
        confirming_runs=len(fresh) * len(ledger.goal.workloads),
        tried=len(ledger.entries),
        failed=sum(entry.failed for entry in ledger.entries),
        cut_off=sum(run.status is Status.TIMEOUT and run.stage == CUTOFF for run in bench.made),
        notes=tuple(notes),
    )
