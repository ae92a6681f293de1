"""How near `tune`, Optuna's TPE and random search come to each population's true best. Needs optuna."""

import argparse

import numpy as np
from _common import table
from _replay import populations

from perfluence.session.allowance import Budget
from perfluence.spaces import solve
from perfluence.spaces.factors import find_factors
from perfluence.tuning.ledger import Goal
from perfluence.tuning.loop import tune


def ours(system, runs, seed):
    """All of `runs` is spent as the command spends it: on the default, the search and the fresh pairs."""
    goal = Goal(system.space, system.metric, is_run_time=True)
    default = solve.default_configuration(system.space)[0]
    tuned = tune(goal, default, system.measure, Budget(runs), np.random.default_rng(seed))
    return system.values[system.position(tuned.winner)]


def random_search(system, runs, seed):
    return np.random.default_rng(seed).choice(system.values, runs, replace=False).min()


def decisions(system):
    """For each group or option, every configuration's level, and whether the levels have an order."""
    for factor in find_factors(system.space, system.codes):
        on = system.codes[:, [system.space.index(name) for name in factor.options]] == 1
        yield np.where(on.any(axis=1), on.argmax(axis=1), -1).astype(np.int8), bool(factor.numbers)


def tpe(system, runs, seed, columns):
    """Each decision is offered only the levels that are still valid, so no trial is wasted."""
    import optuna

    def objective(trial):
        rows = np.arange(len(system.values))
        for number, (column, ordered) in enumerate(columns):
            left = column[rows]
            levels = (np.flatnonzero(np.bincount(left + 1)) - 1).tolist()
            if len(levels) > 1:
                name = f"{number}:{levels}"
                if ordered:
                    level = levels[trial.suggest_int(name, 0, len(levels) - 1)]
                else:
                    level = trial.suggest_categorical(name, levels)
                rows = rows[left == level]
        return system.values[rows[0]]

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(objective, n_trials=runs)
    return study.best_value


def rows(arguments):
    medians = []
    for system in populations(arguments.systems):
        columns, seeds = list(decisions(system)), range(arguments.seeds)
        found = (
            [ours(system, arguments.runs, seed) for seed in seeds],
            [tpe(system, arguments.runs, seed, columns) for seed in seeds],
            [random_search(system, arguments.runs, seed) for seed in seeds],
        )
        gaps = 100 * (np.array(found) / system.values.min() - 1)
        medians.append(np.median(gaps, axis=1))
        quartiles = np.percentile(gaps, [25, 75], axis=1).T
        yield (
            system.name,
            *(
                f"{m:.2f} ({low:.2f} to {high:.2f})"
                for m, (low, high) in zip(medians[-1], quartiles, strict=True)
            ),
        )
    yield "mean of the medians", *(f"{mean:.2f}" for mean in np.mean(medians, axis=0))
    yield "median of the medians", *(f"{median:.2f}" for median in np.median(medians, axis=0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--systems", nargs="*")
    table(
        ["Per cent above the best: median (quartiles)", "tune", "Optuna TPE", "random"],
        rows(parser.parse_args()),
    )
