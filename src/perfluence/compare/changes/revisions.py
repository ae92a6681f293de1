"""What git and a changelog add to a comparison: the versions' order, and leads."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from perfluence.compare.changes.changelog import Changelog
from perfluence.compare.changes.leads import Note, find_leads
from perfluence.compare.changes.result import Changes, Lead, Pair
from perfluence.core.errors import InputError, PerfluenceError, listed
from perfluence.data.dataset import Dataset
from perfluence.formats.files import PathLike, read_text
from perfluence.formats.spaces import is_study
from perfluence.formats.study import read_study
from perfluence.formats.tables.labels import reordered
from perfluence.formats.tables.options import TableOptions
from perfluence.formats.version_order import is_placed
from perfluence.session.api.load import DataSource
from perfluence.vcs import Repository


@dataclass(frozen=True)
class Revisions:
    repository: Repository
    commits: Mapping[str, str]  # of the versions that it knows


def find_revisions(source: DataSource, data: Dataset, repo: PathLike) -> Revisions:
    if not Path(repo).exists():
        raise InputError(f"there is no folder {repo}", where="--repo", remedy="Check the path.")
    repository = Repository.find(repo)
    refs = {version.name: version.git for version in read_study(source).versions} if is_study(source) else {}
    commits = {label: commit_of(repository, refs.get(label) or label) for label in data.versions}
    return Revisions(repository, {label: commit for label, commit in commits.items() if commit})


def in_order(source: DataSource, data: Dataset, table: TableOptions, revisions: Revisions | None) -> Dataset:
    """A table's versions in the order of git's history, unless a study or the user has given one.

    Without a named repository, the one around the table is asked if the labels say nothing themselves.
    """
    if table.get("version_order") is not None or is_study(source) or hasattr(source, "data"):
        return data
    if revisions is None and not all(map(is_placed, data.versions)):
        try:
            revisions = find_revisions(source, data, source if isinstance(source, str | Path) else ".")
        except PerfluenceError:
            return data
    if revisions is None or len(revisions.commits) < max(len(data.versions), 2):
        return data
    order = in_history_order(revisions.repository, revisions.commits)
    notes = tuple(note for note in data.notes if "--version-order" not in note)
    ordered = reordered(replace(data, notes=notes), order)
    if order == data.versions:
        return ordered
    return ordered.noting(f"the versions are in the order of the history of {revisions.repository.root}")


def with_leads(changes: Changes, revisions: Revisions | None, changelog: PathLike | None) -> Changes:
    notes = list(changes.notes)
    log = Changelog(()) if changelog is None else Changelog.parse(read_text(changelog), changes.versions)
    if changelog is not None and not log.entries:
        notes.append(f"{changelog} has no entries under a heading with a version, such as '## 1.2.0'")
    if revisions and (unknown := [label for label in changes.versions if label not in revisions.commits]):
        notes.append(
            f"{revisions.repository.root} has no tag or commit for {listed(unknown)}: no leads from it"
        )

    @cache
    def written(old: str, new: str) -> list[Note]:
        entries = [Note(Lead("changelog", release, text)) for release, text in log.between(old, new)]
        return entries + (_commits(revisions, old, new) if revisions else [])

    return replace(
        changes,
        pairs=tuple(_pair_with_leads(changes, pair, written) for pair in changes.pairs),
        notes=tuple(notes),
    )


def _pair_with_leads(changes: Changes, pair: Pair, written: Callable[[str, str], list[Note]]) -> Pair:
    leads = (find_leads(finding, changes.space, written(pair.old, pair.new)) for finding in pair.findings)
    return replace(pair, leads=tuple(leads))


def _commits(revisions: Revisions, old: str, new: str) -> list[Note]:
    if old not in revisions.commits or new not in revisions.commits:
        return []
    first, last = revisions.commits[old], revisions.commits[new]
    log = revisions.repository.log(f"{first}..{last}") or revisions.repository.log(f"{last}..{first}")
    return [Note(Lead("commit", commit.id, commit.subject), commit.body) for commit in log]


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
