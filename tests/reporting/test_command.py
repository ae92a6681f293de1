import sys
from pathlib import Path

import pytest

from perfluence.reporting.api import report
from tests.reporting.samples import text_of

TABLE = "mode,level,time\n" + "".join(
    f"{mode},{level},{factor * level}\n"
    for mode, factor in (("fast", 1), ("safe", 3))
    for level in range(1, 6)
)


def test_a_table_becomes_the_same_page_every_time(cli):
    Path("runs.csv").write_text(TABLE)
    outcome = cli("report", "runs.csv", "--json")
    view = outcome.json["views"][0]
    assert outcome.code == 0 and outcome.json["report"] == str(Path("report.html").absolute())
    assert (
        view["best"] == {"configuration": {"mode": "fast", "level": 1}, "measured": 1}
        and view["default"] is None
    )
    outcome = cli("report", "runs.csv", "-o", "out/again.html")
    assert "mode = fast, level = 1" in outcome.out and outcome.out.rstrip().endswith("again.html")
    assert Path("report.html").read_bytes() == Path("out/again.html").read_bytes()
    assert cli("report", "runs.csv", "--title", "A & B").code == 0
    assert "<h1>A &amp; B</h1>" in Path("report.html").read_text("utf-8")


def test_the_input_is_never_replaced_by_its_report(cli):
    Path("runs.csv").write_text(TABLE)
    outcome = cli("report", "runs.csv", "-o", "./runs.csv")
    assert (
        outcome.code == 2
        and "would replace an input" in outcome.err
        and Path("runs.csv").read_text() == TABLE
    )


@pytest.mark.skipif(sys.platform == "win32", reason="needs echo")
def test_a_studys_report_has_its_text_its_machine_and_the_command(cli):
    study = """metric = "cost"  # kept <as written>
[options]
size = [3, 1, 2]
[run]
command = ["echo", "cost {size}"]
repeat = 1
warmup = 0
[metrics]
cost = { regex = 'cost (\\d+)' }
"""
    Path("echo.toml").write_text(study)
    outcome = cli("report", "echo.toml")
    assert outcome.code == 2 and "perfluence run" in outcome.err
    assert cli("run", "echo.toml").code == 0 and cli("report", "echo.toml").code == 0
    page = text_of(Path("report.html").read_text("utf-8"))
    Path("echo.toml").write_text(f'title = "Sizes <compared>"\n{study}')  # its runs still count
    for flags, title in ((), "Sizes &lt;compared&gt;"), (("--title", "Mine"), "Mine"):
        assert cli("report", "echo.toml", *flags).code == 0
        assert f"<h1>{title}</h1>" in Path("report.html").read_text("utf-8")
    assert all(
        text in page
        for text in ("# kept <as written>", "Processor", "echo 'cost 1'", "below the default (3)")
    )


def test_from_python_nothing_is_written_and_a_notebook_gets_a_frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("runs.csv").write_text(TABLE)
    result = report("runs.csv", metric="time", higher_is_better=True)
    assert "mode = safe, level = 5" in repr(result) and result.path is None
    assert result._repr_html_().startswith('<iframe srcdoc="&lt;!doctype html&gt;')
    assert [path.name for path in tmp_path.iterdir()] == ["runs.csv"]
