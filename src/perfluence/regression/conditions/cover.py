"""Short conditions that cover some rows and avoid others."""

import math
from collections.abc import Iterator

import numpy as np

from perfluence.core.types import Bools, Floats
from perfluence.regression.conditions.stepwise import spread_over
from perfluence.regression.conditions.vocabulary import Conjunction, Vocabulary

_BEAM = 24
_SCREENED_ROWS = 2000  # of the wanted rows, and as many of the others
_ROWS_PER_NAT = 0.1  # what a longer condition must gain over a shorter one
_MIN_PURITY = 0.9  # a few stray rows must not hide the rule


def cover(
    vocabulary: Vocabulary,
    wanted: Bools,
    avoided: Bools,
    *,
    max_order: int,
    purity: float = _MIN_PURITY,
    left: Bools | None = None,
) -> Iterator[Conjunction]:
    """Terms whose rows are wanted ones, at least to that share; the one that covers most new rows first.

    `left` are the wanted rows that still need a term; by default all.
    """
    left = (wanted if left is None else left).copy()
    while left.any():
        term = best_cover(vocabulary, left, wanted, avoided, max_order=max_order, purity=purity)
        if term is None:
            return
        yield term
        left &= ~vocabulary.mask(term)


def best_cover(
    vocabulary: Vocabulary, left: Bools, wanted: Bools, avoided: Bools, *, max_order: int, purity: float
) -> Conjunction | None:
    """The pure enough term with most rows of `left` and fewest avoided ones, if there is any."""
    terms = [(), *_candidates(vocabulary, left, avoided, max_order)]
    masks = vocabulary.masks(terms)
    new, good, bad = (np.count_nonzero(masks & rows, axis=1) for rows in (left, wanted, avoided))
    worth = new - 2 * bad - _ROWS_PER_NAT * np.array([vocabulary.cost(term) for term in terms])
    fit = (new > bad) & (good >= purity * (good + bad))
    return terms[int(np.where(fit, worth, -np.inf).argmax())] if fit.any() else None


def _candidates(vocabulary: Vocabulary, left: Bools, avoided: Bools, max_order: int) -> Iterator[Conjunction]:
    """A beam search. Half the beam favours purity, and half breadth that later atoms can make pure."""
    parts = [np.flatnonzero(rows) for rows in (left, avoided)]
    picks = [spread_over(part, _SCREENED_ROWS) if len(part) > _SCREENED_ROWS else part for part in parts]
    rows = np.concatenate(picks)
    atoms = vocabulary.matrix(rows).astype(np.float32)
    split = len(picks[0])
    parents: list[Conjunction] = [()]
    for _ in range(max_order if len(atoms) else 0):
        masks = vocabulary.masks(parents, rows).astype(np.float32)
        good = (masks[:, :split] @ atoms[:, :split].T) * (len(parts[0]) / split)
        bad = masks[:, split:] @ atoms[:, split:].T
        useful = (good > 0) & (bad < masks[:, split:].sum(axis=1, keepdims=True))
        bad = bad * (len(parts[1]) / max(len(picks[1]), 1))
        cost = _ROWS_PER_NAT * (
            np.array([vocabulary.cost(term) for term in parents])[:, None] + vocabulary.basic_costs
        )
        scores = (good - 9 * bad, good - 2 * bad, good - bad * len(parts[0]) / max(2 * len(parts[1]), 1))
        found = [
            term
            for score in scores
            for term in _top(vocabulary, parents, np.where(useful, score - cost, -np.inf))
        ]
        parents = list(dict.fromkeys(found))
        yield from parents
        if not parents:
            return


def _top(vocabulary: Vocabulary, parents: list[Conjunction], score: Floats) -> Iterator[Conjunction]:
    flat = score.ravel()
    useful = np.flatnonzero(flat > -np.inf)
    for index in useful[np.argsort(-flat[useful], kind="stable")[: _BEAM // 3]].tolist():
        parent, atom = divmod(index, score.shape[1])
        if term := vocabulary.term([*parents[parent], int(vocabulary.basic[atom])]):
            yield term


def beats_chance(vocabulary: Vocabulary, term: Conjunction, flagged: Bools) -> bool:
    """Whether naming the term is shorter than listing its flagged rows one by one."""
    mask = vocabulary.mask(term)
    inside, hits, total = (int(np.count_nonzero(rows)) for rows in (mask, mask & flagged, flagged))
    ways = _log_comb(inside, hits) + _log_comb(len(mask) - inside, total - hits)
    return _log_comb(len(mask), total) - ways > vocabulary.cost(term)


def _log_comb(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
