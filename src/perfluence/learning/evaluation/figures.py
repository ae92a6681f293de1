"""The errors of strategies and learners: a box for each, with every seed as a point."""

import numpy as np

from perfluence.core.types import Json
from perfluence.learning.evaluation import wording
from perfluence.learning.evaluation.scores import Evaluation
from perfluence.pages import style
from perfluence.pages.page import figure_page


def page(evaluation: Evaluation) -> str:
    verdicts = [next(wording.verdicts(evaluation, n)) for n in evaluation.comparisons]
    legend = f"{wording.evaluate_heading(evaluation)}. Each box is one strategy + learner, and each point one seed."
    return figure_page("Strategies and learners compared", [boxes(evaluation)], [legend, *verdicts])


def boxes(evaluation: Evaluation) -> Json:
    traces: dict[str, Json] = {}
    for result in evaluation.results:
        name = style.label(wording.arm_name(result))
        trace = traces.setdefault(
            name,
            {
                "type": "box",
                "name": name,
                "x": [],
                "y": [],
                "boxpoints": "all",
                "pointpos": 0,
                "marker": {"size": 4},
            },
        )
        trace["x"] += [evaluation.sizes.index(result.n)] * len(result.errors)
        trace["y"] += style.rounded(result.errors)
    errors = np.concatenate([result.errors for result in evaluation.results])
    ticks = style.log_ticks(errors.round(3))
    scale = {"type": "log", "tickvals": ticks} if ticks else {"rangemode": "tozero"}
    return style.figure(
        list(traces.values()),
        460,
        boxmode="group",
        showlegend=True,
        xaxis={**style.labelled_axis(evaluation.sizes), "title": {"text": "configurations measured"}},
        yaxis={"title": {"text": "error (%)"}, **scale},
    )
