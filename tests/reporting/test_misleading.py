"""Planted tables on which an average, a best value or a percentage would give the wrong idea."""

import itertools
import re
from dataclasses import replace

import numpy as np
import pandas
import pytest

from perfluence.core.metric import MEMORY, TIME
from perfluence.data.dataset import Dataset
from perfluence.formats.study.options import read_options
from perfluence.reporting.analysis.analyser import analyse
from perfluence.reporting.api import report
from perfluence.reporting.page import render
from perfluence.reporting.wording import summary
from perfluence.reporting.wording.history import what_changed
from tests.reporting.samples import analysis_of, carried, every_configuration, text_of

OPTIONS = {"a": (0, 1), "b": (0, 1), "k": (1, 2, 3, 4)}


def said(analysis):
    return "\n".join(summary.lines(analysis))


def test_a_pure_interaction_is_told_by_its_range_and_not_by_its_mean():
    analysis = analysis_of(lambda row: 1 + (row["a"] != row["b"]), OPTIONS)
    assert re.search(r"a from off to on: -50 % to \+(99|100|101) % depending", said(analysis))
    (span,) = (one for one in carried(render(analysis))["figures"][0]["data"] if one["name"] == "usual range")
    assert span["x"][:2] == pytest.approx([-50, 100], abs=2)


def test_a_number_that_turns_round_says_what_its_far_end_does():
    options = {"threads": (1, 2, 4, 8, 16), "a": (0, 1), "b": (0, 1)}
    lines = said(analysis_of(lambda row: 8 / row["threads"] + row["threads"] / 3, options))
    assert re.search(r"threads from 1 to 4: -(60|59)[.\d]* % .*\(from 1 to 16: -30 %\)", lines)
    assert re.search(r"Best +threads = 4\. Less important: a o\w+, b o\w+\.", lines)


def test_a_conditional_option_says_where_it_applies_and_where_it_stood():
    rows = [("zstd", level) for level in (1, 5, 9)] + [("none", None), ("lz4", None)]
    frame = pandas.DataFrame(
        {"codec": codec, "level": level, "crc": crc, "time": (level or 2) * (1 + crc / 5)}
        for (codec, level), crc in itertools.product(rows, (0, 1))
    )
    analysis = report(frame, options=["codec", "level", "crc"]).analysis
    assert re.search(r"level from 1 to 9: .*\(only when codec == 'zstd'\)", said(analysis))
    assert re.search(r"codec from zstd to \w+: .*\(level, where it applies, stays at 1\)", said(analysis))
    assert "holds(" not in text_of(render(analysis))


@pytest.mark.parametrize(
    ("repeat", "expected"),
    [
        (3, "No configuration is clearly better than the median"),
        (1, "may be luck, since no run was repeated"),
    ],
)
def test_the_best_of_pure_noise_is_no_advice(repeat, expected):
    lines = said(analysis_of(lambda _: 1, OPTIONS, noise=0.1, repeat=repeat))
    assert expected in lines and "go by the measurements" not in lines


@pytest.mark.parametrize(
    ("gain", "advice"), [(0.02, "The default: no other"), (0.5, "Change from the default: a on")]
)
def test_without_a_model_only_a_gain_beyond_the_noise_is_worth_a_change(gain, advice):
    space = read_options({"a": {"values": [False, True], "default": False}})
    times = np.outer([1, 1 - gain], [0.95, 1, 1.05]).ravel()
    assert advice in said(analyse(Dataset.of(space, np.repeat([[0], [1]], 3, axis=0), {TIME: times})))


@pytest.mark.parametrize(("cost", "is_doubted"), [(0.0, True), (1.0, False)])
def test_a_front_against_mere_noise_is_doubted(cost, is_doubted):
    space = read_options({"k": [1, 2, 3, 4]})
    k = np.repeat(every_configuration(space), 3, axis=0)
    noise = np.tile([0.95, 1, 1.05], 4)
    values = {TIME: (1.0 + k[:, 0]) * noise, MEMORY: (5 - (0.01 + cost) * k[:, 0]) * noise}
    page = text_of(render(analyse(Dataset.of(space, k, values))))
    assert ("noise alone could explain the line's span in memory" in page) == is_doubted


