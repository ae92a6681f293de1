"""Planted costs with 3 % noise, predicted at ten times the largest measured size.

python benchmarks/growth.py [--seeds 20]
"""

import argparse
import itertools
from dataclasses import replace

import numpy as np
from _common import table

from perfluence.core.metric import TIME
from perfluence.data.dataset import Dataset
from perfluence.learning.growth.sizes import Size
from perfluence.learning.growth.wording import growth_json
from perfluence.learning.model import fit
from perfluence.spaces.option import Option, option_of
from perfluence.spaces.space import Space
from perfluence.stats.estimates import t_quantile

NOISE = 0.03
SIZES = np.array([1000, 2000, 4000, 8000, 80000])  # the last is only predicted
LAWS = {
    "linear": lambda n: n / 1000,
    "n log n": lambda n: n * np.log(n) / (1000 * np.log(1000)),
    "quadratic": lambda n: (n / 1000) ** 2,
}
# Switches, rows measured (None: all), start-up cost, and whether the first switch makes the cost cubic.
DESIGNS = {
    "one configuration": (0, None, 0.0, False),
    "8 configurations": (3, None, 0.0, False),
    "8, with a start-up cost": (3, None, 1.0, False),
    "8, cubic in half of them": (3, None, 0.0, True),
    "40 of 256 rows, with a start-up cost": (6, 40, 1.0, False),
}


def planted(law, design, generator):
    """The runs, and every configuration at the size to predict, with its true cost."""
    switches, count, start_up, mixed = design
    space = Space((*(Option(f"s{at}") for at in range(switches)), option_of("n", SIZES.tolist())))
    codes = np.array(list(itertools.product(*[(0, 1)] * switches, range(len(SIZES)))), np.int32)
    on, sizes = codes[:, :-1], SIZES[codes[:, -1]]
    level = on @ generator.normal(0, 0.4, switches) + 0.3 * on[:, -2:].prod(axis=1)
    growing = np.where(mixed & on[:, :1].any(axis=1), (sizes / 1000) ** 3, law(sizes))
    truth = start_up + np.exp(level) * growing
    measured, asked = generator.permutation(np.flatnonzero(sizes < SIZES[-1]))[:count], sizes == SIZES[-1]
    values = truth[measured] * np.exp(generator.normal(0, NOISE, len(measured)))
    return Dataset.of(space, codes[measured], {TIME: values}), codes[asked], truth[asked]


def log_log_line(data, asked):
    """Least squares, with a level and a slope for each switch, and the usual prediction interval."""

    def design(codes):
        levels = np.column_stack([np.ones(len(codes)), codes[:, :-1]])
        return np.hstack([levels, levels * np.log(SIZES[codes[:, -1:]] / 1000)])

    known, new, logs = design(data.codes), design(asked), np.log(data.values["time"])
    inverse, spare = np.linalg.pinv(known.T @ known), len(known) - known.shape[1]
    coefficients = inverse @ known.T @ logs
    variance = ((logs - known @ coefficients) ** 2).sum() / spare * (1 + ((new @ inverse) * new).sum(axis=1))
    middle, reach = new @ coefficients, t_quantile(spare, 0.05) * np.sqrt(variance)
    return np.exp([middle, middle - reach, middle + reach])


def scores(prediction, truth):
    value, low, high = prediction
    return (
        np.mean(np.abs(value / truth - 1) <= 0.25),
        np.mean((low <= truth) & (truth <= high)),
        np.median(high / low),
    )


def rows(seeds):
    for (title, design), (name, law) in itertools.product(DESIGNS.items(), LAWS.items()):
        found, named = [], []
        for seed in range(seeds):
            data, asked, truth = planted(law, design, np.random.default_rng(seed))
            model = fit(data, seed=seed, size=Size())
            plain = replace(model, scaling=None).predict(asked)
            found.append(
                [scores(each, truth) for each in (model.predict(asked), log_log_line(data, asked), plain)]
            )
            laws = {group["law"] for growth in growth_json(model.scaling) for group in growth["groups"]}
            named.append(laws == {name, *["cubic"] * design[3]})
        means = np.mean(found, axis=0)
        cells = [f"{100 * within:.0f} / {100 * held:.0f}" for within, held, _ in means]
        yield (
            title,
            name,
            f"{100 * np.mean(named):.0f}",
            cells[0],
            f"{np.median(found, axis=0)[0, 2]:.2f}",
            *cells[1:],
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    print("Each pair is the per cent within 25 % of the truth / inside the 90 % interval.")
    header = ("Measured", "Law", "Law found, %", "Growth", "High / low", "Log-log line", "Predictor alone")
    table(header, rows(parser.parse_args().seeds))
