"""Whether the report's answer is right, on planted functions of numeric options whose spaces are too large to list.

python benchmarks/answers.py [--functions 200] [--first-seed 0] [-n 40]

A function multiplies a random curve for each option. Half of them have an interaction too, and a third have no noise.
"""

import argparse
from collections import defaultdict

import numpy as np
from _common import table

from perfluence import sampling
from perfluence.core.metric import TIME
from perfluence.data.dataset import Dataset
from perfluence.formats.study.options import read_options
from perfluence.reporting.analysis.analyser import analyse
from perfluence.reporting.wording.effects import notable_effects
from perfluence.spaces import solve

SPANS = ({"min": 1, "max": 1000}, {"min": 1, "max": 16}, {"min": 0, "max": 9}, [2**k for k in range(4, 13)])
SHAPES = (
    lambda x, factor: 1 + (factor - 1) * x,
    lambda x, factor: factor**x,
    lambda x, factor: 1 + (factor - 1) * x**2,
    lambda x, factor: 1 + (factor - 1) * (x > 0.6),
    lambda x, factor: 1 + (factor - 1) * ((x - 0.35) / 0.65) ** 2,
)


def planted(rng):
    """A space, and the true time of its rows."""
    options = {
        f"x{at}": SPANS[rng.integers(len(SPANS)) if at > 1 else at] for at in range(rng.integers(3, 7))
    }
    space = read_options({**options, "s": [False, True], "c": ["a", "b", "c"]}, ())
    width = len(space.options)
    factors, signs = np.exp(rng.uniform(0, 1.6, width)), rng.choice([-1, 1], width)
    shapes, interaction = rng.integers(len(SHAPES), size=width), rng.integers(2) * rng.uniform(0.2, 0.6)

    def truth(codes):
        places = codes / np.array([len(option.values) - 1 for option in space.options])
        curves = [SHAPES[shapes[at]](places[:, at], factors[at]) ** signs[at] for at in range(width)]
        return np.prod(curves, axis=0) * (1 + interaction * places[:, 1] * places[:, -2])

    return space, truth


def true_levels(space, truth, pool, name):
    """The mean logarithm of the time at each value of the option, by brute force."""
    rows, column = pool[:200].copy(), space.index(name)
    means = {}
    for code, value in enumerate(space[name].values):
        rows[:, column] = code
        means[("off", "on")[code] if space[name].is_switch else str(value)] = np.log(truth(rows)).mean()
    return means


def trial(seed, n, found):
    rng = np.random.default_rng(seed)
    space, truth = planted(rng)
    noise = rng.choice([0, 0.02, 0.05])
    codes, pool = sampling.draw(space, "auto", n=n, seed=seed).codes, solve.random_pool(space, 500, rng)

    def measure(rows):
        return truth(rows) * np.exp(noise * rng.normal(size=len(rows)))

    learned = analyse(Dataset.of(space, codes, {TIME: measure(codes)}), seed=seed).views[0].learned
    levels = {name: true_levels(space, truth, pool, name) for name in space.names}
    sizes = {name: np.ptp(list(each.values())) for name, each in levels.items()}
    effects, terms = notable_effects(learned), learned.explanation.terms
    first, largest = effects[0].name if effects else None, max(sizes.values())
    found["the largest effect is named first"].append(sizes.get(first) == largest)
    if sorted(sizes.values())[-2] < 0.9 * largest:
        found["the same, where the second is a tenth smaller or more"].append(sizes.get(first) == largest)
    found["the first is within 5 % of the largest"].append(sizes.get(first, 0) >= 0.95 * largest)
    found["rival: the short model's first term names it"].append(
        bool(terms) and sizes[terms[0].condition.options[0]] == largest
    )
    for each in effects:
        true = np.expm1(levels[each.name][each.end] - levels[each.name][each.start])
        found["effects inside their 95 % intervals"].append(each.effect.low <= true <= each.effect.high)
    values, (predicted, low, high) = measure(pool), learned.predict(pool)
    found["new runs inside the panel's 90 % intervals"].append(np.mean((low <= values) & (values <= high)))
    for name, guess in (("panel", predicted), ("full model", learned.model.predict(pool).predicted)):
        found[f"error of the {name}"].append(np.mean(np.abs(guess / values - 1)))
    found["rival: error of the short model"].append(
        np.mean(np.abs(learned.explanation.predict(pool) / values - 1))
    )
    if learned.promising:
        rows, (_, low, high) = learned.promising
        found["“worth measuring” inside its 90 % interval"].append(low[0] <= measure(rows)[0] <= high[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--functions", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("-n", type=int, default=40, help="configurations measured")
    arguments, shares = parser.parse_args(), defaultdict(list)
    for number in range(arguments.first_seed, arguments.first_seed + arguments.functions):
        trial(number, arguments.n, shares)
    table(["figure", "per cent", "of"], ((k, f"{100 * np.mean(v):.1f}", len(v)) for k, v in shares.items()))
