import shutil

import pytest

from perfluence.core.errors import InputError
from tests.vcs.sandbox import Sandbox


def texts(repository, snapshot):
    blobs = repository.read_blobs(snapshot.files.values(), snapshot)
    return {path: blobs[blob].decode() for path, blob in snapshot.files.items()}


def test_commit_index_and_working_tree_are_told_apart(box):
    box.commit({"a": "committed", "gone": "x", ".gitignore": "*.log"})
    box.stage({"a": "staged"})
    box.write({"a": "on disk", "gone": None, 'new "é"\n.txt': "", "run.log": "ignored", "later": "y"})
    box.git("add", "--intent-to-add", "later")
    repository, untouched = box.repository, box.contents()
    assert texts(repository, repository.snapshot("HEAD"))["a"] == "committed"
    assert texts(repository, repository.staged()) == {"a": "staged", "gone": "x", ".gitignore": "*.log"}
    assert texts(repository, repository.working_tree()) == {
        "a": "on disk",
        ".gitignore": "*.log",
        'new "é"\n.txt': "",
        "later": "y",
    }
    assert repository.snapshot("HEAD").changed_paths(repository.staged()) == ["a"]
    assert box.contents() == untouched


def test_the_temporary_index_of_a_hook_is_what_is_staged(box, monkeypatch):
    box.commit({"a": "1"})
    box.write({"a": "2"})
    index = str(box.root / ".git/next-index")
    box.git("add", "a", GIT_INDEX_FILE=index)
    monkeypatch.setenv("GIT_INDEX_FILE", index)
    assert texts(box.repository, box.repository.staged()) == {"a": "2"}


def test_export_leaves_no_trace_even_inside_a_hook(box, tmp_path, monkeypatch):
    first = box.commit({"a": "1", "tests/t": "kept", ".gitattributes": "tests export-ignore"})
    box.git("tag", "v1")
    box.commit({"a": "2"})
    box.write({"a": "9"})
    untouched = box.contents()
    monkeypatch.setenv("GIT_DIR", str(box.root / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(box.root / ".git/index"))
    box.repository.export(first, tmp_path / "out")
    assert (tmp_path / "out/a").read_text() == "1"
    assert (tmp_path / "out/tests/t").read_text() == "kept"
    assert Sandbox(tmp_path / "out", init=False).git("describe", "--tags", "--dirty") == "v1"
    assert box.contents() == untouched


def test_export_never_overwrites(box):
    box.commit({"a": "1"})
    with pytest.raises(InputError, match="not an empty folder"):
        box.repository.export("HEAD", box.root)


@pytest.mark.parametrize(
    ("flag", "ref", "text"), [("--depth=1", "HEAD", "2"), ("--filter=blob:none", "HEAD~", "1")]
)
def test_export_from_the_clones_that_ci_makes(box, tmp_path, flag, ref, text):
    box.git("config", "uploadpack.allowFilter", "true")
    box.commit({"a": "1"})
    box.commit({"a": "2"})
    box.clone(tmp_path / "clone", flag).repository.export(ref, tmp_path / "out")
    assert (tmp_path / "out/a").read_text() == text


def test_export_from_a_linked_worktree(box, tmp_path):
    box.commit({"a": "1"})
    box.git("worktree", "add", "-q", tmp_path / "linked")
    linked = Sandbox(tmp_path / "linked", init=False).repository
    linked.export("HEAD", tmp_path / "out")
    assert (tmp_path / "out/a").read_text() == "1"
    assert linked.common_dir == box.repository.common_dir


def test_submodules_come_at_their_pinned_commit(box, tmp_path):
    library = Sandbox(tmp_path / "library")
    library.commit({"lib.c": "old"})
    box.git("submodule", "add", "-q", library.root.as_uri(), "vendor/lib")
    first = box.commit({})
    library.commit({"lib.c": "new"})
    box.git("submodule", "update", "-q", "--remote")
    box.commit({})
    assert box.repository.export(first, tmp_path / "out") == []
    assert (tmp_path / "out/vendor/lib/lib.c").read_text() == "old"
    assert box.clone(tmp_path / "clone").repository.export("HEAD", tmp_path / "bare") == ["vendor/lib"]

    box.git("rm", "-qf", "vendor/lib")
    shutil.rmtree(tmp_path / "out")
    box.repository.export(first, tmp_path / "out")
    assert (tmp_path / "out/vendor/lib/lib.c").read_text() == "old"


def test_uncommitted_files_are_exported_over_their_base(box, tmp_path):
    box.commit({"a": "1", "gone": "x", "same": "s"})
    box.write({"a": "2", "gone": None, "new/run.sh": "#!/bin/sh"})
    (box.root / "new/run.sh").chmod(0o755)
    (box.root / "link").symlink_to("a")
    out = tmp_path / "out"
    box.repository.export_snapshot(box.repository.working_tree(), "HEAD", out)
    assert sorted(path.name for path in out.iterdir()) == [".git", "a", "link", "new", "same"]
    assert (out / "link").is_symlink()
    assert (out / "link").read_text() == "2"
    assert (out / "new/run.sh").stat().st_mode & 0o100
