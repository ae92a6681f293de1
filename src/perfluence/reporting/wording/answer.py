"""The answer in sentences, for the terminal and the page alike: what matters, what to run, how far to trust it."""

from collections.abc import Iterator, Sequence

import numpy as np

from perfluence.core import words
from perfluence.core.errors import listed
from perfluence.core.metric import Metric
from perfluence.core.types import INACTIVE
from perfluence.learning.explanation import Explanation, Term
from perfluence.learning.validation import Accuracy
from perfluence.learning.wording import effect_size, margin_size
from perfluence.pages.blocks import Sentence, Sized
from perfluence.reporting.analysis.result import NOISY, Analysis, LearnedView, View
from perfluence.reporting.wording.configurations import Describer

_TERMS_SHOWN = 3
_NAMES_SHOWN = 5
_MOST_OPTIONS_NAMED, _MOST_CHANGES_NAMED = 20, 10
# A term is named among what matters most if its share is at least this part of the largest.
_LEADING_SHARE = 0.15
# A model whose error is above this part of the trivial predictor's has learned little.
_WEAK_MODEL = 0.8
# Below this share of the variation, the terms are only a part of the story.
_WEAK_TERMS = 0.5
# Less than this would read as 0.0 %.
LEAST_SHARE = 0.001
NEGLIGIBLE = f"under {words.percent(LEAST_SHARE)}"
# Luck is worth a word from these shares of the best value, and of its gain over the default.
_NOTABLE_LUCK, _NOTABLE_PART_OF_GAIN = 0.02, 0.05
_MOST_LUCK = 3  # standard deviations
# From here on, a factor reads better than a percentage near 100 or in the thousands.
_FACTOR_FROM = 20


def joined(names: Sequence[str], most: int = _NAMES_SHOWN) -> str:
    """As in "a, b and c"."""
    return listed(names, most) if not 1 < len(names) <= most else f"{', '.join(names[:-1])} and {names[-1]}"


def term_size(term: Term, explanation: Explanation, metric: Metric) -> str:
    if explanation.relative and 1 + term.effect >= _FACTOR_FROM:
        return "× " + words.quantity_with_interval(1 + term.effect, 1 + term.low, 1 + term.high, "")
    return effect_size(term, explanation, metric)


def notable_terms(explanation: Explanation) -> list[Term]:
    """Without those that only fit the rounding of an exact metric: tiny beside both the metric and the largest."""
    largest = max((abs(term.effect) for term in explanation.terms), default=0.0)
    least = LEAST_SHARE * min(largest, 1.0 if explanation.relative else abs(explanation.base))
    return [term for term in explanation.terms if abs(term.effect) >= least]


def what_matters(view: View) -> Iterator[Sentence]:
    if view.learned is None:
        yield view.refusal
        return
    explanation, name = view.learned.explanation, view.metric.name
    terms = notable_terms(explanation)
    if terms:
        names = _leading_options(terms)
        verb = "has" if len(names) == 1 else "have"
        yield f"{joined(names)} {verb} the largest effect on {name}{_direction(view.metric)}."
    elif explanation.unknown or explanation.omitted:
        low, high = (words.quantity(end, view.metric.unit) for end in view.learned.extremes)
        yield f"{name} ranges from {low} to {high}, but no single effect stands out clearly enough to name."
    else:
        yield f"No option has a notable effect on {name}."
    for term in terms[:_TERMS_SHOWN]:
        rival = f", or perhaps {term.alternatives[0].phrase(explanation.space)}" if term.alternatives else ""
        where = term.condition.phrase(explanation.space) + rival
        yield Sized("", term_size(term, explanation, view.metric), where, view.metric.is_worse(term.effect))


def _leading_options(terms: Sequence[Term]) -> list[str]:
    names = dict.fromkeys(terms[0].condition.options)
    for term in terms[1:_TERMS_SHOWN]:
        more = names | dict.fromkeys(term.condition.options)
        if term.share < _LEADING_SHARE * terms[0].share or len(more) > _NAMES_SHOWN:
            break
        names = more
    return list(names)


def _direction(metric: Metric) -> str:
    """Where a reader could be in doubt."""
    return " (higher is better)" if metric.higher_is_better else "" if metric.unit else " (lower is better)"


def without_a_term(explanation: Explanation, metric: Metric, most: int = _NAMES_SHOWN) -> Iterator[str]:
    kinds = {
        f"Shown to matter by less than {margin_size(explanation, metric)} on average": explanation.irrelevant,
        "These matter, but in no way that is short to state": explanation.omitted,
        "The sample says too little about": explanation.unknown,
    }
    return (f"{label}: {joined(names, most)}." for label, names in kinds.items() if names)


