import numpy as np

from perfluence.spaces.neighbours import Neighbourhood
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.space import Group, Space

SPACE = Space(
    (*map(Option, "pqra"), Option("level", Kind.NUMBER, (1, 2, 4))), groups=(Group(None, ("p", "q", "r")),)
).requiring("q => a")
ROW = np.array([1, 0, 0, 0, 1], np.int32)
POOL = np.array([ROW, [0, 1, 0, 1, 2]], np.int32)


def texts(codes):
    return sorted("".join(map(str, row)) for row in codes.tolist())


def test_a_step_changes_one_decision():
    steps = Neighbourhood(SPACE, POOL).steps(ROW, np.random.default_rng(0))
    assert texts(steps) == ["00001", "00101", "01001", "10000", "10002", "10011"]


def test_of_many_values_the_ends_and_the_nearest_are_tried():
    space, row = Space((Option("n", Kind.NUMBER, tuple(range(1000))),)), np.array([500], np.int32)
    tried = set(Neighbourhood(space, row[None]).steps(row, np.random.default_rng(0)).ravel())
    assert tried >= {0, 498, 499, 501, 502, 999}
    assert len(tried) <= 30


def test_a_repair_keeps_the_step_and_meets_the_rule():
    step = np.array([[0, 1, 0, 0, 1]], np.int32)
    assert texts(Neighbourhood(SPACE, POOL).repaired(ROW, step, np.random.default_rng(0))) == ["01011"]


def test_a_crossover_takes_adjacent_columns_from_the_pool():
    space, zeros = Space(tuple(map(Option, "abc"))), np.zeros((1, 3), np.int32)
    crossed = Neighbourhood(space, zeros + 1).crossovers(zeros, np.random.default_rng(0))
    assert set(texts(crossed)) == {"100", "010", "001", "110", "011", "111"}
