"""The base that a check finds by itself, at a desk and on a CI server."""

import json

import pytest

from tests.compare.gate.projects import STUDY, program
from tests.vcs.sandbox import Sandbox


@pytest.fixture
def box(tmp_path):
    """`main` has become slower since `topic` left it."""
    box = Sandbox(tmp_path / "project")
    box.fork = box.commit({"study.toml": STUDY, "prog.sh": program()})
    box.main = box.commit({"prog.sh": program(20)})
    box.git("checkout", "-qb", "topic", box.fork)
    box.topic = box.commit({"README": "hello"})
    return box


def checked(cli, *flags, folder="project"):
    outcome = cli("check", f"{folder}/study.toml", "--json", *flags)
    assert outcome.code == 0, outcome.out + outcome.err
    return outcome.json["base_commit"], " ".join(outcome.json["notes"])


def trial_merge(box, message="merge"):
    box.git("checkout", "-q", "--detach", box.main)
    box.git("merge", "-q", "--no-ff", "topic", "-m", message)
    return box.git("rev-parse", "HEAD")


@pytest.mark.parametrize("known_from", ["the branches", "git", "GitLab", "GitHub"])
def test_the_default_branch_may_have_any_name(cli, box, monkeypatch, tmp_path, known_from):
    box.git("branch", "-m", "main", "dev")
    if known_from != "the branches":
        box.git("branch", "another")
        outcome = cli("check", "project/study.toml")
        assert (outcome.code, "--base" in outcome.err) == (2, True)
    if known_from == "git":
        box.git("config", "init.defaultBranch", "dev")
    elif known_from == "GitLab":
        monkeypatch.setenv("CI_DEFAULT_BRANCH", "dev")
    elif known_from == "GitHub":
        (tmp_path / "event").write_text(json.dumps({"repository": {"default_branch": "dev"}}))
        monkeypatch.setenv("GITHUB_EVENT_PATH", str(tmp_path / "event"))
    assert checked(cli)[0] == box.fork


def test_comparing_the_head_with_itself_is_said(cli, box):
    box.git("checkout", "-q", "main")
    for flags in ([], [], ["--base", "HEAD"]):
        assert "same files" in checked(cli, "--markdown", "project/check.md", *flags)[1]
    assert "only uncommitted changes" in checked(cli)[1]


def test_a_stale_target_does_not_blame_a_pull_request(cli, box):
    trial_merge(box)
    assert checked(cli, "--target", box.fork)[0] == box.main


@pytest.mark.parametrize(
    ("commit", "variables"),
    [
        ("GITHUB_SHA", {"GITHUB_REF": "refs/pull/7/merge"}),
        ("CI_COMMIT_SHA", {"CI_MERGE_REQUEST_EVENT_TYPE": "merged_result"}),
        ("CI_COMMIT_SHA", {"CI_MERGE_REQUEST_EVENT_TYPE": "merge_train"}),
    ],
)
def test_a_server_s_merge_is_compared_with_its_first_parent(cli, box, monkeypatch, commit, variables):
    for name, value in {commit: trial_merge(box), **variables}.items():
        monkeypatch.setenv(name, value)
    box.git("branch", "-f", "main", box.fork)
    assert checked(cli, "--target", box.fork)[0] == box.main
    assert "Leave out --base" in cli("check", "project/study.toml", "--base", box.fork).err


@pytest.mark.parametrize("target", ["fork", "main", "topic"])
def test_a_branch_that_merged_main_in_is_compared_with_main(cli, box, target):
    box.git("merge", "-q", "main", "-m", "catch up")
    assert checked(cli, "--target", getattr(box, target))[0] == box.main


def test_a_push_to_main_is_checked_whole_even_if_it_ends_in_a_merge(cli, box):
    box.git("checkout", "-qB", "main", trial_merge(box))
    outcome = cli("check", "project/study.toml", "--target", box.fork, "--json")
    assert (outcome.code, outcome.json["base_commit"]) == (1, box.fork)


def test_after_a_force_push_or_on_a_new_branch(cli, box):
    gone = "1" * 40
    assert checked(cli, "--target", "0" * 40) == (box.fork, "")
    base, notes = checked(cli, "--target", gone)
    assert (base, "force push" in notes) == (box.fork, True)
    box.git("checkout", "-q", "main")
    box.commit({"a": "1"})
    base, notes = checked(cli, "--target", gone)
    assert (base, "only the last commit" in notes) == (box.main, True)
    box.git("reset", "-q", "--hard", box.fork)
    assert "nothing older" in checked(cli, "--target", gone)[1]


