"""How likely each law is in each group, and the predictions of their average (Bayesian model averaging)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, ndtri, softmax

from perfluence.core.types import Bools, Floats
from perfluence.learning.growth.covariance import (
    LEAST_NOISE,
    Points,
    Sample,
    Variances,
    covariance,
    own_variance,
)
from perfluence.learning.growth.laws import LAWS, Shapes
from perfluence.learning.validation import COVERAGE

_PRIORS = np.array([law.prior for law in LAWS])
# The prior probability that a group follows the law that is usual in the program.
_KINSHIP = 0.6
# The variances by which a free exponent may drift, with their priors.
_DRIFTS = {0.002: 0.5, 0.04: 0.3, 0.8: 0.2}
# The noise that repetitions do not show: standard deviations, and a wide prior around 2 %.
_NOISES = np.geomspace(LEAST_NOISE, 1.0, 25)
_NOISE_PRIOR = np.log(softmax(-(np.log(_NOISES / 0.02) ** 2) / (2 * 1.5**2)))
# An input has quirks that all configurations share: this share of the noise's variance, within limits.
# The lower one lets a law stand that exact counts miss by a hair.
_QUIRK_SHARE, _QUIRK_LIMITS = 0.1, (0.004**2, 0.02**2)
# No law holds for ever, since caches fill. Outside the measured sizes, an exponent is this unsure at least.
_EXPONENT_DOUBT = 0.04
_DRAWS = 610
# A Fibonacci lattice pairs each draw of a curve with an evenly spread normal deviate.
_DEVIATES = ndtri((np.arange(_DRAWS) * 377 % _DRAWS + 0.5) / _DRAWS)
_CANDIDATES_HOLD = 0.9


class Forecast(NamedTuple):
    """Logs of costs."""

    middle: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class _Family:
    """Curves that share a covariance, in the basis of its eigenvectors."""

    shapes: Shapes
    variances: Variances
    free: Bools
    eigenvalues: Floats
    eigenvectors: Floats
    residuals: Floats  # a column for each curve
    evidence: Floats  # the log of each curve's likelihood times its prior within its law
    noise: Floats  # each curve's expected variance


@dataclass(frozen=True, eq=False)
class Posterior:
    """Of one group."""

    sample: Sample
    span: tuple[float, float]  # of the sizes in all groups
    families: tuple[_Family, ...]
    weights: Floats  # of all families' curves
    laws: Floats  # the probability of each law

    @property
    def candidates(self) -> list[int]:
        """The likeliest laws, as many as it takes to be fairly sure."""
        order = np.argsort(-self.laws, kind="stable")
        return [
            int(law) for law in order[: np.searchsorted(np.cumsum(self.laws[order]), _CANDIDATES_HOLD) + 1]
        ]

    @property
    def purity(self) -> float:
        """The probability that a named law holds with no lesser part."""
        lesser = self.families[0].shapes.lesser
        return float(self.weights[: len(lesser)] @ (lesser == 0))

    def forecast(self, points: Points, levels: Floats, outside: Floats) -> Forecast:
        """`outside` is the log of the factor by which each size lies outside the group's measured ones."""
        law = np.concatenate([family.shapes.law for family in self.families])
        drawn = np.searchsorted(np.cumsum(self.weights), (np.arange(_DRAWS) + 0.5) / _DRAWS)
        used, draw = np.unique(np.minimum(drawn, len(law) - 1), return_inverse=True)
        means, variances, first = [], [], 0
        for family in self.families:
            own = used[(used >= first) & (used < first + len(family.evidence))] - first
            first += len(family.evidence)
            if not len(own):
                continue
            cross = (
                covariance(points, self.sample.points, family.variances, family.free) @ family.eigenvectors
            )
            precisions = 1 / (family.eigenvalues[:, None] + family.noise[own])
            curves = family.shapes.take(own).logs(self.span[1] * np.exp(points.position), levels, *self.span)
            means.append(curves + cross @ (precisions * family.residuals[:, own]))
            unknown = own_variance(points, family.variances, family.free)[:, None] - cross**2 @ precisions
            variances.append(np.maximum(unknown, 0) + family.noise[own] + np.median(self.sample.noise))
        mean = np.hstack(means)[:, draw]
        spread = np.sqrt(np.hstack(variances) + (_EXPONENT_DOUBT * outside[:, None]) ** 2)[:, draw]
        low, high = np.quantile(mean + spread * _DEVIATES, [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2], axis=1)
        # The interval spans every law that is named. The prediction leans to the likeliest.
        named = [each for each in self.candidates if (law[used][draw] == each).any()]
        by_law = np.array([np.median(mean[:, law[used][draw] == each], axis=1) for each in named])
        middle = np.average(by_law, axis=0, weights=self.laws[named] ** 2)
        return Forecast(middle, np.minimum(low, by_law.min(axis=0)), np.maximum(high, by_law.max(axis=0)))


