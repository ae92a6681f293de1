"""The figures of a backtest of commit forecasts."""

import numpy as np

from perfluence.commits.methods.track_record import Baseline
from perfluence.commits.result import MODEL, Backtest, predictions
from perfluence.commits.wording import NAMES
from perfluence.core.types import Json
from perfluence.pages.style import BETTER, INK, MUTED, WORSE, figure, hover, label, rounded, thinned

_BAND = "rgba(90, 140, 200, 0.2)"
_MOST_LABELS = 10
_LINES = {
    MODEL: {"color": BETTER, "width": 2},
    Baseline.PREVIOUS: {"color": MUTED, "width": 1, "dash": "dot"},
    Baseline.MEDIAN: {"color": MUTED, "width": 1.5, "dash": "dash"},
}


def backtest_figures(backtest: Backtest) -> list[Json]:
    """The times beside their forecasts, and how the errors add up over the history."""
    rows = backtest.rows
    forecasts = predictions(rows)
    measured = np.array([row.seconds for row in rows])
    band = {"mode": "lines", "line": {"width": 0}, "hoverinfo": "skip"}
    filled = {"fill": "tonexty", "fillcolor": _BAND, "name": "90 % interval"}
    times: list[Json] = [
        {**band, "y": rounded([row.low for row in rows]), "showlegend": False},
        {**band, "y": rounded([row.high for row in rows]), **filled},
        *(_line(name, rounded(values)) for name, values in forecasts.items()),
        _points(backtest, False, "measured", {"color": INK, "size": 5}),
        _points(backtest, True, "measured, and moved", {"color": WORSE, "size": 10, "symbol": "diamond"}),
    ]
    errors = [
        _line(name, rounded(np.cumsum(np.abs(measured - values)))) for name, values in forecasts.items()
    ]
    ticks = thinned(len(rows), _MOST_LABELS).tolist()
    commits = {
        "tickvals": ticks,
        "ticktext": [label(rows[position].commit[:7]) for position in ticks],
        "zeroline": False,
        "title": {"text": "commit, oldest first"},
    }

    def plot(traces: list[Json], height: int, title: str) -> Json:
        axis = {"title": {"text": title}, "rangemode": "tozero"}
        return figure(traces, height, showlegend=True, xaxis=commits, yaxis=axis)

    return [plot(times, 420, "test time (s)"), plot(errors, 300, "absolute error so far (s)")]


def _line(name: str, values: list[float]) -> Json:
    return {"y": values, "mode": "lines", "name": NAMES[name], "line": _LINES[name], "hoverinfo": "y+name"}


def _points(backtest: Backtest, moved: bool, name: str, marker: Json) -> Json:
    rows = {position: row for position, row in enumerate(backtest.rows) if row.moved == moved}
    return {
        "x": list(rows),
        "y": rounded([row.seconds for row in rows.values()]),
        "text": [
            hover(r.commit[:10], f"measured {r.seconds:.3g} s", f"forecast {r.predicted:.3g} s")
            for r in rows.values()
        ],
        "mode": "markers",
        "name": name,
        "marker": marker,
        "hoverinfo": "text",
    }
