"""The distances of a sample against those of the population."""

from collections.abc import Iterator, Mapping

import numpy as np

from perfluence.core.errors import InputError
from perfluence.core.types import Floats, Ints, Json
from perfluence.core.words import counted, percent
from perfluence.pages import style
from perfluence.pages.blocks import Block, Figure, Text
from perfluence.pages.page import block_page
from perfluence.sampling.result import SampleResult
from perfluence.sampling.strategies import draw
from perfluence.spaces.solve.values import values_of

POPULATION_LINE = {
    "type": "scatter",
    "line": {"color": style.INK, "dash": "dot"},
    "marker": {"color": style.INK, "size": 5},
}
# So many uniform draws give each share within 1.4 points, at 95 %.
_DRAWS = 5_000
_MOST_BINS = 60


def page(result: SampleResult, time_limit: float | None) -> str:
    return block_page("The sample against the population", list(_blocks(result, time_limit)))


def _blocks(result: SampleResult, time_limit: float | None) -> Iterator[Block]:
    distances, name = values_of(result.space).distances, result.settings.strategy
    own = distances(result.drawn.codes)
    yield Text(f"The sample of {counted(len(own), 'configuration')} by {name} selects {_selected(own)}.")
    try:
        # Another seed, or a random sample would be held against itself.
        uniform = draw(result.space, "random", n=_DRAWS, seed=result.settings.seed + 1, time_limit=time_limit)
    except InputError as error:
        yield Text(f"The population is not shown, because {error.cause}.", "warning")
        yield distance_figure({name: own}, None, "")
        return
    whole = distances(uniform.codes)
    if len(whole) < _DRAWS:
        source, caption = f"The population of {len(whole):,} selects", "The population's shares are exact."
    else:
        source = f"{_DRAWS:,} uniform draws from the population select"
        caption = "The population's shares are estimated from uniform draws, each within 1.4 points at 95 %."
    covered = percent(float(np.isin(whole, own).mean()))
    yield Text(f"{source} {_selected(whole)}. Of these, {covered} lie at a distance that the sample has.")
    yield distance_figure({name: own}, whole, caption)


def _selected(distances: Ints) -> str:
    least, most = int(distances.min()), int(distances.max())
    if least == most:
        return f"always {counted(most, 'option')}"
    return f"{least:,} to {counted(most, 'option')}, and {distances.mean():,.1f} on average"


def distance_figure(samples: Mapping[str, Ints], population: Ints | None, caption: str) -> Figure:
    """Bars for each named sample, and a line for the population if it is known."""
    every = np.concatenate([*samples.values(), *([] if population is None else [population])])
    width = int(np.ptp(every)) // _MOST_BINS + 1
    edges = np.arange(every.min(), every.max() + width + 1, width) - 0.5

    def trace(name: str, distances: Ints) -> Json:
        shares: Floats = 100 * np.histogram(distances, edges)[0] / len(distances)
        return {"name": style.label(name), "x": (edges[:-1] + width / 2).tolist(), "y": style.rounded(shares)}

    traces = [{"type": "bar", "opacity": 0.7, **trace(*sample)} for sample in samples.items()]
    if population is not None:
        traces.append({"mode": "lines+markers", **trace("population", population), **POPULATION_LINE})
    steps = {"dtick": 1} if len(edges) < 16 else {}
    plot = style.figure(
        traces,
        360,
        showlegend=True,
        xaxis={
            "title": {"text": "distance (options selected)"},
            "showgrid": False,
            "zeroline": False,
            **steps,
        },
        yaxis={"title": {"text": "configurations (%)"}, "rangemode": "tozero"},
    )
    binned = f" Each bar spans {width} distances." if width > 1 else ""
    return Figure("Configurations at each distance", plot, (caption + binned).strip())
