"""The short summary in words that `run` and `report` end with."""

from collections.abc import Iterator

from perfluence.core import words
from perfluence.core.metric import Metric
from perfluence.reporting.analysis.plan import asked_for
from perfluence.reporting.analysis.result import Analysis, View
from perfluence.reporting.wording import answer
from perfluence.reporting.wording.effects import what_matters
from perfluence.reporting.wording.history import other_version, what_changed
from perfluence.reporting.wording.reliability import (
    failures_in_words,
    noise_in_words,
    warnings_for,
)

_VIEWS_SHOWN = 3
_CHANGES_SHOWN = 6


def lines(analysis: Analysis) -> Iterator[str]:
    asked = asked_for(analysis.metrics)
    shown = [view for view in analysis.views if view.metric in asked][:_VIEWS_SHOWN]
    paragraphs = [
        *(list(_view(analysis, view)) for view in shown),
        *(list(_changes(analysis, metric, shown)) for metric in dict.fromkeys(view.metric for view in shown)),
        list(failures_in_words(analysis)),
        list(_closing(analysis, shown)),
    ]
    for number, paragraph in enumerate(filter(None, paragraphs)):
        yield from [""] * (number > 0) + paragraph


def _view(analysis: Analysis, view: View) -> Iterator[str]:
    on = f" on {view.workload}" if view.workload else ""
    version = f", version {view.version}" if len(analysis.data.versions) > 1 else ""
    yield f"{view.metric.name}{on}{version}"
    yield from other_version(analysis, view)
    parts = {
        "Matters": what_matters(analysis, view),
        "Measured" if analysis.is_suite else "Best": answer.what_to_run(analysis, view),
        "Trust": answer.model_trust(view),
    }
    yield from words.aligned(
        (label if number == 0 else "", str(sentence))
        for label, sentences in parts.items()
        for number, sentence in enumerate(sentences)
    )


def _changes(analysis: Analysis, metric: Metric, shown: list[View]) -> Iterator[str]:
    told = [view.metric.name for view in shown]
    for number, sentence in enumerate(what_changed(analysis, metric, None, _CHANGES_SHOWN, told)):
        yield f"{'  ' if number else ''}{sentence}"


def _closing(analysis: Analysis, shown: list[View]) -> Iterator[str]:
    if any(len(view.ranking) for view in shown):
        yield noise_in_words(analysis, shown[0].metric)
    if analysis.study is None:  # `run` has told those of a study
        yield from (warning.text for warning in warnings_for(analysis, shown[0]))
    if assumed := answer.assumed_default(analysis):
        yield assumed
    metrics = {
        view.metric.name: None for view in analysis.views if all(view.metric != s.metric for s in shown)
    }
    workloads = {view.workload for view in analysis.views} - {view.workload for view in shown}
    others = [*metrics, *([words.counted(len(workloads), "more workload")] if workloads else [])]
    others += ["the functions that were profiled"] * bool(analysis.functions)
    if others:
        yield f"The report also has {answer.joined(others)}."
