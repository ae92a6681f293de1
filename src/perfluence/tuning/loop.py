"""Spread, search, prune, settle near ties, and then measure the winner afresh beside the default."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from perfluence.core.deadline import within
from perfluence.core.progress import SILENT, Progress
from perfluence.core.types import Codes
from perfluence.data.dataset import Origin
from perfluence.data.run import Measure, Run
from perfluence.learning.model import one_thread
from perfluence.session.allowance import FAILURES_BEFORE_STOP, Allowance, Budget
from perfluence.spaces.rows import new_rows
from perfluence.tuning.conclusion import MOST_PAIRS, conclude
from perfluence.tuning.evaluator import TrialRunner
from perfluence.tuning.gain import Tuned
from perfluence.tuning.goal import Goal
from perfluence.tuning.ledger import Entry, Ledger
from perfluence.tuning.pruning import Standings, leaders, pruned
from perfluence.tuning.search import Search
from perfluence.tuning.wording import start_notes

_SPREAD_SHARE, _LEAST_SPREAD = 0.25, 3
# The share of the allowance for fresh pairs.
_CONFIRMING_SHARE, _LEAST_PAIRS = 0.1, 3
# The last shares of the search, in which changes are put back, and in which the leaders are repeated.
_PRUNING_SHARE, _SETTLING_SHARE, _MOST_SETTLING_RUNS = 0.2, 0.06, 5
# Without noise, one run tells whether a group can go back.
_STEADY_PRUNING_SHARE = 0.15
# A front has many leaders, and so it has greater shares.
_FRONT_PRUNING_SHARE, _FRONT_SETTLING_SHARE = 0.3, 0.18


@one_thread()
def tune(
    goal: Goal,
    default: Codes,
    measure: Measure,
    budget: Budget,
    rng: np.random.Generator,
    *,
    stored: Iterable[tuple[Codes, Sequence[Run]]] = (),
    starts: Mapping[Origin, Codes] | None = None,
    progress: Progress = SILENT,
) -> Tuned:
    """`stored` gives earlier evaluations: a row and one run for each workload. `starts` are tried first."""
    ledger = Ledger(goal)
    for row, earlier in stored:
        ledger.add(row, earlier)
    runner, start = TrialRunner(ledger, measure, Allowance(budget, progress)), ledger.entry(default)
    if not start.evaluations and not start.failed:
        runner.evaluate(default[None])
    starts = {origin: rows[new_rows(rows, ledger.rows)] for origin, rows in (starts or {}).items()}
    with within(runner.thinking_time()):
        search = Search(ledger, default, rng, starts.values())
    _search(runner, search, start)
    tried = [origin for origin, rows in starts.items() if any(row in ledger for row in rows)]
    tuned = conclude(runner, search, rng)
    return replace(tuned, notes=(*tuned.notes, *start_notes(tried)))


def _search(runner: TrialRunner, search: Search, default: Entry) -> None:
    ledger, allowance = runner.ledger, runner.allowance
    total, done, thinking = runner.evaluations_left(runner.seconds_for(default)), 0, 0.0
    pairs = min(max(round(min(_CONFIRMING_SHARE * total / 2, MOST_PAIRS)), _LEAST_PAIRS), total // 4)
    search.spread = int(min(search.spread, max(_SPREAD_SHARE * total, _LEAST_SPREAD)))
    while len(ledger.entries) < FAILURES_BEFORE_STOP * 3 or any(
        entry.evaluations for entry in ledger.entries
    ):
        leader = next(iter(ledger.contenders()), None)
        each, kept = (
            runner.seconds_for(leader or default),
            0 if ledger.is_steady or ledger.goal.second else pairs,
        )
        reserve = kept * (each + runner.seconds_for(default))
        by_time = (allowance.seconds_left - reserve) / max(each + thinking, 1e-3)
        if (left := min(runner.evaluations_left() - 2 * kept, by_time)) < 1:
            return
        before, count = (
            allowance.elapsed,
            int(min(allowance.budget.batch_size, max(left - ledger.is_steady, 1))),
        )
        with within(runner.thinking_time(reserve)):
            codes = _next(search, count, (left - count + 1) / (done + left), is_last=left < 2)
        thinking, done = (allowance.elapsed - before) / count, done + len(codes)
        if not len(codes):
            return
        is_repeat = codes[0] in ledger
        outcomes = runner.evaluate(codes, against=None if is_repeat else leader, reserve=reserve)
        if is_repeat and outcomes[0] is None and not ledger.entry(codes[0]).failed:
            return


def _next(search: Search, count: int, share_left: float, *, is_last: bool) -> Codes:
    """What to evaluate: new rows, or some again. Nothing if there is no more to learn."""
    ledger, has_front = search.ledger, search.ledger.goal.second is not None
    default, contenders, repeats = ledger.entry(search.moves.default), ledger.contenders(), ledger.noise()[1]
    pruning_share = _STEADY_PRUNING_SHARE if ledger.is_steady else _PRUNING_SHARE
    is_late = share_left <= (_FRONT_PRUNING_SHARE if has_front else pruning_share)
    # Whether there is noise decides how far the model trusts a run, and whether runs are kept for confirming.
    if contenders and len(ledger.entries) > search.spread and repeats < 1 + is_late:
        probe = default if default in contenders and not repeats else contenders[0]
        return np.vstack([probe.row, search.ask(count - 1)])
    if is_last and ledger.is_steady:  # the winner may lie in a noisier part of the space
        return _unsettled(search, count)
    is_settling = (
        share_left <= (_FRONT_SETTLING_SHARE if has_front else _SETTLING_SHARE) and not ledger.is_steady
    )
    if is_settling and has_front and len(again := _unsettled(search, count)):
        return again
    if is_late and len(shorter := pruned(search, count)):
        return shorter
    if is_settling and len(again := _unsettled(search, count)):
        return again
    codes = search.ask(count, surcharge=Standings(search).surcharge if is_late and not has_front else None)
    return codes if len(codes) else _unsettled(search, count)


def _unsettled(search: Search, count: int) -> Codes:
    """The least measured of the leaders, or of the configurations that noise does not tell from the best."""
    ledger, close, most = search.ledger, leaders(search), _MOST_SETTLING_RUNS
    if ledger.is_steady:
        close, most = close[:1], 2
    elif ledger.noise()[1] and not ledger.looks_steady and not ledger.goal.second:
        standings = Standings(search)
        best, costs = standings.ranked[:4], standings.costs

        def is_close(entry: Entry) -> bool:
            error = standings.noise * math.sqrt(1 / len(entry.evaluations) + 1 / len(best[0].evaluations))
            return costs[entry] - costs[best[0]] < 2 * error

        close = list(filter(is_close, best))
        close = close if len(close) > 1 else []
    close.sort(key=lambda entry: len(entry.evaluations))
    return ledger.rows_of([entry for entry in close[:count] if len(entry.evaluations) < most])
