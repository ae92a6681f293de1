import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest, kendalltau, sem, t

from perfluence.compare.changes.agreement import by_workload
from perfluence.compare.changes.result import Pair
from perfluence.compare.finding import Finding, FindingKind
from perfluence.core.metric import TIME
from perfluence.core.types import INACTIVE
from perfluence.data.dataset import Dataset
from perfluence.formats.csv_writer import write_dataset
from perfluence.reporting.analysis.analyser import analyse
from perfluence.reporting.analysis.over_time import with_history
from perfluence.reporting.page import render
from perfluence.spaces.condition import Condition
from perfluence.spaces.option import Option
from perfluence.spaces.space import Space
from perfluence.stats.estimates import tau_interval
from tests.reporting.samples import carried, rich_analysis, rich_page, text_of

SPACE = Space(tuple(Option(name, default=0, default_stated=True) for name in ("cache", "crc", "sync", "log")))
# What each option multiplies the time by, in each version. The first version lacks `sync`.
FACTORS = np.array([[3.0, 1.5, 1.0, 1.0], [3.0, 1.5, 1.2, 1.0], [3.0, 6.0, 1.2, 1.0]])


@pytest.fixture(scope="module")
def data():
    version, *switches = np.repeat(list(itertools.product(range(3), *[range(2)] * 4)), 3, axis=0).T
    codes = np.column_stack(switches).astype(np.int32)
    times = (FACTORS[version] ** codes).prod(axis=1) * np.random.default_rng(0).lognormal(0, 0.01, len(codes))
    codes[version == 0, 2] = INACTIVE
    return Dataset.of(SPACE, codes, {TIME: times}, versions=("1.0", "1.1", "1.2"), version=version)


@pytest.fixture(scope="module")
def analysis(data):
    return analyse(data)


def test_terms_change_rank_as_planted(analysis):
    terms = analysis.to_json()["views"][0]["term_ranks"][:3]
    ranks = {term["when_text"]: [rank and rank["rank"] for rank in term["ranks"]] for term in terms}
    assert ranks == {"crc is on": [2, 2, 1], "cache is on": [1, 1, 2], "sync is on": [None, 3, 3]}
    assert [rank["effect"]["value"] for rank in terms[0]["ranks"]] == pytest.approx([0.5, 0.5, 5], rel=0.03)
    assert all(rank["highest"] == rank["lowest"] for rank in terms[0]["ranks"])


def test_the_default_has_a_line_also_where_a_version_lacks_an_option(data, analysis):
    for version, level in enumerate(analysis.to_json()["views"][0]["trend"]["default"]):
        runs = data.values["time"][(data.version == version) & (data.codes <= 0).all(axis=1)]
        expected = t.interval(0.95, len(runs) - 1, runs.mean(), sem(runs))
        assert (level["low"], level["high"]) == pytest.approx(expected)
    assert version == 2
    traces = {trace.get("name"): trace for f in carried(render(analysis))["figures"] for trace in f["data"]}
    assert traces["default"]["y"] == pytest.approx([1, 1, 1], rel=0.03)
    assert traces["either"]["y"][1] == pytest.approx(50, abs=13)  # those with crc


def test_tau_s_interval_holds_the_truth():
    rng, held = np.random.default_rng(0), 0
    for _ in range(200):
        # For normal values with a correlation of sin(π τ / 2), Kendall's tau is τ.
        old, new = rng.multivariate_normal([0, 0], [[1, 0.5**0.5], [0.5**0.5, 1]], 30).T
        found = tau_interval(kendalltau(old, new).statistic, 30)
        held += found.low <= 0.5 <= found.high
    assert 180 <= held <= 198
    assert tau_interval(1.0, 10).low < 0.95 and tau_interval(1.0, 3).low == -1


def test_precision_and_recall_of_each_workload_by_hand():
    codes = np.array(list(itertools.product(range(2), repeat=4)))
    cache = Finding(Condition.of({"cache": [1]}), "time", FindingKind.SHIFT, worse=True)
    wrong = replace(cache, condition=Condition.of({"cache": [0], "crc": [1]}))
    direction = codes[:, 0].copy()
    direction[:2] = -1
    pair = Pair("a", "b", "busy", codes, np.zeros(16), direction, None, (cache, wrong))
    busy, quiet = by_workload(
        SPACE, [pair, replace(pair, workload="quiet", direction=0 * direction, findings=())]
    )
    assert (busy.precision.value, busy.recall.value, quiet.precision, quiet.recall) == (0.5, 0.8, None, None)
    assert (busy.recall.low, busy.recall.high) == pytest.approx(binomtest(8, 10).proportion_ci())
    assert [each.workload for each in rich_analysis().changes["time"].by_workload] == ["small", "large"]
    assert "Precision and recall by workload" in text_of(rich_page())


def test_the_report_says_what_was_documented(cli, tmp_path, data):
    write_dataset(tmp_path / "t.csv", data.take(data.version > 0))
    (tmp_path / "NEWS").write_text("## 1.2\n- <b>crc</b> is slower\n")
    assert cli("report", "t.csv", "--changelog", "NEWS", "-o", "NEWS").code == 2
    result = cli("report", "t.csv", "--changelog", "NEWS", "--json").json
    assert result["changes"]["time"]["pairs"][0]["findings"][0]["documentation"]["verdict"] == "documented"
    page = text_of((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert "documented changelog 1.2: <b>crc</b> is slower" in page


def test_terms_that_predict_worse_than_a_guess_are_not_ranked(data, analysis):
    view = replace(analysis.views[0], ranked_terms=())
    terms = view.learned.explanation
    poor = replace(terms, held_out=terms.held_out._replace(predicted=30 * terms.held_out.predicted))
    changes = analysis.changes["time"]
    assert with_history(view, data, {}, changes).ranked_terms
    view = replace(view, learned=replace(view.learned, explanation=poor))
    assert not with_history(view, data, {}, changes).ranked_terms
