"""What the options do, in sentences."""

from collections.abc import Iterator

import numpy as np

from perfluence.core import words
from perfluence.core.metric import Metric
from perfluence.learning.explanation import Explanation, Term
from perfluence.learning.wording import margin_size
from perfluence.pages.blocks import Sentence, Sized
from perfluence.reporting.analysis.contrasts import Contrast, contrasts
from perfluence.reporting.analysis.option_effects import OptionEffect
from perfluence.reporting.analysis.probes import level_name
from perfluence.reporting.analysis.result import Analysis, LearnedView, View
from perfluence.reporting.wording.answer import FACTOR_FROM, LEAST_SHARE, joined, unit_of_differences
from perfluence.reporting.wording.configurations import only_when
from perfluence.spaces.constraints import expression as tree
from perfluence.spaces.factors import Factor
from perfluence.spaces.space import Space
from perfluence.stats.estimates import Interval

_EFFECTS_SHOWN, _NAMES_SHOWN = 3, 5
# An option is named among what matters most if its effect is at least this part of the largest.
_LEADING_SHARE = 0.3
# An effect depends on the other options if it varies between configurations by this part of its size.
_VARYING = 1.0
# It goes both ways if it usually reaches this part of its size on either side of zero.
_EITHER_SIDE = 0.3


def size_of(effect: Interval, relative: bool, metric: Metric) -> str:
    """As in "+20 % (18 to 22)", "× 500 (480 to 520)" or "÷ 30 (28 to 33)"."""
    value = effect.value
    low, high = (value if end is None else end for end in (effect.low, effect.high))
    if not relative:
        return words.quantity_with_interval(value, low, high, unit_of_differences(metric), signed=True)
    if 1 + value >= FACTOR_FROM:
        return "× " + words.quantity_with_interval(1 + value, 1 + low, 1 + high, "")
    if 1 + low > 0 and 1 + value <= 1 / FACTOR_FROM:
        return "÷ " + words.quantity_with_interval(1 / (1 + value), 1 / (1 + high), 1 / (1 + low), "")
    return words.percent_with_interval(value, low, high)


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


def move(effect: OptionEffect | Contrast) -> str:
    """As in "workers from 1 to 4"."""
    return f"{effect.name} from {effect.start} to {effect.end}"


def measured_effects(analysis: Analysis, view: View) -> list[Contrast]:
    """They stand in where no model has an effect to tell."""
    is_needed = not (view.has_clear_effects or view.cut or analysis.is_suite)
    return contrasts(analysis.space, view.ranking) if is_needed else []


def largest_effect(analysis: Analysis, view: View) -> str:
    if view.learned and (effects := notable_effects(view.learned)):
        return f"{move(effects[0])}: {whole_size(effects[0], view.metric)}"
    for one in measured_effects(analysis, view):
        return f"{move(one)}: {size_of(Interval(one.change), one.relative, view.metric)}, as measured"
    return "none found" if view.learned else "no model"


def what_matters(analysis: Analysis, view: View) -> Iterator[Sentence]:
    if measured := measured_effects(analysis, view):
        yield (
            f"No model shows what matters for {view.metric.name}{_direction(view.metric)}. The largest differences "
            "between measured configurations that differ in one option:"
        )
        for one in measured[:_EFFECTS_SHOWN]:
            size = size_of(Interval(one.change), one.relative, view.metric)
            yield Sized(f"{move(one)}:", size, "", view.metric.is_worse(one.change))
        return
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
    yield from (_sentence(effect, learned, view.metric) for effect in effects)


def _usual_sizes(effect: OptionEffect) -> tuple[float, float]:
    """On the scale of `effect.size`."""
    low, high = np.log1p(np.maximum(effect.usual, 1e-300 - 1)) if effect.relative else effect.usual
    return float(low), float(high)


def varies(effect: OptionEffect) -> bool:
    low, high = _usual_sizes(effect)
    return bool(high - low > _VARYING * effect.size)


