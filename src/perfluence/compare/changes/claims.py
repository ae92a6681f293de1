"""From a model's additive effects to statements that a user can check by measuring."""

import itertools
from collections.abc import Iterator

import numpy as np

from perfluence.compare.changes.differences import Claim, Differences
from perfluence.core.types import Bools
from perfluence.regression.conditions.cover import best_cover, cover
from perfluence.regression.conditions.fit import EffectFit
from perfluence.regression.conditions.vocabulary import Conjunction, Vocabulary
from perfluence.spaces.condition import Condition
from perfluence.stats.estimates import Estimate, t_quantile

_MAX_PIECES = 6  # into which an effect is cut to leave out its exceptions
_MAX_ORDER = 4
_ALIKE = 0.2  # sizes within this share of each other, such as 12 and 14 %, tell one story
_ADDED_UP = 1.5  # two like causes give twice the size where both hold, and one cause once
_EXCEPTION_MARGINS = 1.5  # an exception was picked for being far off, so its own size needs a stricter test


def total_effects(vocabulary: Vocabulary, fit: EffectFit, least: float) -> Iterator[Claim]:
    """Effects add up; a claim gives the whole change where it holds, apart from other claims.

    So an effect includes those that hold wherever it does. If that leaves less than one of them claims, it
    is an exception, and the wider one is reworded without it.
    """
    masks = [effect.condition.mask(vocabulary.space, vocabulary.codes) for effect in fit.effects]
    if not masks:
        return
    within = np.array([[not (inner & ~outer).any() for outer in masks] for inner in masks], float)
    totals = within @ np.array([effect.estimate for effect in fit.effects])
    variances = np.einsum("ij,jk,ik->i", within, fit.covariance[1:, 1:], within)
    errors = np.sqrt(np.maximum(variances, 0))
    for at, effect in enumerate(fit.effects):
        size = Estimate(float(totals[at]), float(errors[at]), fit.degrees_of_freedom)
        if abs(size.value) < max(least, size.margin() * (_EXCEPTION_MARGINS if within[at].sum() > 1 else 1)):
            continue
        shortfall = (size.value - totals) * np.sign(size.value)
        is_exception = (within[:, at] > 0) & (shortfall > _ALIKE * abs(size.value))
        rows = masks[at] & ~np.array(masks)[is_exception].any(axis=0)
        pieces = _pieces(vocabulary, rows, _MAX_PIECES) if is_exception.any() else []
        yield from (Claim(condition, part, size) for condition, part in pieces)
        if not pieces and rows.any():
            yield Claim(effect.condition, masks[at], size, effect.alternatives)


def joined(
    vocabulary: Vocabulary, differences: Differences, claims: list[Claim], purity: float
) -> list[Claim]:
    """Claims of nearly one size as fewer, where fewer conditions cover their rows and next to no others.

    With a thousand configurations, -46 % under one option and -44 % under another differ significantly.
    """
    while len(fewer := _joined_once(vocabulary, differences, claims, purity)) < len(claims):
        claims = fewer
    return _without_repeats(differences, fewer)


def _joined_once(
    vocabulary: Vocabulary, differences: Differences, claims: list[Claim], purity: float
) -> list[Claim]:
    result: list[Claim] = []
    waiting = sorted(claims, key=lambda claim: -int(claim.rows.sum()))
    while waiting:
        group = [waiting.pop(0)]
        for claim in list(waiting):
            if _alike(claim, group[0]) and not any(_crosses(differences, claim, member) for member in group):
                group.append(claim)
                waiting.remove(claim)
        pieces = _pieces(vocabulary, np.any([claim.rows for claim in group], axis=0), len(group) - 1, purity)
        result += [_pooled(group, *piece) for piece in pieces] or group
    return result


