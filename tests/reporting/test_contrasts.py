"""Differences between measured configurations, where there is no model."""

from pathlib import Path


def test_equal_values_without_noise_are_no_difference(cli):
    Path("runs.csv").write_text("a,b,time\n" + "0,0,1\n0,1,1\n1,0,2\n1,1,2\n" * 2)
    text = cli("report", "runs.csv", "--options", "a,b").out
    assert "a from off to on: +100 %" in text and "b from" not in text
