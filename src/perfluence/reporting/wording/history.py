"""What changed between versions, in a few sentences: the open regressions first."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from perfluence.compare.changes.result import Changes, Pair, Regression
from perfluence.compare.changes.wording import (
    assumptions,
    finding_line,
    largest_in_other_metrics,
    partly_mended,
)
from perfluence.compare.finding import Finding
from perfluence.compare.wording import finding_place, finding_sentence
from perfluence.core import words
from perfluence.core.metric import Metric
from perfluence.pages.blocks import Sentence, Sized
from perfluence.reporting.analysis.result import Analysis, View
from perfluence.reporting.wording.answer import joined
from perfluence.reporting.wording.cuts import not_compared


def step_name(pair: Pair) -> str:
    return f"{pair.old} → {pair.new}"


def on_workload(changes: Changes, workload: str | None) -> Changes:
    """What was found on one workload, or with None on all."""
    if workload is None:
        return changes
    return replace(
        changes,
        pairs=tuple(one for one in changes.pairs if one.workload == workload),
        regressions=tuple(one for one in changes.regressions if one.workload == workload),
        drifts=tuple(one for one in changes.drifts if one.workload == workload),
        traces=tuple(one for one in changes.traces if one.workload == workload),
    )


class Event(NamedTuple):
    """A finding with its step and, if it is for the worse, with what became of it."""

    pair: Pair
    finding: Finding
    regression: Regression | None

    @property
    def is_open(self) -> bool:
        return self.regression is not None and self.regression.mended is None

    @property
    def state(self) -> str:
        if (regression := self.regression) is None:
            return ""
        return (
            f"mended in {regression.mended}"
            if regression.mended
            else partly_mended(regression) or "still open"
        )

    @property
    def size(self) -> float:
        """As a log factor, of what is left. A change of status, or from or to zero, is larger than any."""
        left = self.regression.remaining if self.regression else None
        change = left.value if left else self.finding.change
        return math.inf if change is None or change <= -1 else abs(math.log1p(change))


def events(changes: Changes) -> list[Event]:
    """The open regressions, largest first, and then all other findings likewise."""
    fates = {(one.came, one.workload, one.finding): one for one in changes.regressions}
    found = [
        Event(pair, finding, fates.get((pair.new, pair.workload, finding)))
        for pair in changes.pairs
        for finding in pair.findings
    ]
    return sorted(found, key=lambda event: (not event.is_open, -event.size))


def size_and_place(finding: Finding, changes: Changes) -> tuple[str, str]:
    """A finding's sentence in two parts, as in "+20 % (18 to 22)" and "when cache is on"."""
    space = changes.space
    place = finding_place(finding, space) if space.options else ""
    size = finding_line(finding, space, changes.metric(finding.metric)).removesuffix(place).rstrip()
    return size, place + "".join(f", or perhaps {rival.phrase(space)}" for rival in finding.alternatives[:1])


def what_changed(
    analysis: Analysis, metric: Metric, workload: str | None, most: int, told: Collection[str] = ()
) -> Iterator[Sentence]:
    """On one workload, or with None on all. Other metrics get a line for a large regression, unless they are `told`."""
    if (everywhere := analysis.changes.get(metric.name)) is None:
        yield from [not_compared(metric)] * analysis.has_versions
        return
    changes = on_workload(everywhere, workload)
    if not changes.pairs:
        yield f"Only one version has {metric.name} here."
        return

    def on(name: str | None) -> str:
        return f" on {name}" if workload is None and len(changes.workloads) > 1 else ""

    found = events(changes)
    yield _headline(changes, metric, found, most)
    for event in found[:most]:
        yield _sentence(f"{step_name(event.pair)}{on(event.pair.workload)}:", event, changes)
    yield from _undecided_steps(changes, most, on)
    yield from (f"{sentence.rstrip('.')}." for sentence in changes.not_compared[:most])
    provenance = changes.provenance
    if found and (provenance.order_is_guess or metric.name in provenance.undirected):
        yield " ".join(assumptions(changes))
    for drift in changes.drifts[:1]:
        sentence = finding_sentence(drift.finding, changes.space, changes.metric(drift.finding.metric))
        yield f"Slow drift from {drift.old} to {drift.new}{on(drift.workload)}: {sentence}."
    besides = list(_in_other_metrics(analysis, changes, workload, told))
    yield from ["Regressions in other metrics:"] * bool(besides)
    for event in besides:
        subject = f"{step_name(event.pair)}{on(event.pair.workload)}: {event.finding.metric}"
        yield _sentence(subject, event, changes)
    elsewhere = [
        pair.workload or "" for pair in everywhere.pairs if pair.findings and pair not in changes.pairs
    ]
    if names := list(dict.fromkeys(elsewhere)):
        others = joined(names) if len(names) <= most else f"{len(names):,} other workloads"
        yield f"There are changes on {others}{' too' if found else ''}."