def what_to_run(analysis: Analysis, view: View) -> Iterator[str]:
    ranking, unit = view.ranking, view.metric.unit
    if not len(ranking):
        yield (
            "Nothing: no configuration ran without failing."
            if len(view.failing)
            else "Nothing was measured here."
        )
        return
    best = words.quantity(ranking.mean[0], unit)
    if len(ranking) == 1 or not np.ptp(ranking.mean):
        what = "benchmark" if analysis.is_suite else "configuration"
        yield f"{f'The only {what} with a result' if len(ranking) == 1 else f'Every {what}'} measured {best}."
        return
    if analysis.is_suite:
        yield f"{len(ranking):,} benchmarks, from {best} to {words.quantity(ranking.mean[-1], unit)}."
        return
    describe = Describer(analysis.space, view.tried)
    yield _from_default(analysis, view) or describe(ranking.codes[0])
    deviation = ranking.deviation[0]
    spread = f" (± {words.percent(deviation)} between runs)" if deviation >= LEAST_SHARE else ""
    yield f"The best of {len(ranking):,} measured: {best}{spread}, {_against_baseline(view)}.{_luck(view)}"
    if view.learned and view.learned.promising:
        codes, prediction = view.learned.promising
        value, low, high = (float(column[0]) for column in prediction)
        expected = words.quantity_with_interval(value, low, high, unit)
        so_far = ", from an unfinished search" if view.learned.unfinished else ""
        yield f"Worth measuring{so_far}: {describe(codes[0])}. The model expects {expected}."


def _from_default(analysis: Analysis, view: View) -> str:
    """The best configuration by its few changes, where all its settings would be too many to read."""
    space, baseline, best = analysis.space, view.baseline, view.ranking.codes[:1]
    if baseline is None or not baseline.is_default or len(space.options) <= _MOST_OPTIONS_NAMED:
        return ""
    changed = (best != baseline.codes) & (best != INACTIVE)
    if not changed.any():
        return "the default"
    changes = Describer(space, np.vstack([best, baseline.codes]))(best)
    return f"the default, with {changes}" if changed.sum() <= _MOST_CHANGES_NAMED else ""


def _luck(view: View) -> str:
    """The winner's curse: the best of many noisy values tends to be better than it will be next time."""
    if not (view.learned and view.baseline) or (expected := view.learned.expected_of_best) is None:
        return ""
    best, deviation = float(view.ranking.mean[0]), float(view.ranking.deviation[0])
    least = max(_NOTABLE_LUCK * abs(best), _NOTABLE_PART_OF_GAIN * abs(view.baseline.value - best))
    # A wider gap than noise can explain is the model's fault.
    most = abs(best) * (NOISY if np.isnan(deviation) else _MOST_LUCK * deviation)
    if not (view.metric.is_worse(expected - best) and least < abs(expected - best) <= most):
        return ""
    return f" Some of that may be luck: the model expects {words.quantity(expected, view.metric.unit)}."


def _against_baseline(view: View) -> str:
    assert view.baseline is not None
    best, value, unit = float(view.ranking.mean[0]), view.baseline.value, view.metric.unit
    name = "the default" if view.baseline.is_default else "the median configuration"
    if best == value:
        return f"and {name} is as good"
    if min(best, value) > 0 and (factor := max(best / value, value / best)) >= _FACTOR_FROM:
        side = "higher" if best > value else "lower"
        return f"{words.number(factor)} times {side} than {name} ({words.quantity(value, unit)})"
    gap = words.percent(abs(best / value - 1)) if value > 0 else words.quantity(abs(best - value), unit)
    return f"{gap} {'above' if best > value else 'below'} {name} ({words.quantity(value, unit)})"


def assumed_default(analysis: Analysis) -> str:
    """Empty unless something is compared with a default that the study does not state in full."""
    compared = any(
        view.baseline and view.baseline.is_default and len(view.ranking) > 1 for view in analysis.views
    )
    if not (compared and analysis.assumed_defaults):
        return ""
    every = len(analysis.assumed_defaults) == len(analysis.space.options) > 1
    names = "every option" if every else joined(analysis.assumed_defaults)
    return f"The default is assumed: the first value of {names}."


def error_in_words(error: Accuracy) -> str:
    if error.high / 100 < LEAST_SHARE:
        return NEGLIGIBLE
    return words.percent_with_interval(error.value / 100, error.low / 100, error.high / 100).lstrip("+")


def model_trust(view: View) -> Iterator[str]:
    if (learned := view.learned) is None:
        return
    guessing = learned.explanation.baseline_error.value
    yield (
        f"The model is off by {error_in_words(learned.error)} on configurations that it has not seen; "
        f"always guessing the median is off by {words.percent(guessing / 100)}."
    )
    if learned.error.value > _WEAK_MODEL * guessing:
        how_much = "little" if learned.error.value < guessing else "no"
        yield f"That is {how_much} better than guessing: go by the measurements."
    elif learned.explanation.terms and learned.explanation.explained < _WEAK_TERMS:
        explained = words.percent(learned.explanation.explained)
        yield f"Take the effects as hints: they predict only {explained} of the variation in unseen configurations."
    yield from _learned_from(view, learned)


def _learned_from(view: View, learned: LearnedView) -> Iterator[str]:
    if learned.configurations < len(view.ranking):
        yield f"It was learned from a random {learned.configurations:,} of the {len(view.ranking):,} configurations."
    if learned.timeouts and learned.timeout_penalty:
        yield f"Timeouts were learned as {learned.timeout_penalty:g} times the limit."
    elif learned.timeouts:
        yield "Runs that timed out are left out of it, so it understates what causes them."
