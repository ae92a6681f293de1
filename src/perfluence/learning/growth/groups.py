"""Splits the configurations into groups that grow differently, as a small tree of conditions."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from perfluence.core.types import Bools, Codes, Floats
from perfluence.learning.growth.covariance import Points, Sample, Variances
from perfluence.regression.conditions.vocabulary import Conjunction, Vocabulary
from perfluence.spaces.condition import Condition
from perfluence.spaces.option import Kind
from perfluence.spaces.space import Space
from perfluence.stats.estimates import t_quantile

_MOST_GROUPS = 6
_ALPHA = 0.02
# A little under the difference between linear and n log n at large sizes.
_LEAST_DIFFERENCE = 0.05
_START = Variances(exponents=0.0)
# Below this many degrees of freedom, a bend in one half can hide it from the t-test.
_FEW, _BAYES_FACTOR = 30, 10.0

_Split = tuple[Conjunction, Conjunction, Conjunction]  # a group and its two halves


def find_groups(
    space: Space, codes: Codes, features: Floats, position: Floats, logs: Floats, noise: Floats
) -> tuple[Condition, ...]:
    """`codes` all have the same size, so that no condition names it."""
    vocabulary = Vocabulary(space, codes)
    groups: list[Conjunction] = [()]
    while len(groups) < _MOST_GROUPS and (splits := list(_splits(vocabulary, groups))):
        group = np.argmax([vocabulary.mask(each) for each in groups], axis=0)
        sample = Sample(Points(features, features[:, :0], group, position), logs, noise)
        masks = np.array([vocabulary.mask(half) for _, half, _ in splits])
        best = _strongest(sample, masks)
        if best is None:
            best = _at_one_size(vocabulary, splits, position)
        if best is None:
            break
        whole, *halves = splits[best]
        groups = [*(each for each in groups if each != whole), *halves]
    return tuple(map(vocabulary.condition, groups))


def _splits(vocabulary: Vocabulary, groups: list[Conjunction]) -> Iterator[_Split]:
    for at in vocabulary.basic[np.argsort(vocabulary.basic_costs, kind="stable")].tolist():
        atom = vocabulary.atoms[at]
        if atom.any_on:
            continue
        rest = vocabulary.atom(atom.variable, vocabulary.variables[atom.variable].all_levels - atom.levels)
        for group in groups:
            one, other = vocabulary.term((*group, at)), vocabulary.term((*group, rest))
            if one and other and vocabulary.mask(one).any() and vocabulary.mask(other).any():
                yield group, one, other


def _strongest(sample: Sample, masks: Bools) -> int | None:
    """The half whose exponent differs most surely from the rest of its group: a t-test with Bonferroni's bound."""
    variances = sample.fitted(_START)
    inverse = sample.inverse(variances)
    weights = inverse @ sample.beyond_linear
    levels, slopes = 1.0 * masks, masks * sample.points.position
    # Each half gets a level of its own too, which is taken out first.
    weighed = levels @ inverse
    level_precision = (weighed * levels).sum(axis=1) + 1e-9
    slopes = slopes - levels * ((weighed * slopes).sum(axis=1) / level_precision)[:, None]
    precision = ((slopes @ inverse) * slopes).sum(axis=1) + 1e-9
    difference = slopes @ weights / precision
    gain = difference**2 * precision
    degrees_of_freedom = len(weights) - 2 * len(sample.all_free) - 2
    left = np.maximum(sample.beyond_linear @ weights - gain, 1e-9)
    scale = left / degrees_of_freedom if degrees_of_freedom > 0 else 1.0
    scores = np.where((np.abs(difference) > _LEAST_DIFFERENCE) & (precision > 1e-3), gain / scale, 0.0)
    best = int(np.argmax(scores >= scores.max() * (1 - 1e-6)))
    if not scores[best]:
        return None
    # With nothing left to test with, to assume one law would hide a difference.
    if degrees_of_freedom <= 0 or scores[best] > t_quantile(degrees_of_freedom, _ALPHA / len(masks)) ** 2:
        return best
    if degrees_of_freedom >= _FEW:
        return None
    group = np.where(masks[best], len(sample.all_free), sample.points.group)
    split = replace(sample, points=sample.points._replace(group=group))
    advantage = split.evidence(split.fitted(_START)) - sample.evidence(variances)
    return best if advantage > np.log(_BAYES_FACTOR * len(masks)) else None


def _at_one_size(vocabulary: Vocabulary, splits: list[_Split], position: Floats) -> int | None:
    """A switch's or a choice's value that was only measured at one size may grow in any way."""
    for at, (whole, *halves) in enumerate(splits):
        if not np.ptp(position[vocabulary.mask(whole)]):
            continue
        for half in halves:
            for atom in set(half) - set(whole):
                names = vocabulary.condition((atom,)).options
                is_number = any(vocabulary.space[name].kind is Kind.NUMBER for name in names)
                if not is_number and not np.ptp(position[vocabulary.mask((atom,))]):
                    return at
    return None
