"""Failed runs, and the noise in the others."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from perfluence.core.types import Json
from perfluence.data.run import Run
from perfluence.pages import columns, style
from perfluence.pages.blocks import Block, CodeBlock, Figure, Table, Text
from perfluence.reporting.analysis.result import NOISY, Analysis, RunVariation, View
from perfluence.reporting.wording import answer
from perfluence.reporting.wording.reliability import (
    failure_condition,
    failures_in_words,
    failures_on,
    noise_in_words,
    noise_on,
    warnings_for,
)

_REASONS_SHOWN = 10
_FAILURE_GROUPS_SHOWN = 12
# The edges of the histogram's bins, in per cent. NOISY is one of them, so that each bar has one colour.
_EDGES = (0, 0.5, 1, 2, 5, 10, 20, 50, np.inf)


def reliability(analysis: Analysis, view: View) -> Iterator[Block]:
    yield from (Text(warning.text, "warning") for warning in warnings_for(analysis, view))
    yield from _failures(analysis, view.workload)
    yield from _noise(analysis, view)


def _failures(analysis: Analysis, workload: str | None) -> Iterator[Block]:
    data, failures = analysis.data, failures_on(analysis, workload)
    if failures:
        yield Text(
            f"{next(failures_in_words(analysis, workload))} Such a run has no value, and is never the best."
        )
    else:
        yield Text(f"No run failed or timed out{f' on {workload}' if analysis.failures else ''}.")
    failing = {name for group in analysis.failures for name in group.workloads} - {workload}
    if others := [name for name in data.workloads if name in failing]:
        yield Text(
            f"Runs {'also ' * bool(failures)}failed or timed out on {answer.joined(others, 3)}.", "aside"
        )
    if not failures:
        return

    def among(names: tuple[str, ...]) -> str:
        return "all" if len(names) == len(data.versions) else answer.joined(names, 3)

    table = [
        columns.texts("Status", (group.status.label for group in failures)),
        columns.texts("Configurations", (failure_condition(analysis, group) for group in failures)),
    ]
    if len(data.versions) > 1:
        table.append(columns.texts("Versions", (among(one.versions) for one in failures)))
    table.append(columns.counts("Runs", (group.runs for group in failures)))
    yield Table("What they have in common", table, most=_FAILURE_GROUPS_SHOWN)
    by_reason: dict[str, Run] = {}
    for run in analysis.details.failures:
        if run.trial.workload in (workload, analysis.study and analysis.study.workload_of(workload)):
            by_reason.setdefault(run.reason, run)
    for reason, run in list(by_reason.items())[:_REASONS_SHOWN]:
        yield CodeBlock(_example(run), f"An example: {reason}")


def _example(run: Run) -> str:
    trial = run.trial
    facts = {"configuration": str(trial.configuration), "version": trial.version, "workload": trial.workload}
    lines = [f"{label}: {text}" for label, text in facts.items() if text]
    return "\n".join([*lines, "", run.output.rstrip() or "It printed nothing."])


def _noise(analysis: Analysis, view: View) -> Iterator[Block]:
    yield Text(noise_in_words(analysis, view.metric, view.workload))
    variation = noise_on(analysis, view.metric, view.workload)
    if variation and variation.deviations.any() and len(variation.deviations) > 1:
        caption = (
            "A bar counts the cases whose repeated runs vary by that much. "
            "A case is one configuration in one version."
        )
        yield Figure(f"Noise in {style.name_of(view.metric)}", _histogram(variation), caption)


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
