"""Which configuration to try next: the one with the greatest expected improvement that is likely to run."""

import numpy as np
from scipy.special import log_ndtr, ndtr

from perfluence.core.types import Codes, Floats
from perfluence.regression.gaussian_process.features import Features
from perfluence.regression.gaussian_process.process import GaussianProcess
from perfluence.regression.gaussian_process.surrogate import Surrogate, Survival, belief
from perfluence.sampling.informative import pick_informative
from perfluence.spaces import solve
from perfluence.spaces.neighbours import Neighbourhood
from perfluence.spaces.rows import distinct_rows
from perfluence.tuning.ledger import Entry, Ledger

_POOL = 1500
_NEIGHBOURS = 400
_CENTRES = 4
# With more stored configurations than this, the model sees the best half and a spread of the rest.
_MOST_MODELLED = 600
_DRAWS = 32
# Failed runs never lower the expected improvement, so this penalty puts what is likely to fail last.
_LAST_RESORT = 1e9


class Proposer:
    def __init__(self, ledger: Ledger, rng: np.random.Generator) -> None:
        self._ledger, self._rng, space = ledger, rng, ledger.goal.space
        self._pool = solve.random_pool(space, _POOL, rng)
        self.features = Features.of(space, np.vstack([self._pool, *(entry.row for entry in ledger.entries)]))
        self.neighbourhood = Neighbourhood(space, self._pool)
        self._loss, self._survival = Surrogate(self.features), Survival(self.features)
        self._others = {name: Surrogate(self.features) for name in ledger.goal.required_metrics}

    def spread(self, count: int) -> Codes:
        """For the start, when there is nothing to model yet."""
        known = np.array([entry.row for entry in self._ledger.entries], np.int32).reshape(
            -1, self._pool.shape[1]
        )
        return self._pool[pick_informative(self._ledger.goal.space, self._pool, count, known)]

    def model(self, *, to_search: bool = False) -> GaussianProcess:
        """Of the loss. For the search, how bad the worse half is matters little, and is played down."""
        entries = self._modelled([entry for entry in self._ledger.entries if self._ledger.losses_of(entry)])
        losses = np.array([self._ledger.loss(entry) for entry in entries])
        counts = np.array([max(len(entry.evaluations), 1) for entry in entries])
        surrogate = self._loss if to_search else Surrogate(self.features)
        values = _flatten_worse_half(losses) if to_search else losses
        return surrogate.fit(self._rows(entries), values, self._ledger.noise()[0] / counts)

    def chance_to_run(self, rows: Floats) -> Floats:
        return self._survival.chance(rows)

    def propose(self, count: int) -> Codes:
        """Fewer than `count` only if no more are left."""
        ledger = self._ledger
        measured = sorted((entry for entry in ledger.entries if entry.evaluations), key=ledger.loss)
        if len({ledger.loss(entry) for entry in measured}) < 2:
            return self.spread(count)
        process, contenders = self.model(to_search=True), ledger.contenders()
        tried = self._modelled(ledger.entries)
        self._survival.fit(self._rows(tried), np.array([not entry.failed for entry in tried]))
        others = {name: self._model_of(name, self._modelled(measured)) for name in self._others}
        best = ledger.loss(contenders[0] if contenders else measured[-1])

        def scores(codes: Codes) -> Floats:
            rows = self.features.matrix(codes)
            runs = self.chance_to_run(rows)
            chance = runs * self._chance_to_qualify(codes, rows, others)
            promise = _log_expected_improvement(*belief(process, rows), best) + np.log(chance + 1e-12)
            return np.asarray(promise - _LAST_RESORT * (runs < 0.5))

        centres = np.array([entry.row for entry in (contenders or measured)[:_CENTRES]])
        codes = self._untried(
            np.vstack([self._pool, self.neighbourhood.around(centres, _NEIGHBOURS, self._rng)])
        )
        if not len(codes):
            return codes
        score = scores(codes)
        for _ in range(2):
            leading = codes[np.argsort(-score)[:_CENTRES]]
            nearby = self._untried(self.neighbourhood.around(leading, _NEIGHBOURS // 2, self._rng))
            if len(nearby):
                codes, score = np.vstack([codes, nearby]), np.append(score, scores(nearby))
        first = distinct_rows(codes)[0]
        return self._unlike(codes[first], score[first], process, count)

    def _unlike(self, codes: Codes, score: Floats, process: GaussianProcess, count: int) -> Codes:
        """The best rows, each counting less the more that an earlier pick would already tell about it."""
        if count == 1:
            return codes[[np.argmax(score)]]
        rows, picked = self.features.matrix(codes), []
        variance = process.predict(rows)[1] + process.scatter(rows)
        for _ in range(min(count, len(codes))):
            picked.append(pick := int(np.argmax(score)))
            shared = process.covariance(rows, rows[[pick]])[:, 0] ** 2 / (variance * variance[pick])
            score = score + np.log(np.maximum(1 - shared, 1e-6))
            score[pick] = -np.inf
        return codes[picked]

    def _untried(self, codes: Codes) -> Codes:
        return codes[[at for at, row in enumerate(codes) if row not in self._ledger]]

    def _rows(self, entries: list[Entry]) -> Floats:
        return self.features.matrix(np.array([entry.row for entry in entries]))

    def _modelled(self, entries: list[Entry]) -> list[Entry]:
        if len(entries) <= _MOST_MODELLED:
            return entries
        ranked = sorted(entries, key=lambda entry: self._ledger.loss(entry) if entry.evaluations else np.inf)
        half = _MOST_MODELLED // 2
        return ranked[:half] + ranked[half :: len(ranked) // half]

    def _model_of(self, metric: str, entries: list[Entry]) -> tuple[GaussianProcess, bool]:
        """The process, and whether it is of logarithms."""
        values = np.array([np.mean(entry.values(metric)) for entry in entries])
        known, logs = np.isfinite(values), bool(np.nanmin(values) > 0)
        return self._others[metric].fit(
            self._rows(entries)[known], np.log(values[known]) if logs else values[known]
        ), logs

    def _chance_to_qualify(
        self, codes: Codes, rows: Floats, others: dict[str, tuple[GaussianProcess, bool]]
    ) -> Floats:
        requirement = self._ledger.goal.requirement
        if requirement is None:
            return np.ones(len(codes))
        draws = {}
        for name, (process, logs) in others.items():
            mean, deviation = belief(process, rows)
            drawn = (mean + deviation * self._rng.standard_normal((_DRAWS, 1))).ravel()
            draws[name] = np.exp(np.minimum(drawn, 700)) if logs else drawn
        met = requirement(np.tile(codes, (_DRAWS, 1)), draws).reshape(_DRAWS, -1)
        return np.asarray((met.sum(axis=0) + 0.1) / _DRAWS)


def _flatten_worse_half(losses: Floats) -> Floats:
    """Beyond the median, losses grow only logarithmically, so that the kernel is tuned on the good ones."""
    middle = np.median(losses)
    scale = middle - losses.min() or np.ptp(losses) or 1.0
    return np.where(
        losses > middle, middle + scale * np.log1p(np.maximum(losses - middle, 0) / scale), losses
    )


def _log_expected_improvement(mean: Floats, deviation: Floats, best: float) -> Floats:
    z = (best - mean) / deviation
    near = z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    # Far below zero the sum cancels to nothing; there it tends to the normal tail over |z|.
    far = log_ndtr(z) - np.log(np.maximum(-z, 1.0))
    return np.asarray(np.log(deviation) + np.where(z > -6, np.log(np.maximum(near, 1e-300)), far))
