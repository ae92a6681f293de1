"""Which configurations to try next. `tune`, `suggest` and `Tuner` all ask a `Search`, and tell its ledger."""

from collections.abc import Callable, Iterable

import numpy as np
from scipy.special import logsumexp

from perfluence.core.deadline import is_over
from perfluence.core.types import Codes, Floats
from perfluence.learning.model import one_thread
from perfluence.regression.gaussian_process.shapes import Shapes
from perfluence.sampling.informative import pick_informative
from perfluence.spaces import solve
from perfluence.spaces.rows import new_rows
from perfluence.stats.fronts import pareto_front
from perfluence.tuning.acquisition import log_expected_area, log_expected_improvement
from perfluence.tuning.ledger import Ledger
from perfluence.tuning.models import Models
from perfluence.tuning.moves import Moves

_POOL, _SPREAD_AMONG = 1000, 300
# Before a model is asked, so many configurations are spread out: more with more decisions.
_LEAST_SPREAD, _MOST_SPREAD, _DECISIONS_PER_SPREAD = 4, 12, 4
# Candidates are made from the best configurations, and then in rounds from the most promising candidates.
_CENTRES, _CANDIDATES, _ROUNDS, _PARENTS = 2, 200, 3, 6
# The share of the picks that must be leaps. Left to itself, the model settles on the first plateau.
_LEAPS = 0.25
# Under noise, an effect shows only over many runs. So this share of the picks also varies what seems not to matter.
_SHAKES, _SHAKEN = 0.5, 10
# With fewer new candidates, the rules are tight or the space is small, and the pool joins them.
_FEW = 60
# With so many results for each decision and no noise, this share of the picks asks the model of finer detail.
_RESULTS_FOR_DETAIL, _IN_DETAIL = 2.2, 0.8
# Defaults that someone chose are mostly good, so the first configurations keep this share of them for sure.
_KEPT_DEFAULTS = 0.4
_MOST_PENDING = 100
# Failed runs never lower the expected improvement, so this penalty puts what is likely to fail last.
_LAST_RESORT = 1e9

# What a row's changes add to its loss.
Surcharge = Callable[[Codes], Floats]
# How much each candidate promises, from its codes and its columns. The columns of those pending follow.
_Promise = Callable[[Codes, Floats], Floats]


