"""Which two versions of a table or a study a check compares."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from perfluence.compare.gate.result import NamedVersion
from perfluence.core.errors import InputError, located, suggest
from perfluence.data.dataset import Dataset
from perfluence.data.study import CURRENT, Study, Version
from perfluence.measure.versions import find_code
from perfluence.session.measuring import Session
from perfluence.vcs import Repository

_WORKING_TREE = "the working tree"
_COPY_PREFIX = "working-tree-"


def table_sides(data: Dataset, base: str | None, head: str | None) -> tuple[NamedVersion, NamedVersion]:
    if len(data.versions) < 2 and not (data.versions and base and head):
        raise InputError(
            f"a check compares two versions, and this data has {len(data.versions) or 'none'}",
            where=data.source,
            remedy="Give the table a column named version, or import each file with its version's label.",
        )
    head_side = (
        NamedVersion(head)
        if head is not None
        else NamedVersion(data.versions[-1], chosen="the newest version")
    )
    at = data.version_index(head_side.name)
    if base is not None:
        return NamedVersion(base), head_side
    if at == 0:
        cause = f"'{head_side.name}' is the oldest version, so nothing comes before it"
        raise InputError(cause, where=data.source, remedy="Name the base with --base.")
    return NamedVersion(data.versions[at - 1], chosen="the version before the head"), head_side


def study_sides(study: Study, base: str | None, head: str | None) -> tuple[NamedVersion, NamedVersion]:
    listed = {version.name: version for version in study.versions}
    names = list(listed)
    # Versions that are plain folders or keys have nothing to do with the working tree.
    apart = len(names) > 1 and not any(version.git for version in study.versions)
    if head is None and apart and base in (None, *names):
        head_side = NamedVersion(names[-1], chosen="the newest version")
    else:
        head_side = _side(study, head or CURRENT, "--head")
    if base is not None:
        return _side(study, base, "--base"), head_side
    if apart and head_side.name in names[1:]:
        return NamedVersion(
            names[names.index(head_side.name) - 1], chosen="the version before the head"
        ), head_side
    try:
        repository = Repository.find(study.folder)
    except InputError as error:
        remedy = "Name the versions to compare with --base and --head."
        raise InputError(f"there is no base to compare with: {error.cause}", remedy=remedy) from None
    with located("the default --base"):
        main = repository.main_branch()
        commit = repository.merge_base(main, head_side.commit or "HEAD")
    # A shallow clone of one branch takes that branch for the main one, and the gate would always pass.
    if repository.is_shallow and _have_same_files(repository, commit, head_side):
        raise InputError(
            f"this clone is shallow, and its merge base with {main} is the head itself",
            where="the default --base",
            remedy="Run `git fetch --unshallow` (on GitHub Actions, check out with `fetch-depth: 0`), "
            "and name the base with --base.",
        )
    return NamedVersion(commit, commit, f"the merge base with {main}"), head_side


def _side(study: Study, name: str, flag: str) -> NamedVersion:
    listed = {version.name: version for version in study.versions}
    if name in listed:
        return NamedVersion(name, find_code(study, listed[name]).commit or None)
    if name == CURRENT:
        return NamedVersion(CURRENT, chosen=_WORKING_TREE)
    try:
        with located(flag):
            return NamedVersion(name, Repository.find(study.folder).resolve(name))
    except InputError as error:
        if not listed:
            raise
        remedy = f"{suggest(name, listed)} As a git ref: {error.cause}. {error.remedy}"
        raise InputError(f"the study has no version '{name}'", where=flag, remedy=remedy.strip()) from None


@contextmanager
def added(session: Session, *sides: NamedVersion) -> Iterator[None]:
    """Make the sides known to the session, ready to be measured inside the block."""
    listed = {version.name: version for version in session.study.versions}
    with ExitStack() as stack:
        for side in {side.name: side for side in sides}.values():
            if side.name in listed:
                session.add_version(listed[side.name])
            elif side.commit:
                session.add_version(Version(side.name, git=side.commit))
            else:
                stack.enter_context(_working_tree(session))
        yield


@contextmanager
def _working_tree(session: Session) -> Iterator[None]:
    """Laid out as a commit's checkout is. A build writes files, so it gets a copy to write in."""
    try:
        committed = find_code(session.study, Version(CURRENT, git="HEAD"))
    except InputError:
        committed = None
    if committed is None or committed.repository is None or committed.checkout is None:
        session.add_version(Version(CURRENT))
        yield
        return
    inside = committed.folder.relative_to(committed.checkout)
    in_place = Version(CURRENT, committed.repository.root / inside)
    if session.study.build is None:
        session.add_version(in_place)
        yield
        return
    home = committed.checkout.parent
    home.mkdir(parents=True, exist_ok=True)
    for left_by_a_kill in home.glob(f"{_COPY_PREFIX}*"):
        shutil.rmtree(left_by_a_kill, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=_COPY_PREFIX, dir=home, ignore_cleanup_errors=True) as copy:
        _copy_working_tree(committed.repository, Path(copy))
        session.add_version(Version(CURRENT, Path(copy) / inside))
        yield
    # Command lines shown from here on should name files that still exist.
    session.catalogue.add_version(in_place)


def _copy_working_tree(repository: Repository, destination: Path) -> None:
    files = repository.working_tree()
    repository.export_snapshot(files, "HEAD", destination)
    for path in files.submodules:
        if (repository.root / path / ".git").exists():
            shutil.rmtree(destination / path, ignore_errors=True)
            _copy_working_tree(replace(repository, root=repository.root / path), destination / path)


def same_code_note(study: Study, base: NamedVersion, head: NamedVersion) -> list[str]:
    """On the main branch the default base is the head itself, and a pass says nothing."""
    if base.chosen is None or base.commit is None:
        return []
    same = _have_same_files(Repository.find(study.folder), base.commit, head)
    return ["The head has the same files as the base. To check the last commit, add --base HEAD~1."] * same


def _have_same_files(repository: Repository, commit: str, head: NamedVersion) -> bool:
    return head.commit == commit or (
        head.chosen == _WORKING_TREE
        and not repository.snapshot(commit).changed_paths(repository.working_tree())
    )
