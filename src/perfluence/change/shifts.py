"""The default method: a sparse model of the differences, told as findings that a user can check."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from perfluence.change.differences import Differences, Estimate
from perfluence.change.patches import is_patchy, patches
from perfluence.core.condition import Condition
from perfluence.core.finding import Finding
from perfluence.core.types import Bools, Floats
from perfluence.stats.effects import MAD_TO_SIGMA, EffectFit, find_effects, t_quantile
from perfluence.stats.effects_cover import cover
from perfluence.stats.effects_terms import Vocabulary

# A history has many pairs and workloads, so each gets a small chance of a false alarm.
ALPHA = 0.01
_MAX_TERMS = 8
_MAX_PIECES = 6  # into which an effect is cut to leave out its exceptions
_QUIET_FLOOR = 0.5  # times the median variance; quieter rows would otherwise be findings on their own
_FEWEST_SINGLE_RUNS = 6  # configurations whose scatter can stand in for repeated runs


@dataclass(frozen=True)
class Shifts:
    findings: tuple[Finding, ...] = ()
    unexplained: float | None = None
    scatter: float | None = None  # standard deviation of what the model leaves; None with too few rows


def find_shifts(differences: Differences, min_change: float, *, only_model: bool = False) -> Shifts:
    """`only_model` names nothing but the model's effects, even where it fits badly."""
    values, variance = differences.values, differences.variance
    if not values.any():
        return Shifts(scatter=0.0)
    if variance is not None:
        variance = np.maximum(variance, _QUIET_FLOOR * np.median(variance))
    space, codes, least = differences.space, differences.codes, differences.least(min_change)
    fit = find_effects(space, codes, values, variance, alpha=ALPHA, max_terms=_MAX_TERMS, intercept=False)
    residuals = values - fit.predict(codes)
    if not only_model and is_patchy(differences, residuals, least):
        found = patches(differences, fit, least)
    else:
        found = list(_told_apart(differences, fit, least))
    scatter = None
    if len(values) - len(fit.effects) >= _FEWEST_SINGLE_RUNS or (fit.effects and np.allclose(residuals, 0)):
        scatter = MAD_TO_SIGMA * float(np.median(np.abs(residuals)))
    return replace(ranked(differences, found, scatter), scatter=scatter)


def _told_apart(differences: Differences, fit: EffectFit, least: float) -> Iterator[Finding]:
    """Effects add up; a finding gives the whole change where it holds, apart from other findings.

    So an effect includes those that hold wherever it does. If that leaves less than one of them claims, it
    is an exception, and the wider one is reworded without it.
    """
    masks = [effect.condition.mask(differences.space, differences.codes) for effect in fit.effects]
    within = np.array([[not (inner & ~outer).any() for outer in masks] for inner in masks], float)
    if not masks:
        return
    totals = within @ np.array([effect.estimate for effect in fit.effects])
    variances = np.einsum("ij,jk,ik->i", within, fit.covariance[1:, 1:], within)
    margins = t_quantile(fit.freedom) * np.sqrt(np.maximum(variances, 0))
    for at, effect in enumerate(fit.effects):
        size = Estimate(float(totals[at]), float(margins[at]))
        # An exception was picked for being far from the rest, so its own size needs a stricter test.
        needed = size.margin * (1.5 if within[at].sum() > 1 else 1.0)
        if abs(size.value) < max(least, needed):
            continue
        shortfall = (size.value - totals) * np.sign(size.value)
        exceptions = [masks[inner] for inner in np.flatnonzero((within[:, at] > 0) & (shortfall > least))]
        rows = masks[at] & ~np.any([np.zeros_like(masks[at]), *exceptions], axis=0)
        pieces = _pieces(differences, rows) if exceptions else []
        for condition, part in pieces:
            yield differences.finding(condition, part, size)
        if not pieces and rows.any():
            yield differences.finding(effect.condition, rows, size, effect.alternatives)


def _pieces(differences: Differences, rows: Bools) -> list[tuple[Condition, Bools]]:
    """A few conditions that cover exactly these rows, or none."""
    words = Vocabulary(differences.space, differences.codes)
    terms = [
        term
        for term, _ in zip(cover(words, rows, ~rows, max_order=4, purity=1), range(_MAX_PIECES), strict=False)
    ]
    masks = [words.mask(term) for term in terms]
    if not terms or (np.any(masks, axis=0) != rows).any():
        return []
    return list(zip(map(words.condition, terms), masks, strict=True))


def ranked(differences: Differences, findings: list[Finding], scatter: float | None = None) -> Shifts:
    """Findings in the order in which they explain most, each with the share it adds to those before it."""
    if not findings:
        return Shifts()
    left, gains = differences.values.copy(), {}
    columns: Floats = np.array(
        [each.condition.mask(differences.space, differences.codes) for each in findings], float
    )
    for _ in findings:
        norms = (columns**2).sum(axis=1)
        gain = (columns @ left) ** 2 / np.where(norms > 1e-9, norms, np.inf)
        best = max((at for at in range(len(findings)) if at not in gains), key=lambda at: gain[at])
        gains[best] = float(gain[best])
        if norms[best] > 1e-9:
            unit = columns[best] / np.sqrt(norms[best])
            left -= unit * (unit @ left)
            columns = columns - np.outer(columns @ unit, unit)
    noise = len(left) * (scatter or 0.0) ** 2 if differences.variance is None else differences.variance.sum()
    rest = max(0.0, float(left @ left - noise))
    total = (rest + sum(gains.values())) or 1.0
    order = sorted(gains, key=lambda at: -gains[at])
    return Shifts(tuple(replace(findings[at], share=gains[at] / total) for at in order), rest / total)
