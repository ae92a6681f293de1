"""The noise of each case in a table: from its repetitions, or else from how the cases scatter."""

from enum import Enum

import numpy as np
from scipy import special

from perfluence.compare.gate.evidence import Noise
from perfluence.compare.gate.shifts import ROUNDING, Gate
from perfluence.core.types import Bools, Floats, Ints
from perfluence.data.dataset import Cells

# From this many cases on, their scatter says something about the noise.
_ENOUGH_CASES = 6
# The degrees of freedom of a deviation that is stated without its number of runs.
_UNSTATED_DEGREES_OF_FREEDOM = 4.0
# The first quartile of the distances between two normal values is this many standard deviations.
_QUARTILE_OF_DISTANCES = 0.4506
_MOST_FOR_DISTANCES = 400
# Values within this many of those deviations of the median have not moved.
_UNMOVED = 3.0
_AS_GOOD_AS_KNOWN = 1000.0


class Basis(Enum):
    STATED = "the noise is known from repetitions or deviations"
    SCATTER = "the noise is judged from their scatter"
    NONE = "differences are taken at face value"


def table_noise(
    gate: Gate, cells: Cells, sides: Ints, shifts: Floats, known: Bools
) -> tuple[Floats, Floats, Basis]:
    """Each shift's variance and degrees of freedom, and what they rest on."""
    scatter = _scatter(shifts[known]) if known.sum() >= _ENOUGH_CASES else None
    stated = _stated(cells, sides, known)
    if stated is None:
        noise = scatter or Noise(0.0, _AS_GOOD_AS_KNOWN)
        variance, degrees_of_freedom = (
            np.full(len(shifts), noise.deviation**2),
            np.full(len(shifts), noise.degrees_of_freedom),
        )
        return variance, degrees_of_freedom, Basis.SCATTER if scatter else Basis.NONE
    variance, degrees_of_freedom = stated
    if scatter is not None:
        # Runs made one after another agree better than runs of different days. Real changes widen the
        # scatter too, so only a clear excess, and no more than half the threshold, is put down to that.
        between = scatter.deviation**2 - 2 * float(np.median(variance[known]))
        variance = variance + min(max(between, 0.0), (gate.limit / 2) ** 2)
    return variance, degrees_of_freedom, Basis.STATED


def _stated(cells: Cells, sides: Ints, known: Bools) -> tuple[Floats, Floats] | None:
    """A few runs can agree by luck, so each case's variance is drawn towards the typical one."""
    mean, deviation, count = cells.mean[sides], cells.deviation[sides], np.maximum(cells.count[sides], 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        relative = np.where(deviation == 0, 0.0, deviation / np.abs(mean)) ** 2
    weights = np.where(count > 1, count - 1, _UNSTATED_DEGREES_OF_FREEDOM) * (np.isfinite(relative) & known)
    degrees_of_freedom = weights.sum(axis=0)
    if not degrees_of_freedom.any():
        return None
    squares = (weights * np.where(weights > 0, relative, 0.0)).sum(axis=0)
    typical, worth = _typical(
        squares[degrees_of_freedom > 0] / degrees_of_freedom[degrees_of_freedom > 0],
        degrees_of_freedom[degrees_of_freedom > 0],
    )
    worth_here = np.where(degrees_of_freedom > 0, worth, max(worth, 1.0))
    variance = (squares + worth_here * typical) / (degrees_of_freedom + worth_here)
    return variance * (1 / count).sum(axis=0), degrees_of_freedom + worth_here


def _typical(variances: Floats, degrees_of_freedom: Floats) -> tuple[float, float]:
    """The typical variance, and the degrees of freedom that it is worth: more, the better the cases agree.

    After Smyth's moderated t-test, with the variances' logarithms.
    """
    usual = float(np.median(degrees_of_freedom))
    typical = float(np.median(variances)) * usual / special.chdtri(usual, 0.5)
    noisy = variances > ROUNDING**2
    others = float(degrees_of_freedom.sum() - degrees_of_freedom.max())
    if noisy.sum() < 2 or not noisy.all():
        return typical, min(others / 2, _UNSTATED_DEGREES_OF_FREEDOM)
    excess = np.log(variances).var(ddof=1) - special.polygamma(1, degrees_of_freedom / 2).mean()
    return typical, min(others / 2, 2 / excess + 1 if excess > 0 else np.inf)


def _scatter(values: Floats) -> Noise:
    """Holds even if half of the values moved: it starts from Rousseeuw and Croux's Qn."""
    ordered = np.sort(values)[:: len(values) // _MOST_FOR_DISTANCES + 1]
    distances = (ordered[None, :] - ordered[:, None])[np.triu_indices(len(ordered), 1)]
    deviation = float(np.quantile(distances, 0.25)) / _QUARTILE_OF_DISTANCES
    if deviation < ROUNDING:
        return Noise(0.0, _AS_GOOD_AS_KNOWN)
    unmoved = values[np.abs(values - np.median(values)) <= _UNMOVED * deviation]
    if len(unmoved) < 0.75 * len(values):
        return Noise(deviation, len(values) / 2)
    return Noise(float(unmoved.std(ddof=1)), len(unmoved) - 1)
