"""Version labels as commits of a repository."""

from collections.abc import Mapping, Sequence

from perfluence.vcs import Repository


def commit_of(repository: Repository, label: str) -> str | None:
    """The commit that the label names, itself or as a usual tag for that release."""
    bare = label.removeprefix("v")
    prefixes = ("v", "", "release-", "release/", f"{repository.root.name}-", f"{repository.root.name}-v")
    spellings = [label, *(prefix + bare for prefix in prefixes)]
    spellings += [prefix + bare.replace(".", "_") for prefix in ("v", "REL", "REL_")]
    return next(filter(None, map(repository.lookup, dict.fromkeys(spellings))), None)


def in_history_order(repository: Repository, commits: Mapping[str, str]) -> tuple[str, ...]:
    """The labels with each after its ancestors. Those on separate branches keep the order given."""
    parents: dict[str, Sequence[str]] = {}
    for commit in reversed(list(commits.values())):
        if commit not in parents:
            parents |= {each.id: each.parents for each in reversed(repository.log(commit))}
    # Parents come before their children in `parents`, so one pass finds every label's ancestors.
    bit = {commit: 1 << at for at, commit in enumerate(dict.fromkeys(commits.values()))}
    ancestors: dict[str, int] = {}
    for commit, own in parents.items():
        ancestors[commit] = 0
        for parent in own:
            ancestors[commit] |= ancestors.get(parent, 0) | bit.get(parent, 0)
    order: list[str] = []
    waiting = dict(commits)
    while waiting:
        pending = sum(bit[commit] for commit in set(waiting.values()))
        order.append(next(label for label, commit in waiting.items() if not ancestors[commit] & pending))
        del waiting[order[-1]]
    return tuple(order)
