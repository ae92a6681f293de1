"""The spaces on which every strategy is tried."""

from perfluence.spaces.constraints.parser import parse_expression
from perfluence.spaces.option import Option
from perfluence.spaces.space import Constraint, Group, Space
from tests.spaces.solve.spaces import make_space, switches


def compressor(*, extended, one_hot):
    """The running example of the dissertation's chapter 2 (Figures 2.7 and 2.11)."""
    options = [
        Option("root", mandatory=True),
        Option("Encryption", parent="root"),
        Option("Compression", parent="root"),
        Option("Algorithm", parent="Compression", mandatory=True),
        Option("A1", parent="Algorithm"),
        Option("A2", parent="Algorithm"),
    ]
    groups = [Group("Algorithm", ("A1", "A2"))]
    if one_hot:
        options += [Option("Level", parent="root", mandatory=True)]
        options += [Option(f"L{level}", parent="Level") for level in range(3)]
        groups += [Group("Level", ("L0", "L1", "L2"))]
        rule = "Compression <=> not L0"
    else:
        options += make_space({"Level": [0, 1, 2]}).options
        rule = "Compression <=> Level > 0"
    options += [Option("CheckIntegrity", parent="root")] * extended
    return Space(tuple(options), (Constraint(parse_expression(rule)),), tuple(groups))


def forbidden_triple():
    return make_space({name: [1, 2, 8] for name in "abc"}, "not (a == 1 and b in [2, 8] and c in [2, 8])")


def inactive_default():
    options = {"zip": None, "fast": None, "level": [1, 2]}
    return make_space(options, "not (level == 1 and fast)", when={"level": "zip"})


def mixed():
    options = {
        **switches(3),
        "codec": ["none", "lz4", "zstd"],
        "threads": [1, 2, 4, 8],
        "level": range(1, 10),
    }
    rules = ["codec == 'none' => level == 1", "threads * level <= 36", "not (s0 and s1)"]
    return make_space({**options, "window": [16, 24]}, *rules, when={"window": "codec == 'zstd'", "s2": "s1"})


def too_many_to_list():
    options = {**switches(30), "codec": ["a", "b", "c"], "size": [1, 2, 4, 8], "depth": [1, 2, 3]}
    rules = [f"s{at + 1} => s{at // 2}" for at in range(12)] + ["s20 + s21 + s22 + size <= 8", "s13 or s14"]
    return make_space(options, *rules, when={"depth": "codec != 'a'"})


def single():
    return make_space({"on": None, "size": [4]}, "on")
