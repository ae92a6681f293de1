"""Findings for a release that changed its configurations by more amounts than a few terms can fit.

An effect of the model may then be a mere average over configurations that went opposite ways. It is kept only
if it holds for nearly all of them, and what clearly changed elsewhere is covered by further conditions.
"""

import numpy as np

from perfluence.change.differences import Differences
from perfluence.core.finding import Finding
from perfluence.core.types import Bools, Floats
from perfluence.stats.effects import MAD_TO_SIGMA, EffectFit
from perfluence.stats.effects_cover import cover
from perfluence.stats.effects_terms import Vocabulary

_MISFIT_ALPHA = 0.002  # the chance that noise alone passes for a lack of fit
_FALSE_DISCOVERIES = 0.02  # the expected share of "clearly changed" configurations that did not change
_PURITY = 0.85
_MAX_ORDER = 4
_MAX_PER_DIRECTION = 25
_LEAST_SHARE = 0.01  # of the configurations or of the change, that a further finding must add


def is_patchy(differences: Differences, residuals: Floats, least: float) -> bool:
    """Whether repeated runs show that some configuration is off the model by a size that matters."""
    if differences.variance is None:
        return False
    chances = np.where(np.abs(residuals) >= least, _p_values(differences, residuals), 1.0)
    return bool(_discoveries(chances, _MISFIT_ALPHA).any())


def patches(differences: Differences, fit: EffectFit, least: float) -> list[Finding]:
    space, codes, values = differences.space, differences.codes, differences.values
    clear = _discoveries(_p_values(differences, values), _FALSE_DISCOVERIES) & (np.abs(values) >= least)
    likely = np.where(clear, values, _denoised(differences, fit.predict(codes)))
    words, findings = Vocabulary(space, codes), []
    for sign in (1, -1):
        wanted, avoided = clear & (sign * values > 0), sign * likely < least
        left = wanted.copy()
        found = []
        for effect in fit.effects:
            rows = effect.condition.mask(space, codes)
            if sign * effect.estimate > 0 and avoided[rows].mean() <= 1 - _PURITY:
                found.append((effect.condition, rows, effect.alternatives))
                left &= ~rows
        for term in cover(words, wanted, avoided, max_order=_MAX_ORDER, purity=_PURITY, left=left.copy()):
            rows = words.mask(term)
            if _adds_enough(values, left & rows):
                found.append(
                    (words.condition(term), rows, tuple(map(words.condition, words.respelled(term))))
                )
            left &= ~rows
            if len(found) >= _MAX_PER_DIRECTION or not _adds_enough(values, left):
                break
        for condition, rows, alternatives in found:
            size = differences.mean(rows)
            if sign * size.value >= least:
                findings.append(differences.finding(condition, rows, size, alternatives))
    return findings


def _adds_enough(values: Floats, rows: Bools) -> bool:
    return bool(rows.mean() >= _LEAST_SHARE or (values[rows] ** 2).sum() >= _LEAST_SHARE * (values @ values))


def _p_values(differences: Differences, values: Floats) -> Floats:
    from scipy.special import stdtr

    assert differences.variance is not None
    scores = np.abs(values) / np.sqrt(np.maximum(differences.variance, 1e-200))
    return np.asarray(2 * stdtr(differences.freedom, -scores))


def _discoveries(chances: Floats, rate: float) -> Bools:
    """Benjamini and Hochberg's procedure."""
    ordered = np.sort(chances)
    passed = ordered[ordered <= rate * np.arange(1, len(ordered) + 1) / len(ordered)]
    return np.asarray(chances <= passed.max(initial=-1.0))


def _denoised(differences: Differences, fitted: Floats) -> Floats:
    """Between the model and the measurement, nearer to the one with the smaller error."""
    assert differences.variance is not None
    residuals = differences.values - fitted
    misfit = max(0.0, float(np.median((MAD_TO_SIGMA * residuals) ** 2 - differences.variance)))
    noise = np.maximum(differences.variance, 1e-200)
    return fitted + residuals * np.maximum(
        misfit / (misfit + noise), 1 - 4 * noise / np.maximum(residuals**2, noise)
    )
