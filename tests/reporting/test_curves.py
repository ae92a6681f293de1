"""Curves along numeric options and numbered switches, with a predictor whose formula is known."""

import numpy as np
import pytest

from perfluence.learning.model import Prediction
from perfluence.reporting.analysis.curves import curves_of
from perfluence.reporting.analysis.result import Ranking
from perfluence.spaces.constraints.parser import parse_expression
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.space import Constraint, Group, Space

PAGES = {"page_4K": 4096, "page_512": 512, "page_1K": 1024}


def curves(space, measured, formula):
    """By option. The first of the measured configurations is the only anchor."""

    def predict(codes):
        values = np.array([formula(one) for one in space.decode(codes)], float)
        return Prediction(values, values, values)

    codes = space.encode(measured)
    ranking = Ranking(codes, predict(codes).predicted, np.zeros(len(codes)), np.ones(len(codes), int))
    return {one.option: one for one in curves_of(space, ranking, {"the best": codes[:1]}, predict, ())}


def line(curve, name="the best"):
    values, prediction = curve.lines[name]
    return dict(zip(values, prediction.predicted, strict=True))


@pytest.mark.parametrize(("parent", "name"), [(None, "page"), ("paging", "paging")])
def test_numbered_switches_make_one_curve_in_the_order_of_their_numbers(parent, name):
    options = (Option("paging"), *(Option(page, parent=parent) for page in PAGES))
    space = Space(options, groups=(Group(parent, tuple(PAGES), low=0),))
    measured = [{"paging": 1, **{page: int(page == on) for page in PAGES}} for on in (None, *PAGES)]
    found = curves(space, measured, lambda one: sum(2 * size * one[page] for page, size in PAGES.items()))
    assert list(found) == [name]
    assert list(line(found[name], "the best that has it").items()) == [
        (512, 1024),
        (1024, 2048),
        (4096, 8192),
    ]
    assert [list(column) for column in found[name].measured] == [[4096, 512, 1024], [8192, 1024, 2048]]


def test_an_option_that_a_step_makes_active_has_its_default():
    chunk = Option("chunk", Kind.NUMBER, (10, 20, 30), 20, when=parse_expression("threads > 1"))
    space = Space((Option("threads", Kind.NUMBER, (1, 2, 4)), chunk))
    measured = [{"threads": 1}, {"threads": 4, "chunk": 30}]
    found = curves(space, measured, lambda one: one["threads"] + (one["chunk"] or 0))
    assert line(found["threads"]) == {1: 1, 2: 22, 4: 24}
    assert "chunk" not in found  # measured at one value only


@pytest.mark.parametrize("rule", ["a == b", "a > 5"])
def test_there_is_no_curve_where_the_rules_leave_no_two_points(rule):
    options = tuple(Option(name, Kind.NUMBER, (1, 2)) for name in "ab")
    space = Space(options, (Constraint(parse_expression(rule)),))
    assert curves(space, [{"a": 1, "b": 1}, {"a": 2, "b": 2}], lambda one: 1) == {}


def test_a_long_range_is_thinned_and_keeps_its_ends():
    space = Space((Option("n", Kind.NUMBER, tuple(range(1, 1001))),))
    points = line(curves(space, [{"n": 5}, {"n": 9}], lambda one: -one["n"])["n"])
    assert (len(points), points[1], points[1000]) == (60, -1, -1000)
