"""`short`: the few conditions that explain most, as a predictor."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from perfluence.core.types import Codes, Floats, Ints, Json
from perfluence.learning import stored
from perfluence.learning.examples import Examples
from perfluence.learning.learners.encoded import SCALE, fixed_power
from perfluence.learning.learners.protocol import Learner, RawPrediction, Setting, Settings, Trained
from perfluence.learning.validation import ENOUGH_HELD_OUT, cross_validate, percentage_errors
from perfluence.regression.conditions.exact import EXACT, find_exact
from perfluence.regression.conditions.fit import EffectFit, find_effects
from perfluence.regression.conditions.main_effects import find_main_effects
from perfluence.regression.conditions.vocabulary import vocabulary_of
from perfluence.spaces.condition import Condition
from perfluence.spaces.rows import recoded
from perfluence.spaces.space import Space

MOST_TERMS = 12
# A condition on a one-hot group names many options, and counts as no more than this many.
_MOST_ORDER = 3
# In log likelihood, what each option in a term costs when two short models are compared,
_TERM_PRICE = 3.0
# and by how much the metric's unit must win. Per cents carry over to other machines, so they are preferred.
_LINEAR_MARGIN = 2.0
# If adding the effects gives this many times the error of multiplying them, no search for a sum is made.
_HOPELESS = 1.5
_FEW_ROWS = range(8, 33)
_MOST_ROWS = 5000


@dataclass(frozen=True, eq=False)
class AdditivePredictor:
    """A base plus an effect wherever its condition holds; in logarithms if `relative`."""

    space: Space
    relative: bool
    base: float
    effects: tuple[tuple[Condition, float], ...]
    floor: float = -math.inf

    def predict(self, space: Space, codes: Codes) -> RawPrediction:
        codes = recoded(codes, space, self.space, by_thresholds=True)
        total = np.full(len(codes), self.base)
        for condition, effect in self.effects:
            total += effect * condition.mask(self.space, codes)
        return RawPrediction.even(np.exp(total) if self.relative else np.maximum(total, self.floor))

    def to_json(self) -> Json:
        effects = [{**condition.to_json(), "effect": effect} for condition, effect in self.effects]
        return {"relative": self.relative, "base": self.base, "effects": effects}


@dataclass(frozen=True, eq=False)
class FoundEffects:
    """The outcome of looking for effects in some examples."""

    examples: Examples
    relative: bool
    fit: EffectFit

    @property
    def response(self) -> Floats:
        return np.log(self.examples.values) if self.relative else self.examples.values

    @property
    def design(self) -> Floats:
        """Rows × the base and each effect's condition."""
        space, codes = self.examples.space, self.examples.codes
        masks = (effect.condition.mask(space, codes) for effect in self.fit.effects)
        return np.column_stack([np.ones(len(codes)), *masks])

    @property
    def predictor(self) -> AdditivePredictor:
        effects = tuple((effect.condition, effect.estimate) for effect in self.fit.effects)
        return AdditivePredictor(
            self.examples.space, self.relative, self.fit.intercept, effects, self.examples.floor
        )

    @property
    def error(self) -> float:
        """In per cent, on the examples themselves."""
        predicted = self.predictor.predict(self.examples.space, self.examples.codes).value
        return _ratio_error(self.examples, predicted)

    def misfit(self) -> float:
        """Minus the log likelihood of the relative errors, with a price on the terms."""
        size = sum(min(len(effect.condition.options), _MOST_ORDER) for effect in self.fit.effects)
        return len(self.examples) * math.log(self.error) + _TERM_PRICE * size

    def error_if_added(self) -> float:
        """The error of the same conditions with effects that add up."""
        examples, design = self.examples, self.design
        effects = np.linalg.lstsq(design / examples.values[:, None], np.ones(len(examples)))[0]
        return _ratio_error(examples, design @ effects)


def _ratio_error(examples: Examples, predicted: Floats) -> float:
    """Like the percentage error, which alone would favour a model that always guesses low."""
    if not examples.positive:
        return max(float(percentage_errors(examples.values, predicted).mean()), EXACT)
    return max(100 * float(np.abs(examples.link(predicted) - examples.link(examples.values)).mean()), EXACT)


