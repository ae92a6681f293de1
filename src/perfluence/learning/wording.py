"""A model and its best configurations, in words."""

from collections.abc import Iterator
from pathlib import Path

from perfluence.core import words
from perfluence.core.errors import listed
from perfluence.core.metric import Metric
from perfluence.learning.borrowing.wording import borrowed_lines
from perfluence.learning.explanation import Explanation, Term
from perfluence.learning.growth.wording import growth_lines
from perfluence.learning.model import Model
from perfluence.learning.optimum import BestFound, PredictedValue, Recommendation
from perfluence.learning.validation import Accuracy, TestScore, error_text

# Terms that explain less than this share of the held-out variation get a warning.
_WEAK = 0.25
# A longer front is thinned out evenly; --json has all of it.
_MOST_ON_A_FRONT = 25


def _subject(model: Model) -> str:
    """As in "time (version 1.1, workload small)"."""
    labels = [f"version {name}" for name in model.data.versions if name != "current"]
    labels += [f"workload {model.workload}"] if model.workload else []
    return f"{model.metric.name} ({', '.join(labels)})" if labels else model.metric.name


def _accuracy(error: Accuracy, baseline: Accuracy) -> str:
    return f"{error}; always guessing the median: {error_text(baseline.value)}"


def learn_lines(model: Model, test: TestScore | None, output: Path | None) -> Iterator[str]:
    yield f"Model of {_subject(model)} from {len(model.examples):,} configurations, learner {model.learner}"
    yield f"Error on held-out configurations: {_accuracy(model.error, model.baseline_error)}"
    if model.borrower:
        yield from borrowed_lines(model.borrower, model.error.value)
    if test is not None:
        tested = words.counted(test.configurations, "configuration")
        yield f"Error on the test's {tested}: {_accuracy(test.error, test.baseline_error)}"
        yield f"The 90 % intervals hold {words.percent(test.coverage)} of them."
    yield from growth_lines(model.scaling)
    yield ""
    if model.borrower:
        yield f"The rest comes from its own {len(model.examples):,} configurations alone."
    yield from _term_lines(model.explanation, model.metric)
    yield ""
    yield f"Model: {output}" if output else "Not saved. With -o model.json, `predict` and `best` can use it."


def _term_lines(explanation: Explanation, metric: Metric) -> Iterator[str]:
    base = words.quantity(explanation.base, metric.unit)
    if not explanation.terms:
        yield f"In short: {metric.name} is about {base}, and no single effect stands out from the rest."
    else:
        how = "multiply" if explanation.relative else "add up"
        yield f"In short: {metric.name} is {base}, changed by these effects, which {how}:"
        rows = [("effect (95 % interval)", "share", "when")]
        for term in explanation.terms:
            size, share = effect_size(term, explanation, metric), words.percent(term.share)
            rows.append((size, share, _when(term, explanation)))
        yield from words.aligned(rows)
        yield (
            f"This short form explains {words.percent(explanation.explained)} of the variation in held-out "
            f"configurations, with an error of {error_text(explanation.error.value)}."
        )
        if explanation.explained < _WEAK:
            yield "So it describes the measured configurations, and says little about others."
    for title, names in (
        ("Also have an effect", explanation.omitted),
        (
            f"Shown not to matter (under {margin_size(explanation, metric)} on average)",
            explanation.irrelevant,
        ),
        ("Too little evidence either way", explanation.unknown),
    ):
        if names:
            yield f"{title}: {listed(names)}"


def effect_size(term: Term, explanation: Explanation, metric: Metric) -> str:
    if explanation.relative:
        return words.percent_with_interval(term.effect, term.low, term.high)
    return words.quantity_with_interval(term.effect, term.low, term.high, metric.unit, signed=True)


def margin_size(explanation: Explanation, metric: Metric) -> str:
    margin = explanation.margin
    return words.percent(margin) if explanation.relative else words.quantity(margin, metric.unit)


def _when(term: Term, explanation: Explanation) -> str:
    text = term.condition.describe(explanation.space)
    return (
        f"{text} (or else: {term.alternatives[0].describe(explanation.space)})" if term.alternatives else text
    )


def best_lines(model: Model, optimum: BestFound, pareto: str | None) -> Iterator[str]:
    found, goal = optimum.found, "highest" if model.metric.higher_is_better else "lowest"
    among = words.counted(optimum.considered, "configuration")
    if model.space.has_ranges:
        among += " tried"  # a range has more
    if pareto is not None:
        yield f"Best trade-offs between {_subject(model)} and {pareto}: {len(found):,} of {among}"
        step = max((len(found) - 1) / (_MOST_ON_A_FRONT - 1), 1)
        shown = tuple(found[round(at * step)] for at in range(min(len(found), _MOST_ON_A_FRONT)))
        yield from _table(model, shown)
        if len(shown) < len(found):
            yield f"These are {len(shown)} of them; --json lists all."
    elif len(found) > 1:
        yield f"The {len(found)} {goal} predictions of {_subject(model)} among {among}"
        yield from _table(model, found)
    else:
        yield f"The {goal} prediction of {_subject(model)} among {among}"
        yield from words.aligned(
            (metric.name, _in_full(value, metric)) for metric, value in _by_metric(model, found[0])
        )
        yield "with"
        yield from words.aligned(row for row in _settings(model, found[0]).items() if row[1])
    values = ((value, metric) for each in found for metric, value in _by_metric(model, each))
    if any("(" in _briefly(*each) for each in values):
        yield "In brackets: the 90 % interval."


def _by_metric(model: Model, each: Recommendation) -> list[tuple[Metric, PredictedValue]]:
    others = ((model.data.metric(name), value) for name, value in each.others.items())
    return [(model.metric, each.own), *others]


def _briefly(value: PredictedValue, metric: Metric) -> str:
    return words.quantity_with_interval(value.predicted, value.low, value.high, metric.unit)


def _in_full(value: PredictedValue, metric: Metric) -> str:
    if value.measured is None:
        return f"{_briefly(value, metric)}; not measured"
    return f"{_briefly(value, metric)}; measured: {words.quantity(value.measured, metric.unit)}"


def _settings(model: Model, each: Recommendation) -> dict[str, str]:
    """Empty for what goes without saying: an inactive or mandatory option, or the rest of a one-hot group."""
    grouped = {member for group in model.space.groups if group.high == 1 for member in group.members}
    texts = {}
    for option in model.space.options:
        value = each.configuration[option.name]
        if value is None or (option.is_switch and option.mandatory) or (option.name in grouped and not value):
            texts[option.name] = ""
        else:
            texts[option.name] = ("on" if value else "off") if option.is_switch else option.shown(value)
    return texts


def _table(model: Model, found: tuple[Recommendation, ...]) -> Iterator[str]:
    settings = [_settings(model, each) for each in found]
    varying = [name for name in model.space.names if len({row[name] for row in settings}) > 1]
    rows = [[*(metric.name for metric, _ in _by_metric(model, found[0])), "configuration" if varying else ""]]
    for each, row in zip(found, settings, strict=True):
        own = ", ".join(f"{name}={row[name]}" for name in varying if row[name])
        rows.append([*(_briefly(value, metric) for metric, value in _by_metric(model, each)), own])
    yield from words.aligned(rows)
    if shared := [f"{name}={text}" for name, text in settings[0].items() if text and name not in varying]:
        yield f"All have {', '.join(shared)}."
