import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from perfluence.commits.project import store_of
from perfluence.commits.recording.records import CaseTime, RecordStore, Suite
from perfluence.data.run import Status
from tests.commits.projects import junit

FIXTURES = Path(__file__).parent / "fixtures"


def statuses(outcome):
    return [commit["status"] for commit in outcome.json["commits"]]


def test_each_commit_runs_once_in_history_order_apart_from_the_tree(cli, box, tmp_path):
    log = tmp_path / "log"
    for value, year in (("1", 2020), ("2", 2001), ("3", 2010)):
        box.commit({"value": value}, GIT_COMMITTER_DATE=f"{year}-01-01T00:00:00")
    box.write({"value": "9"})
    command = ["--json", "--", "sh", "-c", f"cat value >> '{log}'; echo litter > litter"]
    assert cli("commits", "record", "--last", 2, *command).json["runs"]["ok"] == 2
    resumed = cli("commits", "record", "--last", 5, *command)
    assert (resumed.code, resumed.json["runs"]) == (0, {"ok": 1, "failed": 0, "timeout": 0, "reused": 2})
    assert "recorded already" in cli("commits", "record", "--last", 3).out
    assert log.read_text() == "231"
    assert box.git("status", "--porcelain", "--ignored") == "M value"
    assert len(box.git("worktree", "list").splitlines()) == 1


def test_failures_and_timeouts_are_kept_and_are_never_times(cli, box):
    for script in ("true", "echo broken; exit 1", "sleep 60", "true"):
        box.commit({"run.sh": script})
    command = ["--last", 4, "--timeout", "1s", "--json", "--", "sh", "run.sh"]
    outcome = cli("commits", "record", *command)
    assert (outcome.code, statuses(outcome)) == (3, ["ok", "failed", "timeout", "ok"])
    assert [commit["seconds"] for commit in outcome.json["commits"][1:3]] == [None, None]
    assert "broken" in outcome.json["commits"][1]["reason"]
    assert cli("commits", "record", *command).json["runs"]["reused"] == 4
    assert (
        cli("commits", "record", "--last", 1, "--commit", "HEAD~2", "--retry-failed", "--json").json["runs"][
            "failed"
        ]
        == 1
    )
    assert cli("commits", "predict", "--json").json["recorded_commits"] == 2


def test_a_failing_command_does_not_displace_good_times(cli, box):
    box.commit({"a": "1"})
    cli("commits", "record", "--last", 1, "--", "true")
    assert cli("commits", "record", "--last", 1, "--", "false").code == 3
    assert cli("commits", "predict").code == 0
    assert cli("commits", "record", "--last", 1, "--json", "--", "sh", "-c", ":").json["runs"]["ok"] == 1


def test_only_reports_of_this_run_are_read(cli, box):
    commit = box.commit({"new.txt": junit([("t", "fresh", 0.5)]), "out/old.xml": junit([("t", "stale", 9)])})
    cli("commits", "record", "--last", 1, "--junit", "**/*.xml", "--", "cp", "new.txt", "out/new.xml")
    store = store_of(box.repository, None)
    assert store.cases(store.current()[commit]) == [CaseTime("t", "fresh", "", 0.5)]
    assert (
        "wrote no test cases" in cli("commits", "record", "--last", 1, "--junit", "no.xml", "--", "true").err
    )


def test_the_checkout_wins_over_an_installed_working_tree(cli, box, monkeypatch):
    box.commit({"src/thing/__init__.py": "VALUE = 1", "check.py": "import thing; assert thing.VALUE == 1"})
    box.write({"src/thing/__init__.py": "VALUE = 9", "check.py": "raise SystemExit(1)"})
    monkeypatch.setenv("PYTHONPATH", str(box.root / "src"))
    assert cli("commits", "record", "--last", 1, "--", sys.executable, box.root / "check.py").code == 0


def test_an_untracked_tool_is_found_from_a_subfolder(cli, box, monkeypatch):
    box.commit({"part/marker": "", ".gitignore": "tools"})
    box.write({"part/tools/run": "#!/bin/sh\ntest -e marker"})
    (box.root / "part/tools/run").chmod(0o755)
    monkeypatch.chdir(box.root / "part")
    assert cli("commits", "record", "--last", 1, "--", "tools/run").code == 0