class Search:
    def __init__(
        self, ledger: Ledger, default: Codes, rng: np.random.Generator, starts: Iterable[Codes] = ()
    ) -> None:
        """The rows of `starts` are tried next after the default."""
        self._first = np.vstack([default, *starts])
        self.ledger, self._rng, space = ledger, rng, ledger.goal.space
        self._pool = solve.even_pool(space, _POOL, rng)
        shapes = Shapes(space, np.vstack([self._pool, default, ledger.rows]))
        self.models = Models(ledger, shapes, rng)
        self.moves = Moves(space, shapes.factors, self._pool, default, rng)
        self.spread = min(_LEAST_SPREAD + len(shapes.factors) // _DECISIONS_PER_SPREAD, _MOST_SPREAD)

    @property
    def has_model(self) -> bool:
        ledger = self.ledger
        measured = (entry for entry in ledger.entries if entry.evaluations)
        values = {tuple(ledger.loss(entry, metric) for metric in ledger.goal.metrics) for entry in measured}
        return len(values) > 1 and bool(self.models.shapes.factors)

    @one_thread()
    def ask(self, count: int, pending: Codes | None = None, surcharge: Surcharge | None = None) -> Codes:
        """Rows that are neither known nor `pending`; fewer than `count` only if no more are left."""
        pending = self._pool[:0] if pending is None else pending
        rows = np.vstack([pending, self.untried(self._first, pending)[:count]])
        while (missing := len(pending) + count - len(rows)) > 0:
            known = np.vstack([self.ledger.rows, rows])
            if not self.has_model or len(known) <= self.spread:
                new = self._far_apart(
                    min(missing, self.spread + 1 - len(known)) if self.has_model else missing, rows
                )
            else:
                new = self._most_promising(rows, surcharge)
            if not len(new):
                break
            rows = np.vstack([rows, new])
        return rows[len(pending) :]

    def untried(self, codes: Codes, *besides: Codes) -> Codes:
        return codes[new_rows(codes, np.vstack([self.ledger.rows, *besides]))]

    def _far_apart(self, count: int, pending: Codes) -> Codes:
        space, pool = self.ledger.goal.space, self._fresh_pool(pending, count + _SPREAD_AMONG)
        if 2 * sum(option.default_stated for option in space.options) > len(space.options):
            nearer = self.moves.toward_default(pool, _KEPT_DEFAULTS)
            pool = self.untried(np.vstack([nearer, pool]), pending)[: len(pool)]
        known = np.vstack([self.ledger.rows, pending])
        return pool[:count] if is_over() else pool[pick_informative(space, pool, count, known)]

    def _fresh_pool(self, besides: Codes, count: int) -> Codes:
        fresh = self.untried(self._pool, besides)
        if not len(fresh) and len(self._pool) >= _POOL:
            self._pool = solve.even_pool(self.ledger.goal.space, 2 * len(self._pool), self._rng)
            return self._fresh_pool(besides, count)
        return fresh[:count]

    def _most_promising(self, pending: Codes, surcharge: Surcharge | None) -> Codes:
        models, moves, waiting = self.models, self.moves, pending[-_MOST_PENDING:]
        centres, promise = (
            self._for_front()
            if self.ledger.goal.second
            else self._for_best(surcharge, has_pending=len(pending) > 0)
        )
        relevance = np.sum(
            [models.loss(each).posterior.relevance for each in self.ledger.goal.metrics], axis=0
        )

        def scores(codes: Codes) -> Floats:
            rows = models.shapes.matrix(np.vstack([codes, waiting]))
            runs = models.chance_to_run(rows[: len(codes)])
            chance = runs * models.chance_to_qualify(codes, rows[: len(codes)])
            return np.asarray(promise(codes, rows) + np.log(chance + 1e-12) - _LAST_RESORT * (runs < 0.5))

        must_leap = surcharge is None and self._rng.random() < _LEAPS
        codes = self.untried(moves.leaps(centres, relevance, _CANDIDATES), pending)
        if not (must_leap := must_leap and len(codes) >= _FEW):
            codes = self.untried(
                np.vstack([codes, moves.around(centres, centres, relevance, _CANDIDATES)]), pending
            )
        if len(codes) < _FEW:
            codes = np.vstack([codes, self._fresh_pool(np.vstack([pending, codes]), _POOL)])
        if not len(codes):
            return codes
        score = scores(codes)
        for _ in range(0 if must_leap or is_over() else _ROUNDS):
            parents = codes[np.argsort(-score)[:_PARENTS]]
            near = self.untried(moves.around(parents, centres, relevance, _CANDIDATES), pending, codes)
            if len(near):
                codes, score = np.vstack([codes, near]), np.append(score, scores(near))
        best = codes[[np.argmax(score)]]
        if surcharge is None and not self.ledger.looks_steady and self._rng.random() < _SHAKES:
            shaken = self.untried(moves.shaken(best[0], relevance, _SHAKEN), pending)
            if len(shaken):
                return shaken[[np.argmax(scores(shaken))]]
        return best

    def _for_best(self, surcharge: Surcharge | None, *, has_pending: bool) -> tuple[Codes, _Promise]:
        """The rows to search around, and the log expected improvement."""
        model, contenders = self.models.loss(self.ledger.goal.metric), self.ledger.contenders()
        entries = contenders or list(model.estimates)
        known = np.array([entry.row for entry in entries])
        costs = np.array([model.estimates[entry] for entry in entries]) + (
            surcharge(known) if surcharge else 0
        )
        # While nothing meets the requirement, anything that does is an improvement.
        best = costs.min() if contenders else costs.max()

        def promise(codes: Codes, rows: Floats) -> Floats:
            count, limits, found = len(codes), best - (surcharge(codes) if surcharge else np.zeros(1)), []
            for each in model.posterior.forecasts(rows, len(rows) - count):
                limit = np.minimum(each.warp.apply(limits), each.mean[count:].min(initial=np.inf))
                deviation = np.sqrt(each.variance[:count] + model.own_share * each.scatter)
                found.append(log_expected_improvement(each.mean[:count], deviation, limit))
            return np.asarray(logsumexp(found, axis=0))

        def promise_in_detail(codes: Codes, rows: Floats) -> Floats:
            mean, deviation = self.models.belief_in_detail(codes)
            return log_expected_improvement(mean, deviation, best - (surcharge(codes) if surcharge else 0))

        is_ripe = len(model.estimates) >= _RESULTS_FOR_DETAIL * len(self.models.shapes.factors)
        is_noisy = self.ledger.noise()[1] > 0 and not self.ledger.looks_steady
        # Only the sparse model allows for what is pending.
        in_detail = is_ripe and not is_noisy and not has_pending and self._rng.random() < _IN_DETAIL
        return known[np.argsort(costs)[:_CENTRES]], promise_in_detail if in_detail else promise

    def _for_front(self) -> tuple[Codes, _Promise]:
        models = [self.models.loss(metric) for metric in self.ledger.goal.metrics]
        entries = self.ledger.contenders() or [entry for entry in self.ledger.entries if entry.evaluations]
        known = np.array([[model.estimates[entry] for entry in entries] for model in models])

        def promise(codes: Codes, rows: Floats) -> Floats:
            count = len(codes)
            beliefs = np.array(
                [model.posterior.belief(rows, len(rows) - count, model.own_share) for model in models]
            )
            means, deviations = beliefs.transpose(1, 0, 2)
            return log_expected_area(
                means[:, :count], deviations[:, :count], np.hstack([known, means[:, count:]])
            )

        return self._rng.permutation([entries[at].row for at in pareto_front(*known)]), promise
