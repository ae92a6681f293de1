"""The short, readable model: a base value, and what a few conditions add to it or multiply it by."""

import math
from dataclasses import dataclass
from itertools import compress, islice
from typing import Any

import numpy as np

from perfluence.core.deadline import unless_late
from perfluence.core.types import INACTIVE, Codes, Floats, Ints, Json
from perfluence.learning import stored
from perfluence.learning.examples import Examples
from perfluence.learning.learners import short
from perfluence.learning.learners.short import FoundEffects
from perfluence.learning.validation import ENOUGH_HELD_OUT, Accuracy, HeldOut, baseline, interval_reach
from perfluence.regression.conditions.exact import EXACT, as_effects
from perfluence.regression.conditions.fit import Effect
from perfluence.regression.conditions.twins import Twins
from perfluence.regression.forward_selection import InfluenceModel
from perfluence.spaces import solve
from perfluence.spaces.condition import Condition
from perfluence.spaces.factors import Factor, find_factors
from perfluence.spaces.option import Kind
from perfluence.spaces.solve.backbone import core_options, dead_options
from perfluence.spaces.solve.components import ruled_parts
from perfluence.spaces.solve.solver import is_empty
from perfluence.spaces.space import Space
from perfluence.stats.estimates import t_quantile
from perfluence.stats.ratios import as_change

# Digits kept of an effect, so that 3 does not read 2.9999999999999996.
_DIGITS = 12
# A search for more terms than this is slow, so it is repeated only until this many rows were held out.
_QUICK_TERMS, _HELD_OUT_IF_SLOW = 5, 30
_LEAST_HELD_OUT = 10
# An option does not matter if its effect is shown to be below a fifth of the values' standard deviation,
# a bound that is kept between these shares of the typical value.
_MARGIN_SHARE = 0.2
_LEAST_MARGIN, _MOST_MARGIN = 0.02, 0.05
_ALPHA = 0.05
_MOST_TWINS = 3
# A numeric option with more values is judged by this many ranges of them.
_MOST_LEVELS = 4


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
    def beats_guessing(self) -> bool:
        return self.error.value < self.baseline_error.value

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
                    **term.condition.to_json(self.space),
                    "effect": term.effect,
                    "low": term.low,
                    "high": term.high,
                    "scale": self.scale,
                    "share": term.share,
                    "alternatives": [condition.to_json(self.space) for condition in term.alternatives],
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
    examples: Examples,
    scale: str | None = None,
    terms: int = short.MOST_TERMS,
    seed: int = 0,
    enough: int = ENOUGH_HELD_OUT,
) -> Explanation:
    """Past the deadline, its error comes from as many held-out rows as there was time for, if they are enough."""
    searches = short.validation(examples, scale, terms, seed)
    slow = len(searches.whole.fit.effects) > _QUICK_TERMS
    searches.held_out(_LEAST_HELD_OUT)
    wanted = min(enough, _HELD_OUT_IF_SLOW) if slow else enough
    rows, estimate = unless_late(lambda: searches.held_out(wanted)) or searches.held_out(searches.searched)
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
    trivial = baseline(examples, seed, len(held_out.measured))
    return _described(FoundEffects(examples, False, fit), held_out, trivial)


def _described(found: FoundEffects, held_out: HeldOut, baseline_error: Accuracy) -> Explanation:
    relative, effects = found.relative, found.fit.effects
    measured, predicted = map(np.log, held_out) if relative else held_out
    misses = np.abs(measured - predicted)
    explained = 1 - float(np.mean(misses**2) / measured.var()) if effects and np.ptp(measured) else 0.0
    margin, twins = _margin(found), Twins(found.examples.space, found.examples.codes)
    base = math.exp(found.fit.intercept) if relative else found.fit.intercept
    return Explanation(
        space=found.examples.space,
        relative=relative,
        base=_rounded(base) if relative or abs(base) > 10.0**-_DIGITS * np.abs(measured).max() else 0.0,
        terms=tuple(_term(effect, relative, twins) for effect in effects),
        explained=max(explained, 0.0),
        margin=margin,
        **_relevance(found, margin),
        held_out=held_out,
        baseline_error=baseline_error,
        reach=interval_reach(misses),
    )


def _rounded(number: float) -> float:
    return float(f"{number:.{_DIGITS}g}")


def _term(effect: Effect, relative: bool, twins: Twins) -> Term:
    sizes = (effect.estimate, effect.low, effect.high)
    estimate, low, high = (_rounded(as_change(size) if relative else size) for size in sizes)
    rivals = effect.alternatives or tuple(islice(twins.rivals(effect.condition), _MOST_TWINS))
    return Term(effect.condition, estimate, low, high, effect.share, rivals)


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


def _margin(found: FoundEffects) -> float:
    sizes = np.abs(found.examples.values)
    typical = 1.0 if found.relative else float(np.median(sizes) or sizes.mean())
    margin = _MARGIN_SHARE * found.response.std()
    return float(np.clip(margin, _LEAST_MARGIN * typical, _MOST_MARGIN * typical))


