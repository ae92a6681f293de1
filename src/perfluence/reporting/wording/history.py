"""What changed between versions, in a few sentences: the largest changes first."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from perfluence.compare.changes.result import Changes, Pair
from perfluence.compare.changes.wording import assumptions, finding_line, largest_in_other_metrics, weight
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


def largest(weights: Sequence[float], most: int) -> list[int]:
    """The positions of the `most` largest weights, ascending."""
    return sorted(sorted(range(len(weights)), key=lambda at: -weights[at])[:most])


def importance(finding: Finding, pair: Pair, changes: Changes) -> float:
    """For ordering: a finding weighs less if it touches few configurations, whatever its share of the step."""
    touched = float(finding.mask(changes.space, pair.codes).mean()) if len(pair.codes) else 1.0
    return weight(replace(finding, share=min(touched, finding.share or 1.0)))


def size_and_place(finding: Finding, changes: Changes) -> tuple[str, str]:
    """A finding's sentence in two parts, as in "+20 % (18 to 22)" and "when cache is on"."""
    space = changes.space
    place = finding_place(finding, space) if space.options else ""
    size = finding_line(finding, space, changes.metric(finding.metric)).removesuffix(place).rstrip()
    return size, place + "".join(f", or perhaps {rival.phrase(space)}" for rival in finding.alternatives[:1])


def what_changed(
    analysis: Analysis, metric: Metric, workload: str | None, most: int, told: Collection[str] = ()
) -> Iterator[Sentence]:
    """On one workload, or with None on all. Other metrics get a line for a large change, unless they are `told`."""
    if (everywhere := analysis.changes.get(metric.name)) is None:
        yield from [not_compared(metric)] * analysis.has_versions
        return
    changes = on_workload(everywhere, workload)
    if not changes.pairs:
        yield f"Only one version has {metric.name} here."
        return

    def on(name: str | None) -> str:
        return f" on {name}" if workload is None and len(changes.workloads) > 1 else ""

    found = [(pair, finding) for pair in changes.pairs for finding in pair.findings]
    yield _headline(changes, metric, len(found), most)
    for at in largest([importance(finding, pair, changes) for pair, finding in found], most):
        pair, finding = found[at]
        yield Sized(
            f"{step_name(pair)}{on(pair.workload)}:", *size_and_place(finding, changes), finding.worse
        )
    yield from _undecided_steps(changes, most)
    yield from (f"{sentence.rstrip('.')}." for sentence in changes.not_compared[:most])
    for finding, pair in largest_in_other_metrics(changes.pairs):
        if finding.metric not in told:
            yield Sized(
                f"{step_name(pair)}{on(pair.workload)}: {finding.metric}",
                *size_and_place(finding, changes),
                finding.worse,
            )
    provenance = changes.provenance
    if found and (provenance.order_is_guess or metric.name in provenance.undirected):
        yield " ".join(assumptions(changes))
    for drift in changes.drifts[:1]:
        sentence = finding_sentence(drift.finding, changes.space, changes.metric(drift.finding.metric))
        yield f"Slow drift from {drift.old} to {drift.new}{on(drift.workload)}: {sentence}."
    elsewhere = [
        pair.workload or "" for pair in everywhere.pairs if pair.findings and pair not in changes.pairs
    ]
    if names := list(dict.fromkeys(elsewhere)):
        others = joined(names) if len(names) <= most else f"{len(names):,} other workloads"
        yield f"There are changes on {others}{' too' if found else ''}."


def _headline(changes: Changes, metric: Metric, findings: int, most: int) -> str:
    pairs, regressions = changes.pairs, changes.regressions
    span = f"from {pairs[0].old} to {pairs[-1].new}"
    if not findings:
        if any(pair.cannot_tell for pair in pairs):
            return f"It cannot be told whether {metric.name} changed {span}."
        if changes.not_compared:
            return f"Only part of the runs can be compared {span}, and {metric.name} did not change in those."
        return f"No step {span} changed {metric.name} beyond the noise."
    counts = {"regression": len(regressions), "improvement": findings - len(regressions)}
    text = " and ".join(words.counted(count, noun) for noun, count in counts.items() if count)
    mended = sum(one.mended is not None for one in regressions)
    text = f"{text} in {metric.name} {span}" + (
        f"; {mended:,} of the regressions {'was' if mended == 1 else 'were'} mended." if mended else "."
    )
    return f"{text} The largest:" if findings > most else text


def _undecided_steps(changes: Changes, most: int) -> Iterator[str]:
    by_reason: dict[str, dict[str, None]] = {}
    for pair in changes.pairs:
        if pair.cannot_tell:
            by_reason.setdefault(pair.cannot_tell, {})[step_name(pair)] = None
    for reason, steps in list(by_reason.items())[: most // 2]:
        yield f"Cannot tell for {joined(list(steps), 3)}: {reason}."
    if rest := {step: None for steps in list(by_reason.values())[most // 2 :] for step in steps}:
        yield f"Cannot tell for {joined(list(rest), 3)} either."


def other_version(analysis: Analysis, view: View) -> Iterator[str]:
    if view.version != analysis.version:
        yield f"Version {analysis.version} has no runs on {view.workload}, so this is about version {view.version}."
