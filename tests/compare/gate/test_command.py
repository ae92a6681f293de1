"""`check` on studies, with real processes and real repositories."""

import os
import shlex
import signal
import subprocess
import sys
import time

import pytest

from tests.compare.gate.projects import BUILD, BUILT, CORNER, STUDY, own_files, program
from tests.vcs.sandbox import Sandbox


@pytest.fixture
def box(tmp_path):
    box = Sandbox(tmp_path / "project")
    box.commit({"study.toml": STUDY, "prog.sh": program()})
    return box


def found(outcome, *keys):
    return [tuple(finding[key] for key in keys) for finding in outcome.json["findings"]]


def test_by_default_the_working_tree_is_compared_with_the_merge_base(cli, box):
    box.commit({"prog.sh": program(20)})
    fork = box.commit({"prog.sh": program(10)})
    box.commit({"prog.sh": program(40)})
    box.git("checkout", "-qb", "topic", fork)
    box.write({"prog.sh": program(15)})
    before = own_files(box)
    outcome = cli("check", "project/study.toml", "--json")
    assert (outcome.code, outcome.json["base_commit"]) == (1, fork)
    assert found(outcome, "when", "change") == [({}, 0.5)]
    assert own_files(box) == before
    assert box.git("status", "--short") == "M prog.sh"


def test_commits_are_measured_and_not_the_edits_on_top_of_them(cli, box):
    box.commit({"prog.sh": program(1)})
    box.commit({"prog.sh": program(2)})
    box.stage({"prog.sh": program(9)})
    before = own_files(box)
    example = cli("check", "project/study.toml", "--base", "HEAD~1", "--head", "HEAD", "--json").json[
        "findings"
    ][0]["example"]
    assert (example["base"], example["head"]) == (1, 2)
    assert own_files(box) == before


def test_both_command_lines_of_a_finding_work(cli, box):
    box.commit({"prog.sh": program(corner="cost=13")})
    outcome = cli("check", "project/study.toml", "--base", "HEAD~1", "--head", "HEAD", "--json")
    (finding,) = outcome.json["findings"]
    assert finding["when"] == CORNER
    assert subprocess.check_output(finding["command"], shell=True, cwd=box.root, text=True) == "cost=13\n"
    again = cli(*shlex.split(finding["reproduce"])[1:], "--json")
    assert (again.code, again.json["compared"], found(again, "change")) == (1, 1, [(0.3,)])


def test_runs_counts_every_execution(cli, box, tmp_path):
    box.commit({"prog.sh": f"echo x >> {tmp_path}/log\necho cost=$$\n"})
    outcome = cli("check", "project/study.toml", "--runs", 21, "--json")
    assert outcome.json["runs"] == len((tmp_path / "log").read_text().split()) <= 21
    assert "same files as the base" in outcome.err


def test_a_hanging_head_ends_with_the_budget(cli, box):
    box.write({"prog.sh": "sleep 600"})
    assert cli("check", "project/study.toml", "--budget", "1s").code == 3


def test_a_build_never_writes_in_the_working_tree(cli, box):
    box.commit({"study.toml": BUILT, "build.sh": BUILD})
    box.write({"prog.sh": program(corner="cost=13")})
    before = own_files(box)
    assert found(cli("check", "project/study.toml", "--json"), "when") == [(CORNER,)]
    assert own_files(box) == before
    assert not list(box.root.glob(".perfluence/checkouts/working*"))
    box.write({"prog.sh": program()})
    assert cli("check", "project/study.toml").code == 0


def test_a_head_that_does_not_build_is_a_regression_and_such_a_base_is_unknown(cli, box):
    box.commit({"study.toml": BUILT, "build.sh": BUILD})
    box.commit({"build.sh": "echo no compiler >&2; exit 1"})
    outcome = cli("check", "project/study.toml", "--base", "HEAD~1", "--head", "HEAD", "--json")
    assert (outcome.code, found(outcome, "when", "kind")) == (1, [({}, "newly-failing")])
    assert "no compiler" in outcome.json["findings"][0]["failure"]
    outcome = cli("check", "project/study.toml", "--base", "HEAD", "--head", "HEAD~1")
    assert (outcome.code, "no compiler" in outcome.out) == (3, True)


def test_a_configuration_that_fails_on_both_sides_is_neither_a_pass_nor_a_regression(cli, box):
    box.commit({"prog.sh": program(corner="exit 1")})
    outcome = cli("check", "project/study.toml", "--json")
    assert (outcome.code, outcome.json["compared"]) == (3, 5)
    box.write({"study.toml": STUDY + '[check]\non_unknown = "warn"\n'})
    outcome = cli("check", "project/study.toml", "--json")
    assert (outcome.code, outcome.json["verdict"]) == (0, "unknown")


def test_exactly_256_failing_configurations(cli, box):
    study = STUDY.replace('codec = ["a", "b", "c"]', "codec = { min = 1, max = 256 }")
    box.commit({"study.toml": study, "prog.sh": '[ "$1" = 0 ] && echo cost=1'})
    assert cli("check", "project/study.toml", "--runs", 60).code == 3


