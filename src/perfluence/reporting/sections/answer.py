"""The few sentences that the report opens with."""

from collections.abc import Iterator, Sequence

from perfluence.core.metric import Metric
from perfluence.pages.blocks import Block, Facts, Sentence, Text
from perfluence.reporting.analysis.result import Analysis, View
from perfluence.reporting.wording import answer
from perfluence.reporting.wording.effects import what_matters
from perfluence.reporting.wording.history import other_version, what_changed
from perfluence.reporting.wording.reliability import (
    failures_in_words,
    noise_in_words,
    warnings_for,
)

# The answer has the first sentence of this many warnings. "Failures and noise" has them all, in full.
_WARNINGS = 2
_CHANGES = 3


def the_answer(analysis: Analysis, view: View) -> Iterator[Block]:
    to_run = list(answer.what_to_run(analysis, view))
    if view.default is not None and len(to_run) > 1:
        to_run[1] = f"{to_run[1]} {answer.assumed_default(analysis)}".rstrip()
    doubts = [noise_in_words(analysis, view.metric, view.workload)] if len(view.ranking) else []
    doubts += [
        warning.text.partition(". ")[0].rstrip(".") + "."
        for warning in warnings_for(analysis, view)[:_WARNINGS]
    ]
    trust = [
        *answer.model_trust(view),
        " ".join(doubts),
        " ".join(failures_in_words(analysis, view.workload)),
    ]
    entries: dict[str, Sequence[Sentence]] = {
        "What matters": list(what_matters(analysis, view)),
        "What changed": list(what_changed(analysis, view.metric, view.workload, _CHANGES)),
        "Measured" if analysis.is_suite else "What to run": to_run,
        "How far to trust it": list(filter(None, trust)),
    }
    yield from map(Text, other_version(analysis, view))
    yield Facts({label: sentences for label, sentences in entries.items() if sentences})


def assumed_direction(analysis: Analysis, metric: Metric) -> Iterator[Block]:
    """If the assumption is wrong, the page recommends the worst. Findings between versions say it themselves."""
    if metric.name in analysis.data.provenance.undirected and not analysis.changes:
        yield Text(
            f"Nothing says which way is better for {metric.name}, so lower is assumed. "
            f"If higher is, make the report again with --higher {metric.name}.",
            "warning",
        )
