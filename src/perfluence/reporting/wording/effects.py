"""What the options do, in sentences."""

from collections.abc import Iterator

import numpy as np

from perfluence.core import words
from perfluence.core.metric import Metric
from perfluence.learning.explanation import Explanation, Term
from perfluence.learning.wording import margin_size
from perfluence.pages.blocks import Sentence, Sized
from perfluence.reporting.analysis.option_effects import OptionEffect
from perfluence.reporting.analysis.result import LearnedView, View
from perfluence.reporting.wording.answer import FACTOR_FROM, LEAST_SHARE, joined
from perfluence.stats.estimates import Interval

_EFFECTS_SHOWN, _NAMES_SHOWN = 3, 5
# An option is named among what matters most if its effect is at least this part of the largest.
_LEADING_SHARE = 0.3
# An effect depends on the other options if it varies between configurations by this part of its size.
_VARYING = 1.0


def size_of(effect: Interval, relative: bool, metric: Metric) -> str:
    """As in "+20 % (18 to 22)", "× 500 (480 to 520)" or "÷ 30 (28 to 33)"."""
    value = effect.value
    low, high = (value if end is None else end for end in (effect.low, effect.high))
    if not relative:
        return words.quantity_with_interval(value, low, high, metric.unit, signed=True)
    if 1 + value >= FACTOR_FROM:
        return "× " + words.quantity_with_interval(1 + value, 1 + low, 1 + high, "")
    if 1 + low > 0 and 1 + value <= 1 / FACTOR_FROM:
        return "÷ " + words.quantity_with_interval(1 / (1 + value), 1 / (1 + high), 1 / (1 + low), "")
    return words.percent_with_interval(value, low, high)


def term_size(term: Term, explanation: Explanation, metric: Metric) -> str:
    return size_of(Interval(term.effect, term.low, term.high), explanation.relative, metric)


def notable_terms(explanation: Explanation) -> list[Term]:
    """Without those that only fit the rounding of an exact metric: tiny beside both the metric and the largest."""
    largest = max((abs(term.effect) for term in explanation.terms), default=0.0)
    least = LEAST_SHARE * min(largest, 1.0 if explanation.relative else abs(explanation.base))
    return [term for term in explanation.terms if abs(term.effect) >= least]


def notable_effects(learned: LearnedView) -> list[OptionEffect]:
    """Likewise, of the options."""
    effects = learned.clear_effects
    scale = 1.0 if learned.examples.positive else float(np.abs(learned.examples.values).mean())
    return [effect for effect in effects if effect.size >= LEAST_SHARE * min(effects[0].size, scale)]


def move(effect: OptionEffect) -> str:
    """As in "workers from 1 to 4"."""
    return f"{effect.name} from {effect.start} to {effect.end}"


def what_matters(view: View) -> Iterator[Sentence]:
    if (learned := view.learned) is None:
        yield view.refusal
        return
    effects, explanation, name = (
        notable_effects(learned)[:_EFFECTS_SHOWN],
        learned.explanation,
        view.metric.name,
    )
    if effects:
        names = [effect.name for effect in effects if effect.size >= _LEADING_SHARE * effects[0].size]
        average = " On average over the other options:" * (len(learned.effects) > 1)
        verb = "has" if len(names) == 1 else "have"
        yield f"{joined(names)} {verb} the largest effect on {name}{_direction(view.metric)}.{average}"
    elif explanation.unknown or explanation.omitted or explanation.terms:
        low, high = (words.quantity(end, view.metric.unit) for end in learned.extremes)
        unclear = "no single effect stands out clearly enough to name"
        why = unclear if learned.beats_guessing else "the options predict it no better than a guess"
        yield f"{name} ranges from {low} to {high}, but {why}."
    else:
        yield f"No option has a notable effect on {name}."
    for effect in effects:
        size, worse = (
            size_of(effect.effect, effect.relative, view.metric),
            view.metric.is_worse(effect.effect.value),
        )
        yield Sized(f"{move(effect)}:", size, " ".join(_remarks(effect, view.metric)), worse)


def _remarks(effect: OptionEffect, metric: Metric) -> Iterator[str]:
    low, high = np.log1p(np.maximum(effect.usual, 1e-300 - 1)) if effect.relative else effect.usual
    if high - low > _VARYING * effect.size:
        ends = (size_of(Interval(end), effect.relative, metric) for end in effect.usual)
        yield f"overall, but {' to '.join(ends)} depending on the other options"
    names = [name for name, _ in effect.levels]
    if effect.is_ordered and (effect.start, effect.end) != (names[0], names[-1]):
        yield f"(the extremes among {names[0]} to {names[-1]})"
    if effect.tied:
        yield f"(it always changed along with {joined(effect.tied)})"


def _direction(metric: Metric) -> str:
    """Where a reader could be in doubt."""
    return " (higher is better)" if metric.higher_is_better else "" if metric.unit else " (lower is better)"


def without_an_effect(learned: LearnedView, metric: Metric, most: int = _NAMES_SHOWN) -> Iterator[str]:
    explanation = learned.explanation
    named = {name for effect in notable_effects(learned) for name in (*effect.options, *effect.tied)}
    kinds = {
        f"Shown to matter by less than {margin_size(explanation, metric)} on average": explanation.irrelevant,
        "These matter, but in no way that is short to state": explanation.omitted,
        "The sample says too little about": explanation.unknown,
    }
    left = {label: [name for name in names if name not in named] for label, names in kinds.items()}
    return (f"{label}: {joined(names, most)}." for label, names in left.items() if names)
