"""Differences between versions that were measured on different configurations.

One model of both versions says what each run would have been in the other (Robinson's partialling-out). Where
the model is wrong it is wrong for both, which widens the intervals but does not pass for a change.
"""

from dataclasses import replace

import numpy as np

from perfluence.compare.changes.differences import Claim, Differences
from perfluence.compare.changes.shifts import ALPHA, FoundShifts, find_shifts
from perfluence.compare.finding import Finding
from perfluence.compare.pairing import Side
from perfluence.core.metric import Metric
from perfluence.core.types import Codes, Floats
from perfluence.regression.conditions.fit import find_effects
from perfluence.regression.conditions.vocabulary import Vocabulary
from perfluence.spaces.option import Option
from perfluence.spaces.space import Space
from perfluence.stats.estimates import Estimate

FEWEST = 10  # configurations of each version
_MAX_TERMS = 30
_OVERLAP = 0.1  # a part of the space counts if each version has at least this share of its runs


def unpaired_shifts(
    space: Space, metric: Metric, old: Side, new: Side, min_change: float | None
) -> FoundShifts | None:
    """None if the two versions' configurations are too unlike to tell the version from the options."""
    codes = np.concatenate([old.codes, new.codes])
    is_new = np.repeat([0.0, 1.0], [len(old.codes), len(new.codes)])
    chance = find_effects(Vocabulary(space, codes), is_new).predict(codes)
    shared = (chance > _OVERLAP) & (chance < 1 - _OVERLAP)
    if min(is_new[shared].sum(), (1 - is_new[shared]).sum()) < FEWEST:
        return None
    logarithmic = bool((old.mean > 0).all() and (new.mean > 0).all())
    means = np.concatenate([old.mean, new.mean])
    y = np.log(means) if logarithmic else means
    codes, is_new, chance, y = codes[shared], is_new[shared], chance[shared], y[shared]
    before, after, terms = _both_versions(space, codes, is_new, y)
    values = (y - before - chance * (after - before)) / (is_new - chance)
    base = np.exp(before) if logarithmic else before
    differences = Differences(space, metric, codes, values, base, logarithmic, None, np.zeros(len(y)))
    shifts = find_shifts(differences, min_change)
    findings = _confirmed(differences, shifts.findings, terms, is_new, y)
    return replace(shifts, findings=findings, unexplained=shifts.unexplained if findings else None)


def _both_versions(space: Space, codes: Codes, is_new: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
    """Each row's prediction in the old and the new version, and the columns of the terms that both share."""
    name = "version" + "'" * max(map(len, space.names), default=0)  # longer than any option's
    wider = replace(space, options=(*space.options, Option(name)))

    def under(version: Floats | int) -> Codes:
        return np.column_stack([codes, np.broadcast_to(version, len(y))]).astype(np.int32)

    fit = find_effects(
        Vocabulary(wider, under(is_new)), y, alpha=0.5, max_order=4, max_terms=min(_MAX_TERMS, len(y) // 4)
    )
    masks = [
        each.condition.mask(wider, under(0)) | each.condition.mask(wider, under(1)) for each in fit.effects
    ]
    return fit.predict(under(0)), fit.predict(under(1)), np.array([np.ones(len(y)), *masks], float)


def _confirmed(
    differences: Differences, findings: tuple[Finding, ...], shared: Floats, is_new: Floats, y: Floats
) -> tuple[Finding, ...]:
    """The findings that hold in one regression with the shared terms, under its wider intervals."""
    if not findings:
        return ()
    masks = np.array([each.condition.mask(differences.space, differences.codes) for each in findings])
    design = np.vstack([masks * is_new, masks, shared]).T
    solver = np.linalg.pinv(design, rcond=1e-10)
    residuals = y - design @ (solver @ y)
    leverage = np.minimum(np.einsum("ij,ji->i", design, solver), 0.9)
    degrees_of_freedom = len(y) - np.linalg.matrix_rank(design)
    noise = np.maximum((residuals / (1 - leverage)) ** 2, residuals @ residuals / max(degrees_of_freedom, 1))
    kept = []
    for finding, rows in zip(findings, masks, strict=True):
        contrast = solver[: len(masks)][masks[:, rows].all(axis=1)].sum(axis=0)
        size = Estimate(float(contrast @ y), float(np.sqrt(contrast**2 @ noise)), degrees_of_freedom)
        in_both = 2 <= is_new[rows].sum() <= rows.sum() - 2
        if in_both and abs(size.value) > size.margin(ALPHA / len(y)):
            sized = differences.finding(Claim(finding.condition, rows, size, finding.alternatives))
            kept.append(replace(sized, share=finding.share))
    return tuple(kept)
