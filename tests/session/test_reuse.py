"""Wrapped programs, folders and written files: what makes runs stale, and what is said when they are reused."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from perfluence.data.run import Trial
from perfluence.formats.study import read_study
from perfluence.measure import executors, targets
from perfluence.measure.catalogue import Catalogue
from perfluence.session import watch
from perfluence.session.measuring import open_session
from perfluence.spaces.configuration import Configuration
from tests.measure.support import VALUE, exported, shell_study, write

ONCE = "repeat = 1\nwarmup = 0\n"
# Each has the runs write to db/data, which they find in another way.
WRITTEN = {
    "named": ("echo x >> db/data", ONCE),
    "in a folder": ("cd db; echo x >> data; touch new-$$", ONCE),
    "listed": ("sh write.sh", f'{ONCE}inputs = ["db/data"]'),
    "in a listed folder": ("sh write.sh; touch d\\b/new-$$", f'{ONCE}inputs = ["db"]'),
    "both": ("echo x >> db/data; ls db", f'{ONCE}inputs = ["db/*"]'),
}


def reused(measure, **keywords):
    return measure(**keywords).json["runs"]["reused"]


def checked(outcome):
    (line,) = [note for note in outcome.json["notes"] if note.startswith("Checked")]
    return line.partition("Not checked")[::2]


@pytest.mark.parametrize(
    "command",
    [
        ["env", "A=1", "myprog", "{a}"],
        ["nice", "-n", "1", "myprog", "{a}"],
        ["sh", "-c", "true && myprog {a}|cat"],
        ["env", "{a}"],
    ],
)
def test_a_changed_program_behind_another(measure, monkeypatch, tmp_path, command):
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    write("bin/myprog", "#!/bin/sh\necho value=10")
    write("study.toml", f'[options]\na = ["myprog"]\n[run]\ncommand = {command}\n{ONCE}{VALUE}')
    assert not any(note.startswith("Checked") for note in measure().json["notes"])
    assert "myprog" in checked(measure())[0]
    write("bin/myprog", "#!/bin/sh\necho value=99")
    outcome = measure()
    assert (outcome.json["runs"]["reused"], "Changed since those runs: myprog." in outcome.err) == (0, True)


def test_a_changed_compiler_behind_a_shell_builds_again(measure, cli):
    build = '[build]\ncommand = ["sh", "-c", "mycc > {build.dir}/n"]\nenv = { PATH = "bin:/bin:/usr/bin" }'
    shell_study("cat {build.dir}/n", "a = [1]", rest=build)
    for value in "12":
        write("bin/mycc", f"#!/bin/sh\necho value={value}")
        measure()
        assert [float(row["value"]) for row in exported(cli)] == [float(value)]


@pytest.mark.parametrize(
    "change",
    [lambda: write("in-2/deep/f", "2"), lambda: write("in-2/new", ""), lambda: Path("in-2/g").unlink()],
)
def test_a_changed_folder_makes_its_own_runs_stale(measure, change):
    for name in ("in-1/f", "in-2/deep/f", "in-2/g"):
        write(name, "1")
    shell_study("ls in-{a}; echo value=1", "a = [1, 2]")
    measure()
    write("in-2/deep/f", "1")
    assert "in-1/, in-2/" in checked(measure())[0]
    change()
    assert reused(measure) == 1


def test_folders_that_runs_and_perfluence_write_to(measure, cli):
    write("out/README", "")
    shell_study("ls . {study.dir} .. /tmp; cd out; echo $$ > {a}.txt; echo value=1")
    measure()
    write("notes.txt", "")
    assert cli("export", "study.toml", "-o", "out/runs.csv").code == 0
    assert reused(measure) == 3
    Path("out/1.txt").unlink()
    assert reused(measure) == 3


def test_a_huge_folder_is_named_as_not_checked(measure, monkeypatch):
    monkeypatch.setattr(targets, "MOST_ENTRIES", 2)
    for name in "abc":
        write(f"corpus/{name}", "")
    shell_study("ls corpus; echo value={a}")
    measure()
    assert "corpus/ (too large)" in checked(measure())[1]


def test_a_large_folder_is_not_gone_through_after_every_run(measure, monkeypatch):
    for number in range(500):
        write(f"corpus/{number}", "")
    looks = []
    monkeypatch.setattr(watch, "_PAUSE_FACTOR", 1e6)
    monkeypatch.setattr(watch, "stamp", lambda target: looks.append(target) or targets.stamp(target))
    shell_study("test -d corpus && echo value={a}", run="repeat = 10")
    measure()
    assert sum(target.endswith("corpus/") for target in looks) <= 4


def written_study(way, before="", options="a = [1, 2, 3]"):
    script, run = WRITTEN[way]
    write("db/data", "10\n")
    write("write.sh", "echo x >> db/data")
    shell_study(f"{before}{script}; echo value={{a}}", options, run)


@pytest.mark.parametrize("way", WRITTEN)
def test_a_written_file_counts_as_it_was_before_the_runs(measure, cli, way, tmp_path_factory, monkeypatch):
    written_study(way)
    measure("-n", 2)
    assert measure().json["runs"] == {"ok": 1, "failed": 0, "timeout": 0, "reused": 2}
    monkeypatch.chdir(
        shutil.copytree(".", tmp_path_factory.mktemp("moved") / "copy", copy_function=shutil.copy)
    )
    assert len(exported(cli)) == 3
    write("db/data", "99\n")
    assert [reused(measure), reused(measure)] == [0, 3]
    write("db/data", "10\n")
    assert reused(measure) == 3


@pytest.mark.parametrize("way", ["named", "in a folder", "listed"])
@pytest.mark.parametrize("signal", ["INT", "KILL"])
def test_the_writes_of_a_run_that_was_cut_off_are_the_runs_own(measure, way, signal):
    stop = f'test -z "$STOP" || {{{{ sh write.sh; kill -{signal} $STOP; sleep 60; }}}}; '
    written_study(way, stop)
    measure("-n", 2)
    subprocess.run(
        ["sh", "-c", f"STOP=$$ exec {sys.executable} -m perfluence run study.toml"], capture_output=True
    )
    assert reused(measure) == 2


def measure_in_order(*values):
    with open_session(read_study("study.toml")) as session:
        session.measure([Trial(Configuration({"a": value})) for value in values])


@pytest.mark.parametrize("way", ["named", "in a folder"])
def test_an_edit_during_a_study_is_not_taken_for_the_runs_own(cli, way):
    write("db/data", "10")
    write("edit.sh", "echo 99 > db/data")
    shell_study(f"ls {'db/data' if way == 'named' else 'db'}; test {{a}} = 2 && sh edit.sh; echo value=1")
    measure_in_order(1, 2, 3)
    assert [row["a"] for row in exported(cli)] == ["3"]


@pytest.mark.parametrize("way", WRITTEN)
def test_only_some_configurations_write(cli, way):
    written_study(way, "test $(({a} % 2)) = 1 && echo value=0 && exit; ", "a = [1, 2, 3, 4, 5]")
    measure_in_order(1, 2, 3, 4, 5)
    assert len(exported(cli)) == 5


def test_what_one_study_writes_is_the_input_of_another(measure):
    shell_study("echo value=$$ > made; echo value={a}", name="writer.toml")
    shell_study("cat made # {a}")
    for _ in range(2):
        measure("--fresh", study="writer.toml")
        assert [reused(measure), reused(measure)] == [0, 3]


def test_a_damaged_ledger_costs_only_the_runs_that_needed_it(measure):
    written_study("named")
    measure()
    write(".perfluence/study-written.json", '{"format": 1, "written": {"a": 1}}')
    assert [reused(measure), reused(measure)] == [0, 3]


@pytest.fixture
def released(cli, monkeypatch):
    """The dump was made by a release that watched none of this: never regenerate it."""
    shutil.copytree(Path(__file__).parents[1] / "store/fixtures/unwatched", ".", dirs_exist_ok=True)
    Path(".perfluence").mkdir()
    with closing(sqlite3.connect(".perfluence/study.sqlite")) as connection:
        connection.executescript(Path("store.sql").read_text())
    monkeypatch.setattr(executors, "machine_kind", lambda: "a machine")


@pytest.mark.parametrize("name", ["bin/tool", "corpus/one", "data", "listed/a/b"])
def test_runs_of_the_earlier_release_count_until_something_changes(released, measure, cli, name):
    assert [row["status"] for row in exported(cli)] == ["ok", "failed"]
    assert "earlier release count for corpus/, data, tool" in checked(measure())[1]
    write("study.toml", Path("study.toml").read_text().replace("[1, 2]", "[1, 2, 3]"))
    assert [reused(measure), reused(measure)] == [2, 3]
    Path("made").unlink()
    assert reused(measure) == 3
    write(name, Path(name).read_text() + "# edited\n")
    assert reused(measure) == 0


def test_a_lowered_timeout_leaves_out_slower_runs(measure, cli):
    script = "test {a} = 1 || sleep 1.5; echo value=1"
    shell_study(script, "a = [1, 2]")
    measure()
    shell_study(script, "a = [1, 2]", f"{ONCE}timeout = 1")
    outcome = measure()
    assert outcome.json["runs"] == {"ok": 0, "failed": 0, "timeout": 1, "reused": 1}
    assert "1 stored run that took longer than the present timeout" in outcome.err
    shell_study(script, "a = [1, 2]")
    assert [row["status"] for row in exported(cli)] == ["ok", "ok"]


def test_a_renamed_study_is_told_how_to_get_its_runs_back(measure, cli):
    written_study("listed")
    measure()
    shutil.copy("study.toml", "new.toml")
    assert "renamed" not in cli("export", "new.toml").err
    Path("study.toml").rename("other.toml")
    remedy = "perfluence merge new.toml .perfluence/study.sqlite"
    assert remedy in cli("export", "new.toml").err
    assert cli(*remedy.split()[1:]).code == 0
    assert reused(measure, study="new.toml") == 3
    assert measure(study="other.toml").err.count("renamed from 'study'") == 1


@pytest.mark.parametrize(
    ("word", "file"),
    [
        ("in-{a}.txt", "in-37.txt"),
        ("--data=sets/{a}/x", "sets/37/x"),
        ("tool-{a}", "bin/tool-37"),
        ("{a}", "37/x"),
    ],
)
def test_one_of_many_numbers_names_a_file(monkeypatch, tmp_path, word, file):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    options = "a = { min = 1, max = 300 }\nb = { min = 1000, max = 1300 }"
    write("study.toml", f'[options]\n{options}\n[run]\ncommand = ["echo", "{word}", "n{{b}}"]')

    def naming():
        return Catalogue(read_study("study.toml")).recipe(None, None).options_naming_files()

    assert naming() == ()
    write(file, "#!/bin/sh\n")
    assert naming() == ("a",)


def test_a_slash_that_divides_is_no_folder(measure):
    shell_study("echo value=$(( 8 / {a} )) // halved", "a = [2]", ONCE)
    measure()
    assert "/" not in "".join(checked(measure()))


def test_a_version_that_was_added_later_is_said_to_be_measured_apart(measure):
    def is_said(*flags):
        return any("v1 and v2 were not measured side by side" in n for n in measure(*flags).json["notes"])

    study = f'[options]\na = [1, 2, 3, 4, 5, 6]\n[run]\ncommand = ["true", "{{a}}", "{{version}}"]\n{ONCE}'
    write("study.toml", f"{study}[versions]\nv1 = {{}}\n")
    assert not is_said()
    write("study.toml", f"{study}[versions]\nv1 = {{}}\nv2 = {{}}\n")
    assert is_said()
    # One more configuration, measured in turns, changes nothing about the others.
    write("study.toml", f"{study.replace('6]', '6, 7]')}[versions]\nv1 = {{}}\nv2 = {{}}\n")
    assert (is_said(), is_said("--fresh")) == (True, False)
