"""The page of `history`, which is tested here to share the browser."""

from dataclasses import replace

import perfluence
from perfluence.tracking.page import history_page
from perfluence.tracking.timeline import default_and_best
from tests.reporting.samples import carried, text_of
from tests.tracking.test_tables import planted, zstd_cached


def test_it_leads_with_what_is_open_and_keeps_a_subject_as_text(open_page):
    frame = planted(lambda at, row: 1.3 if at >= 20 and zstd_cached(row) else 1, workloads=("read", "write"))
    page = open_page(
        history_page(replace(perfluence.history(frame), subjects={"r20": "<b>Search</b> harder"}))
    )
    assert "when cache is on and codec = zstd, since r20 <b>Search</b> harder" in page.inner_text(".facts")
    assert page.locator("figure").count() == 5  # the timeline, two curves, and two workloads


def test_a_version_in_which_no_run_worked_is_on_the_timeline_with_its_whole_name():
    frame = planted(lambda at, row: None if at == 7 else 1, versions=12)
    html = history_page(perfluence.history(frame.assign(version="release-2024-" + frame["version"])))
    cells, crosses = carried(html)["figures"][0]["data"]
    assert crosses["x"] == [7] and [at for at, value in enumerate(cells["z"][0]) if value is None] == [7]
    assert cells["text"][0][7] == "release-2024-r7<br>no run worked"
    assert "No run worked in 1 version: release-2024-r7." in text_of(html)


def test_the_best_gives_way_when_it_gets_slower():
    """lz4 takes 5 s, and the default's codec 6 s."""
    frame = planted(
        lambda at, row: 1.5 if at >= 20 and row["codec"] == "lz4" else 1, noise=0, speeds=(0.9, 1.1)
    )
    (own,) = default_and_best(perfluence.history(frame).courses[0]).values()
    assert [round(own.best[at] / own.default[at], 2) for at in (0, -1)] == [0.83, 1.0]
