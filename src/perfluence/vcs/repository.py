"""A git repository: its history and its files."""

import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from perfluence.core.errors import InputError
from perfluence.vcs import snapshot
from perfluence.vcs.export import export_commit
from perfluence.vcs.git import Git, complaint
from perfluence.vcs.snapshot import Snapshot

_USUAL_MAIN_BRANCHES = ("main", "master", "trunk", "develop")
_UNSHALLOW = (
    "This clone is shallow: run `git fetch --unshallow` (on GitHub Actions, check out with `fetch-depth: 0`)."
)


@dataclass(frozen=True)
class Commit:
    id: str
    parents: tuple[str, ...]
    subject: str
    body: str


@dataclass(frozen=True)
class Repository:
    """Read-only access to a repository. Every ref is data: none is ever taken for an option."""

    root: Path

    @classmethod
    def find(cls, path: str | os.PathLike[str] = ".") -> "Repository":
        """The repository that holds the file or folder `path`."""
        start = Path(path).resolve()
        folder = start.parent if start.is_file() else start
        result = Git(folder).attempt("rev-parse", "--show-toplevel")
        if result.returncode == 0:
            return cls(Path(os.fsdecode(result.stdout).rstrip("\n")))
        if "not a git repository" in complaint(result):
            raise InputError(
                f"{folder} is not in a git repository",
                remedy="Run the command inside one, or create one with `git init`.",
            )
        raise InputError(f"git cannot work in {folder}: {complaint(result)}")

    @cached_property
    def _git(self) -> Git:
        return Git(self.root)

    @cached_property
    def common_dir(self) -> Path:
        """The .git folder that all worktrees share. Nothing in it can be committed."""
        return (self.root / self._git.text("rev-parse", "--git-common-dir")).resolve()

    @property
    def hooks_dir(self) -> Path:
        return self._git.path("hooks")

    @property
    def is_shallow(self) -> bool:
        return (self.common_dir / "shallow").exists()

    def lookup(self, ref: str) -> str | None:
        """The full id of the commit that `ref` names, or None."""
        if not ref or ref.startswith(("-", "^")) or "\0" in ref:
            return None
        # In two steps, because a suffix would become part of a search such as ":/fix".
        target = self._git.answer("rev-parse", "--verify", "--quiet", ref)
        if target is None:
            return None
        return self._git.answer("rev-parse", "--verify", "--quiet", f"{target}^{{commit}}")

    def resolve(self, ref: str) -> str:
        """The full id of the commit that `ref` names."""
        commit = self.lookup(ref)
        if commit is not None:
            return commit
        if self.lookup(f"origin/{ref}"):
            remedy = f"Did you mean 'origin/{ref}'?"
        elif self.is_shallow:
            remedy = _UNSHALLOW
        elif self.lookup("HEAD") is None:
            remedy = "The current branch has no commits yet: make one first."
        else:
            remedy = "Check the spelling, or run `git fetch --tags`."
        raise InputError(f"{ref!r} is not a commit, branch or tag of {self.root}", remedy=remedy)

    def merge_base(self, first: str, second: str) -> str:
        base = self._git.answer("merge-base", self.resolve(first), self.resolve(second))
        if base is None:
            remedy = _UNSHALLOW if self.is_shallow else "Name two commits of the same history."
            raise InputError(f"{first!r} and {second!r} have no common ancestor", remedy=remedy)
        return base

    def main_branch(self) -> str:
        """A ref for the main line: the remote's default branch, else one with a usual name."""
        default = self._git.answer("symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD")
        names = [default] if default else []
        names += [f"{remote}{name}" for name in _USUAL_MAIN_BRANCHES for remote in ("origin/", "")]
        for name in names:
            if self.lookup(name):
                return name
        remedy = _UNSHALLOW if self.is_shallow else "Name the commit or branch to compare with."
        raise InputError(
            f"{self.root} has no branch called {' or '.join(_USUAL_MAIN_BRANCHES)}", remedy=remedy
        )

    def is_ancestor(self, ancestor: str, descendant: str) -> bool:
        """Whether `descendant` builds on `ancestor`. A commit is its own ancestor."""
        ids = self.resolve(ancestor), self.resolve(descendant)
        return self._git.answer("merge-base", "--is-ancestor", *ids) is not None

    def log(
        self, revisions: str = "HEAD", first_parent: bool = False, limit: int | None = None
    ) -> list[Commit]:
        """The history of a ref, or the range "A..B": children before parents, whatever the dates."""
        start, dots, end = revisions.rpartition("..")
        arguments = [self.resolve(end or "HEAD")]
        if dots:
            arguments.append("^" + self.resolve(start or "HEAD"))
        arguments.append("--first-parent" if first_parent else "--topo-order")
        if limit is not None:
            arguments.append(f"--max-count={limit}")
        layout = ("-z", "--no-show-signature", "--encoding=UTF-8", "--format=%H %P%n%s%n%b")
        output = self._git.output("log", *layout, *arguments, "--").decode(errors="replace")
        return [_commit(entry) for entry in output.split("\0")[:-1]]

    def snapshot(self, ref: str) -> Snapshot:
        """The files of a commit."""
        return snapshot.of_commit(self._git, self.resolve(ref))

    def staged(self) -> Snapshot:
        """The files that `git commit` would store."""
        return snapshot.of_index(self._git_with_pending_index())

    def working_tree(self) -> Snapshot:
        """The files on disk, except ignored ones."""
        return snapshot.of_working_tree(self._git_with_pending_index())

    def read_blobs(self, ids: Iterable[str], source: Snapshot | None = None) -> dict[str, bytes]:
        """Contents by id, in one call to git. Pass a working tree's snapshot as `source`."""
        on_disk = source.on_disk if source else {}
        wanted = list(ids)
        contents = snapshot.read_blobs(self._git, (i for i in wanted if i not in on_disk))
        return contents | {i: _read_like_git(on_disk[i]) for i in wanted if i in on_disk}

    def export(self, commit: str, destination: Path) -> list[str]:
        """Write a commit's files, submodules included, to a new or empty folder.

        Returns the submodules left empty because the user never initialised them. Deleting the
        folder is all the clean-up there is. Run commands there with `clean_environment()`.
        """
        commit_id = self.resolve(commit)
        if destination.exists() and (not destination.is_dir() or any(destination.iterdir())):
            raise InputError(f"{destination} is not an empty folder", remedy="Remove it, or use another.")
        return export_commit(self._git, commit_id, destination.resolve())

    def export_snapshot(self, files: Snapshot, base: str, destination: Path) -> list[str]:
        """Like `export`, for uncommitted files on top of `base`. Submodules stay as in `base`."""
        empty = self.export(base, destination)
        before = self.snapshot(base)
        changed = before.changed_paths(files)
        for path in changed:
            if path in before.files or path in before.symlinks:
                (destination / path).unlink()
        ids = {**files.files, **files.symlinks}
        written = [path for path in changed if path in ids]
        contents = self.read_blobs((ids[path] for path in written), files)
        for path in written:
            target = destination / path
            target.parent.mkdir(parents=True, exist_ok=True)
            if target.is_dir():
                shutil.rmtree(target)
            if path in files.symlinks:
                target.symlink_to(os.fsdecode(contents[ids[path]]))
            else:
                target.write_bytes(contents[ids[path]])
                target.chmod(0o755 if path in files.executable else 0o644)
        return empty

    def _git_with_pending_index(self) -> Git:
        """During `git commit -a` or `git commit PATH`, hooks are given a temporary index."""
        index = os.environ.get("GIT_INDEX_FILE")
        if index and (self.root / index).resolve().is_relative_to(self.common_dir):
            return Git(self.root, {"GIT_INDEX_FILE": str(self.root / index)})
        return self._git


def _commit(entry: str) -> Commit:
    ids, subject, body = entry.split("\n", 2)
    commit_id, *parents = ids.split()
    return Commit(commit_id, tuple(parents), subject, body.strip())


def _read_like_git(path: Path) -> bytes:
    return os.fsencode(path.readlink()) if path.is_symlink() else path.read_bytes()
