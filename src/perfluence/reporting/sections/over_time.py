"""Figures with the versions along their axis: the levels, how much changed, and how the rankings held."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from perfluence.compare.changes.result import Changes, Pair
from perfluence.core import words
from perfluence.core.metric import Metric
from perfluence.core.types import Json
from perfluence.pages import style
from perfluence.pages.blocks import Figure, Gallery
from perfluence.pages.explanations import KENDALLS_TAU
from perfluence.reporting.analysis.result import Rank, Trend, View
from perfluence.reporting.wording.history import step_name
from perfluence.stats.estimates import Interval

_DEFAULT = "var(--series-3)"
# Blue and orange are left out, since elsewhere they mean better and worse.
_TERM_COLOURS = (style.INK, *(f"var(--series-{number})" for number in (3, 4, 5, 6)), style.MUTED)


def trend(levels: Trend, versions: Sequence[str], metric: Metric) -> Figure:
    lines = {
        "worst": (levels.worst, style.WORSE, "dot"),
        "median": (levels.median, style.INK, "solid"),
        "best": (levels.best, style.BETTER, "dash"),
    }
    several = levels.configurations > 1
    defaults = np.array([each.value if each else np.nan for each in levels.default])
    is_default = np.array_equal(defaults, levels.median, equal_nan=True)
    if not several:
        lines = {metric.name: lines["median"]} if levels.configurations and not is_default else {}
    scale = style.Scale.of(metric, np.concatenate([levels.best, levels.worst, defaults]))

    def line(name: str, colour: str, dash: str, values: Sequence[Interval | None]) -> Json:
        texts = (f"{name}: {_quantity(value, metric.unit)}" if value else "" for value in values)
        return {
            **style.with_error_bars("y", values, colour, scale.size),
            "name": style.label(name),
            "mode": "lines+markers",
            "line": {"color": colour, "dash": dash, "width": 1.8},
            "marker": {"size": 5},
            **_hovering(versions, list(texts)),
        }

    traces = [
        line(name, colour, dash, [Interval(value) if np.isfinite(value) else None for value in values])
        for name, (values, colour, dash) in lines.items()
    ]
    caption = (
        f"Among the {levels.configurations:,} configurations that have a value in every version." * several
    )
    if levels.default:
        traces.append(line("default", _DEFAULT, "dashdot", levels.default))
        caption += " The default configuration has a 95 % interval where its runs were repeated."
    yaxis = {**scale.axis(), "rangemode": "tozero"}
    plot = style.figure(
        traces, 320, xaxis=_axis(versions), yaxis=yaxis, showlegend=several or bool(levels.default)
    )
    return Figure(f"{style.name_of(metric)} by version", plot, caption.strip())


def stability(pairs: Sequence[Pair]) -> Iterator[Gallery]:
    """The dissertation's Figure 4.1, as two figures, so that each has one scale."""
    if any(pair.compared > 1 and (pair.worse or pair.better) for pair in pairs):
        has_tau = any(pair.kendall_tau is not None for pair in pairs)
        yield Gallery([_changed_shares(pairs), *([_rank_stability(pairs)] if has_tau else [])])


def _changed_shares(pairs: Sequence[Pair]) -> Figure:
    steps, totals = list(map(step_name, pairs)), [pair.changed_share for pair in pairs]
    traces: list[Json] = [
        {
            "type": "bar",
            "name": name,
            "y": style.rounded([100 * getattr(pair, name) / max(pair.compared, 1) for pair in pairs]),
            "marker": {"color": colour},
            **_hovering(steps, [f"{getattr(pair, name):,} of {pair.compared:,} {name}" for pair in pairs]),
        }
        for name, colour in (("worse", style.WORSE), ("better", style.BETTER))
    ]
    traces.append(
        _dots(totals, 0.01, name="either", **_hovering(steps, [share_in_words(each) for each in totals]))
    )
    yaxis = {"title": {"text": "configurations (%)"}, "range": [0, 104]}
    legend = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"}
    plot = style.figure(
        traces, 300, xaxis=_arrivals(pairs), yaxis=yaxis, barmode="stack", showlegend=True, legend=legend
    )
    caption = (
        "A configuration changed if it moved by over twice its noise, as a few do by chance, or began or ceased "
        "to fail. The lines are 95 % intervals that take the configurations for a random sample."
    )
    return Figure("Share of configurations that changed", plot, caption)


