import pytest

from perfluence.compare.changes.comparison import history
from perfluence.spaces.condition import Condition
from tests.compare.changes.planting import EVERYTHING, measured, when

CACHE, ZSTD = when(cache=[1]), when(codec=["zstd"])


def test_when_regressions_came_and_were_mended():
    versions = {}, {CACHE: 1.4}, {CACHE: 1.25}, {ZSTD: 1.3}, {ZSTD: 1.3}
    result = history(measured(*versions))
    lives = [(each.finding.condition, each.came, each.mended) for each in result.regressions]
    assert lives == [(CACHE, "1.1", "1.3"), (ZSTD, "1.3", None)]
    assert not result.drifts
    trace = next(each for each in result.traces if each.condition == CACHE)
    assert trace.changes[:2] == pytest.approx([0.4, 1.25 / 1.4 - 1], abs=0.02)


def test_drift_that_no_pair_shows():
    result = history(measured(*({CACHE: 1.006**step} for step in range(13))))
    (drift,) = result.drifts
    assert (drift.finding.condition, drift.old, drift.new) == (CACHE, "1.0", "1.12")
    assert drift.finding.change == pytest.approx(1.006**12 - 1, abs=0.02)
    assert not any(pair.findings for pair in result.pairs)


def test_a_steady_program_has_no_drift_and_its_best_stays():
    result = history(measured(*[{}] * 8))
    assert not result.drifts
    assert not any(pair.best_move for pair in result.pairs)


def test_the_cost_of_staying_on_the_old_best():
    # Eight threads take a quarter of the time and four a third, until eight become twice as slow.
    codes = EVERYTHING[(EVERYTHING[:, :5] == 0).all(axis=1) & (EVERYTHING[:, 6] == 0)]
    move = history(measured({}, {when(threads=[8]): 2}, codes=codes, noise=0.005)).pairs[0].best_move
    assert (move.old["threads"], move.new["threads"]) == (8, 4)
    assert move.cost == pytest.approx(0.5, abs=0.02)


def test_one_version_has_no_pairs():
    assert history(measured({Condition(): 1})).pairs == ()