def _sentence(subject: str, event: Event, changes: Changes) -> Sized:
    size, place = size_and_place(event.finding, changes)
    has_later = len({pair.new for pair in changes.pairs}) > 1
    return Sized(
        subject, size, "; ".join(filter(None, [place, event.state * has_later])), event.finding.worse
    )


def _in_other_metrics(
    analysis: Analysis, changes: Changes, workload: str | None, told: Collection[str]
) -> Iterator[Event]:
    """Of each metric that got much worse at some step, the largest open regression, as its own view tells it."""
    for finding, pair in largest_in_other_metrics(changes.pairs):
        if not finding.worse or finding.metric in told:
            continue
        if (own := analysis.changes.get(finding.metric)) is None:
            yield Event(pair, finding, None)
        else:
            yield from (event for event in events(on_workload(own, workload))[:1] if event.is_open)


def _headline(changes: Changes, metric: Metric, found: Sequence[Event], most: int) -> str:
    pairs, regressions = changes.pairs, changes.regressions
    span = f"from {pairs[0].old} to {pairs[-1].new}"
    if not found:
        if any(pair.cannot_tell for pair in pairs):
            return f"It cannot be told whether {metric.name} changed {span}."
        if changes.not_compared:
            return f"Only part of the runs can be compared {span}, and {metric.name} did not change in those."
        return f"No step {span} changed {metric.name} beyond the noise."
    counts = {"regression": len(regressions), "improvement": len(found) - len(regressions)}
    text = " and ".join(words.counted(count, noun) for noun, count in counts.items() if count)
    still = sum(event.is_open for event in found)
    text = f"{text} in {metric.name} {span}"
    if mended := len(regressions) - still:
        text += f"; {mended:,} of the regressions {'was' if mended == 1 else 'were'} mended"
    if len(found) <= most:
        return f"{text}."
    if still > most:
        return f"{text}. The largest of the {still:,} that are still open:"
    if still == most:
        return f"{text}. Still open:"
    if still:
        return f"{text}. What is still open, and the largest other changes:"
    return f"{text}. {'None is still open. ' * bool(regressions)}The largest changes:"


def _undecided_steps(changes: Changes, most: int, on: Callable[[str | None], str]) -> Iterator[str]:
    by_reason: dict[str, dict[str, None]] = {}
    for pair in changes.pairs:
        if pair.cannot_tell:
            by_reason.setdefault(pair.cannot_tell, {})[step_name(pair) + on(pair.workload)] = None
    for reason, steps in list(by_reason.items())[: most // 2]:
        yield f"Cannot tell for {joined(list(steps), 3)}: {reason}."
    if rest := {step: None for steps in list(by_reason.values())[most // 2 :] for step in steps}:
        yield f"Cannot tell for {joined(list(rest), 3)} either."


def other_version(analysis: Analysis, view: View) -> Iterator[str]:
    if view.version != analysis.version:
        yield f"Version {analysis.version} has no runs on {view.workload}, so this is about version {view.version}."
