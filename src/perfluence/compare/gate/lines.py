"""A check's result as lines."""

from collections.abc import Iterable, Iterator

from perfluence.compare.gate import wording
from perfluence.compare.gate.result import CheckResult, GateFinding
from perfluence.core import words


def lines(result: CheckResult) -> Iterator[str]:
    yield wording.headline(result)
    yield from in_full(result.regressions, result)
    yield from doubts(result)
    for title, findings in wording.side_lists(result):
        yield from ("", f"{title}:")
        yield from (f"  {wording.sentence(finding, result)}" for finding in findings)
    yield ""
    yield from wording.scope(result)


def in_full(findings: Iterable[GateFinding], result: CheckResult) -> Iterator[str]:
    for finding in findings:
        yield from ("", f"  {wording.sentence(finding, result)}")
        yield from words.aligned(
            ((f"{label}:", text) for label, text in wording.details(finding, result)), "    "
        )


def doubts(result: CheckResult) -> Iterator[str]:
    for doubt in result.doubts:
        yield from ("", f"  {doubt.reason}", f"    {doubt.remedy}")
