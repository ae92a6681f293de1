"""Stepwise search for the terms of a weighted least-squares model, with a penalty for the multiple testing."""

import itertools
import math
from collections.abc import Iterable, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from perfluence.core.deadline import checkpoint
from perfluence.core.types import Bools, Floats, Ints
from perfluence.regression.conditions.vocabulary import Conjunction, Vocabulary

_SCREENED_ROWS = 1200  # candidates are ranked on at most this many rows, and the best then fitted on all
# Parents × atoms × rows × model size² in one ranking: the first terms get the widest search.
_SCREEN_BUDGET = 2e7
_BEAM = 16  # terms of one length that are extended to the next
_FITTED = 3  # best-ranked candidates that get a full fit
_DEPENDENT = 1e-7  # a column with less than this share of its norm outside the model adds nothing
_LOOK_AHEAD_SHARE = 0.2  # a term that explains this much may be hidden only by others as large
_LOOK_AHEAD = 3
_RESCREEN_PAIRS_UP_TO = 3  # terms; in larger models, pairs are only merged by their form
_PASSES = 3
_CACHED_NUMBERS = 2_000_000  # residuals kept of earlier fits


class LeastSquaresFit(NamedTuple):
    terms: tuple[Conjunction, ...]
    coefficients: Floats  # the intercept first, if there is one
    gram: Floats
    residuals: Floats
    rss: float
    penalty: float


