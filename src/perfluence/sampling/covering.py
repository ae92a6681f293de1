"""A small covering array: every valid combination of t values is in some row.

Rows are built one at a time. Each starts from a combination that is still missing, and then takes the value
that promises to cover the most, for as long as the solver allows it (the density method of Bryce and Colbourn).
An array of pairs is then shrunk by tabu search: drop the least useful row, and patch its pairs into the others.
"""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from perfluence.core.errors import InputError
from perfluence.core.types import Bools, Floats, Ints
from perfluence.core.words import roughly
from perfluence.sampling.protocol import Request, Sample
from perfluence.spaces.solve.backbone import impossible_clauses, varying_values
from perfluence.spaces.solve.encoding import truth_of
from perfluence.spaces.solve.pools import stack
from perfluence.spaces.solve.sat import Sat
from perfluence.spaces.solve.solver import Solver

# Pairs are held as a square matrix of values, and larger combinations as a list.
_MAX_VALUES = 15_000
_MAX_COMBINATIONS = 10_000_000
_MAX_ROWS = 20_000
# Patches in all, and for one dropped row. Counting these and not seconds keeps the result repeatable.
_PATCHES = 3_000
_PATCHES_PER_ROW = 600
# A patch may not undo one of this many before it.
_TABU = 10
# Beyond this many values or rows, a patch costs too much.
_MAX_VALUES_SHRUNK = 5_000
_MAX_ROWS_SHRUNK = 1_000


class _Missing(Protocol):
    """The combinations that are in no row yet. Some may still turn out to be invalid."""

    def __len__(self) -> int: ...

    def pick(self) -> list[int]:
        """One of them, which is then no longer missing."""

    def promise(self, fixed: Bools, allowed: Bools) -> Floats:
        """For each value, how many a row can expect to cover with it. Within a row, `allowed` only shrinks."""

    def cover(self, present: Bools) -> None:
        """End the row, which has these values."""


def covering(request: Request) -> Sample:
    solver, rng = Solver(request.space), request.rng()
    solver.sat.add(impossible_clauses(request.space))
    varying = np.flatnonzero(varying_values(request.space))
    literals, columns = solver.cnf.value_literals[varying], solver.values.columns[varying]
    sizes = np.unique(columns, return_counts=True)[1]
    t = min(request.t, len(sizes))
    _check_size(sorted(sizes.tolist(), reverse=True), t)
    compatible = _compatible(solver, literals, columns)
    missing: _Missing = _Pairs(compatible, rng) if t == 2 else _Tuples(compatible, t, rng)
    total, models = len(missing), []
    while len(missing):
        request.advance(total - len(missing), total)
        start = missing.pick()
        if solver.sat.solve(literals[start].tolist()):
            model = _fill(solver, literals, compatible, missing, start)
            missing.cover(truth_of(literals, model))
            models.append(model)
    if t == 2:
        models = _shrink(solver.sat, literals, compatible, models, rng)
    return Sample(stack(request.space, map(solver.cnf.decode, models)), strength=request.t)


def _check_size(sizes: Sequence[int], t: int) -> None:
    """`sizes` are the options' numbers of values, largest first."""
    remedy = "Lower t, choose the strategy diversified, or give numeric options a design with --numeric."
    if math.prod(sizes[:t]) > _MAX_ROWS:
        raise InputError(f"covering would take {roughly(math.prod(sizes[:t]))} rows or more", remedy=remedy)
    combinations = [1] + [0] * t
    for size in sizes:
        for length in range(t, 0, -1):
            combinations[length] += size * combinations[length - 1]
    if sum(sizes) > _MAX_VALUES or (t > 2 and max(combinations) > _MAX_COMBINATIONS):
        raise InputError(f"{roughly(max(combinations))} combinations are too many to cover", remedy=remedy)


