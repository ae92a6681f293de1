"""What every figure shares. A figure is plotly's JSON; the page fills in the colours named here."""

import html
import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from perfluence.core import words
from perfluence.core.metric import Metric
from perfluence.core.types import Floats, Ints, Json
from perfluence.formats.columns import unit_in_name, without_unit
from perfluence.stats.estimates import Interval

BETTER, WORSE, MUTED, INK = "var(--better)", "var(--worse)", "var(--muted)", "var(--ink)"
# Beyond this many marks a figure gets slow to draw and no clearer.
MOST_POINTS = 1500
# Values that span more than this factor are easier to read on a log axis.
_LOG_AXIS_FROM = 20
_FRAME_PIXELS = 84
_MOST_LOG_TICKS = 8
SLANTED_LABEL_PIXELS = 30
SCATTER_PIXELS = 380  # the height of a figure with a dot for each configuration
_HOVER_WIDTH = 48


def label(text: object) -> str:
    """Text that plotly shows as it is, and does not take for its subset of HTML."""
    return html.escape(str(text), quote=False)


def unitless(name: str, unit: str) -> str:
    """For a title over values that bring their unit: "latency (ms)" or "latency_ms" may be shown in seconds."""
    if not (unit and (named := unit_in_name(name))):
        return name
    bare = without_unit(name)
    return (name.removesuffix(named)[:-1] if bare == name else bare) or name


def name_of(metric: Metric) -> str:
    return unitless(metric.name, metric.unit)


def hover(*lines: object) -> str:
    """A line that is only wrapped ends with a space, which tells it from the end of one."""
    parts = (
        textwrap.wrap(line, _HOVER_WIDTH) if len(line) > _HOVER_WIDTH else [line]
        for line in map(str, lines)
        if line
    )
    return "<br>".join(" <br>".join(map(label, part)) for part in parts)


def rounded(values: Floats | Sequence[float]) -> list[float]:
    """Five significant digits: more than a figure shows, and a third of the bytes."""
    return [float(f"{value:.5g}") for value in values]


def with_error_bars(axis: str, intervals: Sequence[Interval | None], colour: str, unit: float = 1.0) -> Json:
    """A trace's values along `axis`, in multiples of `unit`, and their intervals. None is a gap."""
    ends = [[math.nan] * 3 if each is None else [each.value, each.low, each.high] for each in intervals]
    value, low, high = np.array(ends, float).reshape(-1, 3).T / unit
    bars = {"array": rounded(high - value), "arrayminus": rounded(value - low), "symmetric": False}
    return {axis: rounded(value), f"error_{axis}": {**bars, "color": colour, "thickness": 1.2, "width": 0}}


def thinned(count: int, most: int = MOST_POINTS) -> Ints:
    """Evenly spaced positions among `count`, the first and last included."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def figure(traces: Sequence[Json], height: int = 320, **layout: Any) -> Json:
    base = {
        "height": height,
        "margin": {"l": 8, "r": 12, "t": 12, "b": 8},
        "showlegend": False,
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "hovermode": "closest",
        # Dragging would trap a finger that means to scroll.
        "dragmode": False,
    }
    return {"data": list(traces), "layout": {**base, **layout}}


def row_figure(traces: Sequence[Json], rows: Sequence[str], row_pixels: int = 30, **layout: Any) -> Json:
    """A figure with a labelled row for each item, at y = 0, 1, ... from the top. The page wraps the labels."""
    return figure(
        traces,
        _FRAME_PIXELS + row_pixels * len(rows),
        yaxis=row_axis(rows),
        meta={"rowPixels": row_pixels},
        **layout,
    )


def row_axis(rows: Sequence[str]) -> Json:
    return {
        **labelled_axis(rows),
        "range": [len(rows) - 0.5, -0.5],
        "tickfont": {"color": INK},
        "ticklabelstandoff": 8,
    }


def labelled_axis(labels: Sequence[object]) -> Json:
    """Positions 0, 1, ... under names, so that a version such as 10.0 is never taken for a number."""
    return {
        "tickvals": list(range(len(labels))),
        "ticktext": list(map(label, labels)),
        "showgrid": False,
        "zeroline": False,
        "ticks": "",
        "autotickangles": [0, -45, -90],
    }


def log_ticks(values: Floats) -> list[float]:
    """Round numbers along a log axis for these finite values; none if a linear axis suits them."""
    if not (len(values) and values.min() > 0 and values.max() > _LOG_AXIS_FROM * values.min()):
        return []
    powers = range(math.floor(math.log10(values.min())), math.ceil(math.log10(values.max())) + 1)
    if values.max() / values.min() < 10 ** (_MOST_LOG_TICKS / 3):
        return [digit * 10.0**power for power in powers for digit in (1, 2, 5)]
    return [10.0**power for power in powers[:: math.ceil(len(powers) / _MOST_LOG_TICKS)]]


@dataclass(frozen=True)
class Scale:
    """An axis for a metric, in the unit that suits its values."""

    metric: Metric
    unit: str
    size: float
    log_ticks: Sequence[float]  # empty: a linear axis

    @staticmethod
    def of(metric: Metric, values: Floats) -> "Scale":
        finite = values[np.isfinite(values)]
        typical = float(np.median(np.abs(finite))) if len(finite) else 0.0
        unit, size = words.readable_unit(typical, metric.unit)
        return Scale(metric, unit, size, log_ticks(finite / size))

    def __call__(self, values: Floats) -> list[float]:
        return rounded(values / self.size)

    def axis(self, prefix: str = "") -> Json:
        title = f"{prefix}{name_of(self.metric)}" + (f" ({self.unit})" if self.unit else "")
        axis = {"title": {"text": label(title)}, "zeroline": False, "exponentformat": "SI", "minexponent": 6}
        ticks = {"tickvals": self.log_ticks, "ticktext": [words.number(tick) for tick in self.log_ticks]}
        return {**axis, "type": "log", **ticks} if self.log_ticks else axis
