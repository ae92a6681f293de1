"""`influence`: the dissertation's performance-influence model."""

from dataclasses import dataclass

import numpy as np

from perfluence.core.types import Codes, Json
from perfluence.learning import stored
from perfluence.learning.examples import Examples
from perfluence.learning.learners.protocol import Learner, RawPrediction, Setting, Settings
from perfluence.regression.forward_selection import (
    Form,
    InfluenceModel,
    Multiplicand,
    Product,
    Rules,
    learn_influence,
)
from perfluence.spaces.space import Space


@dataclass(frozen=True)
class Formula:
    """Its predictions are the polynomial's own, even where that is negative."""

    model: InfluenceModel

    def predict(self, space: Space, codes: Codes) -> RawPrediction:
        return RawPrediction.even(np.asarray(self.model.predict(space, codes)))

    def to_json(self) -> Json:
        return {
            "terms": [
                [[atom.option, str(atom.form), atom.value] for atom in term.atoms]
                for term in self.model.terms
            ],
            "coefficients": list(self.model.coefficients),
            "training_error": self.model.error,
        }


def _fit(examples: Examples, settings: Settings, seed: int) -> Formula:
    return Formula(learn_influence(examples.space, examples.codes, examples.values, Rules(**settings)))


def _load(data: Json, examples: Examples) -> Formula:
    terms = tuple(
        Product(tuple(Multiplicand(name, Form(form), value) for name, form, value in atoms))
        for atoms in data["terms"]
    )
    coefficients = tuple(stored.floats(data["coefficients"], len(terms)).tolist())
    return Formula(InfluenceModel(terms, coefficients, stored.number(data["training_error"])))


INFLUENCE = Learner(
    (
        Setting("stop_error", float, 0, 1000),
        Setting("min_gain", float, 0, 1000),
        Setting("max_rounds", int, 0, 1000),
        Setting("max_order", int, 1, 100),
        Setting("backward", bool),
        Setting("functions", bool),
        Setting("size_penalty", bool),
    ),
    _fit,
    _load,
)
