"""The report: one page, with the answer first."""

import html
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from perfluence.core.metric import Metric
from perfluence.core.words import counted
from perfluence.pages.blocks import Block, Included, Text
from perfluence.pages.explanations import INTERVALS
from perfluence.pages.page import fill_page
from perfluence.reporting.analysis.functions import Functions
from perfluence.reporting.analysis.result import Analysis, View
from perfluence.reporting.sections.accuracy import accuracy
from perfluence.reporting.sections.answer import assumed_direction, the_answer
from perfluence.reporting.sections.best import best
from perfluence.reporting.sections.effects import effects
from perfluence.reporting.sections.reliability import reliability
from perfluence.reporting.sections.setup import setup, source_name
from perfluence.reporting.sections.versions import versions
from perfluence.reporting.sections.what_if import what_if_data
from perfluence.reporting.sections.workloads import workloads
from perfluence.reporting.wording.reliability import row_count

_SCRIPTS = (
    "selection.js",
    "navigation.js",
    "units.js",
    "constraints.js",
    "configuration.js",
    "ranges.js",
    "controls.js",
    "prediction.js",
    "command.js",
    "what-if.js",
    "address.js",
)


class Panel(NamedTuple):
    """Blocks that are shown while this metric and workload are selected. None stands for any."""

    blocks: Sequence[Block]
    metric: int | None = None
    workload: int | None = None


def render(analysis: Analysis, title: str | None = None) -> str:
    what_if = what_if_data(analysis)
    return fill_page(
        __package__,
        "report.html",
        title or _title(analysis),
        _SCRIPTS,
        {"whatIf": what_if},
        subtitle=_subtitle(analysis),
        sections=list(_sections(analysis, what_if is not None)),
        metrics={analysis.metric_index(metric): metric.name for metric in analysis.metrics},
        workloads={analysis.workload_index(name): name for name in analysis.workloads},
    )


def embedded(analysis: Analysis, title: str | None = None) -> str:
    return framed(render(analysis, title))


def framed(page: str) -> str:
    """A page in a frame, for a notebook. Neither can reach the other's styles, scripts or data."""
    return (
        f'<iframe srcdoc="{html.escape(page)}" sandbox="allow-scripts allow-downloads" '
        'title="perfluence report" style="width: 100%; height: 44rem; border: 0"></iframe>'
    )


def _sections(analysis: Analysis, has_what_if: bool) -> Iterator[tuple[str, str, list[Panel]]]:
    """The anchor, the title and the panels of each section that has something to say."""

    def per_view(blocks_of: Callable[[Analysis, View], Iterable[Block]]) -> list[Panel]:
        return [_panel(analysis, blocks_of(analysis, v), v.metric, v.workload) for v in analysis.views]

    def per_metric(blocks_of: Callable[[Analysis, Metric], Iterable[Block]]) -> list[Panel]:
        return [Panel(list(blocks_of(analysis, m)), analysis.metric_index(m)) for m in analysis.metrics]

    warnings = Panel([Text(note, "warning") for note in analysis.notes])
    yield (
        "answer",
        "The answer",
        [
            warnings,
            *per_metric(assumed_direction),
            *per_view(the_answer),
            *_not_analysed(analysis),
            Panel([Text(INTERVALS, "aside")]),
        ],
    )
    if any(view.learned for view in analysis.views):
        yield "effects", "Effects", per_view(effects)
        yield "accuracy", "Accuracy", per_view(accuracy)
    if any(len(view.ranking) for view in analysis.views):
        yield "best", "Measurements" if analysis.is_suite else "Best configurations", per_view(best)
    if has_what_if:
        yield "what-if", "What if", [Panel([Included("what-if.html")])]
    if analysis.changes:
        yield "versions", "Versions", per_view(versions)
    if analysis.functions:
        yield "functions", "Functions", list(_functions(analysis, analysis.functions))
    if len(analysis.workloads) > 1:
        yield "workloads", "Workloads", per_metric(workloads)
    yield "reliability", "Failures and noise", per_view(reliability)
    yield "setup", "Setup", [Panel(list(setup(analysis)))]


def _panel(analysis: Analysis, blocks: Iterable[Block], metric: Metric, workload: str | None) -> Panel:
    return Panel(list(blocks), analysis.metric_index(metric), analysis.workload_index(workload))


def _functions(analysis: Analysis, found: Functions) -> Iterator[Panel]:
    from perfluence.reporting.sections.functions import functions, functions_on

    if len(analysis.workloads) == 1 or not set(found.workloads) <= set(analysis.workloads):
        yield Panel(list(functions(found)))
        return
    for workload in analysis.workloads:
        yield Panel(list(functions_on(found, workload)), workload=analysis.workload_index(workload))


def _not_analysed(analysis: Analysis) -> Iterator[Panel]:
    present = {(view.metric, view.workload) for view in analysis.views}
    for place in product(analysis.metrics, analysis.workloads):
        if place not in present:
            yield _panel(analysis, [Text("This metric was not analysed on this workload.")], *place)


def _title(analysis: Analysis) -> str:
    study, data = analysis.study, analysis.data
    if study and study.title:
        return study.title
    if study and study.path:
        # A file called study.toml says less than its folder does.
        return study.folder.name if study.path.stem == "study" else study.path.stem
    functions = (commands.function for commands in analysis.commands.values())
    return next(functions, "") or source_name(data) or "Measurements"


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
