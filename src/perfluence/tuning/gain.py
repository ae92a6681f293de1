"""What tuning found, from the fresh runs of the winner and the default."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from perfluence.core.metric import Metric
from perfluence.core.types import Codes
from perfluence.stats.estimates import Estimate, Interval, mean_of
from perfluence.stats.ratios import as_change, log_ratio
from perfluence.tuning.ledger import Ledger
from perfluence.tuning.proposer import Proposer

# The share of the winner's gain that counts as most of it.
MOST_OF_THE_GAIN = 0.8
_MOST_SUBSETS = 4096


@dataclass(frozen=True, eq=False)
class Shortcut:
    """The default with the fewest changes that give most of the gain."""

    row: Codes
    gain: Interval  # by the model, unless it is the winner itself


@dataclass(frozen=True, eq=False)
class Tuned:
    winner: Codes | None  # None: nothing ran and met the requirement
    measured: Interval | None
    default: Codes
    default_measured: Interval | None
    gain: Interval | None  # the share by which the winner is better than the default
    shortcut: Shortcut | None
    runs: int  # every execution
    confirming_runs: int  # of the winner
    tried: int
    failed: int
    cut_off: int
    notes: tuple[str, ...]


def gain_over(default: Sequence[float], winner: Sequence[float], metric: Metric) -> Interval | None:
    """From runs made in pairs. None from a default of zero."""
    if min(*default, *winner) > 0:
        return _as_gain(mean_of(log_ratio(np.array(default), np.array(winner))), metric)
    scale = abs(float(np.mean(default))) * metric.sign
    return mean_of(np.subtract(default, winner) / scale).interval() if scale else None


def _as_gain(ratio: Estimate, metric: Metric) -> Interval:
    """From a log ratio. Subtracting from zero avoids a gain of -0.0."""
    return ratio.interval().mapped(lambda value: 0.0 - metric.sign * as_change(value))


def find_shortcut(
    ledger: Ledger, proposer: Proposer, default: Codes, winner: Codes, gain: Interval
) -> Shortcut:
    """Tries the smaller sets of the winner's changes on the model."""
    goal, whole = ledger.goal, Shortcut(winner, gain)
    decisions = proposer.neighbourhood.decision_of
    changed = np.unique(decisions[default != winner])
    # The model is of one metric, so it cannot tell whether a subset meets a requirement on others.
    if len(changed) < 2 or goal.requirement is not None or not ledger.relative:
        return whole
    sizes = range(1, len(changed))
    subsets = list(
        itertools.islice((s for size in sizes for s in itertools.combinations(changed, size)), _MOST_SUBSETS)
    )
    taken = np.zeros((len(subsets), decisions.max() + 1), bool)
    for position, subset in enumerate(subsets):
        taken[position, list(subset)] = True
    codes = proposer.neighbourhood.mix(default[None], winner[None], taken)
    process = proposer.model()
    rows = proposer.features.matrix(np.vstack([default, winner, codes]))
    losses = process.hyperparameters.warp.undo(process.mean(rows))
    sign = goal.metric.sign
    gains = -sign * np.expm1(sign * (losses[1:] - losses[0]))
    sound = goal.space.valid(codes) & (proposer.chance_to_run(rows[2:]) > 0.5)
    enough = np.flatnonzero(sound & (gains[1:] >= MOST_OF_THE_GAIN * max(gains[0], gain.value)))
    if not len(enough):
        return whole
    pick: int = min(enough.tolist(), key=lambda position: (len(subsets[position]), -gains[1 + position]))
    pair = rows[[0, 2 + pick]]
    variance = (
        np.array([1, -1]) @ process.covariance(pair, pair) @ np.array([1, -1]) + process.scatter(pair).sum()
    )
    warp = process.hyperparameters.warp
    error = math.sqrt(max(variance, 0)) * warp.deviation * warp.unit
    ratio = Estimate(sign * float(losses[2 + pick] - losses[0]), error, len(ledger.entries) - 1)
    return Shortcut(codes[pick], _as_gain(ratio, goal.metric))
