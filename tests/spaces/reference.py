"""Brute force and random spaces for tests of anything that must keep a space's meaning."""

import itertools
import random

import numpy as np

from perfluence.formats.study.options import read_options


def valid_codes(space):
    """Every valid configuration, by trying every combination."""
    axes = [[*range(len(option.values)), *([] if option.when is None else [-1])] for option in space.options]
    codes = np.array(list(itertools.product(*axes)), np.int32)
    return codes[space.valid(codes)]


def random_condition(rng, options, depth=2):
    if depth and rng.random() < 0.6:
        left, right = (random_condition(rng, options, depth - 1) for _ in range(2))
        return rng.choice(
            [f"({left} {word} {right})" for word in ("and", "or", "=>", "<=>")] + [f"not {left}"]
        )
    atoms = {
        "a": ["a", "a == 0", "active(a)"],
        "b": ["b", "a + b <= 1"],
        "codec": ["codec == 'x'", "codec != 'y'", "codec in ['x', 'z']"],
        "n": ["n > 1", "n % 2 == 0", "n * a <= 2", "holds(n < 4)"],
        "m": ["m >= 0.5", "n * m < 2", "n / m > 2", "n - m != 1", "active(m)"],
    }
    return f"({rng.choice(atoms[rng.choice(options)])})"


def random_space(seed):
    rng = random.Random(seed)
    values = {"a": [False, True], "b": [False, True], "codec": ["x", "y", "z"], "n": [1, 2, 4], "m": [0, 0.5]}
    names = list(values)
    options = {name: {"values": listed} for name, listed in values.items()}
    for position, name in enumerate(names[1:], 1):
        if rng.random() < 0.3:
            options[name]["when"] = random_condition(rng, names[:position], 1)
    return read_options(options, [random_condition(rng, names) for _ in range(rng.randint(0, 2))])