@pytest.mark.parametrize(("written", "seconds"), [("1,500.25", 1500.25), ("0,25", 0.25)])
def test_reports_from_ci(cli, box, written, seconds):
    first = box.commit({"a": "1"})
    box.commit({"a": "2"})
    box.write(
        {"ci/TEST-a.xml": junit([("A", "one", written)]), "ci/TEST-b.xml": junit([("B", "two", 1)], total=3)}
    )
    (recorded,) = cli("commits", "record", "--junit", "ci/*.xml", "--commit", "HEAD~", "--json").json[
        "commits"
    ]
    assert (recorded["commit"], recorded["seconds"]) == (first, seconds + 3)


def test_a_report_with_a_failure_is_a_failure(cli, box):
    box.commit({"r.xml": junit([("A", "one", 1, "<failure/>")])})
    outcome = cli("commits", "record", "--junit", "r.xml", "--json")
    assert (outcome.code, statuses(outcome)) == (3, ["failed"])


def test_a_table_in_any_order_follows_history(cli, box, tmp_path):
    old, broken, new = (box.commit({"a": str(number)}) for number in range(3))
    table = tmp_path / "times.csv"
    table.write_text(f"SHA;time (ms)\n{new[:8]};10000,0\n{broken};failed\n{old};20000,5\n")
    assert statuses(cli("commits", "record", "--times", table, "--json")) == ["ok", "failed", "ok"]
    assert cli("commits", "predict", "--json").json["baselines"] == {
        "previous": 10,
        "median": pytest.approx(15.00025),
    }


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("commit,seconds\nHEAD,1\nnope,2\n", "line 3: 'nope' is not a commit"),
        ("commit,seconds\nHEAD,-1\n", "line 2, column 'seconds': '-1' is below zero"),
        ("commit,seconds\nHEAD,fast\n", "not a number"),
        ("commit,bytes\nHEAD,1\n", "no column 'seconds'"),
        ("commit,seconds\n", "no rows"),
    ],
)
def test_a_bad_table_stores_nothing(cli, box, table, message):
    box.commit({"times.csv": table})
    outcome = cli("commits", "record", "--times", "times.csv")
    assert outcome.code == 2
    assert message in outcome.err
    assert store_of(box.repository, None).current() == {}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--last", 1, "--", "no-such-runner"], "was not found"),
        (["--last", 1], "no test command"),
        (["--", "true"], "--last N"),
        (["--junit", "none/*.xml"], "no file matches"),
        (["--junit", "empty.xml"], "hold no times"),
    ],
)
def test_bad_usage(cli, box, arguments, message):
    box.commit({"empty.xml": junit([])})
    outcome = cli("commits", "record", *arguments)
    assert outcome.code == 2
    assert message in outcome.err


def test_a_store_inside_the_tree_stays_out_of_commits(cli, box):
    box.commit({"a": "1"})
    cli("commits", "record", "--last", 1, "--store", "times", "--", "true")
    assert box.git("status", "--porcelain") == ""
    assert cli("commits", "predict", "--store", "times").code == 0


def test_format_1_is_read(tmp_path):
    with closing(sqlite3.connect(tmp_path / "times.sqlite")) as database:
        database.executescript((FIXTURES / "times-format-1.sql").read_text())
    store = RecordStore(tmp_path)
    records = store.current()
    assert store.selected_suite() == Suite(("pytest", "--junitxml=r.xml"), "r.xml", ".")
    assert {commit: (record.status, record.seconds) for commit, record in records.items()} == {
        "aaaa": (Status.OK, 1.5),
        "bbbb": (Status.FAILED, 0),
        "cccc": (Status.OK, 4),
    }
    assert store.cases(records["aaaa"]) == [CaseTime("tests.test_a", "test_one", "", 1.25)]


def test_a_future_format_is_refused_naming_both_numbers(cli, dozen):
    with closing(sqlite3.connect(dozen.box.root / ".git/perfluence/commits/times.sqlite")) as database:
        database.execute("PRAGMA user_version = 7")
    outcome = cli("commits", "predict")
    assert outcome.code == 2
    assert "format 7, and this perfluence reads up to format 1" in outcome.err
