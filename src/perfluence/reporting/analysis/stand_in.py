"""A compact copy of a model, for a page whose space is too large to carry a prediction for each configuration.

It is a regression on the model's predictions: on the short model, on each option, and on kernels around some
configurations. static/prediction.js evaluates it. Its intervals are widened by how far it strays from the model.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import linalg

from perfluence.core.types import Codes, Floats, Ints, Json
from perfluence.learning.examples import Examples
from perfluence.learning.explanation import Explanation
from perfluence.learning.learners.auto import Blend
from perfluence.learning.learners.gp import ProcessPredictor
from perfluence.learning.model import Model, Prediction
from perfluence.learning.validation import COVERAGE, percentage_errors
from perfluence.pages.style import rounded, thinned
from perfluence.regression.gaussian_process.features import Features
from perfluence.spaces.factors import Factor
from perfluence.spaces.space import Space

# It is fitted to so many predictions, tested on so many more, and has kernels around so many configurations.
_FITTED, _TESTED, _CENTRES = 1500, 300, 300
_MOST_FACTORS, _MOST_KNOTS = 80, 64
_RIDGE = 1e-7


class _Table(NamedTuple):
    """A factor's columns at some of its levels, between which they are interpolated."""

    factor: Factor
    knots: Ints
    columns: Floats  # scaled so that squared distances add up to the kernel's

    def at(self, levels: Ints) -> Floats:
        return np.column_stack([np.interp(levels, self.knots, column) for column in self.columns.T])


@dataclass(frozen=True, eq=False)
class StandIn:
    examples: Examples
    explanation: Explanation
    tables: tuple[_Table, ...]
    centres: Codes
    # A column for the value on the link scale, and one for the logarithm of the interval's reach.
    weights: Floats
    reaches: tuple[float, float]  # the least and the greatest of those logarithms
    stray: float = 0.0  # nine in ten of its values lie this close to the model's, on the link scale
    difference: float = 0.0  # on average, in per cent

    @staticmethod
    def of(model: Model, around: Codes, seed: int) -> "StandIn":
        """It is most faithful near the measured configurations and those in `around`."""
        examples, rng = model.examples, np.random.default_rng([seed, 3])
        tables = _tables(model)
        codes = _pool(model.space, [table.factor for table in tables], model.covered, around, rng)
        value, low, high = map(examples.link, model.predict(codes))
        reach = np.log(np.maximum(high - low, 1e-300) / 2)
        centres = np.vstack([rng.permutation(examples.codes)[: _CENTRES // 2], codes])[:_CENTRES]
        copy = StandIn(examples, model.explanation, tables, centres, np.zeros(0), (reach.min(), reach.max()))
        basis, targets = copy._basis(codes[:-_TESTED]), np.column_stack([value, reach])[:-_TESTED]
        gram = basis.T @ basis
        factor = linalg.cho_factor(gram + _RIDGE * np.diag(gram.diagonal() / len(basis) + 1e-6))
        copy = replace(copy, weights=linalg.cho_solve(factor, basis.T @ targets))
        copied, meant = copy.predict(codes[-_TESTED:]).predicted, value[-_TESTED:]
        return replace(
            copy,
            stray=float(np.quantile(np.abs(examples.link(copied) - meant), COVERAGE)),
            difference=float(percentage_errors(examples.unlink(meant), copied).mean()),
        )

    def _columns(self, codes: Codes) -> Floats:
        return np.hstack([np.zeros((len(codes), 0)), *(t.at(t.factor.levels(codes)) for t in self.tables)])

    def _basis(self, codes: Codes) -> Floats:
        rows, centres = self._columns(codes), self._columns(self.centres)
        distances = (rows**2).sum(axis=1)[:, None] - 2 * rows @ centres.T + (centres**2).sum(axis=1)
        short = self.examples.link(self.explanation.predict(codes))
        return np.column_stack([np.ones(len(codes)), short, rows, 1 / (1 + distances)])

    def predict(self, codes: Codes) -> Prediction:
        value, reach = (self._basis(codes) @ self.weights).T
        reach = np.hypot(np.exp(np.clip(reach, *self.reaches)), self.stray)
        ends = (self.examples.unlink(value + side * reach) for side in (0, -1, 1))
        return Prediction(*(np.maximum(each, self.examples.floor) for each in ends))

    def to_json(self) -> Json:
        positive = self.examples.positive
        return {
            "tables": [[t.factor.columns, t.knots, t.columns] for t in self.tables],
            "centres": np.array([t.factor.levels(self.centres) for t in self.tables])
            .reshape(-1, len(self.centres))
            .T,
            "weights": self.weights.T,
            "reaches": self.reaches,
            "stray": self.stray,
            "least": float(self.examples.unlink(self.examples.link(np.zeros(1)))[0]) if positive else None,
        }


def _tables(model: Model) -> tuple[_Table, ...]:
    """Of the factors that matter most, by the process's kernel. A model that borrows has all options alike."""
    space = model.space
    if isinstance(model.predictor, Blend) and isinstance(
        process := model.predictor.members["gp"][1], ProcessPredictor
    ):
        features, rates = process.features, process.hyperparameters.kernel.rates
    else:
        features = Features.of(space, model.covered)
        rates = 1 / (len(features.factors) * np.maximum(features.siblings / 2, 1))
    tables = []
    for at in np.argsort(-np.bincount(features.factor, rates), kind="stable")[:_MOST_FACTORS]:
        factor, knots = features.factors[at], _knots(space, features.factors[at])
        codes = np.tile(model.examples.codes[0], (len(knots), 1))
        factor.put(codes, knots)
        columns = Features(space, (factor,)).matrix(codes) * np.sqrt(rates[features.factor == at])
        # Rounded now, so that the page carries every digit.
        short = [rounded(row) for row in columns[:, np.ptp(columns, axis=0) > 0]]
        tables.append(_Table(factor, knots, np.array(short)))
    return tuple(table for table in tables if table.columns.size)


def _knots(space: Space, factor: Factor) -> Ints:
    if not factor.ordered or factor.numbers:
        return np.arange(factor.size)
    special = np.flatnonzero(space[factor.options[0]].is_special[:-1]) + 1
    knots = np.r_[0, 1 + thinned(factor.size - 1, _MOST_KNOTS), special - 1, special, special + 1]
    return np.unique(knots.clip(0, factor.size - 1))


def _pool(
    space: Space, factors: list[Factor], measured: Codes, around: Codes, rng: np.random.Generator
) -> Codes:
    """Known configurations, each with some share of its options drawn anew. Valid ones are preferred."""
    count = _FITTED + _TESTED
    known = np.vstack([measured, np.tile(around, (len(measured) // (8 * len(around) + 1) + 1, 1))])
    codes, share = rng.choice(known, 2 * count), rng.uniform(0.1, 1.3, 2 * count)
    for factor in factors:
        levels = rng.integers(len(factor.columns) == 1, factor.size, len(codes))
        factor.put(codes, np.where(rng.random(len(codes)) < share, levels, factor.levels(codes)))
    codes = space.settled(codes)
    return rng.permutation(codes[np.argsort(~space.valid(codes), kind="stable")[:count]])
