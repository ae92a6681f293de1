"""The end of a search: the winner measured afresh beside the default, and what is said of it."""

import math
import statistics
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from perfluence.core import words
from perfluence.core.deadline import within
from perfluence.data.record import CUTOFF
from perfluence.data.run import Status
from perfluence.stats.estimates import Interval, mean_of
from perfluence.tuning.evaluator import TrialRunner
from perfluence.tuning.gain import TradeOff, Tuned, find_shortcut, gain_over, pooled_gain
from perfluence.tuning.ledger import Entry
from perfluence.tuning.pruning import Standings, leaders
from perfluence.tuning.search import Search

MOST_PAIRS = 10


def _confirm(
    runner: TrialRunner, winner: Entry, default: Entry, rng: np.random.Generator
) -> tuple[list[float], list[float]]:
    """Fresh values of the winner and of the default, in pairs. The default has none if it cannot run."""
    metric = runner.ledger.goal.metric.name
    sides = [winner] if default is winner or default.failed or not default.evaluations else [winner, default]
    each = sum(map(runner.seconds_for, sides)) / len(sides)
    fresh: tuple[list[float], list[float]] = ([], [])
    while len(fresh[0]) < MOST_PAIRS and runner.evaluations_left(each) >= len(sides):
        order = rng.permutation(len(sides))
        outcomes = runner.evaluate(np.array([sides[side].row for side in order]))
        if None in outcomes:
            break
        for side, outcome in zip(order, filter(None, outcomes), strict=True):
            fresh[side].append(outcome[metric])
    return fresh


def conclude(runner: TrialRunner, search: Search, rng: np.random.Generator) -> Tuned:
    ledger, goal, default = runner.ledger, runner.ledger.goal, runner.ledger.entry(search.moves.default)
    with within(runner.thinking_time()):
        ranked = leaders(search) if goal.second else Standings(search).ranked
    is_steady, notes = ledger.is_steady, list[str]()
    winner, fresh, beside = None, list[float](), list[float]()
    for entry in ranked:
        # A front's runs go into repeating all its points, and not the one at its end.
        fresh, beside = ([], []) if is_steady or goal.second else _confirm(runner, entry, default, rng)
        if entry in ledger.contenders():
            winner = entry
            break
    gain = gain_over(beside, fresh, goal.metric) if winner and beside else None
    if gain and gain.value <= 0 and default in ledger.contenders():
        notes.append("The search's favourite was no better than the default when both were measured afresh.")
        winner, fresh = default, beside
    if winner is default:
        gain, beside = Interval(0.0, 0.0, 0.0), fresh
    elif winner and default.evaluations and (is_steady or goal.second):
        gain = pooled_gain(ledger, default, winner)
    shortcut = None
    if winner and gain and gain.value > 0:
        with within(runner.allowance.seconds_left):
            shortcut = find_shortcut(search, winner.row, gain)

    def measured(entry: Entry, values: list[float]) -> Interval:
        return _mean(values) if values else ledger.measured(entry, goal.metric)

    return Tuned(
        winner=None if winner is None else winner.row,
        measured=None if winner is None else measured(winner, fresh),
        default=default.row,
        default_measured=measured(default, beside) if default.evaluations else None,
        gain=gain,
        shortcut=shortcut,
        runs=len(runner.made),
        confirming_runs=len(fresh) * len(goal.workloads),
        tried=len(ledger.entries),
        failed=sum(entry.failed for entry in ledger.entries),
        cut_off=sum(run.status is Status.TIMEOUT and run.stage == CUTOFF for run in runner.made),
        notes=(*notes, *_caveats(runner, search, winner, is_confirmed=is_steady or bool(fresh))),
        front=tuple(
            TradeOff(
                entry.row, {m.name: ledger.measured(entry, m) for m in goal.metrics}, len(entry.evaluations)
            )
            for entry in (ranked if goal.second else ())
        ),
        is_steady=is_steady,
    )


def _mean(values: list[float]) -> Interval:
    """Positive values vary by factors, so a few that vary much give no bound below zero."""
    if min(values) <= 0:
        return mean_of(values).interval()
    factors = replace(mean_of(np.log(values)), value=0.0).interval()
    return factors.mapped(lambda log: statistics.mean(values) * math.exp(min(log, 700)))


def _caveats(
    runner: TrialRunner, search: Search, winner: Entry | None, *, is_confirmed: bool
) -> Iterator[str]:
    ledger, goal = runner.ledger, runner.ledger.goal
    if winner is None:
        if runner.allowance.seconds_left <= 0 and not any(entry.evaluations for entry in ledger.entries):
            yield "The time ran out before any configuration gave a value. Allow a larger --budget."
    elif not is_confirmed and goal.second:
        yield "The front's values include the runs that chose it, so they may be lucky ones."
    elif not is_confirmed:
        yield "No runs were left to measure the winner afresh, so its value may be a lucky one."
    elif not ledger.entry(search.moves.default).evaluations:
        yield "The default configuration gave no value, so there is no gain to state."
    if winner and (others := [name for name in goal.wanted.metrics if name != goal.metric.name]):
        means = (f"{name} = {words.quantity(statistics.mean(winner.values(name)), '')}" for name in others)
        yield f"The winner meets the requirements with {' and '.join(means)}."
    if winner and ledger.is_steady and not goal.second:
        best = ledger.contenders()[0]
        own, other = (
            words.quantity(ledger.measured(each, goal.metric).value, goal.metric.unit)
            for each in (winner, best)
        )
        if own != other:
            changes = words.counted(int(search.moves.changed(best.row[None]).sum()), "change")
            yield f"A longer list of {changes} measured {other}."
    for run in runner.made:
        if run.status is not Status.OK and run.stage != CUTOFF:
            yield f"The first failure was with {run.trial.configuration}: {run.cause}"
            return
