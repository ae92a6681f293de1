"""The answer in sentences, for the terminal and the page alike: what to run, and how far to trust it."""

from collections.abc import Iterator, Sequence

import numpy as np

from perfluence.core import words
from perfluence.core.errors import listed
from perfluence.core.metric import Metric
from perfluence.core.types import Codes
from perfluence.learning.borrowing.wording import borrowed_lines
from perfluence.learning.validation import Accuracy, error_text
from perfluence.reporting.analysis.result import NOISY, Analysis, LearnedView, View
from perfluence.reporting.wording.configurations import Describer, changes_between
from perfluence.spaces.option import Kind
from perfluence.spaces.space import Space

_NAMES_SHOWN = 5
# A configuration is given by the settings that matter, and by the others only if they are few.
_FEW_OTHERS, _MOST_SETTINGS_NAMED = 2, 6
# A setting matters little if its effect is below both of these shares: of the value, and of the largest effect.
_SMALL_EFFECT, _PART_OF_LARGEST = 0.02, 0.1
_ROUGH_MODEL = 40.0  # per cent
# Less than this would read as 0.0 %.
LEAST_SHARE = 0.001
NEGLIGIBLE = f"under {words.percent(LEAST_SHARE)}"
# Luck is worth a word from these shares of the best value, and of its gain over the default.
_NOTABLE_LUCK, _NOTABLE_PART_OF_GAIN = 0.02, 0.05
_MOST_LUCK = 3  # standard deviations
# From here on, a factor reads better than a percentage near 100 or in the thousands.
FACTOR_FROM = 20


def joined(names: Sequence[str], most: int = _NAMES_SHOWN) -> str:
    """As in "a, b and c"."""
    return listed(names, most) if not 1 < len(names) <= most else f"{', '.join(names[:-1])} and {names[-1]}"


def unit_of_differences(metric: Metric) -> str:
    """From 10 % to 15 % is not "+5 %"."""
    return "points" if metric.unit == "%" else metric.unit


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
    yield _best_in_words(analysis, view)
    deviation = ranking.deviation[0]
    spread = f" (± {words.percent(deviation)} between runs)" if deviation >= LEAST_SHARE else ""
    among = f"the {len(ranking):,} that never failed" if len(view.failing) else f"{len(ranking):,} measured"
    yield f"The best of {among}: {best}{spread}, {_against_baseline(view)}.{_luck(view)}"
    if view.learned and view.learned.advice is not None and (view.learned.advice != ranking.codes[:1]).any():
        yield "The best measured has further changes, which show no clear gain."
    if view.default is not None and view.default_fails:
        yield f"The default configuration fails or times out: {Describer(analysis.space, view.tried)(view.default)}."
    if view.learned and view.learned.promising and view.learned.beats_guessing:
        codes, prediction = view.learned.promising
        value, low, high = (float(column[0]) for column in prediction)
        expected = words.quantity_with_interval(value, low, high, unit)
        expected += ", with a 90 % interval" * (expected != words.quantity(value, unit))
        so_far = ", from an unfinished search" if view.learned.unfinished else ""
        changes = changes_between(analysis.space, ranking.codes[:1], codes[:1])
        yield f"Worth measuring{so_far}: the best, but with {changes}. The model expects {expected}."
        if beyond := list(_beyond_the_measured(analysis.space, codes[0], ranking.codes)):
            yield f"That lies outside the measured values of {joined(beyond)}, where the model may be far off."


def _beyond_the_measured(space: Space, row: Codes, measured: Codes) -> Iterator[str]:
    for at, option in enumerate(space.options):
        if option.kind is Kind.NUMBER:
            own, others = option.numbers[row[at]], option.numbers[measured[:, at]]
            if np.isfinite(own) and not ((others <= own).any() and (others >= own).any()):
                yield option.name


