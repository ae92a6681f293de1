"""How well the model predicts."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from perfluence.core import words
from perfluence.core.metric import Metric
from perfluence.core.types import Floats, Json
from perfluence.pages import columns, style
from perfluence.pages.blocks import Block, Figure, Table, Text
from perfluence.reporting.analysis.result import Analysis, View
from perfluence.reporting.wording import answer


def accuracy(analysis: Analysis, view: View) -> Iterator[Block]:
    if (learned := view.learned) is None:
        yield Text(view.refusal)
        return
    explanation = learned.explanation
    errors = {
        **({"Full model": learned.model.error} if learned.model else {}),
        f"Short model ({words.counted(len(explanation.terms), 'term')})": explanation.error,
        "Always guessing the median": learned.baseline_error,
    }
    count = len(learned.held_out.measured)
    yield Text(
        f"Learned from {words.counted(learned.configurations, 'configuration')}. "
        f"To test it, {'each' if count == learned.configurations else f'each of {count:,}'} was predicted by a model "
        "that had not seen it."
        # On a logarithmic scale, even a model that is far off may explain most of it.
        + f" The short model explains {words.percent(explanation.explained)} of their variation."
        * explanation.beats_guessing
    )
    yield Figure(
        "Predicted against measured",
        _predicted_against_measured(*learned.held_out, view.metric),
        f"The {'full' if learned.model else 'short'} model. A perfect one would put every dot on the line.",
    )
    mean, low, high = zip(*((error.value, error.low, error.high) for error in errors.values()), strict=True)
    in_words = [answer.error_in_words(error) for error in errors.values()]
    column = replace(columns.quantities("Mean error", mean, "%", low, high), cells=in_words)
    yield Table("Error on unseen configurations", [columns.texts("Predictor", errors), column])


def _predicted_against_measured(measured: Floats, predicted: Floats, metric: Metric) -> Json:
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
        [diagonal, dots], style.SCATTER_PIXELS, xaxis=scale.axis("measured "), yaxis=scale.axis("predicted ")
    )