def _relevance(found: FoundEffects, margin: float) -> dict[str, tuple[str, ...]]:
    """The options that no term names, as irrelevant, omitted or unknown."""
    examples, space = found.examples, found.examples.space
    named = {name for effect in found.fit.effects for name in effect.condition.options}
    factors = [factor for factor in find_factors(space, examples.codes) if named.isdisjoint(factor.options)]
    skipped = _determined(space, examples.codes, named)
    verdicts: dict[str, list[str]] = {"irrelevant": [], "omitted": [], "unknown": []}
    design = found.design
    for factor in factors:
        verdict = _verdict(design, found.response, _levels(examples.codes, factor), margin, len(factors))
        for name in factor.options:
            if name not in skipped:
                covered = verdict == "omitted" or _is_covered(space, examples.codes, name)
                verdicts[verdict if covered else "unknown"].append(name)
    return {verdict: tuple(names) for verdict, names in verdicts.items()}


def _determined(space: Space, codes: Codes, named: set[str]) -> set[str]:
    """Options that cannot vary, and parents whose value follows from a group that the terms name."""
    fixed = {option.name for option in space.options if len(option.values) == 1 and not space.inferred}
    constant = (codes == codes[:1]).all(axis=0)
    absent = compress(space.options, constant & (codes[0] == INACTIVE))
    fixed.update(option.name for option in absent if option.when is None)
    suspects = constant & ((codes[0] == INACTIVE) | [option.is_switch for option in space.options])
    for part in ruled_parts(space) if space.rules and suspects.any() else ():
        if suspects[part.columns].any() and not is_empty(part.space):
            settled = (*core_options(part.space), *dead_options(part.space))
            fixed.update(name for name in settled if constant[space.index(name)])
    return fixed | {
        group.parent for group in space.groups if group.parent and named.intersection(group.members)
    }


def _is_covered(space: Space, codes: Codes, name: str) -> bool:
    """Whether the sample has every value of the option, or for a numeric one most of its range."""
    option, column = space[name], codes[:, space.index(name)]
    seen = np.unique(column[column != INACTIVE])
    if option.range or option.special:
        places = option.positions[seen]
        ordered = places[np.isfinite(places)]
        return (
            len(places) - len(ordered) == len(option.special)
            and len(ordered) > 1
            and bool(np.ptp(ordered) >= 0.8)
        )
    if len(seen) > 1 and option.kind is Kind.NUMBER:
        return bool(seen[-1] - seen[0] >= 0.8 * (len(option.values) - 1))
    return len(seen) == len(option.values) > 1


def _levels(codes: Codes, factor: Factor) -> Ints:
    """Each row's level, counted from 0, or INACTIVE."""
    # Level 0 of a single option is "inactive", whereas that of a group is a setting like the others.
    level = factor.levels(codes) - (len(factor.options) == 1)
    seen = np.unique(level[level != INACTIVE])
    rank = np.searchsorted(seen, level)
    if len(seen) > _MOST_LEVELS and factor.ordered:
        rank = rank * _MOST_LEVELS // len(seen)
    return np.where(level == INACTIVE, INACTIVE, rank).astype(np.int64)


def _verdict(design: Floats, response: Floats, level: Ints, margin: float, tests: int) -> str:
    """Add one factor to the short model, and compare its levels in pairs.

    It is irrelevant if an equivalence test puts every difference within the margin, and omitted if a t-test
    with Bonferroni's correction for `tests` factors shows one.
    """
    count = int(level.max()) + 1
    if not 2 <= count <= len(level) // 2:
        return "unknown"
    # Where the option is inactive it has no effect, and those rows get a base of their own.
    known = np.column_stack([design, level == INACTIVE])
    own = 1.0 * (level[:, None] == np.arange(1, count))
    both = np.column_stack([own, response])
    fitted, _, rank, _ = np.linalg.lstsq(known, both)
    left: Floats = both - known @ fitted
    own, residuals = left[:, :-1], left[:, -1]
    degrees_of_freedom = len(level) - int(rank) - (count - 1)
    if degrees_of_freedom < 2 or np.linalg.eigvalsh(own.T @ own)[0] < 1e-8:
        return "unknown"
    inverse = np.linalg.inv(own.T @ own)
    effects = inverse @ own.T @ residuals
    covariance = np.pad(inverse * ((residuals - own @ effects) ** 2).sum() / degrees_of_freedom, (1, 0))
    effects = np.append(0.0, effects)
    differences = np.abs(effects[:, None] - effects)
    errors = np.sqrt(np.maximum(covariance.diagonal()[:, None] + covariance.diagonal() - 2 * covariance, 0))
    if (differences + t_quantile(degrees_of_freedom, _ALPHA) * errors <= margin).all():
        return "irrelevant"
    tail = _ALPHA / (tests * count * (count - 1))
    return "omitted" if (differences > t_quantile(degrees_of_freedom, tail) * errors).any() else "unknown"
