"""What changed from each version to the next, under which options, and for how long."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from perfluence.compare.changes.result import Changes, Pair
from perfluence.compare.changes.wording import best_move_sentence, drift_sentence, regression_sentence
from perfluence.compare.finding import Finding, FindingKind
from perfluence.core import words
from perfluence.core.metric import Metric
from perfluence.core.types import Json
from perfluence.pages import style
from perfluence.pages.blocks import Block, Figure, Heading, Table, Text
from perfluence.reporting.analysis.result import Analysis, Trend, View
from perfluence.reporting.sections import columns
from perfluence.reporting.sections.heatmap import change_heatmap
from perfluence.reporting.wording.configurations import Describer
from perfluence.reporting.wording.history import importance, pairs_on, size_and_place, step_name
from perfluence.spaces.rows import distinct_rows

_FINDINGS_SHOWN, _REGRESSIONS_DRAWN, _DRIFTS_SHOWN = 12, 14, 5
# A heatmap has at most this many rows, and all of them together this many cells.
_MOST_ROWS, _MOST_CELLS = 200, 60_000
_MOST_LABELLED_ROWS = 16


def versions(analysis: Analysis, view: View) -> Iterator[Block]:
    changes, metric = analysis.changes.get(view.metric.name), view.metric
    pairs = pairs_on(changes, view.workload) if changes else []
    if not (changes and pairs):
        yield Text("There are no two versions to compare here.")
        return
    if view.trend:
        among = f"Among the {view.trend.configurations:,} configurations that have a value in every version."
        plot = trend_lines(view.trend, changes.versions, metric)
        yield Figure(f"{metric.name} by version", plot, among if view.trend.configurations > 1 else "")
    yield from _findings(changes, pairs, metric)
    yield _steps(pairs, metric)
    if len(pairs) > 1:
        yield from _timeline(changes, pairs)
        yield from _by_term(changes, pairs, metric)
    yield from _by_configuration(changes, pairs, metric, _MOST_CELLS // len(analysis.views) // len(pairs))
    drifts = [drift for drift in changes.drifts if drift.workload == view.workload][:_DRIFTS_SHOWN]
    if drifts:
        yield Heading("Slow drift")
        yield from (Text(drift_sentence(drift, changes)) for drift in drifts)
    moves = [(pair, pair.best_move) for pair in pairs if pair.best_move]
    if moves:
        steps = columns.texts("Versions", (step_name(pair) for pair, _ in moves))
        what = columns.texts(
            "The best configuration",
            (best_move_sentence(move).removeprefix("the best configuration ") for _, move in moves),
        )
        yield Table("Where the best configuration moved", [steps, what], folded=True)


def _findings(changes: Changes, pairs: Sequence[Pair], metric: Metric) -> Iterator[Block]:
    found = [(pair, finding) for pair in pairs for finding in pair.findings]
    if not found:
        yield Text(
            "No change was found."
            + " Not every step can be judged: see below." * any(p.cannot_tell for p in pairs)
        )
        return
    found.sort(key=lambda entry: -importance(entry[1], entry[0], changes))
    findings = [finding for _, finding in found]
    sizes, places = zip(*(size_and_place(one, changes) for one in findings), strict=True)
    mended = {
        (one.came, one.finding): one.mended or "not yet"
        for one in changes.regressions
        if one.workload == pairs[0].workload
    }
    table = [
        columns.texts("Versions", (step_name(pair) for pair, _ in found)),
        columns.findings("Change", findings, sizes, metric),
        columns.texts("When", (place.removeprefix("when ") for place in places)),
        columns.shares(
            "Share of the step", (one.share if one.kind is FindingKind.SHIFT else None for one in findings)
        ),
    ]
    if len(pairs) > 1:
        table.append(columns.texts("Mended", (mended.get((pair.new, one), "") for pair, one in found)))
    yield Table("Changes, largest first", table, most=_FINDINGS_SHOWN)


def _steps(pairs: Sequence[Pair], metric: Metric) -> Table:
    table = [
        columns.texts("Versions", map(step_name, pairs)),
        columns.changes("Overall", (pair.overall for pair in pairs), metric),
        columns.counts("Compared", (pair.compared for pair in pairs)),
        columns.counts("Worse", (pair.worse for pair in pairs)),
        columns.counts("Better", (pair.better for pair in pairs)),
        columns.plain_numbers("Kendall's τ", (pair.kendall_tau for pair in pairs)),
        columns.shares("Unexplained", (pair.unexplained for pair in pairs)),
    ]
    doubtful = any(pair.cannot_tell for pair in pairs)
    if doubtful:
        table.append(columns.texts("Cannot tell", (pair.cannot_tell or "" for pair in pairs)))
    return Table("Configurations that changed in each step", table, folded=not doubtful and len(pairs) > 1)


def _timeline(changes: Changes, pairs: Sequence[Pair]) -> Iterator[Block]:
    own = [one for one in changes.regressions if one.workload == pairs[0].workload]
    if not own:
        return
    arrival = {pair.new: pair for pair in pairs}
    largest = sorted(
        range(len(own)), key=lambda at: -importance(own[at].finding, arrival[own[at].came], changes)
    )
    spans = [
        Lifetime(
            _without_interval(one.finding, changes),
            changes.versions.index(one.came),
            None if one.mended is None else changes.versions.index(one.mended),
            regression_sentence(one, changes),
        )
        for one in (own[at] for at in sorted(largest[:_REGRESSIONS_DRAWN]))
    ]
    caption = "From the version that brought each to the one that mended it."
    if len(spans) < len(own):
        caption += f" These are the largest {len(spans)} of {len(own):,}."
    yield Figure("Regressions over time", timeline(spans, changes.versions), caption)


def _without_interval(finding: Finding, changes: Changes) -> str:
    size = size_and_place(finding, changes)[0].partition(" (")[0]
    return f"{size} {finding.condition.phrase(changes.space)}"


def _by_term(changes: Changes, pairs: Sequence[Pair], metric: Metric) -> Iterator[Block]:
    traces = [trace for trace in changes.traces if trace.workload == pairs[0].workload]
    if traces:
        steps = [changes.versions.index(pair.new) - 1 for pair in pairs]
        cells = np.array([trace.changes for trace in traces], float)[:, steps]
        rows = [trace.condition.describe(changes.space) or "every configuration" for trace in traces]
        caption = "The mean change of the configurations that meet each condition, whatever else is set."
        yield Figure(
            "Change by term", change_heatmap(cells, rows, list(map(step_name, pairs)), metric), caption
        )


def _by_configuration(changes: Changes, pairs: Sequence[Pair], metric: Metric, most: int) -> Iterator[Block]:
    stacked = np.vstack([pair.codes for pair in pairs])
    first, row = distinct_rows(stacked)
    codes = stacked[first]
    if len(codes) < 2 or not any(pair.direction.any() for pair in pairs):
        return
    cells = np.full((len(codes), len(pairs)), np.nan)
    step = np.repeat(np.arange(len(pairs)), [pair.compared for pair in pairs])
    cells[row, step] = np.concatenate([pair.change * (pair.direction != 0) for pair in pairs])
    # Configurations that share the options of the largest changes stand together, so that they form blocks.
    named = [
        name
        for trace in changes.traces
        if trace.workload == pairs[0].workload
        for name in trace.condition.options
    ]
    keys = [changes.space.index(name) for name in dict.fromkeys((*named, *changes.space.names))]
    order = np.lexsort(codes[:, keys[::-1]].T)[
        style.thinned(len(codes), max(_MOST_LABELLED_ROWS, min(most, _MOST_ROWS)))
    ]
    rows = list(map(Describer(changes.space, codes), codes[order]))
    title = "configurations" if len(rows) > _MOST_LABELLED_ROWS else ""
    plot = change_heatmap(cells[order], rows, list(map(step_name, pairs)), metric, row_title=title)
    caption = "A row is a configuration. Grey is no change beyond the noise; a gap lacks a value on one side."
    if len(rows) < len(codes):
        caption += f" The {len(codes):,} configurations are thinned to {len(rows):,}."
    yield Figure("Change by configuration", plot, caption)


def trend_lines(trend: Trend, versions: Sequence[str], metric: Metric) -> Json:
    lines = {
        "worst": (trend.worst, style.WORSE, "dot"),
        "median": (trend.median, style.INK, "solid"),
        "best": (trend.best, style.BETTER, "dash"),
    }
    lines = lines if trend.configurations > 1 else {metric.name: lines["median"]}
    scale = style.Scale.of(metric, np.concatenate([trend.best, trend.worst]))
    traces = [
        {
            "y": scale(values),
            "name": style.label(name),
            "mode": "lines+markers",
            "line": {"color": colour, "dash": dash, "width": 1.8},
            "marker": {"size": 5},
            "hovertext": [
                style.hover(version, f"{name}: {words.quantity(value, metric.unit)}")
                for version, value in zip(versions, values, strict=True)
            ],
            "hoverinfo": "text",
        }
        for name, (values, colour, dash) in lines.items()
    ]
    yaxis = {**scale.axis(), "rangemode": "tozero"}
    return style.figure(
        traces, 300, xaxis=style.labelled_axis(versions), yaxis=yaxis, showlegend=len(lines) > 1
    )


class Lifetime(NamedTuple):
    label: str
    came: int  # positions among the versions
    mended: int | None
    text: str


def timeline(spans: Sequence[Lifetime], versions: Sequence[str]) -> Json:
    end = len(versions) - 0.6
    traces: list[Json] = []
    for name, colour, symbol, is_mended in (
        ("not mended", style.WORSE, "triangle-right", False),
        ("mended", style.BETTER, "diamond", True),
    ):
        own = [(row, span) for row, span in enumerate(spans) if (span.mended is not None) == is_mended]
        traces.append(
            {
                "name": name,
                "x": [
                    x
                    for _, span in own
                    for x in (span.came, end if span.mended is None else span.mended, None)
                ],
                "y": [y for row, _ in own for y in (row, row, None)],
                "mode": "lines+markers",
                "line": {"color": "var(--better-soft)" if is_mended else "var(--worse-soft)", "width": 5},
                "marker": {"color": colour, "size": 10, "symbol": ["circle", symbol, symbol] * len(own)},
                "hovertext": [style.hover(span.text) for _, span in own for _ in range(3)],
                "hoverinfo": "text",
            }
        )
    xaxis = {**style.labelled_axis(versions), "showgrid": True, "range": [-0.3, end + 0.3]}
    plot = style.row_figure(traces, [span.label for span in spans], 26, xaxis=xaxis, showlegend=True)
    plot["layout"]["height"] += style.SLANTED_LABEL_PIXELS
    return plot
