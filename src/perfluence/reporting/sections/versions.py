"""What changed from each version to the next, under which options, and for how long."""

from collections.abc import Iterator, Sequence

import numpy as np

from perfluence.compare.changes.result import Changes, Pair, Regression
from perfluence.compare.changes.wording import (
    assumptions,
    best_move_sentence,
    documented_sentence,
    drift_sentence,
    quoted,
    regression_sentence,
    verdict_in_words,
)
from perfluence.compare.columns import size_column
from perfluence.compare.finding import Finding, FindingKind
from perfluence.compare.wording import finding_place
from perfluence.core.metric import Metric
from perfluence.core.types import Json
from perfluence.pages import columns, style
from perfluence.pages.blocks import Block, Figure, Heading, Table, TableColumn, Text
from perfluence.pages.explanations import KENDALLS_TAU
from perfluence.pages.heatmap import change_heatmap
from perfluence.reporting.analysis.result import Analysis, View
from perfluence.reporting.sections import over_time
from perfluence.reporting.wording.configurations import Describer
from perfluence.reporting.wording.cuts import not_compared
from perfluence.reporting.wording.history import Event, events, on_workload, size_and_place, step_name
from perfluence.spaces.rows import distinct_rows

_FINDINGS_SHOWN, _REGRESSIONS_DRAWN, _DRIFTS_SHOWN = 12, 20, 5
# A heatmap has at most this many rows, and all of them together this many cells.
_MOST_ROWS, _MOST_CELLS = 200, 60_000
_MOST_LABELLED_ROWS = 16
_SHARE = "A step leads from one version to the next. The share is how much of all its change a finding accounts for."
_STEPS = (
    "Overall is the typical change (geometric mean) of the compared configurations. Unexplained is the share of the "
    f"change that no finding accounts for. {KENDALLS_TAU}"
)


