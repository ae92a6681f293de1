"""The default method: a sparse model of the differences, told as findings that a user can check."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from perfluence.compare.changes.claims import joined, total_effects
from perfluence.compare.changes.configurations import directions
from perfluence.compare.changes.differences import Claim, Differences
from perfluence.compare.changes.patches import is_patchy, patches
from perfluence.compare.finding import Finding
from perfluence.compare.noise import comparable
from perfluence.compare.pairing import Matched
from perfluence.core.types import Floats
from perfluence.regression.conditions.fit import find_effects
from perfluence.regression.conditions.vocabulary import vocabulary_of
from perfluence.stats.estimates import MAD_TO_SIGMA

# A history has many pairs and workloads, so each gets a small chance of a false alarm.
ALPHA = 0.01
_MAX_TERMS = 8
_FEW_ROWS = 3
_PATCH_PURITY = 0.95  # patches may leave gaps where a configuration was too noisy to tell
_QUIET_FLOOR = 0.5  # times the median variance; quieter rows would otherwise be findings on their own
_FEWEST_SINGLE_RUNS = 6  # configurations whose scatter can stand in for repeated runs


@dataclass(frozen=True)
class FoundShifts:
    findings: tuple[Finding, ...] = ()
    unexplained: float | None = None
    scatter: float | None = None  # standard deviation of what the model leaves; None with too few rows


def find_shifts(
    differences: Differences,
    min_change: float | None,
    matched: Matched | None = None,
    settled: Callable[[list[Finding]], list[Finding]] = list,
) -> FoundShifts:
    """Given the measurements behind the differences, findings go beyond the model where it fits badly.

    `settled` has the last word on the findings, before they are ranked.
    """
    values, variance = differences.values, differences.variance
    if not values.any():
        return FoundShifts(scatter=0.0)
    if variance is not None:
        variance = np.maximum(variance, _QUIET_FLOOR * np.median(variance))
    vocabulary, least = vocabulary_of(differences.space, differences.codes), differences.least(min_change)
    fit = find_effects(vocabulary, values, variance, alpha=ALPHA, max_terms=_MAX_TERMS, intercept=False)
    residuals = values - fit.predict(differences.codes)
    if matched is not None and is_patchy(differences, residuals, least):
        rows = comparable(matched)[0]
        if not rows.all():
            vocabulary = vocabulary_of(
                matched.space, np.concatenate([differences.codes, matched.codes[~rows]])
            )
        claims = patches(vocabulary, differences, directions(matched, 0.0)[rows] != 0, fit, least)
        claims = joined(vocabulary, differences, claims, _PATCH_PURITY)
    else:
        claims = [
            claim for claim in total_effects(vocabulary, fit, least) if not _is_fluke(differences, claim)
        ]
        claims = joined(vocabulary, differences, claims, purity=1.0)
    scatter = _scatter(residuals, len(fit.effects))
    findings = settled([differences.finding(claim) for claim in claims])
    return replace(_ranked(differences, findings, scatter), scatter=scatter)


def _is_fluke(differences: Differences, claim: Claim) -> bool:
    """The search takes variances as known. For a few rows they rest on few runs, so Student's t must agree."""
    count = int(claim.rows.sum())
    if differences.variance is None or count > _FEW_ROWS:
        return False
    tail = ALPHA / 2 / math.comb(len(claim.rows), min(count, 2))
    return abs(claim.size.value) <= differences.by_noise(claim.rows).margin(tail)


def _scatter(residuals: Floats, terms: int) -> float | None:
    degrees_of_freedom = len(residuals) - terms
    if degrees_of_freedom >= _FEWEST_SINGLE_RUNS:
        return MAD_TO_SIGMA * float(np.median(np.abs(residuals)))
    # So few rows show their noise only if an effect stands far out of it.
    return float(np.sqrt(residuals @ residuals / max(degrees_of_freedom, 1))) if terms else None


def _ranked(differences: Differences, findings: list[Finding], scatter: float | None) -> FoundShifts:
    """Findings in the order in which they explain most, each with the share it adds to those before it."""
    if not findings:
        return FoundShifts()
    left, gains = differences.values.copy(), {}
    columns: Floats = np.array([each.mask(differences.space, differences.codes) for each in findings], float)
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
    return FoundShifts(tuple(replace(findings[at], share=gains[at] / total) for at in order), rest / total)
