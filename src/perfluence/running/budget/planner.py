"""Choosing between new configurations and repeats, by variance removed per second."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from perfluence.core.deadline import checkpoint, is_over, seconds_left, unless_late, within
from perfluence.core.types import Codes, Floats
from perfluence.data.dataset import Dataset, OtherRuns
from perfluence.data.run import Status
from perfluence.learning.borrowing.choice import sources_among
from perfluence.learning.borrowing.source import Source
from perfluence.learning.borrowing.transfer import Transfer
from perfluence.learning.examples import Examples
from perfluence.regression.gaussian_process.features import Features
from perfluence.regression.gaussian_process.surrogate import Surrogate, Survival, belief
from perfluence.running.budget.doubt import Doubt
from perfluence.running.budget.known import Known, averages, scaled
from perfluence.sampling.informative import pick_informative
from perfluence.spaces import solve
from perfluence.spaces.rows import find_rows
from perfluence.spaces.space import Space
from perfluence.stats.noise import pooled_variance

_POOL = 20_000
# With less time for it, a smaller pool is drawn, and another when that is used up.
_SECONDS_FOR_POOL, _SMALL_POOL = 3.0, 3_000
_CANDIDATES = 900
# The variance is summed over this many uniformly drawn configurations.
_REFERENCES = 300
# As many as the report needs for a model.
_FIRST_DESIGN = 5
# With fewer, a new version seems like the old one wherever it has not been tried.
_FIRST_DESIGN_FOR_SOURCES = 12
# Of the time left, what drawing a pool may take, and what one choice may.
_POOL_SHARE, _CHOICE_SHARE = 0.1, 0.3
# For more picks than this, it pays to work out all covariances at once.
_FEW_PICKS = 4
_MOST_MODELLED = 800
# Repeats are made to learn the noise, whatever they add to the model, until there are this many.
_NOISE_REPEATS = 3
_SHORTEST_SECONDS = 1e-4


@dataclass(frozen=True)
class BatchSize:
    """`least` visits, and up to `most` until they last `lasting` seconds, but all expected to end `within`."""

    least: int
    most: int
    lasting: float
    within: float


class Planner:
    """A visit is one run of a configuration in every cell: each version on each workload.

    A configuration *lags* if only older versions have it. Its next visit is then to the versions that lack it.
    """

    def __init__(
        self,
        space: Space,
        reference: Codes,
        rng: np.random.Generator,
        *,
        most_visits: int,
        first_visit_runs: int = 1,
        later_visit_runs: int = 1,
        newest: int = 0,
        others: Sequence[OtherRuns] = (),
    ) -> None:
        """`reference` is measured first. The numbers of runs are for each cell, with the warm-ups.

        `newest` is the index of the last version, whose model borrows from `others`.
        """
        self._newest, self._others = newest, others
        self._sources: list[Source] | None = None
        self.reference, self._space, self._rng = reference, space, rng
        self._most_visits, self._runs = most_visits, (first_visit_runs, later_visit_runs)
        self._pool, self._pool_is_cut = reference[None][:0], True
        self._known: dict[bytes, Known] = {}
        self._positive = True  # so that values are modelled as logarithms
        self.overhead = 0.0  # seconds that a visit takes besides its runs
        self.exhausted = False  # nothing is left that would teach anything

    @property
    def visits(self) -> int:
        return sum(max(known.visits, known.failed) for known in self._known.values() if not self._lags(known))

    @property
    def successes(self) -> int:
        return sum(bool(known.values) for known in self._known.values())

    @property
    def up_to_date(self) -> list[Known]:
        """The successes that do not lag."""
        return [known for known in self._known.values() if known.values and not self._lags(known)]

    @property
    def passed_in_newest(self) -> int:
        return sum(self._passed_in_newest(known) for known in self._known.values())

    @property
    def tried_in_newest(self) -> int:
        return sum(self._newest in known.versions for known in self._known.values())

    def _passed_in_newest(self, known: Known) -> bool:
        return any(version == self._newest for version, _ in known.values)

    def _lags(self, known: Known) -> bool:
        return not known.failed and self._newest not in known.versions

    def is_new(self, row: Codes) -> bool:
        """To the newest version."""
        return (known := self._known.get(row.tobytes())) is None or self._lags(known)

    def versions_ahead(self, row: Codes) -> set[int]:
        """Those that the next visit leaves out."""
        known = self._known.get(row.tobytes())
        return known.versions if known and self._lags(known) else set()

    def add(self, row: Codes, cell: tuple[int, int], value: float | None, seconds: float) -> None:
        """`value` is None for a run that failed or timed out."""
        known = self._known.setdefault(row.tobytes(), Known(row))
        known.seconds[cell] = max(seconds, _SHORTEST_SECONDS)
        if value is None:
            known.failed = True
        else:
            known.values[cell].append(value)
            self._positive &= value > 0

    def add_stored(
        self, data: Dataset, seconds: Floats, as_newest: Callable[[Codes], Codes] = lambda codes: codes
    ) -> None:
        """Rows of a version that lacks some option are not configurations of the space, and are passed over.

        But the newest version's count for the known configurations that `as_newest` turns into them.
        """
        configurations, configuration = data.distinct
        values = data.values[data.metric().name]
        codes, valid = data.codes.copy(), self._space.valid(configurations)[configuration]
        lacking, whole = np.flatnonzero(~valid & (data.version == self._newest)), data.codes[valid]
        places = find_rows(codes[lacking], as_newest(whole))
        codes[lacking[places >= 0]], valid[lacking] = whole[places[places >= 0]], places >= 0
        for row in np.flatnonzero(valid).tolist():
            value = float(values[row]) if data.status[row] == Status.OK else None
            self.add(
                codes[row], (int(data.version[row]), int(data.workload[row])), value, float(seconds[row])
            )

    def choose(self, size: BatchSize) -> Codes:
        """Random configurations, if weighing them would take much of the time that is left."""
        if self.is_new(self.reference):
            return self.reference[None]
        fresh = self._fresh_candidates()
        if self._pool_is_cut and min(len(fresh), len(self._pool)) < max(size.least, _FIRST_DESIGN):
            with within(_POOL_SHARE * seconds_left()):
                self._draw_pool()
            fresh = self._fresh_candidates()
        with within(_CHOICE_SHARE * seconds_left()):
            chosen = unless_late(lambda: self._weighed(fresh, size))
        if chosen is not None:
            return chosen
        cost = (
            float(np.median([known.cost for known in self._known.values()])) * self._runs[0] + self.overhead
        )
        return fresh[: int(np.clip(size.lasting / cost, size.least, size.most))]

    def _draw_pool(self) -> None:
        size = _POOL if seconds_left() > _SECONDS_FOR_POOL else _SMALL_POOL
        self._pool = solve.even_pool(self._space, size, self._rng)
        self._pool_is_cut = is_over() or len(self._pool) == size == _SMALL_POOL
        self._features = Features.of(self._space, self._pool[: _CANDIDATES * 2])
        self._references = self._features.matrix(self._pool[:_REFERENCES])
        self._value = Surrogate(self._features)
        self._cost = Surrogate(self._features)
        self._survival = Survival(self._features)

    def _weighed(self, fresh: Codes, size: BatchSize) -> Codes:
        good = self.up_to_date
        if len(fresh) and len(good) < (_FIRST_DESIGN_FOR_SOURCES if self._others else _FIRST_DESIGN):
            tried = np.array([known.row for known in self._known.values() if not self._lags(known)])
            lagging = np.array([bool(self.versions_ahead(row)) for row in fresh])
            fresh = fresh[lagging] if lagging.sum() >= size.least else fresh
            return fresh[pick_informative(self._space, fresh, size.least, tried)]
        again = [known for known in good if not known.failed and known.visits < self._most_visits]
        noise, degrees_of_freedom = pooled_variance(
            [scaled(values, self._positive) for known in good for values in known.values.values()]
        )
        if again and degrees_of_freedom < _NOISE_REPEATS and (noise or not degrees_of_freedom):
            cheapest = min(again, key=lambda known: known.cost * known.visits)
            if cheapest.cost * self._runs[1] < size.within:
                return cheapest.row[None]
        again = self._some(again, _CANDIDATES // 3) if noise else []
        codes = np.vstack([fresh, *(known.row for known in again)])
        self.exhausted = not len(codes)
        if self.exhausted:
            return codes
        return codes[self._pick(codes, again, self._some(good, _MOST_MODELLED), noise, size)]

    def _pick(
        self, codes: Codes, again: list[Known], good: list[Known], noise: float, size: BatchSize
    ) -> list[int]:
        rows, new = self._features.matrix(codes), len(codes) - len(again)
        doubt = self._doubt(codes, rows, good, noise)
        checkpoint()
        costs, chance = self._costs(rows), self._chance(rows)
        checkpoint()
        ahead = np.array([len(self.versions_ahead(row)) for row in codes[:new]])
        costs[:new] *= self._runs[0] * (1 - ahead / (self._newest + 1))
        costs[new:] = [known.cost * self._runs[1] for known in again]
        costs += self.overhead
        scatter, run_noise = doubt.scatter, noise / doubt.unit**2
        blur = scatter + run_noise
        # A repeat counts as an observation with just the precision that it adds to the configuration's mean.
        visits = np.array([known.visits for known in again], float)
        gained = 1 / (scatter[new:] + run_noise / (visits + 1)) - 1 / (scatter[new:] + run_noise / visits)
        blur[new:] = 1 / np.maximum(gained, 1e-12)
        shared, variance = doubt.shared, doubt.variance
        picked: list[int] = []
        updates = np.zeros((0, len(rows)))
        while len(picked) < size.most and (len(picked) < size.least or costs[picked].sum() < size.lasting):
            worth = chance * np.einsum("ij,ij->i", shared, shared) / (variance + blur) / costs
            worth[picked] = -1
            worth[costs > size.within - costs[picked].sum()] = -1
            if worth[pick := int(np.argmax(worth))] < 0:
                break
            scale = math.sqrt(variance[pick] + blur[pick])
            picked.append(pick)
            if is_over():
                break
            covariance = doubt.with_candidate(pick, max(len(picked), size.least) > _FEW_PICKS)
            update = (covariance - updates[:, pick] @ updates) / scale
            shared = shared - np.outer(update, shared[pick] / scale)
            variance, updates = np.maximum(variance - update**2, 0), np.vstack([updates, update])
        return picked

    def _fresh_candidates(self) -> Codes:
        """New ones, after some that lag."""
        lagging = self._some([known for known in self._known.values() if self._lags(known)], _CANDIDATES // 3)
        drawn = self._pool[self._rng.permutation(len(self._pool))[: _CANDIDATES + len(self._known)]]
        rows = [
            *(known.row for known in lagging),
            *(row for row in drawn if row.tobytes() not in self._known),
        ]
        return np.array(rows[:_CANDIDATES], np.int32).reshape(-1, drawn.shape[1])

    def _some(self, known: list[Known], most: int) -> list[Known]:
        return known if len(known) <= most else [known[at] for at in self._rng.permutation(len(known))[:most]]

    def _rows(self, known: list[Known]) -> Floats:
        return self._features.matrix(np.array([each.row for each in known]))

    def _doubt(self, codes: Codes, rows: Floats, good: list[Known], noise: float) -> Doubt:
        if (transfer := self._transfer(good, noise)) is not None:
            return Doubt.despite_sources(transfer, codes, self._pool[:_REFERENCES])
        variances = noise / np.array([known.visits for known in good])
        process = self._value.fit(self._rows(good), averages(good, self._positive), variances)
        return Doubt.of(process, rows, self._references)

    def _transfer(self, good: list[Known], noise: float) -> Transfer | None:
        """The newest version's model, while others have more configurations than it has."""
        good = [known for known in good if self._passed_in_newest(known)]
        if not good or all(len(each.data.distinct[0]) <= len(good) for each in self._others):
            return None
        values, variances = (
            averages(good, self._positive, self._newest),
            noise / np.array([k.visits for k in good]),
        )
        if self._positive:
            values, variances = np.exp(values), variances * np.exp(2 * values)
        codes, metric = np.array([known.row for known in good]), self._others[0].data.metric()
        ours = Examples(self._space, metric, codes, values, variances, self._positive)
        if self._sources is None:
            self._sources = sources_among(self._others, ours)
        return Transfer.fit(ours, self._sources, self._features) if self._sources else None

    def _costs(self, rows: Floats) -> Floats:
        tried = self._some(list(self._known.values()), _MOST_MODELLED)
        process = self._cost.fit(self._rows(tried), np.log([known.cost for known in tried]))
        mean, deviation = belief(process, rows)
        return np.asarray(np.exp(np.minimum(mean + deviation**2 / 2, 100)))

    def _chance(self, rows: Floats) -> Floats:
        tried = self._some(list(self._known.values()), _MOST_MODELLED)
        self._survival.fit(self._rows(tried), np.array([bool(known.values) for known in tried]))
        return self._survival.chance(rows)
