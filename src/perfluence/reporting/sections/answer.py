"""The few sentences that the report opens with."""

from collections.abc import Iterator, Sequence

from perfluence.pages.blocks import Block, Facts, Panel, Section, Sentence, Text
from perfluence.reporting.analysis.result import Analysis, View
from perfluence.reporting.sections.selection import (
    metric_index,
    metrics_of,
    per_view,
    workload_index,
    workloads_of,
)
from perfluence.reporting.wording import answer
from perfluence.reporting.wording.history import what_changed

# The first sentence of this many; they all stand in full further down.
_WARNINGS = 2
_CHANGES = 3


def the_answer(analysis: Analysis) -> Section:
    warnings = Panel([Text(note, "warning") for note in analysis.notes])
    return Section("answer", "The answer", [warnings, *per_view(analysis, _answer), *_left_out(analysis)])


def _answer(analysis: Analysis, view: View) -> Iterator[Block]:
    to_run = list(answer.what_to_run(analysis, view))
    if view.baseline and view.baseline.is_default and len(to_run) > 1:
        to_run[1] = f"{to_run[1]} {answer.assumed_default(analysis)}".rstrip()
    doubts = [answer.noise_in_words(analysis, view.metric, view.workload)] if len(view.ranking) else []
    doubts += [
        warning.text.partition(". ")[0].rstrip(".") + "." for warning in analysis.details.warnings[:_WARNINGS]
    ]
    trust = [
        *answer.model_trust(view),
        " ".join(doubts),
        " ".join(answer.failures_in_words(analysis, view.workload)),
    ]
    entries: dict[str, Sequence[Sentence]] = {
        "What matters": list(answer.what_matters(view)),
        "What changed": list(what_changed(analysis, view.metric, view.workload, _CHANGES)),
        "Measured" if analysis.is_suite else "What to run": to_run,
        "How far to trust it": list(filter(None, trust)),
    }
    yield Facts({label: sentences for label, sentences in entries.items() if sentences})


def _left_out(analysis: Analysis) -> Iterator[Panel]:
    present = {(view.metric, view.workload) for view in analysis.views}
    for metric in metrics_of(analysis):
        for workload in workloads_of(analysis):
            if (metric, workload) not in present:
                text = Text("This metric was not analysed on this workload.")
                yield Panel([text], metric_index(analysis, metric), workload_index(analysis, workload))
