"""What `run --budget` spends to reach the error of a uniform random sample, with the same learner.

Every run is charged its measured time. Both sides run each configuration without warm-ups, and the random
sample makes no repeats. Errors are mean absolute percentage errors on a uniform draw from the whole population.
"""

import argparse
from pathlib import Path

import numpy as np
from _common import table
from _replay import populations

from perfluence.data.dataset import Dataset
from perfluence.data.study import RunSettings, Study
from perfluence.learning.model import fit
from perfluence.running.budget.loop import BudgetLoop
from perfluence.running.budget.planner import Planner
from perfluence.running.plan.cells import make_plan
from perfluence.session.allowance import Allowance, Budget
from perfluence.spaces import solve

SHARES = np.array([0.15, 0.3, 0.5, 0.75, 1.0, 1.3])
HELD_OUT = 3000


def error(system, chosen, unseen, learner):
    if len(set(chosen)) < 6:
        return np.inf
    data = Dataset.of(system.space, system.codes[chosen], {system.metric: system.values[chosen]})
    predicted = fit(data, learner=learner).predict(system.codes[unseen]).predicted
    return 100 * np.mean(np.abs(predicted / system.values[unseen] - 1))


def on_budget(system, seconds, rng):
    """The configurations that it measures, in order."""
    system.reset()
    study = Study(system.space, RunSettings(warmup=0), Path(), metric=system.metric.name)
    planner = Planner(system.space, solve.default_configuration(system.space)[0], rng, most_visits=10)
    allowance = Allowance(Budget(seconds=seconds, clock=lambda: system.seconds))
    BudgetLoop(planner, lambda codes: make_plan(study, codes), system.measure, allowance, rng).spend()
    return np.array(system.visited)


def curves(system, size, seed, learner):
    """The random sample's error, and ours at each share of that sample's expected cost."""
    rng, cost = np.random.default_rng(seed), size * system.values.mean()
    uniform, ours = (
        rng.choice(len(system.values), size, replace=False),
        on_budget(system, SHARES[-1] * cost, rng),
    )
    scored, spent = rng.permutation(len(system.values))[:HELD_OUT], np.cumsum(system.values[ours])
    parts = [ours[spent <= share * cost] for share in SHARES]
    return [error(system, part, scored, learner) for part in (uniform, *parts)]


def share_needed(target, errors):
    """Where the curve comes down to the target, between its points on logarithmic axes."""
    falling = np.minimum.accumulate(np.minimum(errors, 1e6))
    return float(np.exp(np.interp(-np.log(target), -np.log(falling), np.log(SHARES))))


def rows(arguments):
    shares = []
    for system in populations(arguments.systems):
        errors = np.array(
            [curves(system, arguments.size, seed, arguments.learner) for seed in range(arguments.seeds)]
        )
        target, *ours = np.exp(np.log(errors).mean(axis=0))
        shares.append(share_needed(target, ours))
        yield system.name, f"{target:.1f}", *(f"{value:.1f}" for value in ours), f"{100 * shares[-1]:.0f} %"
    yield "geometric mean", *[""] * (1 + len(SHARES)), f"{100 * np.exp(np.log(shares).mean()):.0f} %"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=60, help="of the random sample")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--learner", default="auto")
    parser.add_argument("--systems", nargs="*")
    header = [
        "System",
        "Random: error in %",
        *(f"At {share:.0%} of its cost" for share in SHARES),
        "Cost to match it",
    ]
    table(header, rows(parser.parse_args()))
