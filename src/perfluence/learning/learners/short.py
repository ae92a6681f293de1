"""`short`: the few conditions that explain most, as a predictor."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from perfluence.core.condition import Condition
from perfluence.core.space import Space
from perfluence.core.types import Codes, Floats, Ints, Json
from perfluence.learning import stored
from perfluence.learning.examples import Examples
from perfluence.learning.learners._encoded import SCALE, fixed_power
from perfluence.learning.protocol import Estimate, Learner, Trained
from perfluence.learning.rows import recoded
from perfluence.learning.settings import Setting, Settings
from perfluence.learning.validation import cross_validate
from perfluence.stats.effects import EffectFit, find_effects

MOST_TERMS = 12
# In log likelihood, what each term costs when the two scales are compared,
_TERM_PRICE = 3.0
# and by how much the metric's unit must win. Per cents carry over to other machines, so they are preferred.
_LINEAR_MARGIN = 2.0
# Residuals below this share of the values are rounding.
_EXACT = 1e-9
_MOST_ROWS = 5000


@dataclass(frozen=True, eq=False)
class Sum:
    """A base plus an effect wherever its condition holds; in logarithms if `relative`."""

    space: Space
    relative: bool
    base: float
    effects: tuple[tuple[Condition, float], ...]
    floor: float = -math.inf

    def predict(self, space: Space, codes: Codes) -> Estimate:
        codes = recoded(codes, space, self.space)
        total = np.full(len(codes), self.base)
        for condition, effect in self.effects:
            total += effect * condition.mask(self.space, codes)
        return Estimate.even(np.exp(total) if self.relative else np.maximum(total, self.floor))

    def to_json(self) -> Json:
        effects = [{**condition.to_json(), "effect": effect} for condition, effect in self.effects]
        return {"relative": self.relative, "base": self.base, "effects": effects}


@dataclass(frozen=True, eq=False)
class Search:
    """The outcome of looking for effects in some examples."""

    examples: Examples
    relative: bool
    fit: EffectFit

    @property
    def response(self) -> Floats:
        return np.log(self.examples.values) if self.relative else self.examples.values

    @property
    def predictor(self) -> Sum:
        effects = tuple((effect.condition, effect.estimate) for effect in self.fit.effects)
        return Sum(self.examples.space, self.relative, self.fit.intercept, effects, self.examples.floor)

    def misfit(self) -> float:
        """Minus the log likelihood of the relative errors, with a price on each term."""
        predicted = self.predictor.predict(self.examples.space, self.examples.codes).value
        error = max(float(np.abs(predicted / self.examples.values - 1).mean()), _EXACT)
        return len(self.examples) * math.log(error) + _TERM_PRICE * len(self.fit.effects)


def _search_on(examples: Examples, relative: bool, terms: int) -> Search:
    response = np.log(examples.values) if relative else examples.values
    noise = examples.noise if examples.noise is None or not relative else examples.noise / examples.values**2
    return Search(
        examples, relative, find_effects(examples.space, examples.codes, response, noise, max_terms=terms)
    )


def search(examples: Examples, settings: Settings) -> Search:
    """On the scale that fits better, unless the settings fix one."""
    if len(examples) > _MOST_ROWS:
        examples = examples.take(np.random.default_rng(0).permutation(len(examples))[:_MOST_ROWS])
    terms, power = settings.get("terms", MOST_TERMS), fixed_power(examples, settings)
    if power is not None:
        return _search_on(examples, power == 0, terms)
    relative, linear = _search_on(examples, True, terms), _search_on(examples, False, terms)
    both_exact = max(relative.misfit(), linear.misfit()) < len(examples) * math.log(10 * _EXACT)
    return (
        linear
        if linear.misfit() + (-1e-6 if both_exact else _LINEAR_MARGIN) < relative.misfit()
        else relative
    )


@lru_cache(maxsize=1)
def validated(examples: Examples, scale: str | None, terms: int, seed: int) -> tuple[Search, Trained]:
    """Each fold searches anew, on the scale of the whole. Cached: `auto` and the explanation both ask."""
    whole = search(examples, {"scale": scale, "terms": terms})
    same_scale = {"scale": "log" if whole.relative else "linear", "terms": terms}

    def estimate(kept: Ints, held: Ints) -> Estimate:
        return search(examples.take(kept), same_scale).predictor.predict(examples.space, examples.codes[held])

    return whole, Trained(whole.predictor, *cross_validate(len(examples), seed, estimate))


def _train(examples: Examples, settings: Settings, seed: int) -> Trained:
    return validated(examples, settings.get("scale"), settings.get("terms", MOST_TERMS), seed)[1]


def condition_from_json(data: Json, space: Space) -> Condition:
    condition = Condition.of(data["when"], data.get("when_any", ()))
    condition.mask(space, np.zeros((0, len(space.options)), np.int32))  # refuses unknown names and values
    return condition


def _load(data: Json, examples: Examples) -> Sum:
    effects = tuple(
        (condition_from_json(each, examples.space), stored.number(each["effect"])) for each in data["effects"]
    )
    return Sum(examples.space, bool(data["relative"]), stored.number(data["base"]), effects, examples.floor)


SHORT = Learner(
    (SCALE, Setting("terms", int, 0, 100)),
    lambda examples, settings, seed: search(examples, settings).predictor,
    _load,
    _train,
)
