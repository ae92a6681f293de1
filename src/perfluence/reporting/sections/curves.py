"""The predictions along each numeric option."""

import math
from collections.abc import Iterator

import numpy as np

from perfluence.core import words
from perfluence.core.metric import Metric
from perfluence.core.types import Floats, Json
from perfluence.pages import style
from perfluence.pages.blocks import Block, Figure, Gallery, Heading, Text
from perfluence.reporting.analysis.result import Curve, LearnedView, View
from perfluence.spaces.option import plain_number

_MOST_DOTS = 300
_MOST_MARKERS = 32
_MOST_TICKS = 9
# The line's colour, its band's, and its dashes: the lines differ in more than colour.
_LOOKS = ((style.BETTER, "var(--band)", "solid"), (style.MUTED, "var(--second-band)", "dash"))


def curves(view: View, learned: LearnedView) -> Iterator[Block]:
    if not (learned.curves and learned.beats_guessing):
        return
    yield Heading("Numeric options")
    yield Text(
        "Lines are the model's predictions, with 90 % intervals, when only this option is changed in the "
        "configuration named. Dots are measured configurations"
        + (f", thinned to {_MOST_DOTS}." if len(view.ranking) > _MOST_DOTS else "."),
        "aside",
    )
    yield Gallery([Figure(curve.option, _curve(curve, view.metric)) for curve in learned.curves])


def _curve(found: Curve, metric: Metric) -> Json:
    settings, measured = (column[style.thinned(len(column), _MOST_DOTS)] for column in found.measured)
    predicted = [prediction.predicted for _, prediction in found.lines.values()]
    scale = style.Scale.of(metric, np.concatenate([measured, *predicted]))
    dots = {"color": style.MUTED, "size": 4, "opacity": 0.35}
    traces: list[Json] = [
        {
            "x": settings,
            "y": scale(measured),
            "name": "measured",
            "mode": "markers",
            "marker": dots,
            "hoverinfo": "skip",
        }
    ]
    for (name, (values, prediction)), (colour, band, dash) in zip(found.lines.items(), _LOOKS, strict=False):
        texts = [
            style.hover(
                f"{found.option} = {plain_number(value)}",
                words.quantity_with_interval(middle, low, high, metric.unit),
            )
            for value, middle, low, high in zip(values, *prediction, strict=True)
        ]
        traces += [
            {
                "x": [*values, *values[::-1]],
                "y": [*scale(prediction.low), *scale(prediction.high[::-1])],
                "mode": "none",
                "fill": "toself",
                "fillcolor": band,
                "hoverinfo": "skip",
                "showlegend": False,
            },
            {
                "x": values,
                "y": scale(prediction.predicted),
                "name": name,
                "mode": "lines+markers" if len(values) <= _MOST_MARKERS else "lines",
                "line": {"color": colour, "dash": dash, "width": 2},
                "marker": {"size": 5},
                "hovertext": texts,
                "hoverinfo": "text",
            },
        ]
    values = np.unique(np.concatenate([settings, *(values for values, _ in found.lines.values())]))
    xaxis: Json = {"title": {"text": style.label(found.option)}, "zeroline": False, "showgrid": False}
    if values[0] > 0 and _unevenness(np.log(values)) < _unevenness(values) - 1e-9:
        xaxis["type"] = "log"
        if len(values) > _MOST_TICKS and (decades := math.log10(values[-1] / values[0])) > 2:
            xaxis["dtick"] = math.ceil(decades / 5)  # or 200 and 500 would be labelled 2 and 5
    if len(values) <= _MOST_TICKS:
        xaxis |= {"tickvals": values, "ticktext": [str(plain_number(value)) for value in values]}
    return style.figure(traces, 280, xaxis=xaxis, yaxis=scale.axis(), showlegend=True)


def _unevenness(values: Floats) -> float:
    """Least for the axis on which the values lie evenly: a log axis, if they double from one to the next."""
    steps = np.diff(values)
    return float(steps.max() / steps.mean())
