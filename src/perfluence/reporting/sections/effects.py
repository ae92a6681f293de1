"""What each option and interaction does, and how well the model predicts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from perfluence.core import words
from perfluence.core.types import Json
from perfluence.pages.blocks import Block, Figure, Gallery, Heading, Section, Table, Text
from perfluence.reporting.analysis.result import Analysis, View
from perfluence.reporting.plots import curves, intervals, scatter
from perfluence.reporting.sections import columns
from perfluence.reporting.sections.selection import per_view
from perfluence.reporting.wording import answer

if TYPE_CHECKING:
    from perfluence.learning.explanation import Explanation, Term

_NAMES_SHOWN = 30


def effects(analysis: Analysis) -> Section:
    learned = any(view.learned for view in analysis.views)
    return Section("effects", "Effects", per_view(analysis, _effects) if learned else ())


def accuracy(analysis: Analysis) -> Section:
    learned = any(view.learned for view in analysis.views)
    return Section("accuracy", "Accuracy", per_view(analysis, _accuracy) if learned else ())


def _effects(analysis: Analysis, view: View) -> Iterator[Block]:
    if view.learned is None:
        yield Text(view.refusal)
        return
    explanation = view.learned.explanation
    if explanation.terms:
        yield from _terms(view, explanation)
    else:
        yield Text(str(next(answer.what_matters(view))))
    yield from (Text(text, "aside") for text in answer.without_a_term(explanation, view.metric, _NAMES_SHOWN))
    if view.learned.curves:
        yield Heading("Numeric options")
        many = len(view.ranking) > curves.MOST_DOTS
        yield Text(
            f"Lines are the {'full' if view.learned.model else 'short'} model's predictions, with 90 % intervals, "
            "when only this option is changed in the configuration named. Dots are measured configurations"
            + (f", thinned to {curves.MOST_DOTS}." if many else "."),
            "aside",
        )
        yield Gallery(
            [Figure(curve.option, curves.curve(curve, view.metric)) for curve in view.learned.curves]
        )


def _terms(view: View, explanation: "Explanation") -> Iterator[Block]:
    metric, base = view.metric, words.quantity(explanation.base, view.metric.unit)
    notable = answer.notable_terms(explanation)
    single = [term for term in notable if len(term.condition.options) == 1]
    joint = [term for term in notable if len(term.condition.options) > 1]
    how = "multiply" if explanation.relative else "add up"
    caption = (
        f"Where no condition holds, {metric.name} is {base}. Where several hold, their effects {how}. "
        "Lines are 95 % intervals."
    )
    if single:
        yield Figure("Single options", _bars(view, explanation, single), caption)
    if joint:
        extra = "What a combination does beyond its single options."
        yield Figure("Interactions", _bars(view, explanation, joint), extra if single else caption)
    elif len(explanation.space.options) > 1:
        yield Text("No notable interaction between options was found.")
    for term in notable:
        if term.alternatives:
            rivals = "”, or from “".join(rival.describe(explanation.space) for rival in term.alternatives)
            yield Text(
                f"The sample cannot tell “{term.condition.describe(explanation.space)}” from “{rivals}”.",
                "aside",
            )
    yield _table(view, explanation)


def _bars(view: View, explanation: "Explanation", terms: Sequence["Term"]) -> Json:
    metric = view.metric
    largest = max(abs(term.effect) for term in terms)
    unit, size = ("%", 0.01) if explanation.relative else words.readable_unit(largest, metric.unit)
    estimates = [
        intervals.IntervalRow(
            term.condition.describe(explanation.space),
            term.effect / size,
            term.low / size,
            term.high / size,
            answer.term_size(term, explanation, metric),
            metric.is_worse(term.effect),
        )
        for term in terms
    ]
    return intervals.interval_bars(estimates, f"effect on {metric.name}", f" {unit}".rstrip())


def _table(view: View, explanation: "Explanation") -> Table:
    terms, metric = explanation.terms, view.metric
    effect, low, high = zip(*((term.effect, term.low, term.high) for term in terms), strict=True)
    return Table(
        "Table of effects",
        [
            columns.texts("When", (term.condition.describe(explanation.space) for term in terms)),
            columns.changes("Effect", effect, metric, low, high)
            if explanation.relative
            else columns.quantities("Effect", effect, metric.unit, low, high, signed=True),
            columns.shares("Share of variation", (term.share for term in terms)),
        ],
        folded=True,
    )


def _accuracy(analysis: Analysis, view: View) -> Iterator[Block]:
    if (learned := view.learned) is None:
        yield Text(view.refusal)
        return
    explanation = learned.explanation
    errors = {
        **({"Full model": learned.model.error} if learned.model else {}),
        f"Short model ({words.counted(len(explanation.terms), 'effect')})": explanation.error,
        "Always guessing the median": explanation.baseline_error,
    }
    count = len(learned.held_out.measured)
    yield Text(
        f"Learned from {words.counted(learned.configurations, 'configuration')}. "
        f"To test it, {'each' if count == learned.configurations else f'each of {count:,}'} was predicted by a model "
        f"that had not seen it. The short model explains {words.percent(explanation.explained)} of their variation."
    )
    yield Figure(
        "Predicted against measured",
        scatter.predicted_against_measured(*learned.held_out, view.metric),
        f"The {'full' if learned.model else 'short'} model. A perfect one would put every dot on the line.",
    )
    mean, low, high = zip(*((error.value, error.low, error.high) for error in errors.values()), strict=True)
    in_words = [answer.error_in_words(error) for error in errors.values()]
    column = replace(columns.quantities("Mean error", mean, "%", low, high), cells=in_words)
    yield Table("Error on unseen configurations", [columns.texts("Predictor", errors), column])
