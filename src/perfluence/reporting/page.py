"""The report: one page, with the answer first."""

import html
from pathlib import PurePath

import numpy as np

from perfluence.core.words import counted
from perfluence.pages.blocks import Panel, Section, WhatIf
from perfluence.pages.page import FIGURE_SCRIPTS, fill_page
from perfluence.reporting.analysis.result import Analysis
from perfluence.reporting.sections.answer import the_answer
from perfluence.reporting.sections.best import best
from perfluence.reporting.sections.effects import accuracy, effects
from perfluence.reporting.sections.reliability import reliability
from perfluence.reporting.sections.selection import metric_index, metrics_of, workload_index, workloads_of
from perfluence.reporting.sections.setup import setup
from perfluence.reporting.sections.versions import versions
from perfluence.reporting.sections.what_if import what_if_data
from perfluence.reporting.sections.workloads import workloads
from perfluence.reporting.wording.answer import row_count

_SCRIPTS = (
    *FIGURE_SCRIPTS,
    "selection.js",
    "navigation.js",
    "units.js",
    "constraints.js",
    "configuration.js",
    "controls.js",
    "prediction.js",
    "command.js",
    "what-if.js",
)


def render(analysis: Analysis, title: str | None = None) -> str:
    what_if = what_if_data(analysis)
    sections = [
        the_answer(analysis),
        effects(analysis),
        accuracy(analysis),
        best(analysis),
        Section("what-if", "What if", [Panel([WhatIf()])] if what_if else ()),
        versions(analysis),
        workloads(analysis),
        reliability(analysis),
        setup(analysis),
    ]
    return fill_page(
        "report.html",
        title or _title(analysis),
        _SCRIPTS,
        {"whatIf": what_if},
        subtitle=_subtitle(analysis),
        sections=[section for section in sections if section.panels],
        metrics={metric_index(analysis, metric): metric.name for metric in metrics_of(analysis)},
        workloads={workload_index(analysis, name): name for name in workloads_of(analysis)},
    )


def embedded(analysis: Analysis, title: str | None = None) -> str:
    """The report in a frame, for a notebook. Neither can reach the other's styles, scripts or data."""
    return (
        f'<iframe srcdoc="{html.escape(render(analysis, title))}" sandbox="allow-scripts allow-downloads" '
        'title="perfluence report" style="width: 100%; height: 44rem; border: 0"></iframe>'
    )


def _title(analysis: Analysis) -> str:
    study, data = analysis.study, analysis.data
    if study and study.path:
        # A file called study.toml says less than its folder does.
        return study.folder.name if study.path.stem == "study" else study.path.stem
    functions = (commands.function for commands in analysis.commands.values())
    return next(functions, "") or "/".join(PurePath(data.source).parts[-2:]).lstrip("/") or "Measurements"


def _subtitle(analysis: Analysis) -> str:
    data = analysis.data
    parts = [counted(len(data.distinct[0]), "configuration")] if data.space.options else []
    for labels, column, noun in (
        (data.versions, data.version, "version"),
        (data.workloads, data.workload, "workload"),
    ):
        count = len(np.unique(column))
        parts += [counted(count, noun) if count > 1 else f"{noun} {labels[column[0]]}"] if labels else []
    parts.append(row_count(data))
    if len(data.versions) > 1:
        parts.append(f"effects and best configurations as of {analysis.version}")
    return " · ".join(parts)