def _without_repeats(differences: Differences, claims: list[Claim]) -> list[Claim]:
    """Leave out each claim whose rows are all covered by others of nearly its size, or that fit them better."""
    kept = list(claims)
    for claim in sorted(claims, key=lambda claim: int(claim.rows.sum())):
        others = [each for each in kept if each is not claim]
        overlapping = [each for each in others if (each.rows & claim.rows).any()]
        same = [
            each.rows
            for each in overlapping
            if _alike(each, claim) and not _crosses(differences, claim, each)
        ]
        is_repeat = same and len(same) == len(overlapping) and not (claim.rows & ~np.any(same, axis=0)).any()
        if is_repeat or _is_refuted(differences, claim, overlapping):
            kept = others
    return kept


def _is_refuted(differences: Differences, claim: Claim, overlapping: list[Claim]) -> bool:
    """Whether it lies within wider claims, and its rows changed as one of those says and not as it does.

    Joining can leave a piece with just the rows in which another effect takes back some of its size.
    """
    if any((claim.rows & ~each.rows).any() for each in overlapping):
        return False
    measured = differences.values[claim.rows].mean()
    miss = abs(claim.size.value - measured)
    return miss > claim.size.margin() and any(abs(each.size.value - measured) < miss for each in overlapping)


def _alike(one: Claim, other: Claim) -> bool:
    sizes = one.size.value, other.size.value
    return abs(sizes[0] - sizes[1]) <= _ALIKE * max(map(abs, sizes))


def _crosses(differences: Differences, one: Claim, other: Claim) -> bool:
    """Whether they are separate causes, which add up where both hold."""
    both = one.rows & other.rows
    if not both.any() or (both == one.rows).all():
        return False
    return bool(differences.values[both].mean() / other.size.value > _ADDED_UP)


def _pooled(group: list[Claim], condition: Condition, rows: Bools) -> Claim:
    """Each row counts with the size and the margin of the narrowest claim that covers it."""
    sizes = np.full((len(rows), 2), np.nan)
    for claim in group:
        sizes[claim.rows] = claim.size.value, claim.size.margin()
    value, margin = np.nanmean(sizes[rows], axis=0).tolist()
    fewest = min(claim.size.degrees_of_freedom for claim in group)
    alternatives = next((claim.alternatives for claim in group if claim.condition == condition), ())
    return Claim(condition, rows, Estimate(value, margin / t_quantile(fewest), fewest), alternatives)


def _pieces(
    vocabulary: Vocabulary, rows: Bools, most: int, purity: float = 1.0
) -> list[tuple[Condition, Bools]]:
    """At most so many conditions that cover these rows, or none.

    If possible they do not overlap, for a reader would take overlapping ones for causes that add up.
    """
    wanted = padded(vocabulary, rows)
    terms = list(
        itertools.islice(cover(vocabulary, wanted, ~wanted, max_order=_MAX_ORDER, purity=purity), most)
    )
    masks = vocabulary.masks(terms)[:, : len(rows)]
    if (rows & ~masks.any(axis=0)).any():
        return []
    if (masks.sum(axis=0) > 1).any():
        terms = _disjoint(vocabulary, wanted, terms[0], most, purity) or terms
    return list(zip(map(vocabulary.condition, terms), vocabulary.masks(terms)[:, : len(rows)], strict=True))


def _disjoint(
    vocabulary: Vocabulary, wanted: Bools, first: Conjunction, most: int, purity: float
) -> list[Conjunction]:
    terms, left = [first], wanted & ~vocabulary.mask(first)
    while left.any():
        term = best_cover(vocabulary, left, left, ~left, max_order=_MAX_ORDER, purity=purity)
        if term is None or len(terms) == most:
            return []
        terms.append(term)
        left = left & ~vocabulary.mask(term)
    return terms


def padded(vocabulary: Vocabulary, rows: Bools) -> Bools:
    """The vocabulary may go on to configurations that have no difference, for conditions to keep clear of."""
    return np.concatenate([rows, np.zeros(vocabulary.rows - len(rows), bool)])
