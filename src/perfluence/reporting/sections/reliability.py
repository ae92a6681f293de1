"""Failed runs, and the noise in the others."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from perfluence.core.metric import Metric
from perfluence.core.types import Json
from perfluence.data.run import Run
from perfluence.pages import columns, style
from perfluence.pages.blocks import Block, CodeBlock, Figure, Table, Text
from perfluence.reporting.analysis.result import NOISY, Analysis, RunVariation
from perfluence.reporting.wording import answer
from perfluence.reporting.wording.reliability import (
    failure_condition,
    failures_in_words,
    noise_in_words,
)

_REASONS_SHOWN = 10
_FAILURE_GROUPS_SHOWN = 12
# The edges of the histogram's bins, in per cent. NOISY is one of them, so that each bar has one colour.
_EDGES = (0, 0.5, 1, 2, 5, 10, 20, 50, np.inf)


def failures(analysis: Analysis) -> Iterator[Block]:
    data, failures = analysis.data, analysis.failures
    yield from (Text(warning.text, "warning") for warning in analysis.details.warnings)
    if not failures:
        yield Text("No run failed or timed out.")
        return
    yield Text(f"{next(failures_in_words(analysis))} Such a run has no value, and is never the best.")

    def among(names: tuple[str, ...], known: tuple[str, ...]) -> str:
        return (
            "all" if len(names) == len(known) else answer.joined([name for name in known if name in names], 3)
        )

    table = [
        columns.texts("Status", (group.status.label for group in failures)),
        columns.texts("Configurations", (failure_condition(analysis, group) for group in failures)),
    ]
    if len(data.versions) > 1:
        table.append(columns.texts("Versions", (among(one.versions, data.versions) for one in failures)))
    if len(data.workloads) > 1:
        table.append(columns.texts("Workloads", (among(one.workloads, data.workloads) for one in failures)))
    table.append(columns.counts("Runs", (group.runs for group in failures)))
    yield Table("What they have in common", table, most=_FAILURE_GROUPS_SHOWN)
    by_reason: dict[str, Run] = {}
    for run in analysis.details.failures:
        by_reason.setdefault(run.reason, run)
    for reason, run in list(by_reason.items())[:_REASONS_SHOWN]:
        yield CodeBlock(_example(run), f"An example: {reason}")


def _example(run: Run) -> str:
    trial = run.trial
    facts = {"configuration": str(trial.configuration), "version": trial.version, "workload": trial.workload}
    lines = [f"{label}: {text}" for label, text in facts.items() if text]
    return "\n".join([*lines, "", run.output.rstrip() or "It printed nothing."])


def noise(analysis: Analysis, metric: Metric) -> Iterator[Block]:
    yield Text(noise_in_words(analysis, metric))
    variation = analysis.noise.get(metric.name)
    if variation and variation.deviations.any() and len(variation.deviations) > 1:
        caption = "A case is one configuration in one version on one workload."
        yield Figure(f"Noise in {metric.name}", _histogram(variation), caption)


def _histogram(variation: RunVariation) -> Json:
    counts = np.histogram(100 * variation.deviations, _EDGES)[0]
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
