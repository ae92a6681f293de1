import pytest

from perfluence.compare.changes.changelog import Changelog
from perfluence.compare.changes.documentation import Writings
from perfluence.compare.changes.leads import Note
from perfluence.compare.changes.result import Lead
from perfluence.compare.changes.statements import says_worse
from perfluence.compare.finding import Finding, FindingKind
from perfluence.core.metric import MEMORY, TIME, Metric
from perfluence.formats.csv_writer import write_dataset
from perfluence.spaces.condition import Condition
from perfluence.spaces.option import Option
from perfluence.spaces.space import Space
from tests.compare.changes.planting import SPACE, measured, when
from tests.vcs.sandbox import Sandbox

BETTER, WORSE, NEITHER = {False}, {True}, set()


@pytest.mark.parametrize(
    ("text", "metric", "said"),
    [
        ("Speed up the parser", TIME, BETTER),
        ("Reduce the startup time", TIME, BETTER),
        ("Now 20% slower", TIME, WORSE),
        ("This causes a performance regression", TIME, WORSE),
        ("Fix a performance regression", TIME, BETTER),
        ("fix slow-down after a long copy", TIME, BETTER),
        ("The slowdown with zstd is fixed", TIME, BETTER),
        ("Removing the cache makes zstd slower", TIME, WORSE),
        ("Remove the cache, slower for zstd", TIME, WORSE),
        ("Faster", Metric("resize_time"), BETTER),
        ("It isn't any slower", TIME, NEITHER),
        ('Revert "Speed up the parser"', TIME, WORSE),
        ("Add a regression test for the timestamp", TIME, NEITHER),
        ("Make the build faster", TIME, NEITHER),
        ("Lower memory usage", TIME, NEITHER),
        ("Lower memory usage", MEMORY, BETTER),
        ("Faster", MEMORY, NEITHER),
        ("Lower throughput", Metric("throughput", higher_is_better=True), WORSE),
        ("Higher score", Metric("score", higher_is_better=True), BETTER),
        ("Higher performance", Metric("performance"), BETTER),
        ("Faster", Metric("a(b"), BETTER),
        ("zstd is no longer slow", TIME, BETTER),
        ("zstd is now slow", TIME, WORSE),
        ("Add a slow path behind --slow", TIME, NEITHER),
        ("Fixed a bug in 1.1 that made the zstd filter much slower", TIME, BETTER),
        ("Fix a bug, which makes it slower", TIME, WORSE),
        ("Reduce the slowdown", TIME, BETTER),
        ("Disable the optimization for zstd", TIME, WORSE),
        ("Add the --optimize flag", TIME, NEITHER),
        ("Know more time zones, and more CPU architectures", TIME, NEITHER),
        ("zstd takes longer", TIME, WORSE),
        ("Performance dropped", TIME, WORSE),
        ("Memory usage reduced", MEMORY, BETTER),
        ("Fix a crash", None, BETTER),
        ("zstd now fails on empty files", None, WORSE),
    ],
)
def test_the_direction_of_a_sentence(text, metric, said):
    assert says_worse(text, metric) == said


@pytest.mark.parametrize(
    ("texts", "verdict", "agrees", "options"),
    [
        (["Faster logging", "zstd is slower now"], "documented", True, ["zstd"]),
        (["Rework zstd\n\nIt is safer, but slower."], "documented", True, ["zstd"]),
        (["Update: * new zstd * slower logging"], "direction-only", True, ["zstd"]),
        (["zstd is faster"], "opposite", False, ["zstd"]),
        (["Rename the codec"], "options-only", None, ["codec"]),
        (["New logo"], "not-mentioned", None, []),
        ([], "cannot-tell", None, []),
    ],
)
def test_each_verdict_on_a_slowdown(texts, verdict, agrees, options):
    finding = Finding(when(codec=["zstd"]), "time", FindingKind.SHIFT, worse=True)
    written = Writings([Note(Lead("commit", "", text)) for text in texts])
    found = written.documentation(finding, SPACE, TIME).to_json()
    assert (found["verdict"], found["direction_agrees"], found["options"]) == (verdict, agrees, options)


@pytest.mark.parametrize("order", [("1.0", "1.1"), ("1.1", "1.0")])
def test_both_sources_in_either_order_of_versions(cli, tmp_path, order):
    box = Sandbox(tmp_path / "repo")
    box.git("tag", "v1.0", box.commit({"file": "1"}, "Start"))
    box.git("tag", "v1.1", box.commit({"file": "2"}, "Check more\n\nThe cache gets slower."))
    (tmp_path / "NEWS").write_text("## 1.1\n- Faster\n## 1.0\n- First\n")
    write_dataset(tmp_path / "t.csv", measured({}, {when(cache=[1]): 1.3}))
    command = (
        "changes",
        "t.csv",
        "--repo",
        "repo",
        "--changelog",
        "NEWS",
        "--from",
        order[0],
        "--to",
        order[1],
    )
    found = cli(*command, "--json").json["pairs"][0]["findings"][0]["documentation"]
    assert (found["verdict"], found["evidence"]["text"]) == ("documented", "The cache gets slower.")
    sources = [["changelog"], ["commit"]]
    assert [found["better_in"], found["worse_in"]] == (sources if order[0] == "1.0" else sources[::-1])
    assert "    documented: commit " in cli(*command).out


def test_an_option_is_known_by_its_flag():
    space = Space((Option("safe", arguments=("--verify-checksums",)),))
    finding = Finding(Condition.of({"safe": [1]}), "time", FindingKind.SHIFT, worse=True)
    written = Writings([Note(Lead("commit", "", "`--verify-checksums` is slower"))])
    assert written.documentation(finding, space, TIME).to_json()["verdict"] == "documented"


@pytest.mark.parametrize(
    "text",
    [
        "## 1.1\n### Python 3.12 support\n- Slower zstd\n## 1.0\n- First\n",
        "## Tool 1.0\n- First\n### Tool 1.1\n- Slower zstd\n",
        "## 1.1\n```sh\n# 2.5 times\n```\n- Slower zstd\n",
        "## 1.1 - Slower zstd\n## 1.0 - March 2024\n",
        "1.1: Slower zstd\n1.0: The first\n",
        "* Noteworthy changes in release 1.1 (2020-01-01) [stable]\n\n  Slower zstd\n",
    ],
)
def test_an_entry_stays_with_its_release(text):
    assert Changelog.parse(text).between("1.0", "1.1") == [("1.1", "Slower zstd")]