class StepwiseSearch:
    """Searches under fixed weights, whose scale counts as known from `prior_degrees_of_freedom` observations."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        y: Floats,
        *,
        intercept: bool,
        alpha: float,
        max_order: int,
        prior_degrees_of_freedom: float,
    ) -> None:
        self.vocabulary, self.y, self.intercept = vocabulary, y, intercept
        self.alpha, self.max_order, self.prior_degrees_of_freedom = alpha, max_order, prior_degrees_of_freedom
        self._penalties: dict[Conjunction, float] = {}
        self._costs_of_extending: dict[Conjunction, float] = {}
        self._basic: list[int] = vocabulary.basic.tolist()
        self._rows = np.arange(min(len(y), _SCREENED_ROWS), dtype=np.int64)
        self._atoms = vocabulary.matrix(self._rows).astype(float)
        self._multiplicity = np.ones(len(self._rows))
        self.weigh(np.ones(len(y)))

    def weigh(self, weights: Floats) -> None:
        self.weights = weights
        self._fits: dict[tuple[Conjunction, ...], LeastSquaresFit | None] = {}
        self._ranks: dict[tuple[frozenset[Conjunction], Conjunction | None, int], list[Conjunction]] = {}
        # Rounding must not count as something left to explain.
        self._rss_floor = self.prior_degrees_of_freedom + 1e-18 * float(weights @ self.y**2) + 1e-300

    def design(self, terms: Sequence[Conjunction]) -> Floats:
        """Columns × rows."""
        return self.vocabulary.masks([(), *terms] if self.intercept else terms).astype(float)

    def fit(self, terms: Iterable[Conjunction]) -> LeastSquaresFit | None:
        """None if a term is a combination of the others."""
        chosen = tuple(terms)
        if chosen not in self._fits:
            if len(self._fits) * len(self.y) > _CACHED_NUMBERS:
                self._fits.clear()
            self._fits[chosen] = self._solve(chosen)
        return self._fits[chosen]

    def _solve(self, chosen: tuple[Conjunction, ...]) -> LeastSquaresFit | None:
        if len(set(chosen)) < len(chosen) or (self.intercept and () in chosen):
            return None
        design = self.design(chosen)
        weighted = design * self.weights
        gram = weighted @ design.T
        coefficients = _solution(gram, weighted @ self.y)
        if coefficients is None:
            return None
        residuals = self.y - coefficients @ design
        rss = float(self.weights @ residuals**2)
        return LeastSquaresFit(chosen, coefficients, gram, residuals, rss, sum(map(self._penalty, chosen)))

    def _penalty(self, term: Conjunction) -> float:
        """The squared z-score that is significant at the term's share of alpha (weighted Bonferroni)."""
        if term not in self._penalties:
            tail = max(self.alpha * math.exp(-self.vocabulary.cost(term)) / 2, 1e-300)
            self._penalties[term] = NormalDist().inv_cdf(tail) ** 2
        return self._penalties[term]

    def _degrees_of_freedom(self, columns: int) -> float:
        """A drop in the residual sum is a squared z-score by Wallace's approximation of Student's t with these."""
        return max(len(self.y) - columns + self.prior_degrees_of_freedom - 0.5, 0.0)

    def advantage(self, new: LeastSquaresFit, old: LeastSquaresFit) -> float:
        degrees_of_freedom = self._degrees_of_freedom(max(len(new.coefficients), len(old.coefficients)))
        evidence = degrees_of_freedom * float(
            np.log((old.rss + self._rss_floor) / (new.rss + self._rss_floor))
        )
        if self.prior_degrees_of_freedom:  # residuals below the stated noise are luck
            evidence = min(evidence, old.rss - new.rss, key=abs)
        return evidence - new.penalty + old.penalty

    def _evidence(self, model: LeastSquaresFit, rss: Floats) -> Floats:
        """As in `advantage`, for the residual sums of many models that have one more term."""
        evidence = np.log((model.rss + self._rss_floor) / (rss + self._rss_floor))
        evidence *= self._degrees_of_freedom(len(model.coefficients) + 1)
        return np.asarray(
            np.minimum(evidence, model.rss - rss) if self.prior_degrees_of_freedom else evidence
        )

    def improve(self, model: LeastSquaresFit, max_terms: int) -> LeastSquaresFit:
        for _ in range(_PASSES):
            grown = self._grow(model, max_terms)
            model = self._shorten_pairs(self._merge(self._revise(grown)))
            if model is grown:
                break
        return model

    def _grow(self, model: LeastSquaresFit, max_terms: int) -> LeastSquaresFit:
        best = model
        while len(model.terms) < max_terms and len(model.terms) - len(best.terms) < _LOOK_AHEAD:
            larger = self._best_with(model, self.rank(model))
            if larger is None:
                break
            if self.advantage(larger, best) > 0:
                best = larger
            elif larger.rss >= (1 - _LOOK_AHEAD_SHARE) * model.rss:
                break
            model = larger
        return best

    def _revise(self, model: LeastSquaresFit) -> LeastSquaresFit:
        """Drop each term, or replace it by a neighbour, if that is better."""
        for term in model.terms:
            without = self.fit(other for other in model.terms if other != term)
            if without is None:
                continue
            # With the term put back it is the same model, which needs no new fit.
            neighbours = self.rank(without, near=term)
            fits = [model if other == term else self.fit([*without.terms, other]) for other in neighbours]
            for rival in (self._best_of(without, fits), without):
                if rival is not None and self.advantage(rival, model) > 1e-6:
                    model = rival
        return model

    def _merge(self, model: LeastSquaresFit) -> LeastSquaresFit:
        """Replace two terms by one, so that a change under "A off" is not a global one plus its opposite."""
        for first, second in itertools.combinations(model.terms, 2):
            if first not in model.terms or second not in model.terms:
                continue
            proposals = list(self.vocabulary.merged(first, second))
            rescreen = len(model.terms) <= _RESCREEN_PAIRS_UP_TO
            if not proposals and not rescreen:
                continue
            without = self.fit(term for term in model.terms if term not in (first, second))
            if without is not None:
                rival = self._best_with(without, proposals + (self.rank(without) if rescreen else []))
                if rival is not None and self.advantage(rival, model) > 1e-6:
                    model = rival
        return model

    def _shorten_pairs(self, model: LeastSquaresFit) -> LeastSquaresFit:
        """Shorten two terms at once. Changes that cancel where both hold look like "A, not B" and "B, not A"."""
        for pair in () if self.intercept else itertools.combinations(model.terms, 2):
            first, second = ({self.vocabulary.atoms[atom].variable for atom in term} for term in pair)
            if len(first & second) < 2 or not set(pair) <= set(model.terms):
                continue
            others = [term for term in model.terms if term not in pair]
            for shorter in itertools.product(*(itertools.combinations(term, len(term) - 1) for term in pair)):
                rival = self.fit([*others, *shorter])
                if rival is not None and self.advantage(rival, model) > 1e-6:
                    model = rival
        return model

    def _best_with(self, model: LeastSquaresFit, candidates: Iterable[Conjunction]) -> LeastSquaresFit | None:
        return self._best_of(model, (self.fit([*model.terms, term]) for term in candidates))

    def _best_of(
        self, model: LeastSquaresFit, fits: Iterable[LeastSquaresFit | None]
    ) -> LeastSquaresFit | None:
        return max(filter(None, fits), key=lambda fit: self.advantage(fit, model), default=None)

    def rank(
        self, model: LeastSquaresFit, *, near: Conjunction | None = None, count: int = _FITTED
    ) -> list[Conjunction]:
        """The most promising terms to add: of all, or of those that differ from `near` by one atom."""
        key = frozenset(model.terms), near, count
        if key not in self._ranks:
            self._ranks[key] = self._rank(model, near, count)
        return self._ranks[key]

    def _rank(self, model: LeastSquaresFit, near: Conjunction | None, count: int) -> list[Conjunction]:
        probes = self._probes(model)
        scored: list[tuple[float, Conjunction]] = []
        if near is not None:
            shorter = [near[:at] + near[at + 1 :] for at in range(len(near))]
            parents = [*shorter, near] if len(near) < self.max_order else shorter
            scored = self._extend(model, probes, parents, 2 * count)
            return list(dict.fromkeys([*(term for _, term in scored[:count]), *shorter]))
        parents = [()]
        for order in range(1, self.max_order + 1):
            width = max(_BEAM, int(_SCREEN_BUDGET / max(self._atoms.size, 1) / len(probes) ** 2))
            found = self._extend(
                model, probes, parents, count if order == self.max_order else width if order == 1 else _BEAM
            )
            scored += found[:count]
            inherited = [term for term in model.terms if len(term) == order]
            parents = list(dict.fromkeys([*(term for _, term in found), *inherited]))
        best = list(dict.fromkeys(term for _, term in sorted(scored, reverse=True)))[:count]
        return best if self.intercept or () in model.terms else [*best, ()]

    def _probes(self, model: LeastSquaresFit) -> Floats:
        """Vectors whose products with a column give its norm, its fit, and its overlap with the model."""
        if len(self.y) > _SCREENED_ROWS:
            self._rows, self._multiplicity = _screening_rows(self.weights * model.residuals**2)
            self._atoms = self.vocabulary.matrix(self._rows).astype(float)
        root = np.sqrt(self.weights[self._rows] * self._multiplicity)
        basis = _orthonormal(root * self._masks([(), *model.terms] if self.intercept else model.terms))
        residuals = model.residuals[self._rows] * root
        return np.asarray(np.concatenate([[root, residuals - (basis @ residuals) @ basis], basis]) * root)

    def _masks(self, terms: Sequence[Conjunction]) -> Bools:
        return self.vocabulary.masks(terms, self._rows if len(self.y) > _SCREENED_ROWS else None)

    def _extend(
        self, model: LeastSquaresFit, probes: Floats, parents: Sequence[Conjunction], count: int
    ) -> list[tuple[float, Conjunction]]:
        """The best conjunctions of a parent and one more atom, with their approximate advantage."""
        checkpoint()
        if not parents or not len(self._atoms):
            return []
        masks = self._masks(parents).astype(float)
        stacked = (probes[:, None, :] * masks).reshape(-1, len(self._rows))
        sums = (stacked @ self._atoms.T).reshape(len(probes), len(parents), -1)
        np.square(sums[1:], out=sums[1:])
        outside = sums[0] - sums[2:].sum(axis=0)
        useless = outside <= _DEPENDENT * sums[0]
        # An atom that removes none of its parent's rows only makes it longer.
        useless |= sums[0] >= (1 - 1e-13) * (masks @ probes[0])[:, None]
        outside[useless] = np.inf
        gain = np.minimum(sums[1] / outside, (1 - 1e-9) * model.rss)
        cost = np.add.outer([*map(self._cost_of_extending, parents)], self.vocabulary.basic_costs)
        loss = 2 * cost - self._evidence(model, model.rss - gain)
        loss[useless] = np.inf
        return self._distinct(loss.ravel(), parents, count)

    def _cost_of_extending(self, parent: Conjunction) -> float:
        if parent not in self._costs_of_extending:
            order_cost = self.vocabulary.order_cost(len(parent) + 1)
            self._costs_of_extending[parent] = order_cost + self.vocabulary.atoms_cost(parent)
        return self._costs_of_extending[parent]

    def _distinct(
        self, loss: Floats, parents: Sequence[Conjunction], count: int
    ) -> list[tuple[float, Conjunction]]:
        """`loss` is minus the advantage of each parent with each basic atom."""
        most = 3 * count
        top = loss.argpartition(most)[:most] if len(loss) > most else np.arange(len(loss))
        losses, basic = loss[top], self._basic
        found: dict[Conjunction, float] = {}
        for _, at, value in sorted(zip(losses.round(7).tolist(), top.tolist(), losses.tolist(), strict=True)):
            if value == math.inf or len(found) == count:
                break
            parent, more = parents[at // len(basic)], basic[at % len(basic)]
            if (term := self.vocabulary.term((*parent, more)) if parent else (more,)) is not None:
                found.setdefault(term, -value)
        return [(value, term) for term, value in found.items()]


# The next two call LAPACK directly: on matrices this small, NumPy's checks take longer than the arithmetic.


def _solution(gram: Floats, moments: Floats) -> Floats | None:
    """Of the normal equations. None if a column is a combination of the others."""
    if not len(gram):
        return moments
    factor, failed = lapack.dpotrf(gram, lower=True, clean=False)
    pivots = zip(factor.diagonal().tolist(), gram.diagonal().tolist(), strict=True)
    if failed or any(pivot * pivot <= 1e-11 * norm for pivot, norm in pivots):
        return None
    return np.asarray(lapack.dgesv(gram, moments)[2])


def _orthonormal(design: Floats) -> Floats:
    """Rows that span the same as the design's."""
    if not len(design):
        return design
    values, vectors, _ = lapack.dsyevd(design @ design.T, lower=True)
    kept = values > 1e-12 * max(values[-1], 0.0)
    return np.asarray((vectors[:, kept] / np.sqrt(values[kept])).T @ design)


def _screening_rows(misfit: Floats) -> tuple[Ints, Floats]:
    """The worst-fitted rows and an even spread of the others, with how many rows each stands for."""
    worst = _SCREENED_ROWS // 4
    spread = _SCREENED_ROWS - worst
    is_worst = np.zeros(len(misfit), bool)
    is_worst[np.argpartition(-misfit, worst)[:worst]] = True
    others = np.flatnonzero(~is_worst)
    rows = np.concatenate([np.flatnonzero(is_worst), spread_over(others, spread)])
    return rows, np.concatenate([np.ones(worst), np.full(spread, len(others) / spread)])


def spread_over(rows: Ints, count: int) -> Ints:
    """So many of the rows. Golden-ratio steps do not fall in with the periods of an enumerated space."""
    places = np.arange(count) * (math.sqrt(5) - 1) / 2 % 1 * len(rows)
    return np.asarray(rows[places.astype(np.int64)])