def _compatible(solver: Solver, literals: Ints, columns: Ints) -> Bools:
    """For each two values, False if they belong to one option or propagation shows that they conflict."""
    compatible = columns[:, None] != columns
    position = np.full(2 * solver.cnf.variables + 1, -1)  # a negative literal counts from the end
    position[literals] = np.arange(len(literals))
    for value, literal in enumerate(literals.tolist()):
        ruled_out = position[-np.array(solver.sat.implied([literal]), np.int64)]
        ruled_out = ruled_out[ruled_out >= 0]
        compatible[value, ruled_out] = compatible[ruled_out, value] = False
    return np.asarray(compatible)


def _fill(solver: Solver, literals: Ints, compatible: Bools, missing: _Missing, start: list[int]) -> Bools:
    """Extend `start`, for which the solver has just found a model."""
    model, assumptions = solver.sat.model(), literals[start].tolist()
    fixed = np.zeros(len(literals), bool)
    fixed[start] = True
    undecided = np.asarray(compatible[start].all(axis=0))
    while undecided.any():
        promise = missing.promise(fixed, fixed | undecided) * undecided
        value = int(promise.argmax())
        if promise[value] <= 0:
            break
        literal = int(literals[value])
        if model[abs(literal) - 1] != (literal > 0):
            if not solver.sat.solve([*assumptions, literal]):
                undecided[value] = False
                continue
            model = solver.sat.model()
        assumptions.append(literal)
        fixed[value] = True
        undecided &= compatible[value]
    return model


class _Pairs:
    def __init__(self, compatible: Bools, rng: np.random.Generator) -> None:
        self._missing = compatible.copy()
        self._rng = rng
        self._per_value = np.count_nonzero(compatible, axis=1)
        # Of the row being built: how much each value counts as a partner, and what each so promises.
        self._weights: NDArray[np.int8] = np.ones(len(compatible), np.int8)
        self._promise: Floats | None = None

    def __len__(self) -> int:
        return int(self._per_value.sum()) // 2

    def pick(self) -> list[int]:
        first = int(self._per_value.argmax())
        second = int(self._rng.choice(np.flatnonzero(self._missing[first])))
        self._missing[first, second] = self._missing[second, first] = False
        self._per_value[[first, second]] -= 1
        return [first, second]

    def promise(self, fixed: Bools, allowed: Bools) -> Floats:
        # A partner counts twice once it is fixed, and once while it is merely allowed.
        weights = fixed.view(np.int8) + allowed.view(np.int8)
        if self._promise is None:
            self._promise = self._per_value + self._rng.random(len(weights)) * (self._per_value > 0) / 2
        for value in np.flatnonzero(weights != self._weights).tolist():
            change = np.add if weights[value] > self._weights[value] else np.subtract
            for _ in range(abs(weights[value] - self._weights[value])):
                change(self._promise, self._missing[value], out=self._promise)
        self._weights = weights
        return np.asarray(self._promise * (self._promise >= 1))

    def cover(self, present: Bools) -> None:
        self._missing[present] &= ~present
        self._per_value = np.count_nonzero(self._missing, axis=1)
        self._weights, self._promise = np.ones(len(present), np.int8), None


class _Tuples:
    def __init__(self, compatible: Bools, t: int, rng: np.random.Generator) -> None:
        tuples = np.zeros((1, 0), np.int16)
        later = np.triu(compatible)
        for _ in range(t):
            fits = np.ones((len(tuples), len(compatible)), bool)
            for column in tuples.T:
                fits &= later[column]
            rows, values = np.nonzero(fits)
            tuples = np.column_stack([tuples[rows], values.astype(np.int16)])
        self._missing = self._reachable = rng.permutation(tuples)

    def __len__(self) -> int:
        return len(self._missing)

    def pick(self) -> list[int]:
        picked: list[int] = self._missing[0].tolist()
        self._missing = self._reachable = self._missing[1:]
        return picked

    def promise(self, fixed: Bools, allowed: Bools) -> Floats:
        self._reachable = self._reachable[allowed[self._reachable].all(axis=1)]
        chances = 2.0 ** fixed[self._reachable].sum(axis=1)
        return np.asarray(sum(np.bincount(column, chances, len(fixed)) for column in self._reachable.T))

    def cover(self, present: Bools) -> None:
        self._missing = self._missing[~present[self._missing].all(axis=1)]


