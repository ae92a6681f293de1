"""The page of `evaluate`: which is best, the errors of every seed, and what the samples look like."""

from collections.abc import Iterator, Sequence

import numpy as np

from perfluence.core.types import Ints, Json
from perfluence.learning.evaluation import wording
from perfluence.learning.evaluation.contest import Contest
from perfluence.learning.evaluation.systems import Evaluation, System
from perfluence.pages import columns, style
from perfluence.pages.blocks import Block, Facts, Figure, Heading, Table, Text
from perfluence.pages.explanations import INTERVALS
from perfluence.pages.page import block_page
from perfluence.sampling.figures import POPULATION_LINE, distance_figure
from perfluence.spaces.solve.values import values_of

_BOXES = "Each box is one strategy + learner, and each point one seed"
_TESTS = (
    "A p-value is the chance of so large a difference if there were none; “corrected” allows for making many "
    "comparisons. Kruskal-Wallis and Mann-Whitney compare the errors by their ranks, and Levene and the F-test "
    "compare how much they vary. Â12 is the chance that the first has the lower error: 0.5 is a toss-up."
)
_ERROR = (
    f"The error is how far predictions are from the measured values, on average over the seeds. {INTERVALS}"
)
_PERCENTILES = np.linspace(0, 100, 201)


def page(evaluation: Evaluation) -> str:
    contests, several = evaluation.contests, len(evaluation.systems) > 1
    blocks: list[Block] = [Text(wording.answer(contest)) for contest in contests]
    if several:
        caption = f"{_BOXES} on one system. {wording.POOLING}"
        blocks.append(Figure("Errors on all systems together", _boxes(contests, pooled=True), caption))
    else:
        blocks.append(_errors(evaluation.systems[0]))
    blocks.append(_table(wording.heading(evaluation), contests))
    if tested := {wording.at_size(each): list(wording.evidence(each)) for each in contests if each.tests}:
        blocks += [Heading("Tests"), Facts(tested), Text(_TESTS, "aside")]
    for system in evaluation.systems:
        blocks.append(Heading(system.name if several else "The samples against the population"))
        if several:
            blocks += [*(Text(wording.answer(each)) for each in system.contests.values()), _errors(system)]
        blocks += _samples(system)
    return block_page("Strategies and learners compared", blocks)


def _errors(system: System) -> Figure:
    plot = _boxes(list(system.contests.values()), pooled=False)
    return Figure(f"Error in predicting {wording.subject(system)}", plot, f"{_BOXES}.")


def _boxes(contests: Sequence[Contest], *, pooled: bool) -> Json:
    errors = np.hstack([contest.compared for contest in contests])
    places = np.repeat(range(len(contests)), contests[0].compared.shape[1]).tolist()
    marks = {"type": "box", "boxpoints": "all", "pointpos": 0, "marker": {"size": 4}}
    traces = [
        {**marks, "name": style.label(wording.arm_name(arm)), "x": places, "y": style.rounded(own)}
        for arm, own in zip(contests[0].arms, errors, strict=True)
    ]
    ticks = style.log_ticks(errors.ravel().round(3))
    scale = {"type": "log", "tickvals": ticks} if ticks else {"rangemode": "tozero"}
    sizes = style.labelled_axis([contest.size for contest in contests])
    return style.figure(
        traces,
        460,
        boxmode="group",
        showlegend=True,
        xaxis={**sizes, "title": {"text": "configurations measured"}},
        yaxis={"title": {"text": "standardised error" if pooled else "error (%)"}, **scale},
    )


def _table(title: str, contests: Sequence[Contest]) -> Table:
    sizes, arms = zip(*wording.in_order(contests), strict=True)
    bounds = zip(*(arm.interval or (None, None) for arm in arms), strict=True)
    shown = [
        columns.texts("n", sizes),
        columns.texts("Strategy", (arm.strategy for arm in arms)),
        columns.texts("Learner", (arm.learner for arm in arms)),
        columns.quantities("Error", (arm.mean for arm in arms), "%", *bounds),
        columns.quantities("Guessing the median", (arm.means.baseline for arm in arms), "%"),
    ]
    if arms[0].seconds is not None:
        shown.append(columns.quantities("Sampling (CPU)", (arm.seconds for arm in arms), "s"))
    return Table(title, shown, caption=_ERROR)


def _samples(system: System) -> Iterator[Figure]:
    """After Figure 3.1 of the dissertation, at the largest size."""
    population, n = system.population, max(system.sizes.values())
    drawn = {strategy: rows for (size, strategy), rows in system.drawn.items() if size == n}
    scale = style.Scale.of(population.metric, population.values)

    def curve(name: str, rows: slice | Ints) -> Json:
        values = np.percentile(population.values[rows], _PERCENTILES, method="inverted_cdf")
        return {
            "type": "scatter",
            "mode": "lines",
            "name": name,
            "x": scale(values),
            "y": _PERCENTILES.tolist(),
        }

    curves = [curve(*each) for each in drawn.items()] + [
        {**curve("population", slice(None)), **POPULATION_LINE}
    ]
    share = {"title": {"text": "configurations up to this value (%)"}}
    yield Figure(
        f"Measured {style.name_of(population.metric)} in the samples and in the population",
        style.figure(curves, 360, showlegend=True, xaxis=scale.axis(), yaxis=share),
        f"The samples of all seeds at n = {n}. A curve above the population's favours low values.",
    )
    distances = values_of(population.space).distances(population.codes)
    samples = {strategy: distances[rows] for strategy, rows in drawn.items()}
    yield distance_figure(samples, distances, f"The samples of all seeds at n = {n}.")