def _rank_stability(pairs: Sequence[Pair]) -> Figure:
    taus = [pair.rank_stability for pair in pairs]
    texts = [f"τ = {tau.value:.2f} ({tau.low:.2f} to {tau.high:.2f})" if tau else "" for tau in taus]
    trace = _dots(taus, 1.0, **_hovering(list(map(step_name, pairs)), texts))
    yaxis = {"title": {"text": "Kendall's τ"}, "range": [-1.08, 1.08]}
    caption = f"{KENDALLS_TAU} The lines are 95 % intervals. A gap has too few to order."
    plot = style.figure([trace], 300, xaxis=_arrivals(pairs), yaxis=yaxis)
    return Figure("How well their ranking held", plot, caption)


def term_ranks(view: View, changes: Changes) -> Iterator[Figure]:
    if not (view.ranked_terms and view.learned):
        return
    relative, versions = view.learned.explanation.relative, changes.versions
    names = [term.condition.describe(changes.space) for term in view.ranked_terms]

    def in_words(name: str, rank: Rank) -> str:
        effect = rank.effect
        size = (
            words.percent_with_interval(effect.value, effect.low, effect.high)
            if relative
            else _quantity(effect, view.metric.unit)
        )
        doubt = f" ({rank.highest} to {rank.lowest})" if rank.highest < rank.lowest else ""
        return f"rank {rank.rank}{doubt}: {size} when {name}"

    traces = [
        {
            "y": [rank and rank.rank - 1 for rank in term.ranks],
            "mode": "lines+markers",
            "line": {"color": colour, "width": 2},
            "marker": {
                "size": 8,
                "color": [
                    colour if rank and rank.highest == rank.lowest else "var(--page)" for rank in term.ranks
                ],
                "line": {"color": colour, "width": 1.5},
            },
            **_hovering(versions, [in_words(name, rank) if rank else "" for rank in term.ranks]),
        }
        for name, term, colour in zip(names, view.ranked_terms, _TERM_COLOURS, strict=False)
    ]
    # A term without an effect in the last version has no rank there, and its line ends earlier.
    last = max(at for term in view.ranked_terms for at, rank in enumerate(term.ranks) if rank)
    rows = [
        f"{at + 1}. {name}" if term.ranks[last] else f"(earlier: {name})"
        for at, (name, term) in enumerate(zip(names, view.ranked_terms, strict=True))
    ]
    plot = style.row_figure(traces, rows, 34, xaxis=_axis(versions))
    plot["layout"]["yaxis"]["side"] = "right"
    plot["layout"]["height"] += style.SLANTED_LABEL_PIXELS
    caption = (
        "A term is a condition on the options. These are the largest of the model's terms and of the changes, with "
        f"the largest effect on top; the names stand at their rank in {versions[last]}. A hollow mark could swap "
        "places within the 95 % intervals."
    )
    yield Figure("Rank of the terms by version", plot, caption)


def share_in_words(share: Interval | None) -> str:
    if share is None:
        return "nothing to count"
    return (
        f"{words.percent(share.value)} ({words.percent(share.low or 0)} to {words.percent(share.high or 0)})"
    )


def _quantity(value: Interval, unit: str) -> str:
    return words.quantity_with_interval(value.value, value.low, value.high, unit)


def _dots(values: Sequence[Interval | None], unit: float, **more: Any) -> Json:
    marker = {"color": style.INK, "size": 6}
    return {
        **style.with_error_bars("y", values, style.INK, unit),
        "mode": "markers",
        "marker": marker,
        **more,
    }


def _hovering(places: Sequence[str], texts: Sequence[str]) -> Json:
    return {"hovertext": list(map(style.hover, places, texts)), "hoverinfo": "text"}


def _axis(versions: Sequence[str], title: str = "version") -> Json:
    return {**style.labelled_axis(versions), "title": {"text": title}}


def _arrivals(pairs: Sequence[Pair]) -> Json:
    axis = _axis([pair.new for pair in pairs], "version, against the one before")
    return {**axis, "range": [-0.6, len(pairs) - 0.4]}
