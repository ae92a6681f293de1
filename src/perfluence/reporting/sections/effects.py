"""What each option does, and which combinations do more than their options."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, replace

import numpy as np

from perfluence.core import words
from perfluence.core.metric import Metric
from perfluence.core.types import Floats, Json
from perfluence.learning.explanation import Term
from perfluence.pages import columns, style
from perfluence.pages.blocks import Block, Figure, Heading, Table, TableColumn, Text
from perfluence.reporting.analysis.option_effects import OptionEffect
from perfluence.reporting.analysis.result import Analysis, LearnedView, View
from perfluence.reporting.sections.curves import curves
from perfluence.reporting.wording import answer
from perfluence.reporting.wording import effects as wording
from perfluence.spaces.factors import find_factors
from perfluence.stats.estimates import Interval

_NAMES_SHOWN, _OPTIONS_SHOWN = 30, 12
# With an effect of this factor, up or down, the bars get a logarithmic axis.
_LOG_AXIS_FROM = 3.0
_MOST_TICKS = 5


def effects(analysis: Analysis, view: View) -> Iterator[Block]:
    if (learned := view.learned) is None:
        yield Text(view.refusal)
        return
    if notable := wording.notable_effects(learned):
        yield from _options(notable, view.metric)
    else:
        yield from (Text(str(sentence)) for sentence in wording.what_matters(analysis, view))
    if not wording.measured_effects(analysis, view):
        yield from (
            Text(text, "aside") for text in wording.without_an_effect(learned, view.metric, _NAMES_SHOWN)
        )
    yield from curves(view, learned)
    if learned.explanation.terms:
        yield from _terms(view, learned)


def _options(notable: Sequence[OptionEffect], metric: Metric) -> Iterator[Block]:
    shown, relative = notable[:_OPTIONS_SHOWN], notable[0].relative
    yield Figure(
        "Each option from end to end",
        _option_bars(shown, metric),
        f"What {metric.name} does between an option's two most different values, on average over the other "
        "options. Lines are 95 % intervals."
        + " A dotted line spans the usual sizes of an effect that depends on the other options."
        * any(map(wording.varies, shown))
        + f" These are the largest {len(shown)} of {len(notable)}." * (len(shown) < len(notable)),
    )
    rows = [
        (each, name, wording.without_residue(effect, each))
        for each in notable
        for name, effect in each.levels
        if name != each.start
    ]
    yield Table(
        "Table of options and their values",
        [
            columns.texts("Option", (each.name for each, _, _ in rows)),
            columns.texts("From", (each.start for each, _, _ in rows)),
            columns.texts("To", (name for _, name, _ in rows)),
            _effect_column([effect for _, _, effect in rows], relative, metric),
        ],
        folded=True,
    )


def _option_bars(shown: Sequence[OptionEffect], metric: Metric) -> Json:
    labels = [
        wording.move(each) + f", along with {answer.joined(each.tied, 1)}" * bool(each.tied) for each in shown
    ]
    texts = [wording.whole_size(each, metric) for each in shown]
    spans = {row: each.usual for row, each in enumerate(shown) if wording.varies(each)}
    return _bars(labels, [each.effect for each in shown], texts, shown[0].relative, metric, spans)


def _terms(view: View, learned: LearnedView) -> Iterator[Block]:
    explanation, metric = learned.explanation, view.metric
    space, error = explanation.space, answer.error_in_words(explanation.error)
    yield Heading("As a formula")
    if not explanation.beats_guessing:
        yield Text(
            f"No short formula predicts {metric.name} better than a guess. The best one is off by {error}."
        )
        return
    yield Text(
        f"The short model is a formula of a few conditions, which is off by {error} on unseen configurations. Where "
        f"none holds, {metric.name} is {words.quantity(explanation.base, metric.unit)}. Where several hold, their "
        f"effects {'multiply' if explanation.relative else 'add up'}, so each is on top of the others."
    )
    notable = wording.notable_terms(explanation)
    factor_of = {name: factor for factor in find_factors(space, view.tried) for name in factor.options}
    if joint := [term for term in notable if len({factor_of[name] for name in term.condition.options}) > 1]:
        labels = [term.condition.describe(space) for term in joint]
        sizes = list(map(_interval, joint))
        texts = [wording.size_of(size, explanation.relative, metric) for size in sizes]
        yield Figure(
            "Interactions",
            _bars(labels, sizes, texts, explanation.relative, metric, {}),
            "What a combination of options does beyond each of them alone. Lines are 95 % intervals.",
        )
    elif len(learned.effects) > 1:
        yield Text("It has no interaction between options.")
    for term in notable:
        if term.alternatives:
            rivals = "”, or from “".join(rival.describe(space) for rival in term.alternatives)
            yield Text(f"The sample cannot tell “{term.condition.describe(space)}” from “{rivals}”.", "aside")
    yield Table(
        "Table of the formula's terms",
        [
            columns.texts("When", (term.condition.describe(space) for term in explanation.terms)),
            _effect_column(list(map(_interval, explanation.terms)), explanation.relative, metric),
            columns.shares("Share of variation", (term.share for term in explanation.terms)),
        ],
        folded=True,
    )


def _interval(term: Term) -> Interval:
    return Interval(term.effect, term.low, term.high)


def _effect_column(sizes: Sequence[Interval], relative: bool, metric: Metric) -> TableColumn:
    value, low, high = zip(*map(astuple, sizes), strict=True)
    if not relative:
        return columns.quantities("Effect", value, answer.unit_of_differences(metric), low, high, signed=True)
    cells = [wording.size_of(size, relative, metric) for size in sizes[: columns.MOST_ROWS_SHOWN]]
    return replace(columns.changes("Effect", value, metric, low, high), cells=cells)


def _bars(
    labels: Sequence[str],
    sizes: Sequence[Interval],
    texts: Sequence[str],
    relative: bool,
    metric: Metric,
    spans: Mapping[int, tuple[float, float]],
) -> Json:
    """A row for each: its label on the left, its effect with the interval, and that in words."""
    ends = [*map(astuple, sizes), *((end,) * 3 for span in spans.values() for end in span)]
    places, xaxis = _along_an_axis(np.array(ends, float).T, relative, metric)
    (effect, low, high), usual = places, places[0, len(sizes) :]

    def bars(worse: bool) -> Json:
        rows = [row for row, size in enumerate(sizes) if metric.is_worse(size.value) == worse]
        return {
            "type": "bar",
            "orientation": "h",
            "name": "worse" if worse else "better",
            # An axis is drawn only if a trace uses it, and an empty one counts.
            "yaxis": "y2" if worse else "y",
            "x": style.rounded(effect[rows]),
            "y": rows,
            "width": 0.5,
            "marker": {"color": "var(--worse-soft)" if worse else "var(--better-soft)"},
            "error_x": {
                "array": style.rounded((high - effect)[rows]),
                "arrayminus": style.rounded((effect - low)[rows]),
                "color": style.WORSE if worse else style.BETTER,
                "thickness": 1.6,
                "width": 3,
            },
            "hovertext": [style.hover(labels[row], texts[row]) for row in rows],
            "hoverinfo": "text",
        }

    dotted = {
        "name": "usual range",
        "x": [x for pair in usual.reshape(-1, 2) for x in (*style.rounded(pair), None)],
        "y": [y for row in spans for y in (row + 0.25, row + 0.25, None)],
        "mode": "lines+markers",
        "line": {"color": style.INK, "width": 1, "dash": "dot"},
        "marker": {"color": style.INK, "size": 5},
        "cliponaxis": False,
        "hoverinfo": "skip",
    }
    return style.row_figure(
        [bars(worse=False), bars(worse=True), *[dotted] * bool(spans)],
        labels,
        xaxis=xaxis,
        yaxis2={**style.row_axis(texts), "overlaying": "y", "side": "right"},
        barmode="overlay",
        showlegend=True,
    )


def _along_an_axis(ends: Floats, relative: bool, metric: Metric) -> tuple[Floats, Json]:
    """Effects and their intervals as positions. On a logarithmic axis, a doubling is as long as a halving."""
    title = f"effect on {style.name_of(metric)}"
    logs = np.log10(np.maximum(1 + ends, 1e-300)) if relative else np.zeros_like(ends)
    if np.abs(logs[0]).max() < math.log10(_LOG_AXIS_FROM):
        unit, size = (
            ("%", 0.01)
            if relative
            else words.readable_unit(float(np.abs(ends[0]).max()), answer.unit_of_differences(metric))
        )
        suffix = style.label(f" {unit}".rstrip())
        return ends / size, {"title": {"text": style.label(title)}, "ticksuffix": suffix, "nticks": 7}
    least, most = min(logs.min(), 0), max(logs.max(), 0)
    bases = (2, 3, 10, 100, 10 ** math.ceil((most - least) / _MOST_TICKS))
    base = next(each for each in bases if (most - least) / math.log10(each) <= _MOST_TICKS)
    powers = range(math.ceil(least / math.log10(base)), math.floor(most / math.log10(base)) + 1)
    return logs, {
        "title": {"text": style.label(f"{title} (log scale)")},
        "tickvals": [power * math.log10(base) for power in powers],
        "ticktext": [f"{'÷' if power < 0 else '×'}{words.number(base ** abs(power))}" for power in powers],
    }
