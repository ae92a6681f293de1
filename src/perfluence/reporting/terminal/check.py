"""A check's result as lines."""

from collections.abc import Iterable, Iterator

from perfluence.reporting import check_words, words
from perfluence.search.gate.result import CheckResult, GateFinding


def lines(result: CheckResult) -> Iterator[str]:
    yield check_words.headline(result)
    yield from in_full(result.regressions, result)
    yield from doubts(result)
    for title, findings in check_words.side_lists(result):
        yield from ("", f"{title}:")
        yield from (f"  {check_words.sentence(finding, result)}" for finding in findings)
    yield ""
    yield from check_words.scope(result)


def in_full(findings: Iterable[GateFinding], result: CheckResult) -> Iterator[str]:
    for finding in findings:
        yield from ("", f"  {check_words.sentence(finding, result)}")
        yield from words.aligned(
            ((f"{label}:", text) for label, text in check_words.details(finding, result)), "    "
        )


def doubts(result: CheckResult) -> Iterator[str]:
    for doubt in result.doubts:
        yield from ("", f"  {doubt.reason}", f"    {doubt.remedy}")
