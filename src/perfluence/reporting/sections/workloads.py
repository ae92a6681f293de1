"""The workloads side by side: what matters on each, where each changed, and which behave alike."""

from collections.abc import Iterator

import numpy as np

from perfluence.compare.changes.result import Changes
from perfluence.compare.workloads.result import Workloads
from perfluence.core import words
from perfluence.core.metric import Metric
from perfluence.core.types import Floats, Json
from perfluence.pages import columns, style
from perfluence.pages.blocks import Block, Figure, Table, Text
from perfluence.pages.heatmap import change_heatmap
from perfluence.reporting.analysis.result import Analysis
from perfluence.reporting.sections.over_time import share_in_words
from perfluence.reporting.wording import answer, effects
from perfluence.reporting.wording.history import step_name
from perfluence.stats.estimates import Interval

_LONGEST_OPEN_TABLE = 12
# With more, a row for each makes a figure too tall to read.
_MOST_ROWS = 120
_PICKS_NAMED = 12
_SILHOUETTE = " Their silhouette is {:.2f}, where 1 means that they stand far apart and 0 that they overlap."
# Blue and orange come last, since elsewhere they mean better and worse.
_CLUSTER_COLOURS = ("series-3", "series-4", "series-5", "series-6", "better", "worse")


def workloads(analysis: Analysis, metric: Metric) -> Iterator[Block]:
    changes, alike = analysis.changes.get(metric.name), analysis.alike.get(metric.name)
    yield _overview(analysis, metric, alike)
    if alike:
        yield from _alike(alike)
    if changes and any(pair.findings for pair in changes.pairs):
        yield _heatmap(changes, metric, alike)
        yield _agreement(changes)


def _agreement(changes: Changes) -> Block:
    title = "Precision and recall by workload"
    scores = sorted(changes.by_workload, key=lambda each: -each.recall.value if each.recall else 1)
    names = [each.workload for each in scores]
    shares: dict[str, list[Interval | None]] = {
        "precision": [each.precision for each in scores],
        "recall": [each.recall for each in scores],
    }
    if len(scores) > _MOST_ROWS:
        table = (
            columns.shares(k.title(), (one.value if one else None for one in v)) for k, v in shares.items()
        )
        return Table(title, [columns.texts("Workload", names), *table], folded=True)
    marks = (("var(--series-3)", "circle", -0.17), ("var(--series-4)", "diamond", 0.17))
    traces = [
        {
            **style.with_error_bars("x", values, colour, 0.01),
            "y": [row + offset for row in range(len(names))],
            "name": name,
            "mode": "markers",
            "marker": {"color": colour, "symbol": symbol, "size": 7},
            "hovertext": [
                style.hover(workload, f"{name}: {share_in_words(value)}")
                for workload, value in zip(names, values, strict=True)
            ],
            "hoverinfo": "text",
        }
        for (name, values), (colour, symbol, offset) in zip(shares.items(), marks, strict=True)
    ]
    xaxis = {"title": {"text": "share (%)"}, "range": [-4, 104], "zeroline": False}
    caption = (
        "How well the findings match the single configurations that changed. Precision is the share of findings "
        "that cover a changed configuration. Recall is the share of changed configurations that a finding covers; "
        "it is low where many changes are small or scattered. Lines are 95 % intervals, and a missing mark had "
        "nothing to count."
    )
    return Figure(title, style.row_figure(traces, names, 24, xaxis=xaxis, showlegend=True), caption)


def _overview(analysis: Analysis, metric: Metric, alike: Workloads | None) -> Table:
    views = [view for view in analysis.views if view.metric == metric]

    def ranked(place: int) -> list[float | None]:
        return [view.ranking.mean[place] if len(view.ranking) else None for view in views]

    names = [view.workload or "" for view in views]
    table = [
        columns.texts("Workload", names),
        columns.quantities("Best", ranked(0), metric.unit),
        columns.quantities("Worst", ranked(-1), metric.unit),
    ]
    if any(view.version != analysis.version for view in views):
        table.insert(1, columns.texts("Version", (view.version or "" for view in views)))
    if any(view.learned for view in views):
        table.append(
            columns.texts("Largest effect", (effects.largest_effect(analysis, view) for view in views))
        )
        errors = (view.learned.error.value / 100 if view.learned else None for view in views)
        table.append(columns.shares("Model's error", errors))
    if alike:
        shown = dict(zip(alike.names, alike.shown, strict=True))
        table.append(columns.counts("Changes shown", (shown[name] for name in names)))
    return Table(f"{style.name_of(metric)} on each workload", table, folded=len(views) > _LONGEST_OPEN_TABLE)


