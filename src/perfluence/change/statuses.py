"""Changes that have no ratio: configurations that fail or pass anew, and values that leave or reach zero."""

from collections.abc import Iterator

import numpy as np

from perfluence.change.differences import comparable
from perfluence.change.matching import Matched
from perfluence.core.condition import Condition
from perfluence.core.finding import Finding, FindingKind
from perfluence.core.types import Bools
from perfluence.stats.effects import t_quantile
from perfluence.stats.effects_cover import cover
from perfluence.stats.effects_terms import Vocabulary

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


def zero_findings(matched: Matched) -> Iterator[Finding]:
    """A step from or to zero counts unless repeated runs show that it is noise."""
    old, new, metric = matched.old, matched.new, matched.metric
    stepped = matched.measured & ~comparable(matched)[0]
    difference = new.mean - old.mean
    for row in np.flatnonzero(stepped):
        side = new if old.mean[row] == 0 else old
        error = side.deviation[row] / np.sqrt(side.count[row])
        freedom = old.count[row] + new.count[row] - 2
        stepped[row] = not abs(difference[row]) <= t_quantile(freedom, _ZERO_TAIL) * error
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
