"""A metric over the versions, and how long each regression lasted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from perfluence.core import words
from perfluence.core.metric import Metric
from perfluence.core.types import Json
from perfluence.pages import style
from perfluence.reporting.analysis.result import Trend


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
