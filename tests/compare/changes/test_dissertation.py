"""The published method, on the dissertation's own examples and data."""

from dataclasses import replace

import numpy as np
import pytest

from perfluence.compare.changes.agreement import agreement
from perfluence.compare.changes.comparison import history
from perfluence.compare.changes.result import Pair, PrecisionRecall
from perfluence.compare.changes.settings import Settings
from perfluence.compare.finding import Finding, FindingKind
from perfluence.compare.workloads.analysis import analyse_workloads
from perfluence.core.metric import TIME
from perfluence.data.dataset import Dataset
from perfluence.session.api.load import load
from perfluence.spaces.condition import Condition
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.space import Group, Space
from tests.compare.changes.planting import compare, measured, when


def summaries(space, codes, old, new, deviation=0.01):
    data = Dataset.of(
        space,
        np.tile(codes, (2, 1)),
        {TIME: np.array([*old, *new], float)},
        versions="ab",
        version=np.repeat([0, 1], len(old)),
    )
    return replace(
        data, repetitions=np.full(len(data), 5), deviations={"time": np.full(len(data), deviation)}
    )


def changed_terms(data, **settings):
    findings = compare(data, "a", "b", method="coefficients", settings=Settings(**settings)).findings
    return {each.condition: round(each.absolute, 6) for each in findings}


@pytest.mark.parametrize("method", ["auto", "coefficients"])
def test_twice_the_larger_deviation_and_tau_over_the_changed(method):
    space = Space((Option("n", Kind.NUMBER, tuple(range(5))),))
    data = summaries(space, np.arange(5)[:, None], [100, 200, 300, 400, 500], [102, 204.2, 300, 700, 480])
    pair = compare(data, "a", "b", method=method)
    assert pair.direction.tolist() == [0, 1, 0, 1, -1]
    assert pair.kendall_tau == pytest.approx(1 / 3)  # of three pairs, one is discordant


def test_the_correction_keeps_a_change_from_spreading_to_the_other_alternative():
    """Figure 5.5: only A changes, but A's term is the collinear one that goes."""
    options = Option("parent", mandatory=True), Option("A", parent="parent"), Option("B", parent="parent")
    space = Space(options, groups=(Group("parent", ("A", "B")),))
    for old, new in ([10, 20], [15, 20]), ([20, 10], [20, 15]):
        data = summaries(space, np.array([[1, 1, 0], [1, 0, 1]]), old, new)
        assert list(changed_terms(data).values()) == [5]
    data = summaries(space, np.array([[1, 1, 0], [1, 0, 1]]), [10, 20], [15, 20])
    mirrored = summaries(space, np.array([[1, 1, 0], [1, 0, 1]]), [20, 10], [20, 15])
    assert sorted(sorted(changed_terms(each, correction=False).values()) for each in (data, mirrored)) == [
        [-5, 5],
        [5],
    ]


def test_aligned_thresholds_follow_the_configurations():
    """Figure 5.10: 4 s exceeds twice the mean deviation, but not twice that of the slow configuration."""
    space, codes = Space((Option("A"),)), np.array([[0], [1]])
    slow, quick = summaries(space, codes, [1, 300], [1, 304]), summaries(space, codes, [1, 300], [1.1, 300])
    assert (changed_terms(slow), changed_terms(slow, threshold="aligned")) == ({when(A=[1]): 4}, {})
    assert (changed_terms(quick), changed_terms(quick, threshold="aligned")) == ({}, {Condition(): 0.1})


def test_the_threshold_can_allow_for_the_models_error():
    data = measured({}, {Condition(): 1.02}, noise=0.001)
    counts = [
        len(compare(data, "1.0", "1.1", method="coefficients", settings=Settings(threshold=each)).findings)
        for each in ("mean", "error")
    ]
    assert counts[0] > counts[1]


def test_the_ranking_of_terms():
    space, codes = Space((Option("A"), Option("B"))), np.array([[0, 0], [1, 0], [0, 1], [1, 1]])
    data = summaries(space, codes, [10, 11, 15, 16], [10, 17, 15, 22])
    assert compare(data, "a", "b", method="coefficients").term_tau == pytest.approx(1 / 3)


def test_flagging_blindly_scores_well_except_strictly():
    space, codes = Space((Option("n", Kind.NUMBER, tuple(range(10))),)), np.arange(10)[:, None]
    blind = Finding(Condition(), "time", FindingKind.SHIFT, worse=True)
    pair = Pair("a", "b", None, codes, np.zeros(10), np.array([1, -1] + [0] * 8), None, (blind,))
    assert agreement(space, [(pair, np.arange(10))]) == {
        "any_workload": PrecisionRecall(1, 1),
        "same_workload": PrecisionRecall(1, 1),
        "with_direction": PrecisionRecall(1, 0.5),
        "strict": PrecisionRecall(0.1, 0.5),
    }


def real(folder, **flags):
    files = {"space": folder / "FeatureModel.xml", "deviations": folder / "deviations.csv.xz"}
    return load(folder / "measurements.csv.xz", metric="performance", repetitions=5, **files, **flags)


@pytest.mark.parametrize(
    ("system", "old", "new", "counts", "culprit"),
    [
        ("brotli", "0.3.0", "0.4.0", (180, 29, 98), "CompressionLevel"),
        ("VP9", "v1.3.0", "v1.4.0", (3008, 1976, 1032), "Quality"),
        ("PostgreSQL", "9.0.0", "9.0.4", (864, 0, 432), "fsync"),
    ],
)
def test_published_counts(data_dir, system, old, new, counts, culprit):
    data = real(data_dir / "releases" / system)
    pair = compare(data, old, new)
    assert (pair.compared, pair.worse, pair.better) == counts
    assert culprit in pair.findings[0].condition.describe(data.space)


def test_fast_downwards_workloads(data_dir):
    data = real(
        data_dir / "workloads/FastDownward", workloads="workloads", timeout_value=1800, timeout_limit=900
    )
    result = analyse_workloads(data, pick=10)
    assert (sum(result.shown), result.changes, len(result.clusters)) == (4693, 332, 2)
    assert result.covered >= 275
    strict = history(data.take(data.workload % 14 == 0)).agreement["strict"]
    assert min(strict.precision, strict.recall) > 0.75
