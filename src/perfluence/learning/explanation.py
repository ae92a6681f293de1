"""The short, readable model: a base value, and what a few conditions add to it or multiply it by."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from perfluence.core.types import Codes, Floats, Json
from perfluence.learning import stored
from perfluence.learning.examples import Examples
from perfluence.learning.learners import short
from perfluence.learning.relevance import judge
from perfluence.learning.validation import ENOUGH_HELD_OUT, Accuracy, HeldOut, baseline, interval_reach
from perfluence.regression.conditions.exact import EXACT, as_effects
from perfluence.regression.conditions.fit import Effect
from perfluence.regression.forward_selection import InfluenceModel
from perfluence.spaces import solve
from perfluence.spaces.condition import Condition
from perfluence.spaces.space import Space

# Digits kept of an effect, so that 3 does not read 2.9999999999999996.
_DIGITS = 12
# A search for more terms than this is slow, so it is repeated only until this many rows were held out.
_QUICK_TERMS, _HELD_OUT_IF_SLOW = 5, 30


@dataclass(frozen=True)
class Term:
    """Relative effects are fractions (0.2 is +20 %) and multiply; others are in the metric's unit and add."""

    condition: Condition
    effect: float
    low: float  # 95 % interval
    high: float
    share: float  # of the variation between the measured configurations
    alternatives: tuple[Condition, ...] = ()  # what the sample cannot tell from `condition`


@dataclass(frozen=True, eq=False)
class Explanation:
    space: Space
    relative: bool
    base: float  # the value where no term applies, in the metric's unit
    terms: tuple[Term, ...]  # the largest share first
    explained: float  # the share of the variation that it predicts in held-out configurations
    irrelevant: tuple[str, ...]  # options whose average effect is shown to be within `margin`
    margin: float  # on the scale of the effects
    omitted: tuple[str, ...]  # options that have an effect, but no term
    unknown: tuple[str, ...]  # options about which the sample says too little
    held_out: HeldOut
    baseline_error: Accuracy
    reach: float  # a 90 % interval is the prediction ± this; in logarithms if `relative`

    @property
    def error(self) -> Accuracy:
        return Accuracy.of(*self.held_out)

    @property
    def scale(self) -> str:
        return "relative" if self.relative else "absolute"

    def predict(self, codes: Codes) -> Floats:
        total = np.full(len(codes), self.base)
        for term in self.terms:
            effect = term.effect * term.condition.mask(self.space, codes)
            total = total * (1 + effect) if self.relative else total + effect
        return total

    def to_json(self) -> Json:
        return {
            "scale": self.scale,
            "base": self.base,
            "terms": [
                {
                    **term.condition.to_json(),
                    "effect": term.effect,
                    "low": term.low,
                    "high": term.high,
                    "scale": self.scale,
                    "share": term.share,
                    "alternatives": [condition.to_json() for condition in term.alternatives],
                }
                for term in self.terms
            ],
            "explained": self.explained,
            "short_error": self.error.value,
            "irrelevant": list(self.irrelevant),
            "margin": self.margin,
            "omitted": list(self.omitted),
            "unknown": list(self.unknown),
        }


def explanation_of(
    examples: Examples, scale: str | None = None, terms: int = short.MOST_TERMS, seed: int = 0
) -> Explanation:
    searches = short.validation(examples, scale, terms, seed)
    slow = len(searches.whole.fit.effects) > _QUICK_TERMS
    rows, estimate = searches.held_out(_HELD_OUT_IF_SLOW if slow else ENOUGH_HELD_OUT)
    held_out = HeldOut(examples.values[rows], estimate.value)
    return _described(searches.whole, held_out, baseline(examples, seed, len(rows)))


def explanation_by(
    formula: InfluenceModel, examples: Examples, held_out: HeldOut, seed: int
) -> Explanation | None:
    """An exact formula is its own explanation, if examples are left to confirm it or none to predict."""
    exact = formula.error <= EXACT and (
        len(formula.terms) < len(examples) or solve.list_all(examples.space, len(examples)) is not None
    )
    fit = as_effects(formula, examples.space, examples.codes) if exact else None
    if fit is None:
        return None
    return _described(
        short.FoundEffects(examples, False, fit), held_out, baseline(examples, seed, len(held_out.measured))
    )


def _described(found: short.FoundEffects, held_out: HeldOut, baseline_error: Accuracy) -> Explanation:
    relative, effects = found.relative, found.fit.effects
    measured, predicted = map(np.log, held_out) if relative else held_out
    misses = np.abs(measured - predicted)
    explained = 1 - float(np.mean(misses**2) / measured.var()) if effects and np.ptp(measured) else 0.0
    relevance = judge(found, {name for effect in effects for name in effect.condition.options})
    base = math.exp(found.fit.intercept) if relative else found.fit.intercept
    return Explanation(
        space=found.examples.space,
        relative=relative,
        base=_rounded(base) if relative or abs(base) > 10.0**-_DIGITS * np.abs(measured).max() else 0.0,
        terms=tuple(_term(effect, relative) for effect in effects),
        explained=max(explained, 0.0),
        irrelevant=relevance.irrelevant,
        margin=relevance.margin,
        omitted=relevance.omitted,
        unknown=relevance.unknown,
        held_out=held_out,
        baseline_error=baseline_error,
        reach=interval_reach(misses),
    )


def _rounded(number: float) -> float:
    return float(f"{number:.{_DIGITS}g}")


def _term(effect: Effect, relative: bool) -> Term:
    sizes = (
        math.expm1(min(size, 700)) if relative else size
        for size in (effect.estimate, effect.low, effect.high)
    )
    estimate, low, high = map(_rounded, sizes)
    return Term(effect.condition, estimate, low, high, effect.share, effect.alternatives)


def explanation_to_stored(explanation: Explanation) -> Json:
    return {
        **explanation.to_json(),
        "held_out": [column.tolist() for column in explanation.held_out],
        "baseline_error": list(vars(explanation.baseline_error).values()),
        "reach": explanation.reach,
    }


def explanation_from_stored(data: Any, space: Space) -> Explanation:
    def term(each: Json) -> Term:
        effect, low, high, share = (stored.number(each[key]) for key in ("effect", "low", "high", "share"))
        rivals = tuple(short.condition_from_json(rival, space) for rival in each["alternatives"])
        return Term(short.condition_from_json(each, space), effect, low, high, share, rivals)

    def names(key: str) -> tuple[str, ...]:
        return tuple(space[name].name for name in data[key])

    return Explanation(
        space=space,
        relative={"relative": True, "absolute": False}[data["scale"]],
        base=stored.number(data["base"]),
        terms=tuple(map(term, data["terms"])),
        explained=stored.number(data["explained"]),
        irrelevant=names("irrelevant"),
        margin=stored.number(data["margin"]),
        omitted=names("omitted"),
        unknown=names("unknown"),
        held_out=HeldOut(*stored.floats(data["held_out"], 2, -1)),
        baseline_error=Accuracy(*stored.floats(data["baseline_error"], 3).tolist()),
        reach=stored.number(data["reach"]),
    )
