"""One view through the versions: its levels, the default configuration, and the ranks of its terms."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from perfluence.compare.changes.result import Changes
from perfluence.core.metric import Metric
from perfluence.core.types import Codes, Floats
from perfluence.data.dataset import Cells, Dataset, pool
from perfluence.learning.explanation import Explanation
from perfluence.reporting.analysis.result import Rank, RankedTerm, Trend, View
from perfluence.spaces.condition import Condition
from perfluence.stats.estimates import Estimate, Interval
from perfluence.stats.ratios import as_change

_MOST_RANKED = 6
# The conditions of so many of the largest changes join the terms, since they may have mattered only for a while.
_MOST_FROM_CHANGES = 3


def with_history(view: View, data: Dataset, defaults: Mapping[int, Codes], changes: Changes | None) -> View:
    """`defaults` has the default configuration of each version that has one."""
    data = data.select(workload=view.workload)
    cells = pool(data, view.metric.name)
    view = replace(view, trend=_trend(data, cells, view.metric, defaults))
    if not (view.learned and view.learned.explanation.beats_guessing and changes):
        return view
    changed = [each.condition for each in changes.traces if each.workload == view.workload]
    return replace(view, ranked_terms=_ranked_terms(data, cells, view.learned.explanation, changed))


def _trend(data: Dataset, cells: Cells, metric: Metric, defaults: Mapping[int, Codes]) -> Trend | None:
    """To keep the levels comparable, only configurations that every version has count."""
    values = np.full((len(data.distinct[0]), len(data.versions)), np.nan)
    values[cells.configuration, cells.version] = cells.mean
    measured = np.isfinite(values).any(axis=0)
    common = values[np.isfinite(values[:, measured]).all(axis=1)]
    default = [_level(cells, version, defaults.get(version)) for version in range(len(data.versions))]
    if measured.sum() < 2 or not (len(common) or any(default)):
        return None
    low, median, high = (
        np.quantile(common, [0, 0.5, 1], axis=0) if len(common) else np.full((3, len(default)), np.nan)
    )
    best, worst = (high, low) if metric.higher_is_better else (low, high)
    return Trend(len(common), best, median, worst, default if any(default) else ())


def _level(cells: Cells, version: int, codes: Codes | None) -> Interval | None:
    if codes is None:
        return None
    rows = np.flatnonzero((cells.version == version) & (cells.count > 0))
    for row in rows[(cells.codes[rows] == codes).all(axis=1)]:
        runs = int(cells.count[row])
        return Estimate(
            float(cells.mean[row]), float(cells.deviation[row]) / math.sqrt(runs), runs - 1
        ).interval()
    return None


def _ranked_terms(
    data: Dataset, cells: Cells, model: Explanation, changed: Sequence[Condition]
) -> list[RankedTerm]:
    """The terms are not searched for again: each version only sizes them, by least squares."""
    usable = cells.mean > 0 if model.relative else np.isfinite(cells.mean)
    codes, version = cells.codes[usable], cells.version[usable]
    values = np.log(cells.mean[usable]) if model.relative else cells.mean[usable]
    conditions = [term.condition for term in model.terms]
    design = np.column_stack([np.ones(len(codes)), *(each.mask(data.space, codes) for each in conditions)])
    for condition in changed[:_MOST_FROM_CHANGES]:
        wider = np.column_stack([design, condition.mask(data.space, codes)])
        if np.linalg.matrix_rank(wider.T @ wider) == wider.shape[1]:
            conditions, design = [*conditions, condition], wider
    if len(conditions) < 2:
        return []
    # Versions × terms × (effect, low, high).
    effects = np.array(
        [_effects(design[version == at], values[version == at]) for at in range(len(data.versions))]
    )
    known = np.isfinite(effects[..., 0])
    sizes = np.where(known, np.abs(effects[..., 0]), -1.0)
    kept = [at for at in np.argsort(-sizes.max(axis=0), kind="stable") if known[:, at].any()][:_MOST_RANKED]
    with_ranks = np.flatnonzero(known.any(axis=1))
    if len(kept) < 2 or len(with_ranks) < 2:
        return []
    kept.sort(key=lambda at: -sizes[with_ranks[-1], at])
    ranks = [_ranks(own[kept], model.relative) for own in effects]
    return [RankedTerm(conditions[term], [own[at] for own in ranks]) for at, term in enumerate(kept)]


def _effects(design: Floats, values: Floats) -> Floats:
    """Each column's coefficient but the first's, with its 95 % interval. NaN where the rows cannot tell it."""
    gram = design.T @ design
    inverse = np.linalg.pinv(gram, rcond=1e-10, hermitian=True)
    projection = (inverse @ gram).diagonal()
    degrees_of_freedom = len(values) - round(projection.sum())
    if degrees_of_freedom < 1:
        return np.full((design.shape[1] - 1, 3), np.nan)
    coefficients = inverse @ design.T @ values
    scatter = math.sqrt(((values - design @ coefficients) ** 2).sum() / degrees_of_freedom)
    margins = Estimate(0.0, scatter, degrees_of_freedom).margin() * np.sqrt(inverse.diagonal().clip(0))
    ends = np.column_stack([coefficients, coefficients - margins, coefficients + margins])
    return np.where(np.isclose(projection, 1)[:, None], ends, np.nan)[1:]


def _ranks(effects: Floats, relative: bool) -> list[Rank | None]:
    sizes, margins = np.abs(effects[:, 0]), effects[:, 2] - effects[:, 0]
    known = np.isfinite(sizes)
    places = np.argsort(np.argsort(np.where(known, -sizes, np.inf), kind="stable"))
    clearly_above = (sizes - margins)[:, None] > sizes + margins
    return [
        Rank(
            int(places[at]) + 1,
            1 + int(clearly_above[:, at].sum()),
            int(known.sum() - clearly_above[at].sum()),
            Interval(*ends).mapped(as_change if relative else float),
        )
        if known[at]
        else None
        for at, ends in enumerate(effects.tolist())
    ]
