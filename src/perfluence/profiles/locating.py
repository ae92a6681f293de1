"""In which functions each effect on the whole cost lies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from perfluence.core.types import Codes, Floats
from perfluence.data.profile import Function
from perfluence.learning.explanation import Explanation, Term
from perfluence.spaces.condition import Condition
from perfluence.spaces.factors import Factor, find_factors
from perfluence.spaces.space import Space
from perfluence.stats.estimates import t_quantile

# Smaller parts of an effect are not named.
_LEAST_PART = 0.1
# Exact counts show effects of a few instructions. Those below this share of the cost are left to the JSON.
_LEAST_EFFECT = 0.01
_ALPHA = 0.05
ROUNDING = 1e-9


@dataclass(frozen=True)
class Part:
    """How much of an effect lies in a function. Below 0, the function moves against the effect."""

    function: Function
    share: float
    low: float  # 95 % interval
    high: float


@dataclass(frozen=True)
class LocatedEffect:
    term: Term  # of the whole cost
    parts: tuple[Part, ...]  # the largest first
    is_notable: bool
    # For a whole option: the end that `term` is measured from, and the model's terms that lead from there.
    start: Condition | None = None
    steps: tuple[Term, ...] = ()


def is_notable(term: Term, model: Explanation, cost: float) -> bool:
    return abs(term.effect) >= _LEAST_EFFECT * (1.0 if model.relative else cost)


def without_redundant_terms(whole: Explanation, codes: Codes) -> Explanation:
    """An exact formula has a term for every value of a number, and together those repeat the base.

    They could be put down to any function, even a constant one. So the smallest becomes the others' reference.
    """
    if whole.relative or any(term.low != term.high for term in whole.terms):
        return whole
    columns: list[Floats] = [np.ones(len(codes))]
    kept = []
    for term in sorted(whole.terms, key=lambda term: (len(term.condition.options), -abs(term.effect))):
        mask = term.condition.mask(whole.space, codes)
        if np.linalg.matrix_rank(np.column_stack([*columns, mask])) > len(columns):
            columns.append(mask.astype(float))
            kept.append(term)
    if len(kept) == len(whole.terms):
        return whole
    design, values = np.column_stack(columns), whole.predict(codes)
    fitted = np.linalg.lstsq(design, values)[0]
    parts = fitted[1:] ** 2 * design[:, 1:].var(axis=0)
    base, *effects = (float(f"{size:.12g}") * (abs(size) > ROUNDING * np.ptp(values)) for size in fitted)
    terms = (
        replace(term, effect=float(size), low=float(size), high=float(size), share=float(part / parts.sum()))
        for term, size, part in zip(kept, effects, parts, strict=True)
        if size
    )
    return replace(whole, base=float(base), terms=tuple(sorted(terms, key=lambda term: -term.share)))


class Locator:
    """Fits every function to the whole's conditions. That is linear, so their effects add up to the whole's."""

    def __init__(
        self, whole: Explanation, codes: Codes, costs: Floats, functions: Sequence[Function]
    ) -> None:
        self._whole, self._codes, self._functions = whole, codes, functions
        masks = (term.condition.mask(whole.space, codes) for term in whole.terms)
        self._design = np.column_stack([np.ones(len(codes)), *masks])
        self._costs, self._totals = costs, costs.sum(axis=1, keepdims=True)
        # Errors are about proportional to the cost, so the costliest configurations must not decide alone.
        self._sizes = np.maximum(whole.predict(codes), self._totals.min())[:, None]
        self._freedom = max(len(codes) - self._design.shape[1], 1)

    def terms(self) -> Iterator[LocatedEffect]:
        for term, weights in zip(self._whole.terms, np.eye(self._design.shape[1])[1:], strict=True):
            yield LocatedEffect(term, self._parts(term, weights), self._is_notable(term))

    def options(self) -> Iterator[LocatedEffect]:
        """From end to end, each option whose terms come on top of each other: alone, none tells its size."""
        whole, space = self._whole, self._whole.space
        effects = np.array([0, *(np.log1p(t.effect) if whole.relative else t.effect for t in whole.terms)])
        for factor in find_factors(space, self._codes):
            own = np.array([False, *(set(t.condition.options) <= set(factor.options) for t in whole.terms)])
            design = self._design * own
            if design.sum(axis=1).max() < 2:
                continue
            levels = design @ effects
            start, end = levels.argmin(), levels.argmax()
            if factor.ordered:
                start, end = sorted((start, end), key=factor.levels(self._codes).__getitem__)
            weights = design[end] - design[start]
            values, sizes = (np.log(self._totals), 1.0) if whole.relative else (self._totals, self._sizes)
            margin = t_quantile(self._freedom) * self._contrast(weights, values, sizes)[1][0]
            size = weights @ effects + margin * np.array([0, -1, 1])
            value, low, high = (np.expm1(size) if whole.relative else size).tolist()
            steps = tuple(term for term, is_own in zip(whole.terms, own[1:], strict=True) if is_own)
            first, last = (_alike(space, factor, steps, self._codes[at]) for at in (start, end))
            term = Term(last, value, low, high, sum(step.share for step in steps))
            yield LocatedEffect(term, self._parts(term, weights), self._is_notable(term), first, steps)

    def _is_notable(self, term: Term) -> bool:
        return is_notable(term, self._whole, float(self._totals.min()))

    def _contrast(self, weights: Floats, values: Floats, sizes: Floats | float) -> tuple[Floats, Floats]:
        """For each column of `values`, a weighted sum of its coefficients, and the standard error of that."""
        design, values = self._design / sizes, values / sizes
        inverse = np.linalg.pinv(design)
        # Each row's own miss (HC3), since a function may vary greatly where it runs and not at all elsewhere.
        leverage = np.minimum((design * inverse.T).sum(axis=1), 0.99)[:, None]
        misses = (values - design @ (inverse @ values)) / (1 - leverage)
        return weights @ inverse @ values, np.sqrt((weights @ inverse) ** 2 @ misses**2)

    def _parts(self, term: Term, weights: Floats) -> tuple[Part, ...]:
        if self._whole.relative:
            # No sum fits a product, so the functions' shares are fitted, and the whole's factor scales them.
            holding = self._design[term.condition.mask(self._whole.space, self._codes)].mean(axis=0)
            effect, error = self._contrast(term.effect * holding + weights, self._costs / self._totals, 1.0)
        else:
            effect, error = self._contrast(weights, self._costs, self._sizes)
        along = effect * np.sign(term.effect)
        if (net := float(along.sum())) <= 0:
            return ()
        is_large = np.abs(along) >= _LEAST_PART * net
        # The test allows for every function that might have been named.
        tests = max(int((np.abs(along) + error >= _LEAST_PART * net).sum()), 1)
        is_shown = np.abs(along) > t_quantile(self._freedom, _ALPHA / 2 / tests) * error + ROUNDING * net
        # Where one function takes over from another, shares are of all that moved the effect's way.
        moved = max(net, float(along[is_shown & (along > 0)].sum()))
        share, margin = along / moved, t_quantile(self._freedom) * error / moved
        parts = (
            Part(self._functions[at], *(float(share[at] + side * margin[at]) for side in (0, -1, 1)))
            for at in np.flatnonzero(is_large & is_shown & (np.abs(share) >= _LEAST_PART)).tolist()
        )
        return tuple(sorted(parts, key=lambda part: -part.share))


def _alike(space: Space, factor: Factor, steps: Sequence[Term], row: Codes) -> Condition:
    """The values of an option, or the switches of a group, that meet the same steps as this row does."""
    rows = np.tile(row, (factor.size, 1))
    factor.put(rows[1:], np.arange(1, factor.size))
    meets = np.array([step.condition.mask(space, rows) for step in steps]).T
    same = np.flatnonzero((meets[1:] == meets[0]).all(axis=1)).tolist()
    if len(factor.options) == 1:
        option = space[factor.options[0]]
        return Condition.of({option.name: [option.values[at] for at in same] or [None]})
    return Condition.of({name: [0] for at, name in enumerate(factor.options) if at not in same})
