"""The best trade-offs between the metric and each other one."""

from collections.abc import Iterator

import numpy as np

from perfluence.compare.wording import directions
from perfluence.core import words
from perfluence.core.types import Ints, Json
from perfluence.pages import columns, style
from perfluence.pages.blocks import Block, Figure, Gallery, Table, Text
from perfluence.reporting.analysis.result import Analysis, TradeOff, View
from perfluence.reporting.wording.answer import joined
from perfluence.reporting.wording.configurations import Describer
from perfluence.spaces.rows import find_rows

# The large figures of all views together draw at most this many configurations.
_MOST_DRAWN = 12_000
# A small figure draws at most this many, and its table shows at most this many rows.
_MOST_IN_SMALL, _ROWS_OF_SMALL = 150, 20
_SMALL_PIXELS = 280


def trade_offs(analysis: Analysis, view: View, describe: Describer) -> Iterator[Block]:
    """The first in a large figure, and the others in small ones."""
    if not view.trade_offs:
        return
    first, *rest = view.trade_offs
    metric, most = view.metric, min(style.MOST_POINTS, _MOST_DRAWN // len(analysis.views))
    caption = (
        f"There is no trade-off: one configuration is the best in both {metric.name} and {first.other.name}."
        if len(first.front) == 1
        else f"A dot is a measured configuration, and the line joins those that no other beats in both. Along it, "
        f"{metric.name} can only get better at the cost of {first.other.name}."
    )
    caption += f" {directions([metric, first.other])}{_doubt(analysis, view, first)}{_thinning(first, most)}"
    yield Figure(_title(first), _plot(view, first, describe, most), caption)
    yield _table(view, first, describe)
    if traded := [found for found in rest if len(found.front) > 1]:
        yield Gallery(
            [
                Figure(
                    _title(found),
                    _plot(view, found, describe, _MOST_IN_SMALL, is_small=True),
                    (_doubt(analysis, view, found) + _thinning(found, _MOST_IN_SMALL)).strip(),
                )
                for found in traded
            ]
        )
        yield from (_table(view, found, describe, _ROWS_OF_SMALL) for found in traded)
    if free := [found.other.name for found in rest if len(found.front) == 1]:
        yield Text(f"The best in {metric.name} is also the best in {joined(free)}.", "aside")


def _title(found: TradeOff) -> str:
    return f"Trade-off with {style.name_of(found.other)}"


def _doubt(analysis: Analysis, view: View, found: TradeOff) -> str:
    """A metric that is all noise has a front too."""
    ends = found.codes[found.front[[0, -1]]]
    for each in analysis.views if len(found.front) > 1 else ():
        if each.workload == view.workload and each.metric in (view.metric, found.other):
            rows = find_rows(ends, each.ranking.codes)
            if each.ranking.could_be_equal(*rows.tolist()):
                return f" There may be no trade-off: noise alone could explain the line's span in {each.metric.name}."
    return ""


def _thinning(found: TradeOff, most: int) -> str:
    is_thinned = max(len(found.own) - len(found.front), len(found.front)) > most
    return f" The {len(found.own):,} measured configurations are thinned to about {most:,}." * is_thinned


def _table(view: View, found: TradeOff, describe: Describer, most: int | None = None) -> Table:
    return Table(
        f"Table of the best trade-offs with {found.other.name}",
        [
            columns.texts("Configuration", map(describe, found.codes[found.front])),
            columns.quantities(view.metric.name, found.own[found.front], view.metric.unit),
            columns.quantities(found.other.name, found.others[found.front], found.other.unit),
        ],
        folded=True,
        most=most,
    )


def _plot(view: View, found: TradeOff, describe: Describer, most: int, *, is_small: bool = False) -> Json:
    """The Pareto front, the default, and at most `most` of the other configurations."""
    metric, other = view.metric, found.other
    across, up = style.Scale.of(metric, found.own), style.Scale.of(other, found.others)

    def dots(rows: Ints, *, described: bool = True, **settings: object) -> Json:
        texts = (
            style.hover(
                f"{style.name_of(metric)} {words.quantity(found.own[row], metric.unit)}",
                f"{style.name_of(other)} {words.quantity(found.others[row], other.unit)}",
                describe(found.codes[row]),
            )
            for row in rows
        )
        hover = {"hovertext": list(texts), "hoverinfo": "text"} if described else {"hoverinfo": "skip"}
        return {
            "x": across(found.own[rows]),
            "y": up(found.others[rows]),
            "mode": "markers",
            **hover,
            **settings,
        }

    beaten = np.setdiff1d(np.arange(len(found.own)), found.front)
    beaten = beaten[np.argsort(found.own[beaten], kind="stable")][style.thinned(len(beaten), most)]
    traces = [
        dots(
            beaten,
            described=not is_small,  # the descriptions are most of a figure's bytes
            name="beaten in both",
            marker={"color": style.MUTED, "size": 6, "opacity": 0.4},
        ),
        dots(
            found.front[style.thinned(len(found.front), most)],
            name="best trade-offs",
            mode="lines+markers",
            marker={"color": style.BETTER, "size": 9, "symbol": "diamond"},
            line={"color": style.BETTER, "width": 1.2, "shape": "hv"},
        ),
    ]
    if (
        view.baseline
        and view.baseline.is_default
        and (rows := find_rows(view.baseline.codes, found.codes))[0] >= 0
    ):
        ring = {"color": style.INK, "size": 15, "symbol": "circle-open", "line": {"width": 2}}
        traces.append(dots(rows, name="default", marker=ring))
    height = _SMALL_PIXELS if is_small else style.SCATTER_PIXELS
    return style.figure(traces, height, xaxis=across.axis(), yaxis=up.axis(), showlegend=not is_small)
