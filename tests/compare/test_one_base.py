"""`check` and `changes` read a table's noise, zeros and failures alike."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import perfluence


def both(rows, *columns):
    """The findings of `check` and those of `changes`."""
    table = pd.DataFrame(rows, columns=["cache", "version", "time", *columns])
    changes = perfluence.changes(table, options=["cache"])
    return perfluence.check(table, options=["cache"]).findings, changes.pairs[0].findings


def test_a_deviation_without_its_number_of_runs_counts_as_three_runs():
    rows = [(1, "v1", 1.0, 0.02), (1, "v2", 1.5, 0.02)]
    margin = stats.t.ppf(0.975, 2 + 2) * 0.02 * np.sqrt(2)
    (gate,), _ = both(rows, "time.deviation")
    assert (gate.low, gate.high) == pytest.approx(1.5 * np.exp([-margin, margin]) - 1)


@pytest.mark.parametrize(
    ("after", "found"), [((3.0, 3.1, 2.9), True), ((300, 450, 700), True), ((0.0, 0.0, 3.0), False)]
)
def test_a_step_from_zero_needs_the_same_evidence(after, found):
    rows = [(0, version, time) for version in ("v1", "v2") for time in (1.0, 1.01, 0.99)]
    rows += [(1, "v1", 0.0)] * 3 + [(1, "v2", time) for time in after]
    for findings in both(rows):
        assert [(each.when, each.worse, each.change) for each in findings] == [
            ({"cache": [1]}, True, None)
        ] * found


@pytest.mark.parametrize(("broken", "kind"), [("v2", "newly-failing"), ("v1", "newly-passing")])
def test_a_change_of_status_is_the_same_finding(broken, kind):
    rows = [
        (cache, version, *((None, "failed") if cache and version == broken else (time, "ok")))
        for cache in (0, 1)
        for version in ("v1", "v2")
        for time in (1.0, 1.01, 0.99)
    ]
    for findings in both(rows, "status"):
        assert [(each.when, each.kind) for each in findings] == [({"cache": [1]}, kind)]


def test_a_doubtful_step_from_zero_stands_in_the_way_of_a_pass():
    table = pd.DataFrame({"version": ["v1"] * 3 + ["v2"] * 3, "time": [0, 0, 0, 0, 0, 3.0], "cache": 1})
    assert [doubt.kind for doubt in perfluence.check(table).doubts] == ["unconfirmed"]
    assert perfluence.check(table, base="v2", head="v1").verdict == "pass"


@pytest.mark.parametrize("seed", range(5))
def test_cases_that_fall_to_zero_hide_no_slowdown_of_the_others(seed):
    rng, rows = np.random.default_rng(seed), []
    for cache, level, version, _ in itertools.product((0, 1), range(8), ("v1", "v2"), range(3)):
        factor = 1 if version == "v1" else 0 if level < 2 else 1 + 0.12 * cache
        rows.append((cache, level, version, factor * np.exp(0.02 * rng.normal())))
    table = pd.DataFrame(rows, columns=["cache", "level", "version", "time"])
    for findings in perfluence.check(table).findings, perfluence.changes(table).pairs[0].findings:
        worse = [(each.when["cache"], each.change) for each in findings if each.worse]
        assert worse == [([1], pytest.approx(0.12, abs=0.03))]
        assert [(each.when, each.change) for each in findings if not each.worse] == [({"level": [0, 1]}, -1)]
