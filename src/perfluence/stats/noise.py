"""Estimates of noise that a few stray values, or a few lucky repeats, do not mislead."""

import math
from dataclasses import dataclass

import numpy as np

from perfluence.core.types import Floats
from perfluence.stats.estimates import MAD_TO_SIGMA
from perfluence.stats.ratios import ROUNDING

# What is left of a normal standard deviation when values beyond 2.5 of it are dropped.
_DEVIATION_WITHIN_2_5 = 0.955
_MANY_VALUES = 12
# The first quartile of the distances between two normal values is this many standard deviations.
_QUARTILE_OF_DISTANCES = 0.4506
_MOST_FOR_DISTANCES = 400
# Values within this many of those deviations of the median have not moved.
_UNMOVED = 3.0
# With fewer variances above zero, nothing is known of their distribution.
_FEWEST_TO_MODERATE = 4
# The typical variance counts like at least and at most so many further runs.
_PRIOR_DEGREES_OF_FREEDOM = (1.0, 30.0)


@dataclass(frozen=True)
class Noise:
    deviation: float
    degrees_of_freedom: float


# The degrees of freedom are so many that Student's t is as good as normal.
NO_NOISE = Noise(0.0, 1000.0)


def robust_deviation(residuals: Floats) -> float:
    """A standard deviation about zero that stray values do not inflate, and that ties do not hide."""
    typical = MAD_TO_SIGMA * float(np.median(np.abs(residuals)))
    if typical <= ROUNDING:
        return math.sqrt(float(np.mean(residuals**2)))
    # The median of a few values is too unsteady to cut close to.
    cut, kept_share = (2.5, _DEVIATION_WITHIN_2_5) if len(residuals) >= _MANY_VALUES else (5.0, 1.0)
    return math.sqrt(float(np.mean(residuals[np.abs(residuals) <= cut * typical] ** 2))) / kept_share


def scatter_of(values: Floats) -> Noise:
    """Holds even if half of the values moved: it starts from Rousseeuw and Croux's Qn."""
    ordered = np.sort(values)[:: len(values) // _MOST_FOR_DISTANCES + 1]
    distances = (ordered[None, :] - ordered[:, None])[np.triu_indices(len(ordered), 1)]
    deviation = float(np.quantile(distances, 0.25)) / _QUARTILE_OF_DISTANCES
    if deviation < ROUNDING:
        return NO_NOISE
    unmoved = values[np.abs(values - np.median(values)) <= _UNMOVED * deviation]
    if len(unmoved) < 0.75 * len(values):
        return Noise(deviation, len(values) / 2)
    return Noise(float(unmoved.std(ddof=1)), len(unmoved) - 1)


def moderated_variances(squares: Floats, degrees_of_freedom: Floats) -> tuple[Floats, Floats]:
    """Each group's variance from its sum of squares, and the degrees of freedom behind it.

    A handful of runs gives a poor variance, so each is drawn towards the typical one as far as the variances
    are alike (Smyth's moderated t-test). No group is taken to be quieter than its own runs say.
    """
    own, noisy = squares / np.maximum(degrees_of_freedom, 1), squares > 0
    if np.count_nonzero(noisy) < _FEWEST_TO_MODERATE:
        repeated, total = degrees_of_freedom > 0, degrees_of_freedom.sum()
        return np.where(repeated, own, squares.sum() / total), np.where(repeated, degrees_of_freedom, total)
    typical, prior = _prior(own[noisy], degrees_of_freedom[noisy])
    posterior = prior + degrees_of_freedom
    return np.maximum(own, (prior * typical + squares) / posterior), posterior


def _prior(variances: Floats, degrees_of_freedom: Floats) -> tuple[float, float]:
    """The scale and degrees of freedom of the variances' own distribution, from moments of their logs."""
    from scipy.special import digamma, polygamma

    half = degrees_of_freedom / 2
    logs = np.log(variances) - digamma(half) + np.log(half)
    excess = float(logs.var(ddof=1) - polygamma(1, half).mean())
    # Solves trigamma(prior / 2) = excess, with trigamma(x) ≈ 1 / x + 1 / (2x²).
    prior = (1 + math.sqrt(1 + 2 * excess)) / excess if excess > 0 else math.inf
    of_the_others = degrees_of_freedom.sum() - degrees_of_freedom.mean()
    prior = float(np.clip(min(prior, of_the_others), *_PRIOR_DEGREES_OF_FREEDOM))
    return math.exp(logs.mean() + digamma(prior / 2) - math.log(prior / 2)), prior


def pooled_variance(groups: list[list[float]]) -> tuple[float, int]:
    """The variance within groups of repeated measurements, and its degrees of freedom."""
    repeated = [group for group in groups if len(group) > 1]
    degrees_of_freedom = sum(len(group) - 1 for group in repeated)
    squares = sum(float(np.var(group)) * len(group) for group in repeated)
    return squares / max(degrees_of_freedom, 1), degrees_of_freedom
