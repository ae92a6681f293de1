"""Commits and changelog entries that mention a finding's options, or performance (Section 4.4.2)."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from perfluence.compare.changes.result import Lead
from perfluence.compare.finding import Finding, FindingKind
from perfluence.spaces.space import Space

_MAX_LEADS = 10
# The dissertation's six keywords and their kin, as the beginnings of words.
_PERFORMANCE = (
    "slow", "fast", "time", "perf", "optim", "regress", "speed", "latenc", "throughput", "overhead", "quick",
    "efficien", "bottleneck", "memory", "alloc",
)  # fmt: skip
_FAILURE = ("crash", "fail", "hang", "timeout", "abort", "segfault", "broke", "break", "deadlock", "loop")
_LOOKALIKES = ("perfect", "perform", "performs", "performed", "performing", "timestamp", "timezone", "fasten")
_TOO_COMMON = frozenset(
    {"use", "with", "the", "and", "all", "none", "not", "off", "only", "max", "min", "true"}
)
_WORD = re.compile(r"[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+\d*|\d+|[^\W\d_]+")
_LONG_FLAG = re.compile(r"--?[A-Za-z][\w-]{2,}")
# A whole option name outweighs any number of parts of one, and those outweigh performance words.
_NAME_WEIGHT, _PART_WEIGHT, _KEYWORD_WEIGHT = 10.0, 2.0, 1.0
_MOST_KEYWORDS = 2


@dataclass(frozen=True)
class Note:
    """Something that a developer wrote between two versions."""

    lead: Lead
    body: str = ""
    backwards: bool = False  # the comparison runs from the later version to the earlier

    @cached_property
    def words(self) -> list[str]:
        return _words(f"{self.lead.text} {self.body}")

    @cached_property
    def _phrases(self) -> set[str]:
        """Up to four words in a row, joined, so that innodb_double_write meets innodbDoubleWrite."""
        words = self.words
        return {"".join(words[at : at + size]) for size in (1, 2, 3, 4) for at in range(len(words))}

    def mentions(self, words: Sequence[str]) -> bool:
        joined = "".join(words)
        return not self._phrases.isdisjoint((joined, f"{joined}s", f"{joined}ing", joined.removesuffix("s")))


def find_leads(finding: Finding, space: Space, notes: Sequence[Note]) -> tuple[Lead, ...]:
    """The best first. A word counts for less the more notes have it."""
    names = names_of(finding, space)
    parts = {
        word: [word] for words in names.values() if len(words) > 1 for word in words if _is_telling(word)
    }
    keywords = _PERFORMANCE + (() if finding.kind is FindingKind.SHIFT else _FAILURE)
    scores, matched = [0.0] * len(notes), [dict[str, None]() for _ in notes]
    for weight, terms in (_NAME_WEIGHT, names), (_PART_WEIGHT, parts):
        for term, words in terms.items():
            hits = [at for at, note in enumerate(notes) if note.mentions(words)]
            for at in hits:
                scores[at] += weight * (1 + math.log(len(notes) / len(hits)))
                if not any(term in names.get(name, ()) for name in matched[at]):
                    matched[at][term] = None
    for at, note in enumerate(notes):
        found = dict.fromkeys(
            word for word in note.words if word.startswith(keywords) and word not in _LOOKALIKES
        )
        scores[at] += _KEYWORD_WEIGHT * min(len(found), _MOST_KEYWORDS)
        matched[at] |= found
    best = sorted((at for at in range(len(notes)) if scores[at]), key=lambda at: -scores[at])
    return tuple(replace(notes[at].lead, words=tuple(matched[at])) for at in best[:_MAX_LEADS])


def names_of(finding: Finding, space: Space) -> dict[str, list[str]]:
    """The finding's options, their flags and its values that are text, each with its words."""
    condition = finding.condition
    values = [value for _, values in condition.entries for value in values if isinstance(value, str)]
    # A finding for everything but one value of a choice is about the option, not about those values.
    broad = {
        value
        for name, own in condition.entries
        if len(own) > max(2, len(space[name].values) / 2)
        for value in own
    }
    options = (re.sub(r"_\d+$", "", name) for name in condition.options if name != "benchmark")
    # Developers know an option by its flag, whatever a study calls it.
    flags = (
        match[0]
        for name in condition.options
        for argument in (*space[name].arguments, *space[name].off_arguments)
        if (match := _LONG_FLAG.match(argument))
    )
    names = (*options, *flags, *(value for value in values if value not in broad))
    first = {tuple(_meaningful(name)): name for name in reversed(names)}
    return {name: words for name in names if (words := _meaningful(name)) and first[tuple(words)] == name}


def _words(text: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(text)]


def _meaningful(name: str) -> list[str]:
    words = _words(name)
    return words if len("".join(words)) > 1 and "".join(words) not in _TOO_COMMON else []


def _is_telling(word: str) -> bool:
    return len(word) > 2 and not word.isdigit() and word not in _TOO_COMMON
