"""Changes that have no ratio: configurations that fail or pass anew, and values that leave or reach zero."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from perfluence.compare.changes.differences import comparable
from perfluence.compare.changes.shifts import ALPHA
from perfluence.compare.finding import Finding, FindingKind
from perfluence.compare.pairing import Matched, Side
from perfluence.core.types import Bools
from perfluence.regression.conditions.cover import beats_chance, cover
from perfluence.regression.conditions.vocabulary import Vocabulary
from perfluence.spaces.condition import Condition
from perfluence.stats.estimates import t_quantile

_MAX_ORDER = 4
_ZERO_TAIL = 0.005


def status_findings(matched: Matched) -> Iterator[Finding]:
    old, new, name = matched.old, matched.new, matched.metric.name
    for broken, working, kind in (new, old, FindingKind.NEWLY_FAILING), (old, new, FindingKind.NEWLY_PASSING):
        worse = kind is FindingKind.NEWLY_FAILING
        for timeout in (False, True):
            flagged = working.measured & broken.broken & (broken.timed_out == timeout)
            # Where both versions fail, it does no harm to say that one does.
            for condition, rows, alternatives in _naming(
                matched, flagged, ~flagged & ~(old.broken & new.broken)
            ):
                slowest, bound = float(working.mean[rows].max()), None
                if timeout and matched.limit and 0 < slowest < matched.limit:
                    bound = matched.limit / slowest - 1 if worse else slowest / matched.limit - 1
                low, high = (bound, None) if worse else (None, bound)
                yield Finding(
                    condition,
                    name,
                    kind,
                    worse,
                    low=low,
                    high=high,
                    alternatives=alternatives,
                    timeout=timeout,
                )


def with_unpaired_statuses(
    matched: Matched, old: Side, new: Side, paired: Sequence[Finding]
) -> list[Finding]:
    """For versions that share few configurations: `old` and `new` are all that each has run.

    A condition counts if all its configurations fail in one version and work in the other, and they are too
    many for chance. Of the `paired` findings, those stay that say something more.
    """
    space, found = matched.space, []
    for broken, working, kind in (new, old, FindingKind.NEWLY_FAILING), (old, new, FindingKind.NEWLY_PASSING):
        if not broken.broken.any():
            continue
        words = Vocabulary(space, broken.codes)
        for term in cover(words, broken.broken, ~broken.broken, max_order=_MAX_ORDER, purity=1):
            condition, rows = words.condition(term), words.mask(term)
            others = working.broken[condition.mask(space, working.codes)]
            # Fisher's exact test: the chance that the failures all fall to one version.
            chance = 1 / math.comb(int(rows.sum()) + len(others), len(others))
            if chance < ALPHA and not others.any() and (not term or beats_chance(words, term, broken.broken)):
                aliases = tuple(map(words.condition, words.respelled(term)))
                timeout = bool(broken.timed_out[rows].all())
                found.append(
                    Finding(
                        condition,
                        matched.metric.name,
                        kind,
                        broken is new,
                        alternatives=aliases,
                        timeout=timeout,
                    )
                )

    def says_more(finding: Finding) -> bool:
        rows = finding.condition.mask(space, matched.codes)
        for other in found:
            if other.kind is finding.kind:
                rows &= ~other.condition.mask(space, matched.codes)
        return bool(rows.any())

    return [*found, *filter(says_more, paired)]


def zero_findings(matched: Matched) -> Iterator[Finding]:
    """A step from or to zero counts unless repeated runs show that it is noise."""
    old, new, metric = matched.old, matched.new, matched.metric
    stepped = matched.measured & ~comparable(matched)[0]
    difference = new.mean - old.mean
    for row in np.flatnonzero(stepped):
        side = new if old.mean[row] == 0 else old
        error = side.deviation[row] / np.sqrt(side.count[row])
        degrees_of_freedom = old.count[row] + new.count[row] - 2
        stepped[row] = not abs(difference[row]) <= t_quantile(degrees_of_freedom, _ZERO_TAIL) * error
    for flagged, change in (stepped & (old.mean == 0), None), (stepped & (new.mean == 0), -1.0):
        for condition, rows, alternatives in _naming(matched, flagged, ~flagged):
            absolute = float(difference[rows].mean())
            worse = metric.is_worse(absolute)
            yield Finding(
                condition,
                metric.name,
                FindingKind.SHIFT,
                worse,
                change,
                change,
                change,
                absolute,
                None,
                alternatives,
            )


def _naming(
    matched: Matched, flagged: Bools, avoided: Bools
) -> Iterator[tuple[Condition, Bools, tuple[Condition, ...]]]:
    """Conditions that together cover every flagged row and no avoided one, with their aliases."""
    if not flagged.any():
        return
    words, left = Vocabulary(matched.space, matched.codes), flagged.copy()
    for term in cover(words, flagged, avoided, max_order=_MAX_ORDER, purity=1):
        rows = words.mask(term)
        left &= ~rows
        yield words.condition(term), rows & flagged, tuple(map(words.condition, words.respelled(term)))
    varying = (matched.codes != matched.codes[0]).any(axis=0)
    for row in np.flatnonzero(left):
        settings = zip(matched.space.decode(matched.codes[[row]])[0].items(), varying, strict=True)
        condition = Condition.of({name: [value] for (name, value), varies in settings if varies})
        yield condition, np.arange(len(left)) == row, ()
