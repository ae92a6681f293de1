"""Measurements of a made-up program whose true changes are known."""

import itertools

import numpy as np

from perfluence.compare.changes.comparison import Comparer
from perfluence.compare.changes.settings import Settings
from perfluence.core.metric import TIME
from perfluence.data.dataset import Dataset
from perfluence.spaces.condition import Condition
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.space import Space

SPACE = Space(
    (
        *(Option(name) for name in ("cache", "crc", "mmap", "sync")),
        Option("codec", Kind.CHOICE, ("none", "lz4", "zstd")),
        Option("threads", Kind.NUMBER, (1, 2, 4, 8)),
        Option("level", Kind.NUMBER, tuple(range(1, 10))),
    )
)


def every_row(space):
    codes = np.array(
        list(itertools.product(*(range(len(option.values)) for option in space.options))), np.int32
    )
    return codes[space.valid(codes)]


EVERYTHING = every_row(SPACE)


def when(**values):
    return Condition.of(values)


def sample(count, seed=0):
    return np.random.default_rng(seed).permutation(EVERYTHING)[:count]


def base_time(codes):
    return (1 + 0.3 * codes[:, 6]) * (1 + 0.5 * codes[:, 1]) / (1 + codes[:, 5])


def measured(*versions, codes=None, runs=3, noise=0.02, seed=0, metric=TIME):
    """Each version is {condition: factor}. `codes` is one matrix, or a list with one for each version."""
    rng = np.random.default_rng([seed, 1])
    codes = sample(60, seed) if codes is None else codes
    blocks = [
        np.repeat(each, runs, axis=0)
        for each in (codes if isinstance(codes, list) else [codes] * len(versions))
    ]
    values = []
    for block, factors in zip(blocks, versions, strict=True):
        values.append(base_time(block) * np.exp(noise * rng.standard_normal(len(block))))
        for condition, factor in factors.items():
            values[-1][condition.mask(SPACE, block)] *= factor
    return Dataset.of(
        SPACE,
        np.concatenate(blocks),
        {metric: np.concatenate(values)},
        versions=[f"1.{at}" for at in range(len(versions))],
        version=np.repeat(range(len(versions)), [len(block) for block in blocks]),
    )


def sizes(pair):
    return {finding.condition: finding.change for finding in pair.findings}


def write_table(path, header, rows):
    path.write_text("\n".join(",".join(map(str, row)) for row in [header.split(","), *rows]) + "\n")
    return path


def compare(data, old, new, method="auto", settings=None):
    comparer = Comparer(data, None, method, settings or Settings())
    return comparer.pair(data.version_index(old), data.version_index(new), 0)