def _best_in_words(analysis: Analysis, view: View) -> str:
    """By its few changes from the default that matter, or without a default by its settings that matter."""
    space, learned, best = analysis.space, view.learned, view.ranking.codes[:1]
    if view.default is not None:
        advice = best if learned is None or learned.advice is None else learned.advice
        if (best == view.default).all():
            return "The default."
        if view.gain_could_be_noise and view.baseline and view.baseline.is_default:
            return "The default: no other configuration is clearly better."
        if (advice == view.default).all():
            return "The default: no change from it shows a clear gain."
        return f"Change from the default: {changes_between(space, view.default, advice)}."
    settings = _settings_that_matter(analysis, view)
    if view.gain_could_be_noise:
        return f"No configuration is clearly better than the median one. The best measured has {settings}."
    return settings


def _settings_that_matter(analysis: Analysis, view: View) -> str:
    space, learned, best = analysis.space, view.learned, view.ranking.codes[:1]
    effects = learned.clear_effects if learned else []
    least = min(_SMALL_EFFECT, _PART_OF_LARGEST * effects[0].size) if effects and effects[0].relative else 0.0
    effects = [effect for effect in effects if effect.size >= least][:_MOST_SETTINGS_NAMED]
    names = {name for effect in effects for name in (*effect.options, *effect.tied)}
    failing = (
        group.condition for group in analysis.failures if (view.version, view.workload) in group.places
    )
    names.update(name for condition in failing if condition and effects for name in condition.options)
    named = Describer(space, view.tried, only=names).settings(best)
    others = Describer(space, view.tried, only=set(space.names) - names).settings(best)
    if not (learned and named and others):
        return Describer(space, view.tried)(best)
    if len(learned.effects) - len(effects) <= _FEW_OTHERS:
        return f"{named}. Less important: {others}."
    return f"{named}. The other settings matter less; “Best configurations” in the report has them."


def _luck(view: View) -> str:
    """The winner's curse: the best of many noisy values tends to be better than it will be next time."""
    if view.gain_could_be_noise:
        return " Noise alone could explain that gap."
    if view.learned and not view.has_clear_effects and np.isnan(view.ranking.deviation).all():
        return " That may be luck, since no run was repeated."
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
        is_itself = (view.baseline.codes == view.ranking.codes[:1]).all()
        return f"which is {name}" if is_itself else f"and {name} is as good"
    if min(best, value) > 0 and (factor := max(best / value, value / best)) >= FACTOR_FROM:
        side = "higher" if best > value else "lower"
        return f"{words.number(factor)} times {side} than {name} ({words.quantity(value, unit)})"
    if value > 0 <= best and unit != "%":
        gap = words.percent(abs(best / value - 1))
    else:
        gap = words.quantity(abs(best - value), unit_of_differences(view.metric))
    return f"{gap} {'above' if best > value else 'below'} {name} ({words.quantity(value, unit)})"


def assumed_default(analysis: Analysis) -> str:
    """Empty unless something is compared with a default that the study does not state in full."""
    compared = any(view.default is not None and len(view.ranking) > 1 for view in analysis.views)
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
    guessing = learned.baseline_error.value
    # Beside a guess that is itself off by next to nothing, "under 0.1 %" would look the worse.
    error = (
        error_in_words(learned.error) if guessing / 100 >= LEAST_SHARE else error_text(learned.error.value)
    )
    yield (
        f"The model behind these figures is off by {error} on configurations that it has "
        f"not seen; always guessing the median is off by {words.percent(guessing / 100)}."
    )
    if learned.is_weak:
        remedy = (
            "go by the measurements"
            if view.ranking.differs_beyond_noise
            else "the differences may be mere noise"
        )
        yield f"That is {'little' if learned.beats_guessing else 'no'} better than guessing: {remedy}."
    elif learned.error.value > _ROUGH_MODEL:
        yield "That is rough, so take the sizes of the effects as hints."
    if learned.model and learned.model.borrower:
        yield " ".join(borrowed_lines(learned.model.borrower, learned.error.value))
    yield from _learned_from(view, learned)


def _learned_from(view: View, learned: LearnedView) -> Iterator[str]:
    if learned.configurations < len(view.ranking):
        yield f"It was learned from a random {learned.configurations:,} of the {len(view.ranking):,} configurations."
    if learned.timeouts and learned.timeout_penalty:
        yield f"Timeouts were learned as {learned.timeout_penalty:g} times the limit."
    elif learned.timeouts:
        yield "Runs that timed out are left out of it, so it understates what causes them."
