"""What every learner must do."""

import json
from functools import cache

import numpy as np
import pytest

from perfluence.cli.learning import LEARNER_NAMES
from perfluence.core.errors import InputError
from perfluence.data.dataset import Dataset
from perfluence.learning.examples import Examples
from perfluence.learning.learners import LEARNERS
from perfluence.learning.model import fit
from perfluence.learning.model_file import model_from_stored, model_to_stored
from tests.learning.planted import SPACE, TIME, additive, every, measured, multiplicative, some, values_of

# Fixing what would be tuned keeps the slow learners quick.
QUICK = {
    "boosting": {"trees": 25, "depth": 3, "rate": 0.3},
    "forest": {"trees": 8, "columns": 0.7},
    "mlp": {"penalty": 0.03, "layers": 2, "width": 8},
    "krr": {"gamma": 0.3},
    "svr": {"gamma": 0.3},
}
ALL = every(SPACE)
each_learner = pytest.mark.parametrize("name", LEARNERS)


@cache
def model_of(name):
    return fit(measured(multiplicative, 50, 0.02), learner=name, settings=QUICK.get(name))


def predictions(name, data, seed=0):
    return LEARNERS[name].fit(Examples.of(data), QUICK.get(name, {}), seed).predict(SPACE, ALL).value


@each_learner
def test_beats_the_baseline_and_knows_by_how_much(name):
    model, truth = model_of(name), values_of(SPACE, ALL, multiplicative)
    predicted, low, high = model.predict(ALL)
    assert 100 * np.abs(predicted / truth - 1).mean() < model.baseline_error.value / 2
    assert model.error.low <= model.error.value <= model.error.high < model.baseline_error.value
    assert ((low <= predicted) & (predicted <= high)).all()
    assert np.mean((low <= truth) & (truth <= high)) >= 0.85


@each_learner
def test_survives_its_file_unchanged(name):
    model = model_of(name)
    loaded = model_from_stored(json.loads(json.dumps(model_to_stored(model), allow_nan=False)))
    np.testing.assert_allclose(loaded.predict(ALL), model.predict(ALL), rtol=1e-9)
    assert loaded.to_json() == model.to_json()


@each_learner
def test_the_seed_decides_everything(name):
    again = predictions(name, measured(multiplicative, 50, 0.02))
    np.testing.assert_allclose(again, model_of(name).predict(ALL).predicted, rtol=1e-6)


@each_learner
def test_takes_zero_and_negative_values(name):
    def shifted(**options):
        return additive(**options) - 13

    truth = values_of(SPACE, ALL, shifted)
    assert truth.min() < 0
    assert 0 in truth
    assert np.abs(predictions(name, measured(shifted, 50)) - truth).mean() < truth.std() / 2


@each_learner
@pytest.mark.parametrize("value", [0.0, 7.0])
def test_three_equal_values_are_predicted_everywhere(name, value):
    data = Dataset.of(SPACE, some(SPACE, 3), {TIME: np.full(3, value)})
    model = fit(data, learner=name, settings=QUICK.get(name))
    np.testing.assert_allclose(model.predict(ALL), value, atol=1e-6)
    assert model.explanation.terms == ()


@each_learner
def test_refuses_an_unknown_setting_and_is_named_in_the_help(name):
    with pytest.raises(InputError, match="no setting 'colour'"):
        fit(measured(additive), learner=name, settings={"colour": "red"})
    assert name in LEARNER_NAMES.replace(",", "").split()


def test_stored_trees_predict_as_scikit_learn_does():
    from sklearn.ensemble import RandomForestRegressor

    from perfluence.learning.learners.trees import Trees

    rng = np.random.default_rng(0)
    rows, new = rng.integers(5, size=(2, 80, 4)) / 4
    forest = RandomForestRegressor(5, random_state=0).fit(rows, rng.random(80))
    np.testing.assert_allclose(Trees.of(forest.estimators_, 0.2)(new), forest.predict(new), atol=1e-8)


def test_the_network_weakens_inputs_that_do_not_matter():
    from perfluence.learning.learners.network import _network

    rows = np.random.default_rng(0).integers(2, size=(80, 8)).astype(float)
    with pytest.warns(UserWarning, match="converge"):
        network = _network(rows, 2 * rows[:, 0] * rows[:, 1], {"width": 8, "layers": 2, "penalty": 0.1}, 0)
    assert np.flatnonzero(np.abs(network.layers[0][0]).sum(axis=1)).tolist() == [0, 1]
