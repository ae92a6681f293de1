"""Which version a view is about, and which views get the full model."""

from dataclasses import replace

import numpy as np
import pytest

from perfluence.core.metric import CPU, TIME, Metric
from perfluence.core.types import INACTIVE
from perfluence.data.dataset import Dataset
from perfluence.reporting.analysis.analyser import analyse
from perfluence.reporting.analysis.plan import Subject, full_models, with_full_model
from perfluence.reporting.page import render
from perfluence.reporting.wording import summary
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.space import Space
from tests.reporting.samples import text_of

COST, SPEED = Metric("cost"), Metric("speed")
SPACE = Space((Option("level", Kind.NUMBER, tuple(range(1000))), Option("size", Kind.NUMBER, (1, 2))))


def runs(configurations, slope=1.0):
    levels = np.arange(configurations)
    values = dict.fromkeys((COST, TIME, CPU, SPEED), 1 + slope * levels)
    return Dataset.of(SPACE, np.column_stack([levels, 0 * levels]), values)


@pytest.mark.parametrize(
    ("workloads", "configurations", "expected"),
    [
        (2, 40, [2, 1, 1, 2]),
        (12, 40, [12, 0, 0, 12]),
        (13, 40, [3, 0, 0, 3]),
        (12, 400, [3, 0, 0, 2]),
        (2, 1000, [1, 0, 0, 1]),
    ],
)
def test_the_users_metrics_get_full_models_first_and_in_turns(workloads, configurations, expected):
    data = runs(configurations)
    subjects = [Subject(metric, data) for metric in data.metrics for _ in range(workloads)]
    chosen = with_full_model(subjects)
    assert chosen == {at * workloads + each for at, count in enumerate(expected) for each in range(count)}
    assert len(chosen) == full_models(configurations, 2 * workloads)


def test_a_view_with_nothing_to_learn_takes_no_full_model():
    tables = [runs(4), runs(1000, slope=0), *[runs(1000)] * 3]
    assert with_full_model([Subject(COST, data) for data in tables]) == {2, 3}


def without_scan_in_the_newest():
    version, workload = np.repeat([[0, 0, 1, 1, 2], [0, 1, 0, 1, 0]], 2, axis=1)
    labels = {"versions": ("1", "2", "3"), "workloads": ("read", "scan")}
    codes = np.array([[0, 0], [1, 1]] * 5)
    return Dataset.of(SPACE, codes, {TIME: np.arange(1.0, 11)}, version=version, workload=workload, **labels)


def test_a_workload_that_the_newest_version_lacks_is_shown_as_last_measured():
    analysis = analyse(without_scan_in_the_newest())
    assert [(view.version, list(view.ranking.mean)) for view in analysis.views] == [
        ("3", [9, 10]),
        ("2", [7, 8]),
    ]
    sentence = "Version 3 has no runs on scan, so this is about version 2."
    assert sentence in summary.lines(analysis)
    assert sentence in text_of(render(analysis))


def test_if_it_was_measured_with_other_options_its_versions_are_named():
    data = without_scan_in_the_newest()
    codes = data.codes.copy()
    codes[-2:, 1] = INACTIVE
    assert "Versions that have it: 2, 1." in text_of(render(analyse(replace(data, codes=codes))))
