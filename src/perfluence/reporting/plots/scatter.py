"""A dot for each configuration: predicted against measured, and one metric against another."""

from collections.abc import Callable

import numpy as np

from perfluence.core import words
from perfluence.core.metric import Metric
from perfluence.core.types import Codes, Floats, Ints, Json
from perfluence.pages import style
from perfluence.reporting.analysis.result import TradeOff

_HEIGHT = 380


def predicted_against_measured(measured: Floats, predicted: Floats, metric: Metric) -> Json:
    both = np.concatenate([measured, predicted])
    scale, shown = style.Scale.of(metric, both), style.thinned(len(measured))
    ends = scale(np.array([both.min(), both.max()]))
    diagonal = {
        "x": ends,
        "y": ends,
        "mode": "lines",
        "hoverinfo": "skip",
        "line": {"color": style.MUTED, "width": 1, "dash": "dot"},
    }
    dots = {
        "x": scale(measured[shown]),
        "y": scale(predicted[shown]),
        "mode": "markers",
        "marker": {"color": style.BETTER, "size": 7, "opacity": 0.7},
        "hovertemplate": "measured %{x:,.4~r}<br>predicted %{y:,.4~r}<extra></extra>",
    }
    return style.figure(
        [diagonal, dots], _HEIGHT, xaxis=scale.axis("measured "), yaxis=scale.axis("predicted ")
    )


def trade_off(found: TradeOff, metric: Metric, describe: Callable[[Codes], str], most: int) -> Json:
    """The front, and at most `most` of the other configurations."""
    across, up = style.Scale.of(metric, found.own), style.Scale.of(found.other, found.others)

    def dots(rows: Ints, **settings: object) -> Json:
        texts = [
            style.hover(
                f"{metric.name} {words.quantity(found.own[row], metric.unit)}",
                f"{found.other.name} {words.quantity(found.others[row], found.other.unit)}",
                describe(found.codes[row]),
            )
            for row in rows
        ]
        return {
            "x": across(found.own[rows]),
            "y": up(found.others[rows]),
            "hovertext": texts,
            "hoverinfo": "text",
            **settings,
        }

    beaten = np.setdiff1d(np.arange(len(found.own)), found.front)
    beaten = beaten[np.argsort(found.own[beaten], kind="stable")][style.thinned(len(beaten), most)]
    traces = [
        dots(
            beaten,
            name="beaten in both",
            mode="markers",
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
    return style.figure(traces, _HEIGHT, xaxis=across.axis(), yaxis=up.axis(), showlegend=True)
