import itertools
import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime

import perfluence
from perfluence.core.errors import InputError
from perfluence.learning.borrowing import transfer
from perfluence.learning.borrowing.choice import other_runs, sources_among
from perfluence.learning.borrowing.trend import Trend
from perfluence.learning.examples import Examples
from perfluence.regression.gaussian_process.features import Features

OPTIONS = ["cache", "sync", "codec", "level", "threads"]
ALL = pd.DataFrame(
    itertools.product([0, 1], [0, 1], ["lz4", "zstd", "xz"], [1, 2, 4, 6, 9], [1, 2, 4, 8]), columns=OPTIONS
)
WORK = 1 + ALL.level * ALL.codec.map({"lz4": 0.1, "zstd": 0.3, "xz": 1.2})
TRUTH = WORK / ALL.threads**0.7 * (1 - 0.3 * ALL.cache) + 0.5 * ALL.sync
QUICK = {"settings": {"terms": 0}, "options": OPTIONS}


def measured(values, n, seed, noise=0.02, **labels):
    rng = np.random.default_rng(seed)
    rows = rng.permutation(len(ALL))[:n]
    return ALL.iloc[rows].assign(time=np.asarray(values)[rows] * np.exp(noise * rng.normal(size=n)), **labels)


def releases(old, new, n_old=60, n_new=6, seed=0):
    return pd.concat([measured(old, n_old, seed, version="1"), measured(new, n_new, seed + 100, version="2")])


def error_of(model, truth, rows=ALL):
    return 100 * np.mean(np.abs(perfluence.predict(model, rows).predicted / truth - 1))


@pytest.fixture(scope="module")
def slower():
    return perfluence.learn(releases(TRUTH, 1.3 * TRUTH), **QUICK)


def test_six_rows_suffice_for_a_version_that_is_simply_slower(slower):
    alone = perfluence.learn(releases(TRUTH, 1.3 * TRUTH), borrow=False, **QUICK)
    assert error_of(slower, 1.3 * TRUTH) < 6 < 25 < error_of(alone, 1.3 * TRUTH)
    (loan,) = slower.to_json()["borrowed"]
    assert (loan["version"], loan["configurations"], loan["share"] > 0.9) == ("1", 60, True)
    assert "from version 1 (60 configurations)" in str(slower)
    assert alone.to_json()["borrowed"] == []


def test_the_best_may_have_values_that_only_the_source_has_measured(slower):
    best = dict(perfluence.best(slower).configuration)
    assert TRUTH[(pd.Series(best)[OPTIONS] == ALL).all(axis=1)].item() < 1.15 * TRUTH.min()


def test_a_change_in_one_option_is_found():
    new = TRUTH * (1 + 0.5 * ALL.cache)
    assert error_of(perfluence.learn(releases(TRUTH, new, n_new=10), **QUICK), new) < 6


@pytest.mark.parametrize("seed", range(2))
def test_an_unrelated_source_costs_next_to_nothing(seed):
    data = releases(np.random.default_rng(seed).permutation(TRUTH), TRUTH, n_new=16, seed=seed)
    learned, alone = (perfluence.learn(data, borrow=borrow, **QUICK) for borrow in (True, False))
    assert error_of(learned, TRUTH) < 1.1 * error_of(alone, TRUTH)
    assert any("nothing is borrowed" in note for note in learned.notes)


def test_a_source_with_the_same_rows_does_not_flatter_the_error():
    old = measured(TRUTH, 14, 3, noise=0, version="1")
    learned = perfluence.learn(pd.concat([old, old.assign(version="2", time=2 * old.time)]), **QUICK)
    assert learned.to_json()["error_where_known"] < 3
    assert learned.error > 0.5 * error_of(learned, 2 * TRUTH) > 5
    found = perfluence.predict(learned, ALL)
    assert np.mean((found.low <= 2 * TRUTH) & (found.high >= 2 * TRUTH)) > 0.75


def test_the_related_workload_is_picked_and_any_sign_or_scale_will_do():
    shuffled = np.random.default_rng(0).permutation(TRUTH)
    parts = [(shuffled, 40, "a"), (TRUTH - 2, 60, "b"), (500 * TRUTH - 900, 10, "c")]
    data = pd.concat([measured(values, n, n, noise=0, workload=name) for values, n, name in parts])
    learned = perfluence.learn(data, workload="c", **QUICK)
    assert learned.to_json()["borrowed"][0]["workload"] == "b"
    assert (
        np.mean(np.abs(perfluence.predict(learned, ALL).predicted - parts[2][0])) < 0.15 * parts[2][0].std()
    )


def test_a_prior_may_have_fewer_options_more_options_and_more_values(cli, tmp_path):
    turbo = np.random.default_rng(0).random(len(ALL)) < 0.3
    prior = measured(TRUTH - 0.5 * ALL.sync, 90, 1).drop(columns="sync")
    prior.assign(turbo=1 * turbo[:90], time=prior.time / (1 + 2 * turbo[:90])).to_csv(
        "prior.csv", index=False
    )
    truth = 2 * (TRUTH - 0.5 * ALL.sync) * (1 + ALL.sync)
    measured(truth, 16, 2).query("codec != 'xz'").to_csv("new.csv", index=False)
    outcome = cli("learn", "new.csv", "--prior", "prior.csv", "-o", "model.json")
    assert "prior.csv lacks sync" in outcome.err
    assert "prior.csv also varies turbo" in outcome.err
    assert error_of(tmp_path / "model.json", truth) < 15