def _alike(alike: Workloads) -> Iterator[Block]:
    text = (
        f"Measuring only {answer.joined(alike.picked, _PICKS_NAMED)} would have shown {alike.covered:,} of the "
        f"{words.counted(alike.changes, 'change')} in single configurations."
    )
    if alike.held_out is not None and alike.at_random is not None:
        text += (
            f" On a step that it was not chosen on, such a pick shows {words.percent(alike.held_out)} of the changes; "
            f"as many workloads drawn at random show {words.percent(alike.at_random)}."
        )
    yield Text(text)
    if len(alike.names) > _MOST_ROWS:
        yield Text(
            f"{len(alike.names):,} workloads are too many for a tree. `perfluence workloads` lists the clusters.",
            "aside",
        )
        return
    quality = "" if alike.silhouette is None else _SILHOUETTE.format(alike.silhouette)
    caption = (
        "Workloads join further left the more alike their configurations changed. "
        f"Colours mark {words.counted(len(alike.clusters), 'cluster')}.{quality}"
    )
    yield Figure("Workloads that behave alike", _dendrogram(alike), caption)


def _heatmap(changes: Changes, metric: Metric, alike: Workloads | None) -> Figure:
    names = [alike.names[at] for at in _leaf_order(alike.linkage)] if alike else list(changes.workloads)
    arrivals = {pair.new: step_name(pair) for pair in changes.pairs}
    rows = {name: row for row, name in enumerate(names)}
    steps = {version: column for column, version in enumerate(arrivals)}
    cells = np.full((len(rows), len(steps)), np.nan)
    for pair in changes.pairs:
        if pair.overall is not None:
            cells[rows[pair.workload or ""], steps[pair.new]] = pair.overall if pair.findings else 0.0
    title = "workloads" if len(names) > _MOST_ROWS else ""
    plot = change_heatmap(cells, names, list(arrivals.values()), metric, row_title=title)
    return Figure(
        "Change by workload",
        plot,
        "The typical change (geometric mean) of the configurations, where a change was found.",
    )


def _dendrogram(alike: Workloads) -> Json:
    """The linkage is SciPy's: row i joins two nodes at a distance into node len(names) + i."""
    joins = [(int(left), int(right), float(distance)) for left, right, distance, _ in alike.linkage]
    names, order = alike.names, _leaf_order(alike.linkage)
    cluster_of = {name: number for number, members in enumerate(alike.clusters) for name in members}
    rows = {leaf: row for row, leaf in enumerate(order)}
    # Each node's distance, row and cluster; a node that spans several clusters has none.
    nodes = [(0.0, float(rows[leaf]), cluster_of.get(name)) for leaf, name in enumerate(names)]
    lines: dict[int | None, tuple[list[float | None], list[float | None]]] = {}
    for left, right, distance in joins:
        (left_x, left_y, left_cluster), (right_x, right_y, right_cluster) = nodes[left], nodes[right]
        cluster = left_cluster if left_cluster == right_cluster else None
        x, y = lines.setdefault(cluster, ([], []))
        x += [*style.rounded([left_x, distance, distance, right_x]), None]
        y += [left_y, left_y, right_y, right_y, None]
        nodes.append((distance, (left_y + right_y) / 2, cluster))
    traces = [
        {
            "x": x,
            "y": y,
            "mode": "lines",
            "hoverinfo": "skip",
            "line": {"color": _colour(cluster), "width": 1.5},
        }
        for cluster, (x, y) in lines.items()
    ]
    leaves = {
        "x": [0] * len(order),
        "y": list(range(len(order))),
        "mode": "markers",
        "marker": {"color": [_colour(nodes[leaf][2]) for leaf in order], "size": 7},
        "hovertext": [style.hover(names[leaf], f"cluster {(nodes[leaf][2] or 0) + 1}") for leaf in order],
        "hoverinfo": "text",
    }
    xaxis = {"title": {"text": "distance"}, "zeroline": False}
    return style.row_figure([*traces, leaves], [names[leaf] for leaf in order], 19, xaxis=xaxis)


def _colour(cluster: int | None) -> str:
    return style.MUTED if cluster is None else f"var(--{_CLUSTER_COLOURS[cluster % len(_CLUSTER_COLOURS)]})"


def _leaf_order(linkage: Floats) -> list[int]:
    """From top to bottom, so that no lines cross."""
    from scipy.cluster.hierarchy import leaves_list

    return list(map(int, leaves_list(linkage)))