def posteriors(
    sample: Sample, variances: Variances, levels: Floats, span: tuple[float, float]
) -> list[Posterior]:
    groups = [_families(sample, variances, levels, span, group) for group in range(len(sample.all_free))]
    law = np.concatenate([family.shapes.law for family in groups[0]])
    evidence = np.array([np.concatenate([family.evidence for family in each]) for each in groups])
    by_law = np.array([logsumexp(evidence[:, law == at], axis=1) for at in range(len(LAWS))]).T
    likelihoods = softmax(by_law, axis=1)
    # Groups are akin: each follows the program's usual law, or else one of its own.
    given_usual = _KINSHIP * np.eye(len(LAWS)) + (1 - _KINSHIP) * _PRIORS
    support = likelihoods @ given_usual.T
    found = []
    for group, families in enumerate(groups):
        laws = likelihoods[group] * ((_PRIORS * np.delete(support, group, 0).prod(axis=0)) @ given_usual)
        laws /= laws.sum()
        weights = laws[law] * np.exp(evidence[group] - by_law[group, law])
        found.append(Posterior(sample, span, families, weights, laws))
    return found


def _families(
    sample: Sample, variances: Variances, levels: Floats, span: tuple[float, float], group: int
) -> tuple[_Family, ...]:
    """The other groups keep free exponents, so they tell about the options' effects and not about this law."""
    points = sample.points
    own = points.group == group
    same_input = (points.position[:, None] == points.position) * (1 + np.outer(own, own)) / 2
    quirks = np.clip(_QUIRK_SHARE * (variances.noise + np.median(sample.noise)), *_QUIRK_LIMITS) * same_input
    pinned = sample.all_free & (np.arange(len(sample.all_free)) != group)
    others = covariance(points, points, variances, pinned) + quirks + np.diag(sample.noise)

    def family(shapes: Shapes, drift: float | None) -> _Family:
        matrix, chosen, free = others.copy(), variances, pinned
        if drift is not None:
            chosen, free, part = variances._replace(drift=drift), sample.all_free, points.take(own)
            added = covariance(part, part, chosen, free) - covariance(part, part, chosen, pinned)
            matrix[np.ix_(own, own)] += added
        eigenvalues, eigenvectors = np.linalg.eigh(matrix)
        eigenvalues = np.maximum(eigenvalues, 0)
        curves = shapes.logs(span[1] * np.exp(points.position), levels, *span)
        expected = np.where(own[:, None], curves, points.position[:, None])
        residuals = eigenvectors.T @ (sample.logs[:, None] - expected)
        totals = eigenvalues + _NOISES[:, None] ** 2
        logs = _NOISE_PRIOR[:, None] - (np.log(totals).sum(axis=1)[:, None] + (1 / totals) @ residuals**2) / 2
        evidence, noise = logsumexp(logs, axis=0) + np.log(shapes.prior), _NOISES**2 @ softmax(logs, axis=0)
        return _Family(shapes, chosen, free, eigenvalues, eigenvectors, residuals, evidence, noise)

    free_families = (family(Shapes.free(prior), drift) for drift, prior in _DRIFTS.items())
    return (family(Shapes.named(*span), None), *free_families)
