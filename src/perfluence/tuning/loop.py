"""Spread, search, settle near ties, and then measure the winner afresh beside the default."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from perfluence.core.progress import SILENT, Progress
from perfluence.core.types import Codes
from perfluence.data.record import CUTOFF
from perfluence.data.run import Measure, Run, Status
from perfluence.session.allowance import FAILURES_BEFORE_STOP, Allowance, Budget
from perfluence.stats.estimates import Interval, mean_of
from perfluence.tuning.evaluator import TrialRunner
from perfluence.tuning.gain import Tuned, find_shortcut, gain_over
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
    budget: Budget,
    rng: np.random.Generator,
    *,
    stored: Iterable[tuple[Codes, Sequence[Run]]] = (),
    progress: Progress = SILENT,
) -> Tuned:
    """`stored` gives earlier evaluations: a row and one run for each workload."""
    ledger = Ledger(goal)
    for row, earlier in stored:
        ledger.add(row, earlier)
    runner = TrialRunner(ledger, measure, Allowance(budget, progress))
    ledger.entry(default)
    proposer = Proposer(ledger, rng)
    if not ledger.entry(default).evaluations and not ledger.entry(default).failed:
        runner.evaluate(default[None])
    _search(runner, proposer, ledger.entry(default))
    return _conclude(runner, proposer, ledger.entry(default), rng)


def _search(runner: TrialRunner, proposer: Proposer, default: Entry) -> None:
    ledger = runner.ledger
    total = runner.evaluations_left(runner.seconds_for(default))
    pairs = min(max(round(_CONFIRMING_SHARE * total / 2), _LEAST_PAIRS), _MOST_PAIRS, total // 4)
    spread = int(min(max(_SPREAD_SHARE * total, _LEAST_SPREAD), _MOST_SPREAD))
    waiting = list(proposer.spread(spread + 1 - len(ledger.entries)))
    while len(ledger.entries) < FAILURES_BEFORE_STOP * 3 or any(
        entry.evaluations for entry in ledger.entries
    ):
        leader = next(iter(ledger.contenders()), None)
        each = runner.seconds_for(leader or default)
        reserve = pairs * (each + runner.seconds_for(default))
        left = min(
            runner.evaluations_left() - 2 * pairs, (runner.allowance.seconds_left - reserve) / max(each, 1e-3)
        )
        if left < 1:
            return
        count = int(min(runner.allowance.budget.batch_size, left))
        rival = _unsettled(ledger) if left <= _SETTLING_SHARE * total else None
        if rival is None:
            codes = np.array(waiting[:count]) if waiting else proposer.propose(count)
            waiting = waiting[count:]
            if len(codes):
                runner.evaluate(codes, against=leader, reserve=reserve)
                continue
            rival = _unsettled(ledger)
        if rival is None or (
            runner.evaluate(rival.row[None], reserve=reserve) == [None] and not rival.failed
        ):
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
    runner: TrialRunner, winner: Entry, default: Entry, rng: np.random.Generator
) -> tuple[list[float], list[float]]:
    """Fresh values of the winner and of the default, in pairs. The default has none if it cannot run."""
    metric = runner.ledger.goal.metric.name
    sides = [winner] if default is winner or default.failed or not default.evaluations else [winner, default]
    each = sum(map(runner.seconds_for, sides)) / len(sides)
    fresh: tuple[list[float], list[float]] = ([], [])
    while len(fresh[0]) < _MOST_PAIRS and runner.evaluations_left(each) >= len(sides):
        order = rng.permutation(len(sides))
        outcomes = runner.evaluate(np.array([sides[side].row for side in order]))
        if None in outcomes:
            break
        for side, outcome in zip(order, filter(None, outcomes), strict=True):
            fresh[side].append(outcome[metric])
    return fresh


def _conclude(runner: TrialRunner, proposer: Proposer, default: Entry, rng: np.random.Generator) -> Tuned:
    ledger, metric = runner.ledger, runner.ledger.goal.metric
    notes: list[str] = []
    winner: Entry | None = None
    fresh: list[float] = []
    beside: list[float] = []
    while (contenders := ledger.contenders()) and winner not in contenders:
        winner = contenders[0]
        fresh, beside = _confirm(runner, winner, default, rng)
    winner = winner if contenders else None
    gain = gain_over(beside, fresh, metric) if winner and beside else None
    if gain and gain.value <= 0 and default in contenders:
        notes.append("The search's favourite was no better than the default when both were measured afresh.")
        winner, fresh = default, beside
    if winner is default:
        gain, beside = Interval(0.0, 0.0, 0.0), fresh
    if winner and not fresh:
        notes.append("No runs were left to measure the winner afresh, so its value may be a lucky one.")
    elif winner and not default.evaluations:
        notes.append("The default configuration gave no value, so there is no gain to state.")
    failures = [run for run in runner.made if run.status is not Status.OK and run.stage != CUTOFF]
    notes += [f"The first failure was with {run.trial.configuration}: {run.cause}" for run in failures[:1]]
    shortcut = None
    if winner and gain and gain.value > 0:
        shortcut = find_shortcut(ledger, proposer, default.row, winner.row, gain)
    return Tuned(
        winner=None if winner is None else winner.row,
        measured=None if winner is None else mean_of(fresh or winner.values(metric.name)).interval(),
        default=default.row,
        default_measured=mean_of(beside or default.values(metric.name)).interval()
        if default.evaluations
        else None,
        gain=gain,
        shortcut=shortcut,
        runs=len(runner.made),
        confirming_runs=len(fresh) * len(ledger.goal.workloads),
        tried=len(ledger.entries),
        failed=sum(entry.failed for entry in ledger.entries),
        cut_off=sum(run.status is Status.TIMEOUT and run.stage == CUTOFF for run in runner.made),
        notes=tuple(notes),
    )