def _search_on(examples: Examples, relative: bool, terms: int, alternatives: bool) -> FoundEffects:
    response = np.log(examples.values) if relative else examples.values
    noise = examples.noise if examples.noise is None or not relative else examples.noise / examples.values**2

    space, codes = examples.space, examples.codes
    fit = find_effects(
        vocabulary_of(space, codes), response, noise, max_terms=terms, alternatives=alternatives
    )
    found = FoundEffects(examples, relative, fit)
    # A greedy search can take many small effects, or the steps of a trend, for interactions.
    if (plain := find_main_effects(space, codes, response, terms, noise)) is not None:
        found = min(found, FoundEffects(examples, relative, plain), key=FoundEffects.misfit)
    # Noise-free values may have an exact formula with too many terms, or too few rows, to pass a test.
    underpowered = len(found.fit.effects) >= terms - 2 or len(examples) in _FEW_ROWS
    if terms == MOST_TERMS and underpowered and found.error > EXACT:
        exact = find_exact(space, codes, response)
        return found if exact is None else FoundEffects(examples, relative, exact)
    return found


def search(examples: Examples, settings: Settings, *, alternatives: bool = False) -> FoundEffects:
    """On the scale that fits better, unless the settings fix one. Only an explanation needs `alternatives`."""
    if len(examples) > _MOST_ROWS:
        examples = examples.take(np.random.default_rng(0).permutation(len(examples))[:_MOST_ROWS])
    terms, power = settings.get("terms", MOST_TERMS), fixed_power(examples, settings)
    if power is not None:
        return _search_on(examples, power == 0, terms, alternatives)
    relative = _search_on(examples, True, terms, alternatives)
    if relative.error_if_added() > _HOPELESS * relative.error:
        return relative
    linear = _search_on(examples, False, terms, alternatives)
    margin = -1e-6 if relative.error == linear.error == EXACT else _LINEAR_MARGIN
    return linear if linear.misfit() + margin < relative.misfit() else relative


class FoldSearches:
    """The search over all examples, and, as they are asked for, the same search without each fold."""

    def __init__(self, examples: Examples, scale: str | None, terms: int, seed: int) -> None:
        self._examples, self._seed = examples, seed
        self.whole = search(examples, {"scale": scale, "terms": terms}, alternatives=True)
        self._settings = {"scale": "log" if self.whole.relative else "linear", "terms": terms}
        self._folds: dict[int, RawPrediction] = {}

    def _estimate(self, kept: Ints, held: Ints) -> RawPrediction:
        examples, key = self._examples, int(held[0])
        if key not in self._folds:
            predictor = search(examples.take(kept), self._settings).predictor
            self._folds[key] = predictor.predict(examples.space, examples.codes[held])
        return self._folds[key]

    def held_out(self, enough: int = ENOUGH_HELD_OUT) -> tuple[Ints, RawPrediction]:
        return cross_validate(len(self._examples), self._seed, self._estimate, enough=enough)

    @property
    def searched(self) -> int:
        """How many rows have been held out so far."""
        return sum(len(fold.value) for fold in self._folds.values())


# Searching is costly, and `auto` and the explanation ask for the same.
validation = lru_cache(maxsize=1)(FoldSearches)


def _train(examples: Examples, settings: Settings, seed: int) -> Trained:
    searches = validation(examples, settings.get("scale"), settings.get("terms", MOST_TERMS), seed)
    return Trained(searches.whole.predictor, *searches.held_out())


def condition_from_json(data: Json, space: Space) -> Condition:
    condition = Condition.of(data["when"], data.get("when_any", ()))
    condition.mask(space, np.zeros((0, len(space.options)), np.int32))  # refuses unknown names and values
    return condition


def _load(data: Json, examples: Examples) -> AdditivePredictor:
    effects = tuple(
        (condition_from_json(each, examples.space), stored.number(each["effect"])) for each in data["effects"]
    )
    return AdditivePredictor(
        examples.space, bool(data["relative"]), stored.number(data["base"]), effects, examples.floor
    )


SHORT = Learner(
    (SCALE, Setting("terms", int, 0, 100)),
    lambda examples, settings, seed: search(examples, settings).predictor,
    _load,
    _train,
)
