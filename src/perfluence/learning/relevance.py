"""What the sample shows about the options that the short model leaves out."""

from dataclasses import dataclass

import numpy as np

from perfluence.core.types import INACTIVE, Codes, Floats, Ints
from perfluence.learning.learners.short import FoundEffects
from perfluence.spaces import solve
from perfluence.spaces.factors import Factor, find_factors
from perfluence.spaces.option import Kind
from perfluence.spaces.space import Space
from perfluence.stats.estimates import t_quantile

# An option does not matter if its effect is shown to be below a fifth of the values' standard deviation,
# a bound that is kept between these shares of the typical value.
_MARGIN_SHARE = 0.2
_LEAST_MARGIN, _MOST_MARGIN = 0.02, 0.05
_ALPHA = 0.05
# A numeric option with more values is judged by this many ranges of them.
_MOST_LEVELS = 4


@dataclass(frozen=True)
class Relevance:
    margin: float  # on the short model's scale
    irrelevant: tuple[str, ...]  # their average effect is shown to be within the margin
    omitted: tuple[str, ...]  # shown to have an effect, though no term names them
    unknown: tuple[str, ...]


def judge(found: FoundEffects, named: set[str]) -> Relevance:
    examples, space = found.examples, found.examples.space
    typical = (
        1.0 if found.relative else float(np.median(np.abs(examples.values)) or np.abs(examples.values).mean())
    )
    margin = float(
        np.clip(_MARGIN_SHARE * found.response.std(), _LEAST_MARGIN * typical, _MOST_MARGIN * typical)
    )
    factors = [factor for factor in find_factors(space, examples.codes) if named.isdisjoint(factor.options)]
    test = _Test(found, margin, len(factors))
    skipped = _without_a_say(space, examples.codes, named)
    verdicts: dict[str, list[str]] = {"irrelevant": [], "omitted": [], "unknown": []}
    for factor in factors:
        verdict = test.verdict(_levels(space, examples.codes, factor))
        for name in factor.options:
            if name not in skipped:
                covered = verdict == "omitted" or _is_covered(space, examples.codes, name)
                verdicts[verdict if covered else "unknown"].append(name)
    return Relevance(margin, **{verdict: tuple(names) for verdict, names in verdicts.items()})


def _without_a_say(space: Space, codes: Codes, named: set[str]) -> set[str]:
    """Options that cannot vary, and parents whose value follows from a group that the terms name."""
    fixed = {option.name for option in space.options if len(option.values) == 1 and not space.inferred}
    constant = (codes == codes[:1]).all(axis=0)
    fixed.update(
        name
        for name, absent in zip(space.names, constant & (codes[0] == INACTIVE), strict=True)
        if absent and space[name].when is None
    )
    if space.rules and constant.any() and (solver := solve.Solver(space)).satisfiable():
        fixed.update(
            name for name in (*solver.core(), *solver.dead()) if name in space and constant[space.index(name)]
        )
    return fixed | {
        group.parent for group in space.groups if group.parent and named.intersection(group.members)
    }


def _is_covered(space: Space, codes: Codes, name: str) -> bool:
    """Whether the sample has every value of the option, or for a numeric one most of its range."""
    option, column = space[name], codes[:, space.index(name)]
    seen = np.unique(column[column != INACTIVE])
    if len(seen) > 1 and option.kind is Kind.NUMBER:
        return bool(seen[-1] - seen[0] >= 0.8 * (len(option.values) - 1))
    return len(seen) == len(option.values) > 1


def _levels(space: Space, codes: Codes, factor: Factor) -> Ints:
    """Each row's level, counted from 0, or INACTIVE."""
    columns = codes[:, [space.index(name) for name in factor.options]]
    level = (
        columns[:, 0]
        if len(factor.options) == 1
        else np.where((columns == 1).any(axis=1), 1 + (columns == 1).argmax(axis=1), 0)
    )
    seen = np.unique(level[level != INACTIVE])
    rank = np.searchsorted(seen, level)
    if len(seen) > _MOST_LEVELS and (factor.numbers or space[factor.options[0]].kind is Kind.NUMBER):
        rank = rank * _MOST_LEVELS // len(seen)
    return np.where(level == INACTIVE, INACTIVE, rank).astype(np.int64)


class _Test:
    """Adds one factor at a time to the short model, and bounds the differences between its levels."""

    def __init__(self, found: FoundEffects, margin: float, tests: int) -> None:
        space, codes = found.examples.space, found.examples.codes
        self._margin, self._tests = margin, tests
        self._design = np.column_stack(
            [np.ones(len(codes)), *(effect.condition.mask(space, codes) for effect in found.fit.effects)]
        )
        self._response = found.response

    def verdict(self, level: Ints) -> str:
        count = int(level.max()) + 1
        if not 2 <= count <= len(level) // 2:
            return "unknown"
        # Where the option is inactive it has no effect, and those rows get a base of their own.
        known = np.column_stack([self._design, level == INACTIVE])
        own = 1.0 * (level[:, None] == np.arange(1, count))
        both = np.column_stack([own, self._response])
        fitted, _, rank, _ = np.linalg.lstsq(known, both)
        left: Floats = both - known @ fitted
        own, residuals = left[:, :-1], left[:, -1]
        degrees_of_freedom = len(level) - rank - (count - 1)
        if degrees_of_freedom < 2 or np.linalg.eigvalsh(own.T @ own)[0] < 1e-8:
            return "unknown"
        inverse = np.linalg.inv(own.T @ own)
        effects = inverse @ own.T @ residuals
        covariance = np.pad(inverse * ((residuals - own @ effects) ** 2).sum() / degrees_of_freedom, (1, 0))
        effects = np.append(0.0, effects)
        differences = np.abs(effects[:, None] - effects)
        errors = np.sqrt(
            np.maximum(covariance.diagonal()[:, None] + covariance.diagonal() - 2 * covariance, 0)
        )
        if (differences + t_quantile(degrees_of_freedom, _ALPHA) * errors <= self._margin).all():
            return "irrelevant"
        tail = _ALPHA / (self._tests * count * (count - 1))
        return "omitted" if (differences > t_quantile(degrees_of_freedom, tail) * errors).any() else "unknown"