def test_the_study_sets_thresholds_and_accepts_regressions(cli, box):
    box.write({"prog.sh": program(corner="cost=13")})
    box.write({"study.toml": STUDY + '[check]\nthresholds = { cost = "40%" }\n'})
    assert cli("check", "project/study.toml").code == 0
    assert cli("check", "project/study.toml", "--threshold", "20%").code == 1
    box.write(
        {"study.toml": STUDY + '[[check.accept]]\nwhen = "codec == \'b\'"\nreason = "it packs better"\n'}
    )
    outcome = cli("check", "project/study.toml")
    assert (outcome.code, "it packs better" in outcome.out) == (0, True)


def test_an_option_that_the_base_lacks_is_not_compared(cli, box):
    box.commit({"prog.sh": '[ "$3" = --crc ] && echo cost=99 || echo cost=10'})
    box.git("tag", "v2")
    study = STUDY.replace('"{codec}"', '"{codec}", "{crc}"')
    box.write({"study.toml": study.replace("[run]", 'crc = { flag = "--crc", since = "v2" }\n[run]')})
    outcome = cli("check", "project/study.toml", "--base", "v2~1", "--json")
    assert (outcome.code, outcome.json["not_compared"]) == (0, ["crc"])


def test_listed_versions_need_no_git(cli, tmp_path):
    for name, text in (("old", program()), ("new", program(corner="cost=20"))):
        (tmp_path / name).mkdir()
        (tmp_path / name / "prog.sh").write_text(text)
    (tmp_path / "study.toml").write_text(STUDY + '[versions]\n"1" = { dir = "old" }\n"2" = { dir = "new" }\n')
    outcome = cli("check", "study.toml", "--json")
    assert (outcome.json["base"], outcome.json["head"], found(outcome, "when")) == ("1", "2", [(CORNER,)])
    assert cli("check", "study.toml", "--base", "2", "--head", "2").code == 0
    assert cli("check", "study.toml", "--base", "3").code == 2


@pytest.mark.parametrize("folder", ["", "bench/"])
def test_a_study_in_a_subfolder(cli, box, folder):
    box.commit({"study.toml": None, "prog.sh": None})
    box.commit({"bench/study.toml": STUDY, f"{folder}prog.sh": program()})
    box.write({f"{folder}prog.sh": program(corner="cost=20")})
    assert found(cli("check", "project/bench/study.toml", "--json"), "when", "change") == [(CORNER, 1.0)]
    assert cli("run", "project/bench/study.toml", "-n", 2).code == 0


def test_a_change_inside_a_submodule(cli, box, tmp_path):
    library = Sandbox(tmp_path / "library")
    library.commit({"prog.sh": program()})
    box.git("submodule", "add", "-q", library.root, "lib")
    box.commit({"study.toml": BUILT, "build.sh": "cp lib/prog.sh built.sh"})
    box.write({"lib/prog.sh": program(corner="cost=20")})
    assert found(cli("check", "project/study.toml", "--json"), "when") == [(CORNER,)]


def test_a_shallow_clone_is_told_the_remedy(cli, box, tmp_path):
    box.commit({"prog.sh": program(11)})
    box.clone(tmp_path / "shallow", "--depth", "1")
    for flags in (["--base", "HEAD~1"], []):
        outcome = cli("check", "shallow/study.toml", *flags)
        assert (outcome.code, "git fetch --unshallow" in outcome.err) == (2, True)


def test_a_small_budget_is_honest_about_what_it_found(cli, box):
    study = STUDY.replace("[run]", "level = { min = 1, max = 4 }\n[run]")
    box.write({"study.toml": study, "prog.sh": program(corner="cost=13")})
    outcome = cli("check", "project/study.toml", "--runs", 10)
    assert (outcome.code, "seems about 30 % worse" in outcome.out) == (3, True)
    for runs, loose in ((20, True), (60, False)):
        outcome = cli("check", "project/study.toml", "--runs", runs, "--json")
        assert (outcome.code, "fewer configurations may be affected" in outcome.err) == (1, loose)
        assert loose or found(outcome, "when") == [(CORNER,)]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--base", "nowhere"], "--base"),
        (["--budget", "soon"], "--budget"),
        (["--metric", "cots"], "Did you mean 'cost'"),
        (["--require", "cache and not cache"], "--require"),
        (["--workload", "big"], "--workload"),
        (["--options", "cache"], "is for tables"),
        (["--junit", "project"], "project"),
    ],
)
def test_bad_flags_are_refused_before_anything_runs(cli, box, flags, words):
    outcome = cli("check", "project/study.toml", *flags)
    assert (outcome.code, words in outcome.err, outcome.out) == (2, True, "")
    assert not (box.root / ".perfluence/checkouts").exists()


def test_a_kill_leaves_nothing_behind(cli, box, tmp_path):
    box.commit({"study.toml": BUILT, "build.sh": BUILD})
    box.write({"prog.sh": f"touch {tmp_path}/started\nwhile [ -e {tmp_path}/started ]; do sleep 0.05; done"})
    before = own_files(box)
    with subprocess.Popen([sys.executable, "-m", "perfluence", "check", "project/study.toml"]) as process:
        while not (tmp_path / "started").exists():
            assert process.poll() is None
            time.sleep(0.02)
        os.kill(process.pid, signal.SIGKILL)
    (tmp_path / "started").unlink()
    assert own_files(box) == before
    assert box.git("status", "--short") == "M prog.sh"
    box.write({"prog.sh": program()})
    assert cli("check", "project/study.toml").code == 0
    assert not list(box.root.glob(".perfluence/checkouts/working*"))
