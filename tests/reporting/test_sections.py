"""What the sections on versions, failures and noise say, and the units in their titles."""

from dataclasses import replace

import numpy as np
import pytest

from perfluence.core.metric import Metric
from perfluence.data.details import Caution, Details
from perfluence.measure.health import outliers_by_workload
from perfluence.pages import columns, style
from perfluence.pages.blocks import Table, Text
from perfluence.reporting.sections.reliability import reliability
from perfluence.reporting.sections.versions import versions
from perfluence.reporting.wording.history import what_changed
from perfluence.reporting.wording.reliability import failures_in_words, warnings_for
from tests.reporting.samples import analysis_of, rich_analysis


def said(blocks):
    return " ".join(block.text for block in blocks if isinstance(block, Text))


def test_open_regressions_come_first_by_what_is_left_of_them():
    factors = {
        "a": (1, 2, 1.2, 1.2, 1.2),
        "b": (1, 1, 1, 1.4, 1.4),
        "c": (1, 1, 3, 1, 1),
        "d": (1, 1, 1, 1, 1.1),
    }
    analysis = analysis_of(
        lambda row: factors.get(row["mode"], (1,) * 5)[int(row["version"][1])],
        {"mode": tuple("abcdef"), "cache": (0, 1)},
        version=("v0", "v1", "v2", "v3", "v4"),
    )
    view = analysis.views[0]
    headline, *lines = map(str, what_changed(analysis, view.metric, None, 2))
    assert headline.endswith("1 of the regressions was mended. The largest of the 3 that are still open:")
    assert lines[0].endswith("when mode = b; still open") and "when mode = a; partly mended" in lines[1]
    worse, better, *_ = (block for block in versions(analysis, view) if isinstance(block, Table))
    assert dict(worse.saved)["when"] == [f"mode = {name}" for name in "badc"]
    assert dict(worse.saved)["state"][-1] == "mended in v3" and better.total == 2
    (left,) = (one.remaining for one in analysis.changes["time"].regressions if one.remaining)
    assert left.low < 0.2 < left.high < 0.3


def test_failures_are_those_of_the_workload_and_named_as_the_changes_name_them():
    def time(row):
        breaks = (row["version"], row["workload"], row["codec"], row["level"]) == ("v1", "write", "lz4", 9)
        return None if breaks else 1.0

    options = {"codec": ("none", "lz4", "zstd"), "cache": (0, 1), "level": (1, 5, 9)}
    analysis = analysis_of(time, options, version=("v0", "v1"), workload=("write", "read"))
    assert list(failures_in_words(analysis, "write")) == [
        "Of 108 runs, 6 failed.",
        "Runs fail when codec = lz4 and level = 9, in v1.",
    ]
    texts = {view.workload: said(reliability(analysis, view)) for view in analysis.views}
    assert texts["write"].startswith("Of 108 runs, 6 failed.")
    assert texts["read"].startswith("No run failed or timed out on read. Runs failed or timed out on write.")


def test_warnings_and_noise_are_those_of_the_metric_and_workload():
    times = np.tile([1.0, 1.01, 0.99], 4)
    times[-1] = 5
    found = outliers_by_workload(times, np.repeat(range(4), 3), np.repeat([0, 1], 6), "time")
    assert list(found) == [1] and "in 1 of 6 runs time" in found[1].text
    general = (Caution("busy", "Busy."), Caution("short", "Short."), found[1])
    analysis = replace(
        rich_analysis(), details=Details(warnings=general, outliers={("time", "large"): found[1]})
    )
    views = {(view.metric.name, view.workload): view for view in analysis.views}
    assert {place: [one.kind for one in warnings_for(analysis, view)] for place, view in views.items()} == {
        ("time", "small"): ["busy", "short"],
        ("time", "large"): ["busy", "short", "outliers"],
        ("size", "small"): ["busy"],
        ("size", "large"): ["busy"],
    }
    assert "exactly the same size" in said(reliability(analysis, views["size", "large"]))


@pytest.mark.parametrize("name", ["latency (ms)", "latency [ms]", "latency_ms", "latency"])
def test_a_unit_in_the_name_gives_way_to_that_of_the_values(name):
    scale = style.Scale.of(Metric(name, "ms"), np.array([9000.0]))
    assert scale.axis()["title"]["text"] == "latency (s)"
    column = columns.quantities(name, [9000.0], "ms")
    assert (column.title, column.cells, column.saved) == ("latency", ["9 s"], {"latency (ms)": [9000.0]})
