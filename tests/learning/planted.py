"""Small spaces with a known truth."""

import csv
import itertools

import numpy as np

from perfluence.core.metric import Metric
from perfluence.data.dataset import Dataset
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.space import Space

TIME = Metric("time", "s")
SPACE = Space(
    (
        *map(Option, "abc"),
        Option("codec", Kind.CHOICE, ("none", "lz4", "zstd")),
        Option("level", Kind.NUMBER, (1, 2, 4, 8)),
    )
)


def every(space):
    """All valid configurations, by brute force."""
    grid = np.array(
        list(itertools.product(*(range(len(option.values)) for option in space.options))), np.int32
    )
    codes = np.unique(space.deactivate(grid), axis=0)
    return codes[space.valid(codes)]


def values_of(space, codes, truth):
    return np.array([truth(**configuration) for configuration in space.decode(codes)], float)


def some(space, n, seed=0):
    return np.random.default_rng(seed).permutation(every(space))[:n]


def measured(truth, n=40, noise=0.0, seed=0, space=SPACE, repeat=1):
    codes = np.repeat(some(space, n, seed), repeat, axis=0)
    factors = 1 + noise * np.random.default_rng(seed + 1).standard_normal(len(codes))
    return Dataset.of(space, codes, {TIME: values_of(space, codes, truth) * factors})


def additive(a, b, c, codec, level):
    return 10 + 3 * a + 2 * b - 1.5 * a * b + 5 * (codec == "zstd")


def multiplicative(a, b, c, codec, level):
    return 10 * 1.3**a * 0.8**b * (1.5 if codec == "zstd" and level >= 4 else 1)


def terms_of(explanation):
    return {term.condition.describe(explanation.space): term.effect for term in explanation.terms}


def write_table(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def read_table(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))
