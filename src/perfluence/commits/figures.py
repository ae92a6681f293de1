"""The figures of a backtest of commit forecasts."""

from collections.abc import Iterator, Sequence

import numpy as np

from perfluence.commits.methods.pace_costs import PaceCosts
from perfluence.commits.methods.track_record import Baseline
from perfluence.commits.result import MODEL, Backtest, predictions
from perfluence.commits.wording import NAMES, cost_in_words, costs_sentence
from perfluence.core.types import Json
from perfluence.core.words import quantity
from perfluence.pages.blocks import Figure
from perfluence.pages.style import (
    BETTER,
    INK,
    MUTED,
    WORSE,
    figure,
    hover,
    label,
    rounded,
    row_figure,
    thinned,
    with_error_bars,
)
from perfluence.stats.estimates import Interval

_BAND = "rgba(90, 140, 200, 0.2)"
_MOST_LABELS = 10
_COST_MARKS = (("var(--series-3)", "circle"), ("var(--series-4)", "diamond"))
_LINES = {
    MODEL: {"color": BETTER, "width": 2},
    Baseline.PREVIOUS: {"color": MUTED, "width": 1, "dash": "dot"},
    Baseline.MEDIAN: {"color": MUTED, "width": 1.5, "dash": "dash"},
}


def backtest_figures(backtest: Backtest) -> Iterator[Figure]:
    """The times beside their forecasts, how the errors add up, each commit's impact, and any costs."""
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

    yield Figure(
        "Test time and its forecast",
        plot(times, 420, "test time (s)"),
        "Each forecast uses earlier commits only. A time moved if it took a step beyond the noise and stayed there.",
    )
    yield Figure(
        "Errors, added up", plot(errors, 300, "absolute error so far (s)"), "The lowest line forecasts best."
    )
    changes = [Interval(r.predicted - r.previous, r.low - r.previous, r.high - r.previous) for r in rows]
    forecast = {
        **with_error_bars("y", changes, MUTED),
        "mode": "markers",
        "name": "forecast",
        "marker": {"color": INK, "size": 4},
        "hoverinfo": "y+name",
    }
    measured_changes = _bars(backtest, [row.change_seconds for row in rows], "slower", "faster", "s")
    yield Figure(
        "Each commit's impact on the test time",
        plot([*measured_changes, forecast], 340, "change from the commit before (s)"),
        "The bars are measured, and include the noise of two runs. The dots are forecasts with their 90 % intervals.",
    )
    if backtest.method == "pace" and len(rows) > 1:
        impacts = _bars(backtest, [row.impact or 0.0 for row in rows], "error fell", "error rose", "", False)
        yield Figure(
            "Each commit's impact, as the PACE paper has it",
            plot(impacts, 300, "fall in the error"),
            "How much lower the forecast's error (the mean of RMSE, MSE, MAE and RMSLE) is than for the commit "
            "before. It says nothing of whether the tests got faster.",
        )
    if backtest.costs:
        yield from _costs(backtest.costs)


def _bars(
    backtest: Backtest, values: Sequence[float], up: str, down: str, unit: str, up_is_worse: bool = True
) -> list[Json]:
    traces = []
    for name, sign in (up, 1), (down, -1):
        own = {at: value for at, value in enumerate(values) if sign * value > 0}
        traces.append(
            {
                "type": "bar",
                "name": name,
                "x": list(own),
                "y": rounded(list(own.values())),
                "width": 0.8,
                "offset": -0.4,
                "marker": {"color": WORSE if (sign > 0) == up_is_worse else BETTER},
                "hovertext": [
                    hover(backtest.rows[at].commit[:10], quantity(value, unit, signed=True))
                    for at, value in own.items()
                ],
                "hoverinfo": "text",
            }
        )
    return traces


def _costs(costs: PaceCosts) -> Iterator[Figure]:
    stages = {"parsing, for either": costs.parsing, **costs.representations}
    yield Figure(
        "Cost of each representation",
        _cost_plot(list(stages), {"CPU time": list(stages.values())}),
        "A representation turns a file into numbers: the statistical one takes the counts of nodes that parsing "
        "gives, and the neural one learns word2vec vectors of the nodes. The lines are 90 % intervals.",
    )
    rows = [
        f"{each.regressor}, {each.representation} (error {each.paper_error:.3g})" for each in costs.regressors
    ]
    series = {name: [getattr(each, name) for each in costs.regressors] for name in ("training", "predicting")}
    yield Figure("Cost of each predictor", _cost_plot(rows, series), costs_sentence(costs))


def _cost_plot(rows: Sequence[str], series: dict[str, list[Interval]]) -> Json:
    traces = [
        {
            **with_error_bars("x", values, colour, 1e-3),
            "y": [row + 0.3 * (at - (len(series) - 1) / 2) for row in range(len(rows))],
            "mode": "markers",
            "name": name,
            "marker": {"color": colour, "symbol": symbol, "size": 8},
            "hovertext": [
                hover(row, f"{name}: {cost_in_words(v)}") for row, v in zip(rows, values, strict=True)
            ],
            "hoverinfo": "text",
        }
        for at, ((name, values), (colour, symbol)) in enumerate(
            zip(series.items(), _COST_MARKS, strict=False)
        )
    ]
    xaxis = {"title": {"text": "CPU time (ms)"}, "type": "log", "dtick": 1, "exponentformat": "none"}
    return row_figure(traces, rows, 34, xaxis=xaxis, showlegend=len(series) > 1)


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
