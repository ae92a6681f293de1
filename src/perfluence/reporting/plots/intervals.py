"""Estimates with their intervals, one a row."""

from collections.abc import Sequence
from dataclasses import dataclass

from perfluence.core.types import Json
from perfluence.pages import style


@dataclass(frozen=True)
class IntervalRow:
    label: str
    value: float
    low: float
    high: float
    text: str  # the three numbers in words
    worse: bool


def interval_bars(estimates: Sequence[IntervalRow], axis_title: str, suffix: str = "") -> Json:
    traces = [
        _bars([(row, estimate) for row, estimate in enumerate(estimates) if estimate.worse == worse], worse)
        for worse in (False, True)
    ]
    texts = style.row_axis([estimate.text for estimate in estimates])
    return style.row_figure(
        traces,
        [estimate.label for estimate in estimates],
        xaxis={"title": {"text": style.label(axis_title)}, "ticksuffix": style.label(suffix), "nticks": 7},
        yaxis2={**texts, "overlaying": "y", "side": "right"},
        barmode="overlay",
        showlegend=True,
    )


def _bars(rows: Sequence[tuple[int, IntervalRow]], worse: bool) -> Json:
    estimates = [estimate for _, estimate in rows]
    return {
        "type": "bar",
        "orientation": "h",
        "name": "worse" if worse else "better",
        # An axis is drawn only if a trace uses it, and an empty one counts.
        "yaxis": "y2" if worse else "y",
        "x": style.rounded([estimate.value for estimate in estimates]),
        "y": [row for row, _ in rows],
        "width": 0.5,
        "marker": {"color": "var(--worse-soft)" if worse else "var(--better-soft)"},
        "error_x": {
            "array": style.rounded([estimate.high - estimate.value for estimate in estimates]),
            "arrayminus": style.rounded([estimate.value - estimate.low for estimate in estimates]),
            "color": style.colour(worse),
            "thickness": 1.6,
            "width": 3,
        },
        "hovertext": [style.hover(estimate.label, estimate.text) for estimate in estimates],
        "hoverinfo": "text",
    }
