"""Changes that have no ratio: configurations that fail or pass anew, and values that leave or reach zero."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from perfluence.compare.changes.shifts import ALPHA
from perfluence.compare.failures import newly_failing, newly_passing
from perfluence.compare.finding import Finding, FindingKind
from perfluence.compare.noise import steps_at_zero
from perfluence.compare.pairing import Matched, Side
from perfluence.core.types import Bools
from perfluence.regression.conditions.cover import beats_chance, cover
from perfluence.regression.conditions.vocabulary import vocabulary_of
from perfluence.spaces.condition import Condition

_MAX_ORDER = 4


def status_findings(matched: Matched) -> Iterator[Finding]:
    """Timeouts stand apart from other failures, since the time limit bounds the size of their change."""
    old, new = matched.old, matched.new
    for change, broken, working in (newly_failing(old, new), new, old), (newly_passing(old, new), old, new):
        for timeout in (False, True):
            flagged = change.affected & working.measured & (broken.timed_out == timeout)
            avoided = (change.affected | change.unaffected) & ~flagged
            for condition, rows, aliases in _naming(matched, flagged, avoided):
                finding = Finding(
                    condition,
                    matched.metric.name,
                    change.kind,
                    change.worse,
                    alternatives=aliases,
                    timeout=timeout,
                )
                slowest = float(working.mean[rows].max())
                if not (timeout and matched.limit and 0 < slowest < matched.limit):
                    yield finding
                elif change.worse:
                    yield replace(finding, low=matched.limit / slowest - 1)
                else:
                    yield replace(finding, high=slowest / matched.limit - 1)


def with_unpaired_statuses(
    matched: Matched, old: Side, new: Side, paired: Sequence[Finding]
) -> list[Finding]:
    """For versions that share few configurations: `old` and `new` are all that each has run.

    A condition counts if all its configurations fail in one version and work in the other, and they are too
    many for chance. Of the `paired` findings, those stay that say something more.
    """
    space, name, found = matched.space, matched.metric.name, []
    for broken, working, kind in (new, old, FindingKind.NEWLY_FAILING), (old, new, FindingKind.NEWLY_PASSING):
        if not broken.broken.any():
            continue
        vocabulary = vocabulary_of(space, broken.codes)
        for term in cover(vocabulary, broken.broken, ~broken.broken, max_order=_MAX_ORDER, purity=1):
            condition, rows = vocabulary.condition(term), vocabulary.mask(term)
            others = working.broken[condition.mask(space, working.codes)]
            # Fisher's exact test: the chance that the failures all fall to one version.
            chance = 1 / math.comb(int(rows.sum()) + len(others), len(others))
            if (
                chance < ALPHA
                and not others.any()
                and (not term or beats_chance(vocabulary, term, broken.broken))
            ):
                aliases = tuple(map(vocabulary.condition, vocabulary.with_aliases(term)))
                timeout = bool(broken.timed_out[rows].all())
                found.append(
                    Finding(condition, name, kind, broken is new, alternatives=aliases, timeout=timeout)
                )

    def says_more(finding: Finding) -> bool:
        rows = finding.condition.mask(space, matched.codes)
        for other in found:
            if other.kind is finding.kind:
                rows &= ~other.condition.mask(space, matched.codes)
        return bool(rows.any())

    return [*found, *filter(says_more, paired)]


def zero_findings(matched: Matched) -> Iterator[Finding]:
    """The steps from or to zero that are left out of the differences, because those are ratios."""
    old, new, metric = matched.old, matched.new, matched.metric
    stepped = steps_at_zero(matched)
    for flagged, change in (stepped & (old.mean == 0), None), (stepped & (new.mean == 0), -1.0):
        for condition, rows, aliases in _naming(matched, flagged, ~flagged):
            absolute = float((new.mean - old.mean)[rows].mean())
            finding = Finding(
                condition, metric.name, FindingKind.SHIFT, metric.is_worse(absolute), absolute=absolute
            )
            yield replace(finding, change=change, low=change, high=change, alternatives=aliases)


def _naming(
    matched: Matched, flagged: Bools, avoided: Bools
) -> Iterator[tuple[Condition, Bools, tuple[Condition, ...]]]:
    """Conditions that together cover every flagged row and no avoided one, with their aliases."""
    if not flagged.any():
        return
    vocabulary, left = vocabulary_of(matched.space, matched.codes), flagged.copy()
    for term in cover(vocabulary, flagged, avoided, max_order=_MAX_ORDER, purity=1):
        rows = vocabulary.mask(term)
        left &= ~rows
        yield (
            vocabulary.condition(term),
            rows & flagged,
            tuple(map(vocabulary.condition, vocabulary.with_aliases(term))),
        )
    varying = (matched.codes != matched.codes[0]).any(axis=0)
    for row in np.flatnonzero(left):
        settings = zip(matched.space.decode(matched.codes[[row]])[0].items(), varying, strict=True)
        condition = Condition.of({name: [value] for (name, value), varies in settings if varies})
        yield condition, np.arange(len(left)) == row, ()
