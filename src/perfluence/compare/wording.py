"""Findings in words."""

from collections.abc import Iterable, Iterator

from perfluence.compare.finding import Case, FailureRate, Finding, FindingKind
from perfluence.core.errors import listed
from perfluence.core.metric import Metric
from perfluence.core.words import counted, percent, percent_with_interval, quantity
from perfluence.formats.tables.layout import direction
from perfluence.spaces.space import Space

_CASES_SHOWN, _MOST_SHARED = 5, 4


def finding_size(finding: Finding, metric: Metric) -> str:
    if finding.failure_rates and finding.kind in (FindingKind.FAILING_MORE, FindingKind.FAILING_LESS):
        base, head = finding.failure_rates
        verb = "timing out" if finding.timeout else "failing"
        return f"{verb} {'more' if finding.worse else 'less'} often ({_rate(head)}, against {_rate(base)} before)"
    if finding.kind is not FindingKind.SHIFT:
        return finding.kind.replace("-", " ")
    if finding.change is None:
        return quantity(finding.absolute or 0.0, metric.unit, signed=True)
    size = percent_with_interval(finding.change, finding.low, finding.high)
    if finding.extremes is None:
        return size
    least, largest = (percent(change, signed=True) for change in finding.extremes)
    return f"{size} on average, and {least} to {largest} by case,"


def _rate(rate: FailureRate) -> str:
    return f"{rate.failed:,} of {counted(rate.runs, 'run')}"


def finding_place(finding: Finding, space: Space) -> str:
    """As in "when cache is on", or "in 12 cases that no short condition singles out"."""
    if not finding.cases:
        return finding.condition.phrase(space)
    shared = finding.condition.describe(space)
    if len(finding.cases) == 1:
        return f"in one case, {case_name(finding.cases[0])}"
    text = f"in {counted(len(finding.cases), 'case')} that no short condition singles out"
    return (
        f"{text}, all where {shared}" if shared and len(finding.condition.options) <= _MOST_SHARED else text
    )


def case_name(case: Case) -> str:
    return ", ".join(filter(None, [str(case.configuration), case.workload and f"on {case.workload}"]))


def case_line(case: Case, unit: str) -> str:
    """As in "1.2 s → 1.5 s with cache=1"."""
    if case.base is None or case.head is None:
        return case_name(case)
    before, after = quantity(case.base, unit), quantity(case.head, unit)
    if before == after:
        before, after = (f"{value:,.12g} {unit}".rstrip() for value in (case.base, case.head))
    joint = " with " if str(case.configuration) else " "
    return joint.join(filter(None, [f"{before} → {after}", case_name(case)]))


def case_lines(finding: Finding, unit: str) -> Iterator[str]:
    """The first of a finding's cases, if it has several."""
    if len(finding.cases) > 1:
        yield from (case_line(case, unit) for case in finding.cases[:_CASES_SHOWN])
    if len(finding.cases) > _CASES_SHOWN:
        yield f"and {len(finding.cases) - _CASES_SHOWN:,} more; --json has them all"


def directions(metrics: Iterable[Metric]) -> str:
    """As in "Lower is better for time, and higher for throughput"."""
    names: dict[str, list[str]] = {}
    for metric in metrics:
        names.setdefault(direction(metric), []).append(metric.name)
    (way, own), *others = names.items()
    rest = "".join(f", and {other} for {listed(theirs)}" for other, theirs in others)
    return f"{way.capitalize()} is better for {listed(own)}{rest}."


def rivals(finding: Finding, space: Space) -> str:
    """The first conditions that the data cannot tell from the finding's own; empty if there are none."""
    return "; ".join(condition.phrase(space) for condition in finding.alternatives[:2])


def finding_sentence(finding: Finding, space: Space, metric: Metric) -> str:
    """As in "+20 % (18 to 22) when codec = zstd and cache is on"."""
    text = f"{finding_size(finding, metric)} {finding_place(finding, space)}"
    return (
        f"{text} (the sample cannot tell this from: {rivals(finding, space)})"
        if finding.alternatives
        else text
    )


def ask_direction(names: Iterable[str]) -> str:
    return f"Say so with --higher {','.join(names)} or --lower {','.join(names)}."
