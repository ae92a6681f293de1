"""A model in a few lines."""

from collections.abc import Iterator
from pathlib import Path

from perfluence.core import words
from perfluence.core.errors import listed
from perfluence.core.metric import Metric
from perfluence.learning.explanation import Explanation, Term
from perfluence.learning.model import Model
from perfluence.learning.validation import Accuracy, TestScore

_WEAK = 0.25


def subject(model: Model) -> str:
    """As in "time (version 1.1, workload small)"."""
    labels = [f"version {name}" for name in model.data.versions if name != "current"]
    labels += [f"workload {model.workload}"] if model.workload else []
    return f"{model.metric.name} ({', '.join(labels)})" if labels else model.metric.name


def error_text(error: float) -> str:
    """An error in per cent, where rounding reads as 0."""
    return f"{words.number(round(error, 3 if error < 0.1 else 2 if error < 1 else 1))} %"


def _accuracy(error: Accuracy, baseline: Accuracy) -> str:
    low, high = (error_text(end).removesuffix(" %") for end in (error.low, error.high))
    return f"{error_text(error.value)} ({low} to {high}); always guessing the median: {error_text(baseline.value)}"


def lines(model: Model, test: TestScore | None = None, output: Path | None = None) -> Iterator[str]:
    yield f"Model of {subject(model)} from {len(model.examples):,} configurations, learner {model.learner}"
    yield f"Error on held-out configurations: {_accuracy(model.error, model.baseline_error)}"
    if test is not None:
        tested = words.counted(test.configurations, "configuration")
        yield f"Error on the test's {tested}: {_accuracy(test.error, test.baseline_error)}"
        yield f"The 90 % intervals hold {words.percent(test.coverage)} of them."
    yield ""
    yield from term_lines(model.explanation, model.metric)
    yield ""
    yield f"Model: {output}" if output else "Not saved. With -o model.json, `predict` and `best` can use it."


def term_lines(explanation: Explanation, metric: Metric) -> Iterator[str]:
    base = words.quantity(explanation.base, metric.unit)
    if not explanation.terms:
        yield f"In short: {metric.name} is about {base}, and no single effect stands out from the rest."
    else:
        how = "multiply" if explanation.relative else "add up"
        yield f"In short: {metric.name} is {base}, changed by these effects, which {how}:"
        rows = [("effect (95 % interval)", "share", "when")]
        for term in explanation.terms:
            rows.append(
                (_size(term, explanation, metric), words.percent(term.share), _when(term, explanation))
            )
        yield from words.aligned(rows)
        yield (
            f"This short form explains {words.percent(explanation.explained)} of the variation in held-out "
            f"configurations, with an error of {error_text(explanation.error.value)}."
        )
        if explanation.explained < _WEAK:
            yield "So it describes the measured configurations, and says little about others."
    margin = (
        words.percent(explanation.margin)
        if explanation.relative
        else words.quantity(explanation.margin, metric.unit)
    )
    for title, names in (
        ("Also have an effect", explanation.omitted),
        (f"Shown not to matter (under {margin} on average)", explanation.irrelevant),
        ("Too little evidence either way", explanation.unknown),
    ):
        if names:
            yield f"{title}: {listed(names)}"


def _size(term: Term, explanation: Explanation, metric: Metric) -> str:
    if explanation.relative:
        return words.percent_with_interval(term.effect, term.low, term.high)
    return words.quantity_with_interval(term.effect, term.low, term.high, metric.unit, signed=True)


def _when(term: Term, explanation: Explanation) -> str:
    text = term.condition.describe(explanation.space)
    return (
        f"{text} (or else: {term.alternatives[0].describe(explanation.space)})" if term.alternatives else text
    )
