"""Which panels belong to which entry of the metric and workload selectors."""

from collections.abc import Callable, Iterable

from perfluence.core.metric import Metric
from perfluence.pages.blocks import Block, Panel
from perfluence.reporting.analysis.result import Analysis, View


def metric_index(analysis: Analysis, metric: Metric) -> int:
    return analysis.data.metrics.index(metric)


def workload_index(analysis: Analysis, workload: str | None) -> int:
    return 0 if workload is None else analysis.data.workload_index(workload)


def metrics_of(analysis: Analysis) -> list[Metric]:
    return list(dict.fromkeys(view.metric for view in analysis.views))


def workloads_of(analysis: Analysis) -> list[str | None]:
    return list(dict.fromkeys(view.workload for view in analysis.views))


def per_view(analysis: Analysis, blocks_of: Callable[[Analysis, View], Iterable[Block]]) -> list[Panel]:
    panels = (
        Panel(
            list(blocks_of(analysis, view)),
            metric_index(analysis, view.metric),
            workload_index(analysis, view.workload),
        )
        for view in analysis.views
    )
    return [panel for panel in panels if panel.blocks]


def per_metric(analysis: Analysis, blocks_of: Callable[[Analysis, Metric], Iterable[Block]]) -> list[Panel]:
    panels = (
        Panel(list(blocks_of(analysis, metric)), metric_index(analysis, metric))
        for metric in metrics_of(analysis)
    )
    return [panel for panel in panels if panel.blocks]
