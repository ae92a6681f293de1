"""How much repeated runs vary."""

from itertools import pairwise

import numpy as np

from perfluence.core.types import Json
from perfluence.pages import style
from perfluence.reporting.analysis.result import NOISY, RunVariation

# In per cent. NOISY is one of them.
_EDGES = (0, 0.5, 1, 2, 5, 10, 20, 50, np.inf)


def noise_histogram(noise: RunVariation) -> Json:
    counts = np.histogram(100 * noise.deviations, _EDGES)[0]
    labels = [f"{low}–{high}" for low, high in pairwise(_EDGES[:-1])]
    bars = {
        "type": "bar",
        "y": counts,
        "text": [f"{count:,}" if count else "" for count in counts],
        "textposition": "outside",
        "cliponaxis": False,
        "marker": {
            "color": [
                "var(--worse-soft)" if low >= 100 * NOISY else "var(--better-soft)" for low in _EDGES[:-1]
            ]
        },
        "hoverinfo": "skip",
    }
    xaxis = {
        **style.labelled_axis([*labels, f"> {_EDGES[-2]}"]),
        "title": {"text": "standard deviation, % of the mean"},
    }
    return style.figure([bars], 220, xaxis=xaxis, yaxis={"visible": False, "range": [0, 1.15 * counts.max()]})