def test_the_file_gives_the_same_answers(slower, tmp_path):
    slower.save(path := tmp_path / "model.json")
    before, after = (perfluence.predict(model, ALL).to_pandas() for model in (slower, path))
    pd.testing.assert_frame_equal(before, after)
    document = json.loads(path.read_text())
    assert document["format"] == 3
    document["borrowed"]["trend"][0] = []
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match="damaged"):
        perfluence.predict(path, ALL)


@pytest.mark.parametrize(
    ("prior", "more", "message"),
    [
        (measured(TRUTH, 20, 0).rename(columns={"time": "tiem"}), {}, "no metric 'time'"),
        (measured(TRUTH, 20, 0).rename(columns={name: f"x{name}" for name in OPTIONS}), {}, "varies none"),
        (measured(TRUTH, 20, 0).assign(time=2.5), {}, "time never varies"),
        (measured(TRUTH, 20, 0), {"borrow": False}, "contradicts --no-borrow"),
        (measured(TRUTH, 20, 0), {"learner": "cart"}, "cart does not borrow"),
    ],
)
def test_a_useless_prior_is_refused(prior, more, message):
    with pytest.raises(InputError, match=message):
        perfluence.learn(measured(TRUTH, 8, 1), prior=prior, options=OPTIONS, **more)


def test_the_gradient_agrees_with_differences():
    data = perfluence.load(releases(TRUTH, TRUTH * (1 + ALL.cache), n_old=30, n_new=12), options=OPTIONS)
    ours = Examples.of(data.select(version="2"))
    trend, unit = Trend.of(ours, sources_among(other_runs(data, "2", None), ours))
    posterior = transfer._Posterior(ours, Features.of(ours.space, ours.codes), trend, unit)
    numbers = 0.5 * np.random.default_rng(0).normal(size=posterior._prior.size + 3)
    expected = approx_fprime(numbers, lambda at: posterior.cost(at)[0], 1e-6)
    assert posterior.cost(numbers)[1] == pytest.approx(expected, abs=2e-3)


def test_a_prior_that_holds_the_same_runs_is_named_or_refused(tmp_path):
    full = measured(TRUTH, 40, 1, noise=0.2)
    notes = perfluence.learn(full[:8], prior=full, test=full, **QUICK).notes
    assert [note[:8] for note in notes if "the very same values" in note] == ["the data", "the test"]
    full.to_csv(path := tmp_path / "runs.csv", index=False)
    with pytest.raises(InputError, match="the data itself"):
        perfluence.learn(path, prior=str(path))


def test_values_that_are_spelled_otherwise_are_noted_and_not_adopted():
    prior = measured(TRUTH, 30, 2)
    learned = perfluence.learn(
        measured(TRUTH, 6, 1), prior=prior.assign(codec=prior.codec.str.upper()), **QUICK
    )
    assert sum("has no codec = " in note for note in learned.notes) == 1
    assert set(learned.model.space["codec"].values) <= set(ALL.codec)
    learned = perfluence.learn(measured(TRUTH, 6, 1), prior=prior.replace({"zstd": "zstandard"}), **QUICK)
    assert any("has no codec = zstd, so" in note for note in learned.notes)


def test_a_prior_with_many_versions_does_not_crowd_out_the_next():
    shuffled = np.random.default_rng(0).permutation(TRUTH)
    many = pd.concat([measured(shuffled, 4, at, version=str(at)) for at in range(8)])
    learned = perfluence.learn(measured(2 * TRUTH, 6, 20), prior=[many, measured(TRUTH, 60, 2)], **QUICK)
    assert learned.to_json()["borrowed"][0]["configurations"] == 60
    assert not any("the very same values" in note for note in learned.notes)


def test_a_prior_that_a_large_model_passes_over_is_noted(monkeypatch):
    for module in ("model", "api.learn"):
        monkeypatch.setattr(f"perfluence.learning.{module}.MOST_OWN", 4)
    learned = perfluence.learn(measured(TRUTH, 5, 1), prior=measured(TRUTH, 20, 2), **QUICK)
    assert (learned.to_json()["borrowed"], "--prior is not used" in learned.notes[0]) == ([], True)


def test_best_warns_of_what_failed_in_a_source(tmp_path):
    data = releases(TRUTH, TRUTH, n_old=80, n_new=8, seed=1)
    fails = (data.threads == 8) & (data.cache == 1)
    data = data.assign(status=np.where(fails, "failed", "ok"), time=data.time.mask(fails))
    rules = "\n".join(f"{name} = {json.dumps(ALL[name].unique().tolist())}" for name in OPTIONS)
    (space := tmp_path / "space.toml").write_text(f"[options]\n{rules}")
    learned = perfluence.learn(data[~fails | (data.version == "1")], space=space, settings={"terms": 0})
    for require, warns in (("threads == 8 and cache == 1", True), ("threads == 4", False)):
        notes = perfluence.best(learned, require=require).notes
        assert any("timed out in version 1" in note for note in notes) == warns
