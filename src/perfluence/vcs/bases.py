"""The commit that a change is compared with when the user names none."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from perfluence.core.errors import InputError
from perfluence.vcs.ci import names_nothing
from perfluence.vcs.repository import FULL_ID, UNSHALLOW, Repository


@dataclass(frozen=True)
class Base:
    commit: str
    chosen: str  # how
    notes: tuple[str, ...] = ()


def default_base(
    repository: Repository, head: str, target: str | None, is_head: Callable[[str], bool]
) -> Base:
    """`target` is where the ref `head` is to be merged, or where its branch stood before a push.

    `is_head` says whether a commit has the very files that are to be checked.
    """
    if parent := merged_into(repository, head):
        return Base(parent, "the first parent of the trial merge")
    target = target or repository.pipeline.target
    if not names_nothing(target):
        return _with_target(repository, head, target, is_head)
    base = _on_branch(repository, head, is_head)
    # A shallow clone of one branch takes that branch for the main one, and the gate would always pass.
    if repository.is_shallow and is_head(base.commit):
        raise InputError(
            f"this clone is shallow, and {base.chosen} is the head itself",
            remedy="Run `git fetch --unshallow` (on GitHub Actions, check out with `fetch-depth: 0`), "
            "and name the base with --base.",
        )
    return base


def merged_into(repository: Repository, head: str) -> str | None:
    """The target's commit, if a CI server made `head` by merging a pull request into it."""
    (commit,) = repository.log(head, limit=1)
    if len(commit.parents) < 2 or repository.pipeline.is_push:
        return None
    is_from_github = FULL_ID.fullmatch(commit.subject.removeprefix(f"Merge {commit.parents[1]} into "))
    return commit.parents[0] if is_from_github or commit.id == repository.pipeline.trial_merge else None


def _on_branch(repository: Repository, head: str, is_head: Callable[[str], bool]) -> Base:
    """The merge base with the branch that the change goes into."""

    def forked_from(branch: str, remark: str = "") -> Base:
        return Base(repository.merge_base(branch, head), f"the merge base with {branch}{remark}")

    if name := repository.pipeline.target_branch:
        return forked_from(repository.branch_named(name) or name)
    try:
        main = repository.main_branch()
    except InputError:
        others = repository.other_branches(head)
        if len(others) != 1:
            raise
        return forked_from(others[0], ", the only other branch")
    base = forked_from(main)
    # A fork's main branch lags behind upstream's. A remote that already has the change is no base for it.
    for branch in repository.counterparts(main):
        with suppress(InputError):
            other = forked_from(branch)
            is_newer = other.commit != base.commit and repository.is_ancestor(base.commit, other.commit)
            if is_newer and not is_head(other.commit):
                base = other
    return base


def _with_target(repository: Repository, head: str, target: str, is_head: Callable[[str], bool]) -> Base:
    if not FULL_ID.fullmatch(target):
        return Base(repository.merge_base(target, head), f"the merge base with {target}")
    named = on_branch = None
    with suppress(InputError):
        common = repository.merge_base(target, head)
        itself = "the commit before the push" if repository.pipeline.is_push else "the target's commit"
        named = Base(common, itself if common == target else f"the merge base with {target[:10]}")
    with suppress(InputError):
        on_branch = _on_branch(repository, head, is_head)
    if on_branch and repository.is_ancestor(head, on_branch.commit):
        on_branch = None  # a push to that very branch
    # The server's commit is often older than what the head has of the branch, whose changes are not the head's.
    if named and not is_head(named.commit):
        return (
            on_branch if on_branch and not repository.is_ancestor(on_branch.commit, named.commit) else named
        )
    if named and named.commit == target:
        return named
    # A push that rolls a branch back loses what the later commits gained. A pull request takes nothing away.
    if named and on_branch is None and not repository.pipeline.target_branch:
        return Base(target, "the commit that the branch was rolled back from")
    if on_branch is None and repository.is_shallow:
        raise InputError(f"the history back to {target[:10]} is not here", remedy=UNSHALLOW)
    lost = f"Commit {target[:10]} does not lead to the head, as after a force push"
    if on_branch:
        return Base(on_branch.commit, on_branch.chosen, (f"{lost}, so the base is {on_branch.chosen}.",))
    if parents := repository.log(head, limit=1)[0].parents:
        note = f"{lost}, so only the last commit is checked. For more, name an older one with --base."
        return Base(parents[0], "the commit before the head", (note,))
    note = f"{lost}, and the head has no parent, so there is nothing older to compare it with."
    return Base(repository.resolve(head), "the head itself", (note,))