def versions(analysis: Analysis, view: View) -> Iterator[Block]:
    everywhere, metric = analysis.changes.get(view.metric.name), view.metric
    changes = everywhere and on_workload(everywhere, view.workload)
    if not (changes and (pairs := changes.pairs)):
        yield Text("There are no two versions to compare here." if everywhere else not_compared(metric))
        return
    found = events(changes)
    yield from _findings(found, changes, metric)
    if view.trend:
        yield over_time.trend(view.trend, changes.versions, metric)
    yield _steps(pairs, metric)
    yield Text(" ".join(assumptions(changes)))
    if len(pairs) > 1:
        yield from over_time.stability(pairs)
        yield from _regressions(found, changes)
        yield from _by_term(changes, metric)
    yield from over_time.term_ranks(view, changes)
    yield from _by_configuration(changes, metric, _MOST_CELLS // len(analysis.views) // len(pairs))
    if changes.drifts:
        yield Heading("Slow drift")
        yield from (Text(drift_sentence(drift, changes)) for drift in changes.drifts[:_DRIFTS_SHOWN])
    moves = [(pair, pair.best_move) for pair in pairs if pair.best_move]
    if moves:
        steps = columns.texts("Versions", (step_name(pair) for pair, _ in moves))
        what = columns.texts(
            "The best configuration",
            (best_move_sentence(move).removeprefix("the best configuration ") for _, move in moves),
        )
        yield Table("Where the best configuration moved", [steps, what], folded=True)


def _findings(found: Sequence[Event], changes: Changes, metric: Metric) -> Iterator[Block]:
    if not found:
        unsure = any(pair.cannot_tell for pair in changes.pairs)
        yield Text("Not every step can be judged: see below." if unsure else "No change was found.")
        return
    has_later = len(changes.pairs) > 1
    if worse := [event for event in found if event.finding.worse]:
        title = f"Regressions, {'the open ones first and ' * has_later}largest first"
        state = [columns.texts("State", (event.state for event in worse))] * has_later
        yield Table(title, [*_columns(worse, changes, metric), *state], caption=_SHARE)
    if better := [event for event in found if not event.finding.worse]:
        table = _columns(better, changes, metric)
        yield Table("Improvements, largest first", table, most=_FINDINGS_SHOWN, caption=_SHARE * (not worse))
    if tally := documented_sentence(changes):
        written = [pair.documentation[pair.findings.index(one)] for pair, one, _ in found]
        said = [
            columns.texts(
                "Change", (f"{step_name(pair)}: {_without_interval(one, changes)}" for pair, one, _ in found)
            ),
            columns.texts("Documented", map(verdict_in_words, written)),
            columns.texts("Where", (quoted(one.evidence) if one.evidence else "" for one in written)),
        ]
        yield Table("What the developers wrote of them", said, most=_FINDINGS_SHOWN)
        yield Text(
            f"{tally} “Documented” takes one sentence with the change's direction and one of its options."
        )


def _columns(found: Sequence[Event], changes: Changes, metric: Metric) -> list[TableColumn]:
    findings = [event.finding for event in found]
    sizes, places = zip(*(size_and_place(one, changes) for one in findings), strict=True)
    return [
        columns.texts("Versions", (step_name(event.pair) for event in found)),
        size_column(findings, sizes, metric.unit),
        columns.texts("When", (place.removeprefix("when ") for place in places)),
        columns.shares(
            "Share of the step", (one.share if one.kind is FindingKind.SHIFT else None for one in findings)
        ),
    ]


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
    return Table(
        "Configurations that changed in each step",
        table,
        folded=not doubtful and len(pairs) > 1,
        caption=_STEPS,
    )


def _regressions(found: Sequence[Event], changes: Changes) -> Iterator[Block]:
    if not (regressions := [event.regression for event in found if event.regression]):
        return
    drawn = regressions[:_REGRESSIONS_DRAWN]
    caption = "From the version that brought each to the one that mended it."
    if len(drawn) < len(regressions):
        caption += f" These are the first {len(drawn)} of the {len(regressions):,} in the table above."
    yield Figure("Regressions over time", _timeline(drawn, changes), caption)


def _timeline(regressions: Sequence[Regression], changes: Changes) -> Json:
    position = changes.versions.index
    end = len(changes.versions) - 0.6  # where the line of a regression that is not mended stops
    traces: list[Json] = []
    for name, colour, symbol, is_mended in (
        ("not mended", style.WORSE, "triangle-right", False),
        ("mended", style.BETTER, "diamond", True),
    ):
        rows = {row: one for row, one in enumerate(regressions) if (one.mended is not None) == is_mended}
        spans = [
            (position(one.came), end if one.mended is None else position(one.mended)) for one in rows.values()
        ]
        texts = [style.hover(regression_sentence(one, changes)) for one in rows.values()]
        # Three points make a line: its start, its end, and a gap before the next.
        traces.append(
            {
                "name": name,
                "x": [x for span in spans for x in (*span, None)],
                "y": [y for row in rows for y in (row, row, None)],
                "mode": "lines+markers",
                "line": {"color": "var(--better-soft)" if is_mended else "var(--worse-soft)", "width": 5},
                "marker": {"color": colour, "size": 10, "symbol": ["circle", symbol, symbol] * len(rows)},
                "hovertext": [text for text in texts for _ in range(3)],
                "hoverinfo": "text",
            }
        )
    xaxis = {**style.labelled_axis(changes.versions), "showgrid": True, "range": [-0.3, end + 0.3]}
    labels = [
        _without_interval(one.finding, changes) + ", partly mended" * bool(one.remaining)
        for one in regressions
    ]
    plot = style.row_figure(traces, labels, 26, xaxis=xaxis, showlegend=True)
    plot["layout"]["height"] += style.SLANTED_LABEL_PIXELS
    return plot


def _without_interval(finding: Finding, changes: Changes) -> str:
    size = size_and_place(finding, changes)[0].partition(" (")[0]
    return f"{size} {finding_place(finding, changes.space)}"


def _by_term(changes: Changes, metric: Metric) -> Iterator[Block]:
    if traces := changes.traces:
        steps = [changes.versions.index(pair.new) - 1 for pair in changes.pairs]
        cells = np.array([trace.changes for trace in traces], float)[:, steps]
        rows = [trace.condition.describe(changes.space) or "every configuration" for trace in traces]
        plot = change_heatmap(cells, rows, list(map(step_name, changes.pairs)), metric)
        caption = "The mean change of the configurations that meet each condition, whatever else is set."
        yield Figure("Change by term", plot, caption)


def _by_configuration(changes: Changes, metric: Metric, most: int) -> Iterator[Block]:
    pairs = changes.pairs
    stacked = np.vstack([pair.codes for pair in pairs])
    first, row = distinct_rows(stacked)
    codes = stacked[first]
    if len(codes) < 2 or not any(pair.direction.any() for pair in pairs):
        return
    cells = np.full((len(codes), len(pairs)), np.nan)
    step = np.repeat(np.arange(len(pairs)), [pair.compared for pair in pairs])
    cells[row, step] = np.concatenate([pair.change * (pair.direction != 0) for pair in pairs])
    # Configurations that share the options of the largest changes stand together, so that they form blocks.
    named = [name for trace in changes.traces for name in trace.condition.options]
    keys = [changes.space.index(name) for name in dict.fromkeys((*named, *changes.space.names))]
    kept = style.thinned(len(codes), max(_MOST_LABELLED_ROWS, min(most, _MOST_ROWS)))
    order = np.lexsort(codes[:, keys[::-1]].T)[kept]
    rows = list(map(Describer(changes.space, codes), codes[order]))
    title = "configurations" if len(rows) > _MOST_LABELLED_ROWS else ""
    plot = change_heatmap(cells[order], rows, list(map(step_name, pairs)), metric, row_title=title)
    caption = "A row is a configuration. Grey is within the noise; a gap lacks a value on one side."
    if len(rows) < len(codes):
        caption += f" The {len(codes):,} configurations are thinned to {len(rows):,}."
    yield Figure("Change by configuration", plot, caption)
