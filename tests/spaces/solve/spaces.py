"""Small spaces, and brute force over them."""

import itertools
import random

import numpy as np

from perfluence.spaces.constraints.parser import parse_expression
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.space import Constraint, Group, Space


def make_space(options, *constraints, when=None, groups=()):
    """`options` maps a name to its values, or to None for a switch."""

    def option(name, values):
        condition = parse_expression(when[name]) if name in (when or {}) else None
        if values is None:
            return Option(name, when=condition)
        kind = Kind.CHOICE if isinstance(values[0], str) else Kind.NUMBER
        return Option(name, kind, tuple(values), when=condition)

    rules = tuple(Constraint(parse_expression(text), text) for text in constraints)
    return Space(tuple(itertools.starmap(option, options.items())), rules, tuple(groups))


def switches(count, prefix="s"):
    return dict.fromkeys(f"{prefix}{number}" for number in range(count))


def as_set(codes):
    return set(map(tuple, codes.tolist()))


def brute_force(space):
    codes = [range(-(option.when is not None), len(option.values)) for option in space.options]
    rows = np.array(list(itertools.product(*codes)), np.int32)
    return rows[space.valid(rows)]


def random_space(seed):
    """Up to seven options of every kind, with conditions, a group, and logic over arithmetic."""
    rng = random.Random(seed)
    numbers = {
        f"n{at}": sorted(rng.sample([-2, 0, 0.1, 0.2, 0.3, 1, 2, 3, 8], rng.randint(1, 4))) for at in range(2)
    }
    options = {**switches(4), "c": ["x", "y", "z"], **numbers}

    def number(names, depth):
        leaves = [name for name in names if name != "c"] + ["1", "2", "0.3"]
        if depth == 0 or rng.random() < 0.3:
            return rng.choice(leaves)
        a, b, c = (number(names, depth - 1) for _ in range(3))
        forms = [f"({a} {op} {b})" for op in ("+", "-", "*", "/", "%")]
        forms += [f"({a} + {b} + {c})", f"max({a}, {b}, {c})", f"log2({a})", f"({condition(names, 0)})"]
        return rng.choice(forms)

    def condition(names, depth):
        if depth:
            a, b = condition(names, depth - 1), condition(names, rng.randrange(depth))
            forms = [f"({a}) {op} ({b})" for op in ("and", "or", "or", "=>", "<=>")]
            return rng.choice([*forms, f"not (({a}) and ({b}))", f"not ({a})", f"holds({a})"])
        name, kind = rng.choice(names), rng.random()
        if kind < 0.35:
            operator = rng.choice(["==", "!=", "<", "<=", ">", ">="])
            return f"{number(names, rng.randint(0, 2))} {operator} {number(names, 1)}"
        if kind < 0.42:
            return f"{number(names, 1)} in [0, 0.3, 2]"
        if kind < 0.5:
            return f"active({name})"
        return {"s": name, "c": rng.choice(["c == 'x'", "c in ['y', 'x']"]), "n": f"{name} > 0.2"}[name[0]]

    names = list(options)
    rng.shuffle(names)
    when = {
        name: condition(names[:at], rng.randint(0, 1))
        for at, name in enumerate(names)
        if at and rng.random() < 0.3
    }
    groups = [Group(None, ("s0", "s1", "s2"), rng.randint(0, 2), rng.randint(1, 3))] * (rng.random() < 0.4)
    rules = [condition(names, rng.randint(0, 2)) for _ in range(rng.randint(0, 3))]
    return make_space(options, *rules, when=when, groups=groups)
