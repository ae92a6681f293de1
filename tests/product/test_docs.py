"""The manual's commands run as they stand.

On each page, a fenced block with title="FILE" is written to that file, and blocks of `sh` and `python` are executed,
in order, in one empty folder.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from perfluence.cli.main import COMMANDS

ROOT = Path(__file__).parents[2]
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*/README.md")])
BLOCK = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
PROGRAMS = {"sh": ["bash", "-e", "-c"], "python": [sys.executable, "-c"]}
GIT_IDENTITY = {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


def name_of(page):
    return str(page.relative_to(ROOT))


def has_commands(page):
    return any(language in PROGRAMS and not title for language, title, _ in BLOCK.findall(page.read_text()))


@pytest.mark.parametrize("page", list(filter(has_commands, PAGES)), ids=name_of)
def test_the_commands_of_a_page(page, tmp_path):
    environment = {
        **os.environ,
        **GIT_IDENTITY,
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    }
    for language, title, text in BLOCK.findall(page.read_text()):
        if title:
            (tmp_path / title).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / title).write_text(text)
        elif language in PROGRAMS:
            done = subprocess.run(
                [*PROGRAMS[language], text], cwd=tmp_path, env=environment, capture_output=True, text=True
            )
            assert done.returncode == 0, f"{text}\n{done.stdout}\n{done.stderr}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_is_in_the_manual_and_its_help_has_an_example(cli, command):
    assert f"| `{command}" in (ROOT / "docs/reference/commands.md").read_text()
    assert f"  perfluence {command} " in cli(command, "--help").out.partition("Example")[2]