@pytest.mark.parametrize("flags", [["--target", "mian"], ["--target", "main", "--base", "main"]])
def test_a_wrong_target_is_refused(cli, box, flags):
    outcome = cli("check", "project/study.toml", *flags)
    assert (outcome.code, "--target" in outcome.err) == (2, True)


def github_event(monkeypatch, tmp_path, name, **event):
    (tmp_path / "event").write_text(json.dumps(event))
    monkeypatch.setenv("GITHUB_EVENT_PATH", str(tmp_path / "event"))
    monkeypatch.setenv("GITHUB_EVENT_NAME", name)


def base_of_regression(cli, *flags):
    outcome = cli("check", "project/study.toml", "--json", *flags)
    assert outcome.code == 1, outcome.out + outcome.err
    return outcome.json["base_commit"]


def test_a_push_on_github_is_compared_with_the_commit_before_it(cli, box, monkeypatch, tmp_path):
    box.git("checkout", "-q", "main")
    github_event(monkeypatch, tmp_path, "push", before=box.fork)
    assert base_of_regression(cli) == box.fork
    github_event(monkeypatch, tmp_path, "pull_request", before=box.fork)
    assert checked(cli)[0] == box.main


def test_a_real_merge_is_no_trial_merge_whatever_its_title(cli, box, monkeypatch, tmp_path):
    box.git("checkout", "-qB", "main", trial_merge(box, f"Merge {box.topic} into main"))
    assert base_of_regression(cli, "--target", box.fork) == box.fork
    box.git("checkout", "-qB", "main", trial_merge(box, f"Merge {box.topic} into {box.main}"))
    assert checked(cli, "--target", box.fork)[0] == box.main
    github_event(monkeypatch, tmp_path, "push", before=box.fork)
    assert base_of_regression(cli) == box.fork


def test_a_rollback_is_compared_with_what_it_undid(cli, box, monkeypatch):
    box.git("checkout", "-q", "main")
    faster = box.commit({"prog.sh": program()})
    box.git("reset", "-q", "--hard", box.main)
    assert base_of_regression(cli, "--target", faster) == faster
    monkeypatch.setenv("GITHUB_BASE_REF", "main")
    assert cli("check", "project/study.toml", "--target", faster, "--json").json["base_commit"] != faster


def test_a_fork_is_not_blamed_for_what_upstream_did(cli, box, tmp_path):
    box.git("checkout", "-q", "main")
    fork = box.clone(tmp_path / "fork")
    upstream = box.commit({"prog.sh": program(30)})
    fork.git("remote", "add", "-f", "upstream", box.root)
    fork.git("checkout", "-qb", "mine", "upstream/main")
    fork.commit({"README": "hello"})
    fork.git("remote", "add", "deployed", box.root)
    fork.git("update-ref", "refs/remotes/deployed/main", "HEAD")
    assert checked(cli, folder="fork")[0] == upstream


def test_an_edit_in_a_submodule_is_a_difference(cli, box, tmp_path):
    library = Sandbox(tmp_path / "library")
    library.commit({"a": "1"})
    box.git("submodule", "-q", "add", library.root, "lib")
    box.commit({})
    assert "same files" in checked(cli, "--base", "HEAD")[1]
    box.write({"lib/a": "2"})
    assert "same files" not in checked(cli, "--base", "HEAD")[1]


def test_an_ignored_file_that_only_the_head_may_read_gets_a_note(cli, box):
    box.commit({".gitignore": "fast.cfg\nnotes.txt\n", "prog.sh": "test -e fast.cfg\n" + program()})
    box.write({"fast.cfg": "", "notes.txt": ""})
    assert "Git ignores fast.cfg, which" in checked(cli)[1]
    assert "ignores" not in checked(cli, "--head", "HEAD")[1]


def test_a_target_that_the_head_builds_on_is_not_called_its_own_merge_base(cli, box, monkeypatch):
    def headline():
        return cli("check", "project/study.toml", "--target", box.fork).out.splitlines()[0]

    box.git("checkout", "-q", "main")
    assert headline().endswith(f"against {box.fork[:10]} (the target's commit)")
    monkeypatch.setenv("GITHUB_EVENT_NAME", "push")
    assert headline().endswith(f"against {box.fork[:10]} (the commit before the push)")
