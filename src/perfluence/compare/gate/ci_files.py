"""A check's result for CI: Markdown for a pull request or a job summary, and JUnit XML for a list of tests."""

import re
from collections.abc import Iterable, Iterator
from xml.etree import ElementTree

from perfluence.compare.finding import FindingKind
from perfluence.compare.gate import wording
from perfluence.compare.gate.result import CheckResult, GateFinding, Verdict

_MARKS = {Verdict.PASS: "✅", Verdict.REGRESSION: "❌", Verdict.UNKNOWN: "⚠️"}
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~#!$]|:(?=\S)|^[-+=]|(?<=^\d)[.)]|(?<=www)\.")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


_NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def escape(text: str) -> str:
    """Text that stays text: no markup, no links, and nobody is mentioned."""
    plain = _MARKUP.sub(lambda match: f"\\{match[0]}", _UNPRINTABLE.sub(" ", text))
    return plain.replace("@", "@\N{WORD JOINER}")


def markdown_report(result: CheckResult) -> str:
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


def junit_report(result: CheckResult) -> str:
    """A failed test for each regression, a skipped one for each accepted, a passed one for each clean metric.

    An `unknown` is an error, or skipped where the study lets it pass. Names hold no sizes, so that a
    server can follow a test from one build to the next.
    """
    suite = ElementTree.Element("testsuite", name="perfluence check")

    def add(group: str, name: str, outcome: str = "", message: str = "", text: str = "") -> None:
        case = ElementTree.SubElement(suite, "testcase", classname=f"perfluence.{group}", name=name)
        if outcome:
            ElementTree.SubElement(case, outcome, message=message).text = text

    for outcome, findings in (("failure", result.regressions), ("skipped", result.accepted)):
        for finding in findings:
            group = finding.metric if finding.kind is FindingKind.SHIFT else "failures"
            text = "\n".join(f"{label}: {line}" for label, line in wording.details(finding, result))
            name = wording.place(finding, result.space)
            add(group, name, outcome, wording.sentence(finding, result), text)
    if result.verdict is Verdict.UNKNOWN:
        reasons = " ".join(doubt.reason for doubt in result.doubts)
        remedies = "\n".join(doubt.remedy for doubt in result.doubts)
        add("check", "reaches a verdict", "error" if result.fail_on_unknown else "skipped", reasons, remedies)
    else:
        worse = {finding.metric for finding in result.regressions}
        for gate in result.gates:
            if gate.metric.name not in worse:
                add(gate.metric.name, "no regression")
    totals = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    counts = {name: str(len(suite.findall(path))) for name, path in totals.items()}
    suite.attrib.update(counts)
    summary = [wording.headline(result), *wording.scope(result)]
    ElementTree.SubElement(suite, "system-out").text = "\n".join(summary)
    root = ElementTree.Element("testsuites", counts)
    root.append(suite)
    ElementTree.indent(root)
    document = _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", ElementTree.tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{document}\n'
