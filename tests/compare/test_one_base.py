"""`check` and `changes` read a table's noise, zeros and failures alike."""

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
    ("after", "found"), [((3.0, 3.1, 2.9), True), ((0.0, 0.0, 3.0), False)], ids=["clear", "one stray run"]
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
