"""The configurations that a model predicts to be best, for one metric or as a trade-off between two."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from perfluence.core.deadline import is_over
from perfluence.core.errors import InputError
from perfluence.core.types import Codes, Floats, Ints, Json
from perfluence.learning.domain import Domain
from perfluence.learning.model import Model
from perfluence.learning.requirements import Requirements
from perfluence.spaces.configuration import Configuration
from perfluence.spaces.constraints.printer import to_text
from perfluence.spaces.rows import distinct, find_rows, new_rows
from perfluence.spaces.solve.values import is_wide
from perfluence.spaces.space import Space
from perfluence.stats.fronts import pareto_front

# In a space too large to list, each round takes a step from this many of the best rows not yet stepped from.
_BEAM = 8
_MOST_ROUNDS = 150
_IDLE_ROUNDS = 4
# Among wide options there is always a little more to gain. A round that gains less than this share is idle.
_LEAST_GAIN_IF_WIDE, _MOST_ROUNDS_IF_WIDE = 2e-4, 30
# Leaps do most of the work there, and each row has many neighbours.
_BEAM_IF_WIDE = 3
_MOST_ARCHIVED = 20_000
# Digits by which predictions are compared: beyond them, they differ by rounding alone.
_DIGITS = 10
# Predictions of equal values differ a little, so a point joins the front only if it gains this share.
_LEAST_TRADE = 5e-4


class PredictedValue(NamedTuple):
    predicted: float
    low: float  # 90 % interval
    high: float
    measured: float | None  # the mean of its runs, if it was measured


@dataclass(frozen=True)
class Recommendation:
    configuration: Configuration
    predicted: float
    low: float
    high: float
    measured: float | None
    others: Mapping[str, PredictedValue]  # the metrics of the requirements, or of the trade-off

    @property
    def own(self) -> PredictedValue:
        return PredictedValue(self.predicted, self.low, self.high, self.measured)

    def to_json(self) -> Json:
        others = {name: value._asdict() for name, value in self.others.items()}
        return {"configuration": dict(self.configuration), **self.own._asdict(), "metrics": others}


@dataclass(frozen=True)
class BestFound:
    found: tuple[Recommendation, ...]
    exhaustive: bool  # False: the space was searched, so a better prediction may exist
    considered: int
    doubtful: bool  # an end of the first one's intervals breaks a requirement
    finished: bool = True  # False: the deadline ended the search


def optimise(
    model: Model, *, k: int = 1, against: Model | None = None, require: Iterable[str] = (), seed: int = 0
) -> BestFound:
    """The `k` best, or with `against` the Pareto front. What failed, or is likely to, is never among them."""
    requirements = Requirements.parse(require, model.space, [metric.name for metric in model.data.metrics])
    goals = [model] if against is None else [model, against]
    models = {goal.metric.name: goal for goal in goals}
    models.update({name: model.sibling(name) for name in requirements.metrics if name not in models})
    rng = np.random.default_rng(seed)
    ran = (
        distinct(np.vstack([model.failures.passed, model.covered]))
        if model.borrower
        else model.failures.passed
    )
    domain = Domain(model.space.constrained(*requirements.on_options), ran, rng)
    archive = _Archive(models, goals, requirements)

    def leaders(count: int) -> Ints:
        return archive.best(count) if against is None else archive.front()

    listed = domain.listed()
    archive.add(domain.starts() if listed is None else listed)
    if not len(archive.codes):
        raise _nothing_left(model, requirements)
    finished = listed is not None or _beam_search(archive, domain, leaders, k, rng)
    rows = leaders(k)
    if archive.shortfall[rows[0]] > 0:
        raise _out_of_reach(archive, int(rows[0]), requirements)
    codes = archive.codes[rows[archive.shortfall[rows] == 0]]
    doubtful = _doubtful(archive, model.space, codes[:1])
    found = _recommend(model, models, codes)
    return BestFound(found, listed is not None, archive.considered, doubtful, finished)


class _Archive:
    """The configurations predicted so far."""

    def __init__(self, models: Mapping[str, Model], goals: list[Model], requirements: Requirements) -> None:
        self.models, self.requirements, self._goals, self._main = models, requirements, goals, goals[0]
        self.codes = self._main.examples.codes[:0]
        self.costs = np.zeros((0, len(goals)))
        self.shortfall = np.zeros(0)
        self.considered = 0
        self._novelty = np.zeros(0)

    def add(self, codes: Codes) -> None:
        codes = codes[new_rows(codes, self.codes)]
        codes = codes[~self._main.failures.suspect(codes)]
        predicted = {name: model.predict(codes).predicted for name, model in self.models.items()}
        costs = [_rounded(predicted[g.metric.name]) * g.metric.sign for g in self._goals]
        known = {
            name: _measured_or(predicted[name], self.models[name], codes)
            for name in self.requirements.metrics
        }
        self.codes = np.vstack([self.codes, codes])
        self.costs = np.vstack([self.costs, np.column_stack(costs)])
        shortfall = self.requirements.shortfall(self._main.space, codes, known)
        self.shortfall = np.append(self.shortfall, shortfall)
        self._novelty = np.append(self._novelty, self._novelty_of(codes))
        self.considered += len(codes)

    def _novelty_of(self, codes: Codes) -> Floats:
        """Among equal predictions, values that were measured go first, and then the defaults."""
        measured, defaults = self._main.examples.codes, self._main.space.default_codes()
        unseen = sum(
            (~np.isin(column, seen) for column, seen in zip(codes.T, measured.T, strict=True)),
            np.zeros(len(codes)),
        )
        return np.asarray(unseen + (codes != defaults).sum(axis=1) / (1 + codes.shape[1]))

    def keep(self, rows: Ints) -> None:
        self.codes, self.costs = self.codes[rows], self.costs[rows]
        self.shortfall, self._novelty = self.shortfall[rows], self._novelty[rows]

    def scores(self, rows: Ints) -> Floats:
        return np.column_stack([self.shortfall[rows], self.costs[rows]])

    def best(self, count: int) -> Ints:
        return np.lexsort((self._novelty, *self.costs.T[::-1], self.shortfall))[:count].astype(np.int64)

    def leaps(self, row: Codes) -> Codes:
        """The row with its best two, three, ... single steps at once, which saves a round for each option."""
        order = self.best(len(self.codes))
        changed = self.codes[order] != row
        distance = changed.sum(axis=1)
        steps = np.flatnonzero(distance[: distance.argmin()] == 1)  # those that beat the row itself
        columns, first = np.unique(changed[steps].argmax(axis=1), return_index=True)
        leaps = np.tile(row, (len(columns), 1))
        for rank, at in enumerate(np.argsort(first)):
            leaps[rank:, columns[at]] = self.codes[order[steps[first[at]]], columns[at]]
        return leaps

    def front(self) -> Ints:
        order = self.best(len(self.codes))
        if self.shortfall[order[0]] > 0:
            return order[:_BEAM]
        order = order[self.shortfall[order] == 0]
        order = order[pareto_front(self.costs[order, 0], self.costs[order, 1])]
        kept = [order[0]]
        for row in order[1:]:
            last = self.costs[kept[-1], 1]
            if self.costs[row, 1] < last - _LEAST_TRADE * abs(last):
                kept.append(row)
        return np.array(kept, np.int64)


def _measured_or(predicted: Floats, model: Model, codes: Codes) -> Floats:
    """A requirement is judged by the measurement where there is one."""
    rows = find_rows(codes, model.examples.codes)
    return np.where(rows < 0, predicted, model.examples.values[rows])


def _rounded(values: Floats) -> Floats:
    fraction, exponent = np.frexp(values)
    return np.asarray(np.ldexp(fraction.round(_DIGITS), exponent))


def _beam_search(
    archive: _Archive, domain: Domain, leaders: Callable[[int], Ints], k: int, rng: np.random.Generator
) -> bool:
    """Step from the leaders until some rounds in a row leave them as they are. False if time is up before."""
    stepped_from, idle = archive.codes[:0], 0
    wide = any(map(is_wide, domain.space.options))
    for _ in range(_MOST_ROUNDS_IF_WIDE if wide else _MOST_ROUNDS):
        if is_over():
            return False
        scores = archive.scores(leaders(k))
        before, rows = archive.codes[leaders(k)], leaders(k + len(stepped_from) + _BEAM)
        fresh = archive.codes[rows][find_rows(archive.codes[rows], stepped_from) < 0]
        width = _BEAM_IF_WIDE if wide else _BEAM
        beam = fresh[:width] if archive.costs.shape[1] == 1 else rng.permutation(fresh)[: 2 * width]
        stepped_from = np.vstack([stepped_from, beam])
        # The leader again, since one step tries only some of the neighbours in a wide space.
        archive.add(domain.neighbours(np.vstack([before[:1], beam])))
        if wide:
            archive.add(domain.among(archive.leaps(before[0])))
            now = archive.scores(leaders(k))
            unchanged = now.shape == scores.shape and np.allclose(now, scores, _LEAST_GAIN_IF_WIDE, 0)
        else:
            unchanged = np.array_equal(before, archive.codes[leaders(k)])
        # A Pareto front is done only when the neighbours of all its points were tried.
        idle = idle + 1 if unchanged and (archive.costs.shape[1] == 1 or not len(fresh)) else 0
        if idle == _IDLE_ROUNDS:
            break
        if len(archive.codes) > _MOST_ARCHIVED:
            archive.keep(np.union1d(leaders(k), archive.best(_MOST_ARCHIVED // 10)))
    return True


def _predicted_values(model: Model, codes: Codes) -> list[PredictedValue]:
    rows, values = find_rows(codes, model.examples.codes).tolist(), model.examples.values
    columns = (column.tolist() for column in model.predict(codes))
    measured = [None if row < 0 else float(values[row]) for row in rows]
    return list(map(PredictedValue, *columns, measured))


def _recommend(model: Model, models: Mapping[str, Model], codes: Codes) -> tuple[Recommendation, ...]:
    predicted = {name: _predicted_values(each, codes) for name, each in models.items()}
    own = predicted.pop(model.metric.name)
    return tuple(
        Recommendation(configuration, *own[at], {name: column[at] for name, column in predicted.items()})
        for at, configuration in enumerate(model.space.decode(codes))
    )


def _doubtful(archive: _Archive, space: Space, row: Codes) -> bool:
    twice = np.repeat(row, 2, axis=0)
    ends = {
        name: _measured_or(np.concatenate(model.predict(row)[1:]), model, twice)
        for name, model in archive.models.items()
    }
    return bool(archive.requirements.shortfall(space, twice, ends).any())


def _nothing_left(model: Model, requirements: Requirements) -> InputError:
    wanted = " and ".join(rule.text for rule in requirements.on_options)
    cause = f"no configuration with {wanted}" if wanted else "no configuration"
    if model.space.inferred:
        return InputError(
            f"the table shows {cause} to be valid and to run",
            remedy="Require less, or learn with --space, so that the real constraints are known.",
        )
    return InputError(
        f"{cause} is left once those that fail are set aside", remedy="Require less, or mend the failures."
    )


def _out_of_reach(archive: _Archive, row: int, requirements: Requirements) -> InputError:
    codes = archive.codes[row : row + 1]
    nearest = ", ".join(
        f"{name} = {archive.models[name].predict(codes).predicted[0]:.4g}" for name in requirements.metrics
    )
    return InputError(
        f"no configuration is predicted to meet {' and '.join(map(to_text, requirements.on_metrics))}",
        remedy=f"The nearest has {nearest}; require less.",
    )