def test_one_option_at_a_time_shows_its_effects_without_a_model():
    space = read_options({name: [False, True] for name in "abcdef"})
    codes = np.repeat(np.eye(7, 6, dtype=np.int32), 3, axis=0)
    times = (1 + 2 * codes[:, 2] - 0.3 * codes[:, 4]) * np.tile([0.99, 1, 1.01], 7)
    lines = said(analyse(Dataset.of(space, codes, {TIME: times})))
    assert re.findall(r"(\w) from off to on: (\S+) %", lines) == [("c", "+200"), ("e", "-30")]
    assert "mere noise" not in lines


def test_a_promise_beyond_the_measured_values_says_so():
    space = read_options({"k": list(range(1, 13))})
    codes = np.arange(2, 12)[:, None]
    lines = said(analyse(Dataset.of(space, codes, {TIME: 1.0 + codes[:, 0]})))
    assert "Worth measuring" in lines and "That lies outside the measured values of k" in lines


def test_an_option_that_causes_failures_is_not_called_less_important():
    lines = said(analysis_of(lambda row: None if row["a"] else row["k"], OPTIONS))
    assert "a off, k = 1. Less important: b" in lines


def test_failures_in_some_versions_and_workloads_are_not_told_of_all_their_pairs():
    def time(row):
        return None if row["a"] and (row["version"], row["workload"]) in (("v1", "x"), ("v2", "y")) else 1

    analysis = analysis_of(time, OPTIONS, version=("v1", "v2"), workload=("x", "y"))
    assert "Runs fail when a is on, in v1 on x and v2 on y." in said(analysis)


def test_differences_across_zero_or_of_percentages_are_no_percentages():
    lines = said(
        analysis_of(lambda row: 3 * row["k"] - 6 * row["a"] - 4, OPTIONS, metric="skew (ms)", noise=0)
    )
    assert "-7 ms, 9 ms below the median" in lines
    lines = said(analysis_of(lambda row: 10 * row["a"] * row["k"], OPTIONS, metric="misses (%)", noise=0))
    assert "+15 points overall, but 0 points to +30 points" in lines and "10 points below the median" in lines


def test_failures_now_and_then_are_not_told_as_certain():
    runs = itertools.count()
    lines = said(analysis_of(lambda row: None if next(runs) < 16 and row["a"] else row["k"], OPTIONS))
    assert "Runs fail when a is on, though not always: 8 of 24 did." in lines
    assert "The best of the 8 that never failed" in lines


def test_a_tables_outliers_are_named():
    runs = itertools.count()
    analysis = analysis_of(lambda row: row["k"] * (50 if next(runs) == 5 else 1), OPTIONS)
    for text in (said(analysis), text_of(render(analysis))):
        assert "Outliers: in 1 of 48 runs" in text


@pytest.mark.parametrize("last", [1, 2])
def test_another_metrics_regression_is_told_only_while_it_is_open(last):
    rng = np.random.default_rng(0)
    frame = pandas.DataFrame(
        {"a": a, "k": k, "version": f"v{at}", "time": k, "memory": (1, 2, last)[at] ** a}
        for a, k, at, _ in itertools.product((0, 1), (1, 2, 3), range(3), range(3))
    )
    frame[["time", "memory"]] = frame[["time", "memory"]] * rng.lognormal(0, 0.001, (len(frame), 2))
    analysis = report(frame, options=["a", "k"]).analysis
    lines = "\n".join(map(str, what_changed(analysis, analysis.views[0].metric, None, 3)))
    assert bool(re.search(r"v0 → v1: memory \+(100|99).* when a is on; still open", lines)) == (last == 2)
    assert ("memory" in lines) == (last == 2)


def test_the_page_holds_no_absolute_path():
    data = analysis_of(lambda row: row["k"], {"k": (1, 2)}).data
    page = text_of(render(analyse(replace(data, source="/home/ada/brotli/runs.csv"))))
    assert "Source brotli/runs.csv" in page and "ada" not in page
