"""The configurations that teach a model most: greedy reduction of its variance over a pool."""

import numpy as np

from perfluence.core.types import Codes, Floats, Ints
from perfluence.regression.gaussian_process.features import Features
from perfluence.regression.gaussian_process.kernel import Kernel, Prior
from perfluence.spaces.rows import new_rows
from perfluence.spaces.space import Space

# The work goes in rounds, so that its cost grows only linearly with the sample. Each round picks among the
# next _WINDOW rows of the pool, and remembers the last _MEMORY picks.
_WINDOW = 1200
_ROUND = 150
_MEMORY = 1200
# The assumed variance of a measurement, as a share of the prior variance.
_NOISE = 0.01


def pick_informative(space: Space, pool: Codes, n: int, given: Codes | None = None) -> Ints:
    """Row numbers of `pool`, in the order picked, that best add to the configurations `given`.

    The pool must be in random order. A larger `n` extends the result of a smaller one.
    """
    given = pool[:0] if given is None else given
    pool = pool[: len(given) + _WINDOW * (2 + n // _ROUND)]  # the rest would never come into view
    waiting = new_rows(pool, given)
    n = min(n, len(waiting))
    if n <= 0:
        return waiting[:0]
    features = Features.of(space, pool[:_WINDOW])
    typical = features.matrix(pool[:_WINDOW])
    centre = typical.mean(axis=0)
    prior = Prior(features, typical)
    kernel = prior.kernel(np.zeros(prior.size))
    picked = waiting[:0]
    while len(picked) < n:
        window = waiting[:_WINDOW]
        known = np.vstack([given[-_MEMORY:], pool[picked[-_MEMORY:]]])[-_MEMORY:]
        covariance = _covariance_after(
            kernel, features.matrix(pool[window]) - centre, features.matrix(known) - centre
        )
        chosen = _greedy(covariance, min(_ROUND, n - len(picked)))
        picked = np.append(picked, window[chosen])
        waiting = np.append(waiting[_WINDOW:], np.delete(window, chosen))
    return picked


def _covariance_after(kernel: Kernel, rows: Floats, known: Floats) -> Floats:
    covariance = kernel.between(rows, rows)
    if len(known):
        cross = kernel.between(known, rows)
        among_known = kernel.between(known, known) + _NOISE * np.eye(len(known))
        covariance -= cross.T @ np.linalg.solve(among_known, cross)
    return covariance


def _greedy(covariance: Floats, count: int) -> list[int]:
    """Each pick is the row whose measurement removes most of the variance summed over all rows."""
    variance = covariance.diagonal() + _NOISE
    shared = np.einsum("ij,ij->i", covariance, covariance)
    # The covariance after the picks so far is covariance - updates.T @ updates.
    updates = np.zeros((count, len(covariance)))
    chosen: list[int] = []
    for step in range(count):
        gain = shared / variance
        gain[chosen] = -np.inf
        # Symmetric spaces are full of ties, which rounding must not decide.
        best = int(np.argmax(gain >= gain.max() - 1e-7 * abs(gain.max())))
        earlier = updates[:step]
        update = (covariance[best] - earlier[:, best] @ earlier) / np.sqrt(variance[best])
        product = covariance @ update - (earlier @ update) @ earlier
        shared += update * (update * (update @ update) - 2 * product)
        variance -= update**2
        updates[step] = update
        chosen.append(best)
    return chosen
