"""What git and a changelog add to a comparison: leads, and whether each finding was documented."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from perfluence.compare.changes.changelog import Changelog, is_newer
from perfluence.compare.changes.documentation import Writings
from perfluence.compare.changes.leads import Note, find_leads
from perfluence.compare.changes.result import Changes, Lead, Pair
from perfluence.core.errors import listed
from perfluence.formats.files import PathLike, read_text
from perfluence.session.api.history import Revisions


class Records:
    """A repository and a changelog. Make it before comparing, so that a bad file is refused at once."""

    def __init__(
        self, versions: tuple[str, ...], revisions: Revisions | None, changelog: PathLike | None
    ) -> None:
        self._revisions, self._between = revisions, cache(self._writings)
        self._log = Changelog(()) if changelog is None else Changelog.parse(read_text(changelog), versions)
        self.notes: tuple[str, ...] = ()
        if changelog is not None and not self._log.entries:
            self.notes += (f"{changelog} has no entries under a heading with a version, such as '## 1.2.0'",)
        if revisions and (unknown := [label for label in versions if label not in revisions.commits]):
            root = revisions.repository.root
            self.notes += (f"{root} has no tag or commit for {listed(unknown)}: no leads from it",)

    def added_to(self, changes: Changes) -> Changes:
        pairs = tuple(self._pair(changes, pair) for pair in changes.pairs)
        return replace(changes, pairs=pairs, notes=(*changes.notes, *self.notes))

    def _pair(self, changes: Changes, pair: Pair) -> Pair:
        written = self._between(pair.old, pair.new) if pair.findings else Writings(())
        return replace(
            pair,
            leads=tuple(find_leads(each, changes.space, written.notes) for each in pair.findings),
            documentation=tuple(
                written.documentation(each, changes.space, changes.metric(each.metric))
                for each in pair.findings
            ),
        )

    def _writings(self, old: str, new: str) -> Writings:
        entries = (
            Note(Lead("changelog", release, text), backwards=is_newer(old, new))
            for release, text in self._log.between(old, new)
        )
        return Writings([*entries, *self._commits(old, new)])

    def _commits(self, old: str, new: str) -> Iterator[Note]:
        revisions = self._revisions
        if revisions is None or old not in revisions.commits or new not in revisions.commits:
            return
        first, last = revisions.commits[old], revisions.commits[new]
        forwards = revisions.repository.log(f"{first}..{last}")
        for commit in forwards or revisions.repository.log(f"{last}..{first}"):
            yield Note(Lead("commit", commit.id, commit.subject), commit.body, backwards=not forwards)
