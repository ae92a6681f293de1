"""A check's result as JUnit XML, which CI servers show as a list of tests."""

import re
from xml.etree import ElementTree

from perfluence.compare.finding import FindingKind
from perfluence.compare.gate import wording
from perfluence.compare.gate.result import CheckResult, Verdict

_NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def check_report(result: CheckResult) -> str:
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
