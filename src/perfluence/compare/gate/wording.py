"""A check's result in words, the same in the terminal, in Markdown and in JUnit XML."""

from collections.abc import Iterable, Iterator

from perfluence.compare.finding import FindingKind
from perfluence.compare.gate.result import CheckResult, GateFinding, Sensitivity, Verdict
from perfluence.compare.wording import finding_size, rivals
from perfluence.core import words
from perfluence.core.errors import listed
from perfluence.spaces.space import Space


def headline(result: CheckResult) -> str:
    versions = f"{result.head} against {result.base}"
    if result.verdict is Verdict.REGRESSION:
        return f"regression in {versions}"
    if result.verdict is Verdict.PASS:
        return f"pass: no {'new ' if result.accepted else ''}regression in {versions}"
    return f"unknown: cannot tell for {versions}"


def place(finding: GateFinding, space: Space) -> str:
    """As in "when cache is on, on workload small"."""
    text = finding.condition.phrase(space)
    if finding.workload is not None:
        text = f"{text}, on workload {finding.workload}"
    return (
        f"{text} (the runs cannot tell this from: {rivals(finding, space)})" if finding.alternatives else text
    )


def size(finding: GateFinding, result: CheckResult) -> str:
    if finding.kind is not FindingKind.SHIFT:
        return finding_size(finding, result.metric(finding.metric))
    if finding.change is None:
        return f"{finding.metric} {finding_size(finding, result.metric(finding.metric))} from zero"
    if finding.low == finding.high:
        return f"{finding.metric} {words.percent(finding.change, signed=True)}"
    return f"{finding.metric} {finding_size(finding, result.metric(finding.metric))}"


def sentence(finding: GateFinding, result: CheckResult) -> str:
    text = f"{size(finding, result)} {place(finding, result.space)}"
    return text if finding.reason is None else f"{text}: {finding.reason}"


def details(finding: GateFinding, result: CheckResult) -> Iterator[tuple[str, str]]:
    """Labelled lines that lead from a finding to its cause."""
    example, unit = finding.example, result.metric(finding.metric).unit
    case = ", ".join(
        filter(None, [str(example.configuration), example.workload and f"on {example.workload}"])
    )
    if example.base is not None and example.head is not None:
        before, after = words.quantity(example.base, unit), words.quantity(example.head, unit)
        if before == after:
            before, after = (f"{value:,.12g} {unit}".rstrip() for value in (example.base, example.head))
        values = f"{before} → {after}"
        yield "example", f"{values} with {case}" if case else values
    elif case:
        yield "example", case
    for label, text in (
        ("failure", finding.failure),
        ("command", finding.command),
        ("reproduce", finding.reproduce),
    ):
        if text:
            yield label, text


def side_lists(result: CheckResult) -> Iterator[tuple[str, tuple[GateFinding, ...]]]:
    """The findings that do not fail the gate, under their titles."""
    titled = (
        ("Accepted", result.accepted),
        ("Under the threshold", result.below_threshold),
        ("Better", result.improvements),
    )
    return ((title, findings) for title, findings in titled if findings)


def scope(result: CheckResult) -> Iterator[str]:
    """What was looked at, and how closely."""
    if result.verdict is not Verdict.REGRESSION:
        tried = ", of the values that were tried together" if result.coverage < 1 else ""
        yield from (f"{text}{tried}." for text in map(_could_have_seen, result.sensitivity) if text)
    thresholds = ", ".join(f"{gate.metric.name} {100 * gate.threshold:g} %" for gate in result.gates)
    effort = f"in {words.counted(result.runs, 'run')}" if result.measured else "from the table"
    gap = f", with {int(100 * result.coverage)} % of all pairs of values" if 0 < result.coverage < 1 else ""
    yield f"Compared {words.counted(result.compared, 'case')} {effort}{gap}. Thresholds: {thresholds}."
    if result.missing:
        yield f"The head has no result for {words.counted(result.missing, 'case')} of the base."
    if result.not_compared:
        yield f"Not compared, as only one side has them: {listed(result.not_compared)}."
    if result.verdict is Verdict.UNKNOWN and not result.fail_on_unknown:
        yield 'This does not fail the gate, because the study says on_unknown = "warn".'


def _could_have_seen(seen: Sensitivity) -> str:
    name = seen.gate.metric.name
    if seen.everywhere is None or seen.one_option is None or seen.two_options is None:
        return ""
    if seen.noise is None:
        return f"{name} was not repeated: noise could hide a slowdown, and nothing shows how large a one"
    if not seen.noise:
        amount = f"{words.percent(seen.two_options)} or more" if seen.two_options else "any size"
        return f"{name} shows no noise: the check could have seen a slowdown of {amount} under one or two options"
    return (
        f"{name} varies by {words.percent(seen.noise)} between runs: the check could have seen a slowdown of "
        f"{words.percent(seen.everywhere)} everywhere, {words.percent(seen.one_option)} under one option "
        f"and {words.percent(seen.two_options)} under two"
    )


def lines(result: CheckResult) -> Iterator[str]:
    yield headline(result)
    yield from in_full(result.regressions, result)
    yield from doubts(result)
    for title, findings in side_lists(result):
        yield from ("", f"{title}:")
        yield from (f"  {sentence(finding, result)}" for finding in findings)
    yield ""
    yield from scope(result)


def in_full(findings: Iterable[GateFinding], result: CheckResult) -> Iterator[str]:
    for finding in findings:
        yield from ("", f"  {sentence(finding, result)}")
        yield from words.aligned(((f"{label}:", text) for label, text in details(finding, result)), "    ")


def doubts(result: CheckResult) -> Iterator[str]:
    for doubt in result.doubts:
        yield from ("", f"  {doubt.reason}", f"    {doubt.remedy}")
