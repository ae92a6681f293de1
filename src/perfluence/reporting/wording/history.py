"""What changed between versions, in a few sentences: the largest changes first."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from perfluence.compare.changes.result import Changes, Pair
from perfluence.compare.changes.wording import finding_line, weight
from perfluence.compare.finding import Finding
from perfluence.compare.wording import finding_sentence
from perfluence.core import words
from perfluence.core.metric import Metric
from perfluence.pages.blocks import Sentence, Sized
from perfluence.reporting.analysis.result import Analysis
from perfluence.reporting.wording.answer import joined


def step_name(pair: Pair) -> str:
    return f"{pair.old} → {pair.new}"


def pairs_on(changes: Changes, workload: str | None) -> list[Pair]:
    """Those of one workload, or with None all."""
    return [pair for pair in changes.pairs if workload in (None, pair.workload)]


def importance(finding: Finding, pair: Pair, changes: Changes) -> float:
    """For ordering: a finding weighs less if it touches few configurations, whatever its share of the step."""
    touched = float(finding.condition.mask(changes.space, pair.codes).mean()) if len(pair.codes) else 1.0
    return weight(replace(finding, share=min(touched, finding.share or 1.0)))


def size_and_place(finding: Finding, changes: Changes) -> tuple[str, str]:
    """A finding's sentence in two parts, as in "+20 % (18 to 22)" and "when cache is on"."""
    space = changes.space
    place = finding.condition.phrase(space) if space.options else ""
    size = finding_line(finding, space, changes.metric(finding.metric)).removesuffix(place).rstrip()
    return size, place + "".join(f", or perhaps {rival.phrase(space)}" for rival in finding.alternatives[:1])


def what_changed(analysis: Analysis, metric: Metric, workload: str | None, most: int) -> Iterator[Sentence]:
    """On one workload, or with None on all."""
    if (changes := analysis.changes.get(metric.name)) is None:
        return
    pairs = pairs_on(changes, workload)
    found = [(pair, finding) for pair in pairs for finding in pair.findings]
    if not pairs:
        yield f"Only one version has {metric.name} here."
        return
    yield _headline(changes, metric, pairs, workload, len(found), most)
    largest = sorted(range(len(found)), key=lambda at: -importance(found[at][1], found[at][0], changes))[
        :most
    ]
    for pair, finding in (found[at] for at in sorted(largest)):
        on = f" on {pair.workload}" if workload is None and len(changes.workloads) > 1 else ""
        size, where = size_and_place(finding, changes)
        yield Sized(f"{step_name(pair)}{on}:", size, where, finding.worse)
    yield from _doubts(changes, pairs, workload)
    elsewhere = [pair.workload or "" for pair in changes.pairs if pair.findings and pair not in pairs]
    if elsewhere:
        names = list(dict.fromkeys(elsewhere))
        others = joined(names) if len(names) <= most else f"{len(names):,} other workloads"
        yield f"There are changes on {others}{' too' if found else ''}."


def _headline(
    changes: Changes,
    metric: Metric,
    pairs: Sequence[Pair],
    workload: str | None,
    findings: int,
    most: int,
) -> str:
    span = f"from {pairs[0].old} to {pairs[-1].new}"
    if not findings:
        if all(pair.cannot_tell for pair in pairs):
            return f"It cannot be told whether {metric.name} changed {span}."
        return f"No step {span} changed {metric.name} beyond the noise."
    regressions = [one for one in changes.regressions if workload in (None, one.workload)]
    counts = {"regression": len(regressions), "improvement": findings - len(regressions)}
    text = " and ".join(words.counted(count, noun) for noun, count in counts.items() if count)
    mended = sum(one.mended is not None for one in regressions)
    text = f"{text} in {metric.name} {span}" + (
        f"; {mended:,} of the regressions {'was' if mended == 1 else 'were'} mended." if mended else "."
    )
    return f"{text} The largest:" if findings > most else text


def _doubts(changes: Changes, pairs: Sequence[Pair], workload: str | None) -> Iterator[str]:
    open_steps: dict[str, dict[str, None]] = {}
    for pair in pairs:
        if pair.cannot_tell:
            open_steps.setdefault(pair.cannot_tell, {})[step_name(pair)] = None
    for reason, steps in open_steps.items():
        yield f"Cannot tell for {joined(list(steps), 3)}: {reason}."
    for drift in [one for one in changes.drifts if workload in (None, one.workload)][:1]:
        on = f" on {drift.workload}" if workload is None and len(changes.workloads) > 1 else ""
        sentence = finding_sentence(drift.finding, changes.space, changes.metric(drift.finding.metric))
        yield f"Slow drift from {drift.old} to {drift.new}{on}: {sentence}."