def _shrink(
    sat: Sat, literals: Ints, compatible: Bools, models: list[Bools], rng: np.random.Generator
) -> list[Bools]:
    """Models that hold the same pairs of `literals`. `compatible` is False for pairs known to conflict."""
    if len(literals) > _MAX_VALUES_SHRUNK or len(models) > _MAX_ROWS_SHRUNK:
        return models
    array = _Array(literals, compatible, models)
    left = _PATCHES
    while left:
        array.drop_weakest()
        for _ in range(min(left, _PATCHES_PER_ROW)):
            if array.is_complete():
                break
            left -= 1
            array.patch(sat, rng)
        if not array.is_complete():
            break
        models = list(array.models)
    return models


class _Array:
    def __init__(self, literals: Ints, compatible: Bools, models: Sequence[Bools]) -> None:
        self.models = list(models)
        self._literals = literals
        self._conflicts = ~compatible & ~np.eye(len(compatible), dtype=bool)
        self._rows = truth_of(literals, np.array(models))
        weights = self._rows.astype(np.float32)
        self._counts = (weights.T @ weights).astype(np.int16)  # the rows that hold each pair
        self._counts[self._counts == 0] = -1  # invalid, so never missing
        self._missing = np.zeros(len(literals), np.int64)  # for each value, its pairs that no row holds
        self._set_at = np.full(self._rows.shape, -_TABU)
        self._patches = 0

    def is_complete(self) -> bool:
        return not self._missing.any()

    def drop_weakest(self) -> None:
        weights = self._rows.astype(np.float32)
        weakest = int(((weights @ (self._counts == 1)) * weights).sum(axis=1).argmin())
        self._counts[self._rows[weakest]] -= self._rows[weakest]
        self._missing = np.count_nonzero(self._counts == 0, axis=1)
        self._rows, self._set_at = np.delete(self._rows, weakest, 0), np.delete(self._set_at, weakest, 0)
        del self.models[weakest]

    def patch(self, sat: Sat, rng: np.random.Generator) -> None:
        """Put one missing pair into the row where that seems to cost least."""
        first = int(rng.choice(np.flatnonzero(self._missing)))
        pair = [first, int(rng.choice(np.flatnonzero(self._counts[first] == 0)))]
        self._patches += 1
        displaced = np.flatnonzero(self._conflicts[pair].any(axis=0))
        weights, held = self._rows.astype(np.float32), self._rows[:, displaced]
        loss = ((weights @ (self._counts[displaced] == 1).T) * held).sum(axis=1)
        gain = ((weights @ (self._counts[pair] == 0).T) * ~self._rows[:, pair]).sum(axis=1)
        tabu = (held & (self._set_at[:, displaced] > self._patches - _TABU)).any(axis=1)
        at = int((loss - gain + rng.random(len(loss)) + tabu * self._counts.size).argmin())
        sat.prefer(self.models[at])
        sat.solve(self._literals[pair].tolist())
        self.models[at] = sat.model()
        self._replace(at, truth_of(self._literals, self.models[at]))
        self._set_at[at, pair] = self._patches

    def _replace(self, at: int, new: Bools) -> None:
        old = self._rows[at]
        changed = np.flatnonzero(old != new)
        before = self._counts[changed]
        after = before - np.outer(old[changed], old) + np.outer(new[changed], new)
        self._counts[changed], self._counts[:, changed] = after, after.T
        self._missing += np.count_nonzero(after == 0, axis=0) - np.count_nonzero(before == 0, axis=0)
        self._missing[changed] = np.count_nonzero(after == 0, axis=1)
        self._rows[at] = new