def goes_both_ways(effect: OptionEffect) -> bool:
    """Its average then says little: that of a pure interaction is zero."""
    low, high = _usual_sizes(effect)
    return varies(effect) and min(-low, high) > _EITHER_SIDE * effect.size


def without_residue(size: Interval, effect: OptionEffect) -> Interval:
    """An exact fit leaves such numbers as -8.88e-15 where it means none."""
    return size.mapped(lambda end: end if abs(end) >= LEAST_SHARE**2 * effect.size else 0.0)


def usual_range(effect: OptionEffect, metric: Metric) -> str:
    ends = (without_residue(Interval(end), effect) for end in effect.usual)
    return " to ".join(size_of(end, effect.relative, metric) for end in ends)


def whole_size(effect: OptionEffect, metric: Metric) -> str:
    """The one amount that stands for an option."""
    return (
        usual_range(effect, metric)
        if goes_both_ways(effect)
        else size_of(effect.effect, effect.relative, metric)
    )


def _sentence(effect: OptionEffect, learned: LearnedView, metric: Metric) -> Sized:
    both_ways, remarks = goes_both_ways(effect), "; ".join(_remarks(effect, learned, metric))
    spread = (
        f"overall, but {usual_range(effect, metric)} " * (not both_ways) + "depending on the other options"
    )
    rest = " ".join(filter(None, [spread * varies(effect), remarks and f"({remarks})"]))
    worse = None if both_ways else metric.is_worse(effect.effect.value)
    return Sized(f"{move(effect)}:", whole_size(effect, metric), rest, worse)


def _remarks(effect: OptionEffect, learned: LearnedView, metric: Metric) -> Iterator[str]:
    space = learned.examples.space
    # A number whose extremes lie inside its range turns round, which its own ends show.
    for name, size in (effect.levels[0], effect.levels[-1]) if effect.is_ordered else ():
        if name not in (effect.start, effect.end):
            amount = size_of(without_residue(Interval(size.value), effect), effect.relative, metric)
            yield f"from {effect.start} to {name}: {amount}"
    yield from _scope(effect, space)
    for other in notable_effects(learned):
        option = space[other.options[0]]
        if option.when and set(tree.names_in(option.when)) & set(effect.options):
            default = level_name(
                space, Factor.of(space, [option.name]), option.code_of(option.default_value) + 1
            )
            yield f"{option.name}, where it applies, stays at {default}"
    if effect.tied:
        yield f"it always changed along with {joined(effect.tied)}"


def _scope(effect: OptionEffect, space: Space) -> Iterator[str]:
    """Where the option can be set at all."""
    option = space[effect.options[0]]
    if option.when:
        yield only_when(option.when)
    parent = option.parent
    while parent and (space[parent].mandatory or parent == effect.name):
        parent = space[parent].parent
    if parent:
        yield f"only with {parent}"


def _direction(metric: Metric) -> str:
    """Where a reader could be in doubt."""
    return " (higher is better)" if metric.higher_is_better else "" if metric.unit else " (lower is better)"


def without_an_effect(learned: LearnedView, metric: Metric, most: int = _NAMES_SHOWN) -> Iterator[str]:
    explanation = learned.explanation
    named = {name for one in notable_effects(learned) for name in (one.name, *one.options, *one.tied)}
    kinds = {
        f"Shown to matter by less than {margin_size(explanation, metric)} on average": explanation.irrelevant,
        "These matter, but in no way that is short to state": explanation.omitted,
        "The sample says too little about": explanation.unknown,
    }
    for label, names in kinds.items():
        left = [name for name in names if name not in named]
        # A group of switches goes by its own name, as it does among the effects.
        whole = {
            name: one.name for one in learned.effects if set(one.options) <= set(left) for name in one.options
        }
        if left:
            yield f"{label}: {joined(list(dict.fromkeys(whole.get(name, name) for name in left)), most)}."
