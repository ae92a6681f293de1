"""Writing a commit's files to a folder, without a trace in the repository they come from.

The folder becomes a small repository of its own that borrows the original's objects. Unlike
`git worktree` that registers nothing, and unlike `git archive` it keeps `export-ignore` files and
lets builds ask `git describe`.
"""

import os
import shutil
from pathlib import Path

from perfluence.core.errors import InputError
from perfluence.vcs import snapshot
from perfluence.vcs.git import Git


def export_commit(source: Git, commit: str, destination: Path) -> list[str]:
    """Check `commit` out in `destination`; returns the submodules that had to stay empty."""
    tree = snapshot.of_commit(source, commit)
    _fetch_missing_blobs(source, tree)
    _borrow_objects(source, destination).output("checkout", "--quiet", "--detach", commit)
    empty = []
    for path, pinned in tree.submodules.items():
        module = _find_submodule(source, commit, path, pinned)
        if module is None:
            empty.append(path)
        else:
            inner = export_commit(module, pinned, destination / path)
            empty += [f"{path}/{name}" for name in inner]
    return empty


def _borrow_objects(source: Git, destination: Path) -> Git:
    destination.mkdir(parents=True, exist_ok=True)
    copy, objects = Git(destination), source.path("objects")
    object_format = source.text("rev-parse", "--show-object-format")
    copy.output("init", "--quiet", "--template=", f"--object-format={object_format}")
    (destination / ".git/objects/info/alternates").write_bytes(os.fsencode(objects) + b"\n")
    if (objects.parent / "shallow").exists():
        shutil.copyfile(objects.parent / "shallow", destination / ".git/shallow")
    copy.output("config", "core.hooksPath", os.devnull)
    if (objects.parent / "lfs").is_dir():
        copy.output("config", "lfs.storage", str(objects.parent / "lfs"))
    tags = source.output("for-each-ref", "--format=create %(refname) %(objectname)", "refs/tags")
    if tags:
        copy.output("update-ref", "--stdin", stdin=tags)
    return copy


def _fetch_missing_blobs(source: Git, tree: snapshot.Snapshot) -> None:
    """A partial clone downloads contents when asked for them, which a borrower cannot do."""
    if source.answer("config", "--get-regexp", r"^remote\..*\.promisor$"):
        ids = "".join(f"{i}\n" for i in (*tree.files.values(), *tree.symlinks.values()))
        source.output("cat-file", "--batch-check", stdin=ids.encode())


def _find_submodule(source: Git, commit: str, path: str, pinned: str) -> Git | None:
    """The local repository that holds a submodule's commit; None if it was never initialised."""
    places = [source.folder / path] if (source.folder / path / ".git").exists() else []
    stored = [source.path("modules") / name for name in _submodule_names(source, commit, path)]
    # A stored module may still name a work tree that has since been removed.
    modules = [Git(place) for place in places] + [
        Git(place, {"GIT_DIR": str(place), "GIT_WORK_TREE": str(place)}) for place in stored if place.is_dir()
    ]
    for module in modules:
        if module.answer("cat-file", "-e", f"{pinned}^{{commit}}") is not None:
            return module
    if modules:
        raise InputError(
            f"Commit {commit[:10]} needs commit {pinned[:10]} of the submodule {path}, which is not here",
            remedy="Run `git fetch` inside the submodule (with --unshallow if it is shallow).",
        )
    return None


def _submodule_names(source: Git, commit: str, path: str) -> list[str]:
    listing = source.answer(
        "config", "-z", "--blob", f"{commit}:.gitmodules", "--get-regexp", r"^submodule\..*\.path$"
    )
    settings = (entry.partition("\n") for entry in (listing or "").split("\0"))
    return [
        key.removeprefix("submodule.").removesuffix(".path") for key, _, value in settings if value == path
    ]
