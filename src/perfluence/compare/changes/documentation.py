"""Whether the developers wrote of a finding: of its options, and of a change in its direction (Section 4.4.2)."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from perfluence.compare.changes.leads import Note, names_of
from perfluence.compare.changes.result import Documentation, Documented
from perfluence.compare.changes.statements import says_worse, statements
from perfluence.compare.finding import Finding, FindingKind
from perfluence.core.metric import Metric
from perfluence.spaces.space import Space


class _Statement(NamedTuple):
    """A sentence that states a direction. Its note's body is the first sentence of the commit or entry."""

    note: Note
    worse: bool


class Writings:
    """All that was written between two versions."""

    def __init__(self, notes: Sequence[Note]) -> None:
        self.notes = notes
        self._stated = cache(lambda metric: list(_stated(notes, metric)))

    def documentation(self, finding: Finding, space: Space, metric: Metric) -> Documentation:
        names = names_of(finding, space)

        def named(note: Note) -> tuple[str, ...]:
            return tuple(name for name, words in names.items() if note.mentions(words))

        stated = self._stated(metric if finding.kind is FindingKind.SHIFT else None)
        alike = [each.note for each in stated if each.worse == finding.worse]
        opposed = [each.note for each in stated if each.worse != finding.worse]
        naming = [note for note in self.notes if named(note)]
        candidates = {
            Documented.YES: [note for note in alike if named(note) or not finding.condition.options],
            Documented.DIRECTION: alike,
            Documented.OPPOSITE: opposed,
            Documented.OPTIONS: naming,
        }
        otherwise = Documented.NO if self.notes else Documented.CANNOT_TELL
        verdict = next((verdict for verdict, notes in candidates.items() if notes), otherwise)
        parts = {word for words in names.values() for word in words}
        best = max(
            candidates.get(verdict, ()),
            key=lambda note: (len(named(note)), len(parts.intersection(note.words))),
            default=None,
        )
        return Documentation(
            verdict,
            options=tuple(dict.fromkeys(name for note in naming for name in named(note))),
            read=_sources(self.notes),
            better_in=_sources(opposed if finding.worse else alike),
            worse_in=_sources(alike if finding.worse else opposed),
            evidence=replace(best.lead, words=named(best)) if best else None,
        )


def _stated(notes: Sequence[Note], metric: Metric | None) -> Iterator[_Statement]:
    for note in notes:
        parts = statements(f"{note.lead.text}\n\n{note.body}")
        for part in parts:
            for worse in sorted(says_worse(part, metric)):
                yield _Statement(Note(replace(note.lead, text=part), parts[0]), worse != note.backwards)


def _sources(notes: Sequence[Note]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(note.lead.source for note in notes))
