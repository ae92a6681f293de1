"""What tuning found, from the fresh runs of the winner and the default."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from perfluence.core.metric import Metric
from perfluence.core.types import Codes
from perfluence.stats.estimates import t_quantile
from perfluence.tuning.ledger import Ledger
from perfluence.tuning.proposer import Proposer

# The share of the winner's gain that counts as most of it.
MOST_OF_THE_GAIN = 0.8
_MOST_SUBSETS = 4096


@dataclass(frozen=True)
class Estimate:
    """With its 95 % interval, or None where one value cannot give one."""

    value: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True, eq=False)
class Shortcut:
    """The default with the fewest changes that give most of the gain."""

    row: Codes
    gain: Estimate  # by the model, unless it is the winner itself


@dataclass(frozen=True, eq=False)
class Tuned:
    winner: Codes | None  # None: nothing ran and met the requirement
    measured: Estimate | None
    default: Codes
    default_measured: Estimate | None
    gain: Estimate | None  # the share by which the winner is better than the default
    shortcut: Shortcut | None
    runs: int  # every execution
    confirming_runs: int  # of the winner
    tried: int
    failed: int
    cut_off: int
    notes: tuple[str, ...]


def mean_of(values: Sequence[float]) -> Estimate:
    mean = float(np.mean(values))
    if len(values) < 2:
        return Estimate(mean)
    half = t_quantile(len(values) - 1) * float(np.std(values, ddof=1)) / math.sqrt(len(values))
    return Estimate(mean, mean - half, mean + half)


def gain_over(default: Sequence[float], winner: Sequence[float], metric: Metric) -> Estimate | None:
    """From runs made in pairs. None from a default of zero."""
    if min(*default, *winner) > 0:
        return _from_log_ratio(mean_of(np.log(np.divide(winner, default)).tolist()), metric)
    scale = abs(float(np.mean(default))) * (1 if metric.higher_is_better else -1)
    return mean_of((np.subtract(winner, default) / scale).tolist()) if scale else None


def _from_log_ratio(ratio: Estimate, metric: Metric) -> Estimate:
    def share(log_ratio: float) -> float:
        return math.expm1(min(log_ratio, 700)) * (1 if metric.higher_is_better else -1) + 0.0

    if ratio.low is None or ratio.high is None:
        return Estimate(share(ratio.value))
    return Estimate(share(ratio.value), *sorted((share(ratio.low), share(ratio.high))))


def find_shortcut(
    ledger: Ledger, proposer: Proposer, default: Codes, winner: Codes, gain: Estimate
) -> Shortcut:
    """Tries the smaller sets of the winner's changes on the model."""
    goal, whole = ledger.goal, Shortcut(winner, gain)
    decisions = proposer.neighbourhood.decision_of
    changed = np.unique(decisions[default != winner])
    # The model knows nothing of a requirement on other metrics that it could promise.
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
    sign = -1 if goal.metric.higher_is_better else 1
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
    half = (
        t_quantile(max(len(ledger.entries) - 1, 1)) * math.sqrt(max(variance, 0)) * warp.deviation * warp.unit
    )
    ratio = sign * float(losses[2 + pick] - losses[0])
    return Shortcut(codes[pick], _from_log_ratio(Estimate(ratio, ratio - half, ratio + half), goal.metric))
