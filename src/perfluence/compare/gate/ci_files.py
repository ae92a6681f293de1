"""A check's result for a pull request or a job summary."""

import re
from collections.abc import Iterable, Iterator

from perfluence.compare.gate import wording
from perfluence.compare.gate.result import CheckResult, GateFinding, Verdict

_MARKS = {Verdict.PASS: "✅", Verdict.REGRESSION: "❌", Verdict.UNKNOWN: "⚠️"}
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~#!$]|:(?=\S)|^[-+=]|(?<=^\d)[.)]|(?<=www)\.")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def escape(text: str) -> str:
    """Text that stays text: no markup, no links, and nobody is mentioned."""
    plain = _MARKUP.sub(lambda match: f"\\{match[0]}", _UNPRINTABLE.sub(" ", text))
    return plain.replace("@", "@\N{WORD JOINER}")


def check_report(result: CheckResult) -> str:
    return "\n\n".join(_blocks(result)) + "\n"


def _blocks(result: CheckResult) -> Iterator[str]:
    yield f"### {_MARKS[result.verdict]} Performance check: {result.verdict}"
    yield escape(f"Head: {result.head}. Base: {result.base}.")
    if result.regressions:
        rows = (
            f"| {escape(wording.size(finding, result))} | {escape(wording.place(finding, result.space))} |"
            for finding in result.regressions
        )
        yield "\n".join(["| Change | Where |", "|---|---|", *rows])
        yield "<details><summary>How to reproduce</summary>"
        yield from (_details(finding, result) for finding in result.regressions)
        yield "</details>"
    if result.doubts:
        yield _bullets(f"{doubt.reason} {doubt.remedy}" for doubt in result.doubts)
    for title, findings in wording.side_lists(result):
        yield f"**{title}**"
        yield _bullets(wording.sentence(finding, result) for finding in findings)
    yield escape(" ".join(wording.scope(result)))
    if result.notes:
        yield from ("<details><summary>Notes</summary>", _bullets(result.notes), "</details>")


def _bullets(texts: Iterable[str]) -> str:
    return "\n".join(f"- {escape(text)}" for text in texts)


def _details(finding: GateFinding, result: CheckResult) -> str:
    lines = [wording.sentence(finding, result)]
    lines += [f"{label}: {text}" for label, text in wording.details(finding, result)]
    text = "\n".join(_UNPRINTABLE.sub(" ", line) for line in lines)
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
