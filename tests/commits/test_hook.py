import pytest

from tests.commits.projects import sleeping_test

SLOW = {"tests/test_other.py": "import time\n" + sleeping_test("other", 5)}


def write_hook(box, text, mode=0o755):
    box.write({".git/hooks/pre-commit": text})
    path = box.root / ".git/hooks/pre-commit"
    path.chmod(mode)
    return path


def test_it_warns_and_blocks_only_on_request(cli, dozen):
    dozen.box.write(SLOW)
    cli("commits", "hook", "install", "--block")
    blocked = dozen.box.attempt("commit", "-am", "slow")
    assert blocked.returncode != 0
    assert "--no-verify" in blocked.stderr
    cli("commits", "hook", "install")
    warned = dozen.box.attempt("commit", "-am", "slow")
    assert warned.returncode == 0
    assert "warning" in warned.stderr


@pytest.mark.parametrize(("threshold", "code"), [("10%", 1), ("1000%", 0), ("4s", 1), ("6s", 0), ("-5%", 2)])
def test_thresholds(cli, dozen, threshold, code):
    dozen.box.stage(SLOW)
    assert cli("commits", "hook", "run", "--block", f"--threshold={threshold}").code == code


def test_having_no_forecast_never_blocks(cli, box, monkeypatch):
    outcome = cli("commits", "hook", "run", "--block")
    assert (outcome.code, "no forecast" in outcome.out) == (0, True)
    monkeypatch.setattr("sys.executable", "false")  # exits with 1, like a Python that has lost perfluence
    cli("commits", "hook", "install", "--block")
    assert box.attempt("commit", "--allow-empty", "-m", "first").returncode == 0


@pytest.mark.parametrize("first_line", ["#!/bin/sh\nset -e", "# no interpreter named"])
def test_an_existing_hook_keeps_its_say_and_comes_back_unchanged(cli, box, monkeypatch, first_line):
    monkeypatch.setattr("sys.executable", "true")
    text = f"{first_line}\necho mine >&2\nexit 1\n"
    path = write_hook(box, text)
    before = set(path.parent.iterdir())
    assert cli("commits", "hook", "install", "--json").json["kept"]
    assert not cli("commits", "hook", "install", "--json").json["changed"]
    refused = box.attempt("commit", "--allow-empty", "-m", "first")
    assert (refused.returncode, refused.stderr) == (1, "mine\n")
    cli("commits", "hook", "remove")
    assert (path.read_text(), set(path.parent.iterdir())) == (text, before)


def test_a_linked_hook_is_not_edited(cli, box):
    box.commit({"shared.sh": "#!/bin/sh\n"})
    path = box.root / ".git/hooks/pre-commit"
    path.parent.mkdir(exist_ok=True)
    path.symlink_to("../../shared.sh")
    cli("commits", "hook", "install")
    assert box.git("status", "--porcelain") == ""
    cli("commits", "hook", "remove")
    assert path.is_symlink()


def test_remove_leaves_nothing_and_hooks_path_is_followed(cli, box):
    box.git("config", "core.hooksPath", "my-hooks")
    assert "core.hooksPath" in cli("commits", "hook", "install").err
    assert (box.root / "my-hooks/pre-commit").exists()
    assert cli("commits", "hook", "remove", "--json").json["changed"]
    assert list((box.root / "my-hooks").iterdir()) == []
    assert "not installed" in cli("commits", "hook", "remove").out
