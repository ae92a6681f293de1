"""Markdown and JUnit XML keep users' text as text."""

from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from perfluence.compare.gate import ci_files
from perfluence.compare.gate.wording import lines
from perfluence.data.study import Accepted
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.space import Space
from tests.compare.gate.simulation import SPACE, Program, check, slower

ODD = "<img src=x> | *a* [b](c) ```\n# @team &amp; \x1b"


@pytest.fixture(scope="module")
def odd_result():
    space = Space((Option("mode", Kind.CHOICE, ("plain", ODD)),))
    return check(Program(slower({"mode": [ODD]}, 0.5), noise=0), space=space)


def test_markdown_shows_odd_values_as_they_are(odd_result):
    tokens = MarkdownIt().enable("table").parse(ci_files.markdown_report(odd_result))
    cells = [tokens[at + 1] for at, token in enumerate(tokens) if token.type == "td_open"]
    assert [[child.type for child in cell.children] for cell in cells] == [["text"], ["text"]]
    assert cells[0].children[0].content == "time +50 %"
    assert "<img src=x> | *a* [b](c) ```" in cells[1].children[0].content
    assert "@team" not in cells[1].children[0].content
    assert [token.type for token in tokens].count("fence") == 1


def test_junit_is_well_formed_with_odd_values(odd_result):
    root = ElementTree.fromstring(ci_files.junit_report(odd_result))
    assert (root.get("tests"), root.get("failures")) == ("1", "1")
    assert "<img src=x>" in root.find(".//failure").get("message")


@pytest.mark.parametrize(
    ("program", "settings", "counts", "words"),
    [
        (Program(), {}, ("1", "0", "0"), "under one option and"),
        (Program(), {"runs": 10}, ("1", "1", "0"), "Allow about"),
        (
            Program(slower({"crc": [1]}, 0.3)),
            {"accepted": (Accepted("safety first", SPACE.parse("crc")),)},
            ("2", "0", "1"),
            "when crc is on: safety first",
        ),
    ],
)
def test_every_output_tells_the_same(program, settings, counts, words):
    result = check(program, **settings)
    document = ci_files.junit_report(result)
    assert tuple(map(ElementTree.fromstring(document).get, ("tests", "errors", "skipped"))) == counts
    for text in (document, ci_files.markdown_report(result), "\n".join(lines(result))):
        assert words in text
