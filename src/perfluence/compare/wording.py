"""Findings in words."""

from perfluence.compare.finding import Finding, FindingKind
from perfluence.core.metric import Metric
from perfluence.core.words import percent_with_interval, quantity
from perfluence.spaces.space import Space


def finding_size(finding: Finding, metric: Metric) -> str:
    if finding.kind is not FindingKind.SHIFT:
        return finding.kind.replace("-", " ")
    if finding.change is None:
        return quantity(finding.absolute or 0.0, metric.unit, signed=True)
    return percent_with_interval(finding.change, finding.low, finding.high)


def rivals(finding: Finding, space: Space) -> str:
    """The first conditions that the data cannot tell from the finding's own; empty if there are none."""
    return "; ".join(condition.phrase(space) for condition in finding.alternatives[:2])


def finding_sentence(finding: Finding, space: Space, metric: Metric) -> str:
    """As in "+20 % (18 to 22) when codec = zstd and cache is on"."""
    text = f"{finding_size(finding, metric)} {finding.condition.phrase(space)}"
    return (
        f"{text} (the sample cannot tell this from: {rivals(finding, space)})"
        if finding.alternatives
        else text
    )
