"""Fewer rows for the same pairs: drop the least useful row, and patch what it alone held into the others."""

from collections.abc import Sequence

import numpy as np

from perfluence.core.types import Bools, Ints
from perfluence.spaces.solve.encoding import truth_of
from perfluence.spaces.solve.sat import Sat

# Patches in all, and for one dropped row. Counting these and not seconds keeps the result repeatable.
_PATCHES = 3_000
_PATCHES_PER_ROW = 600
# A patch may not undo one of this many before it.
_TABU = 10
# Beyond this many values or rows, a patch costs too much.
_MAX_VALUES = 5_000
_MAX_ROWS = 1_000


def shrink(
    sat: Sat, literals: Ints, together: Bools, models: list[Bools], rng: np.random.Generator
) -> list[Bools]:
    """Models that hold the same pairs of `literals`. `together` is False for pairs known to conflict."""
    if len(literals) > _MAX_VALUES or len(models) > _MAX_ROWS:
        return models
    array = _Array(literals, together, models)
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
    def __init__(self, literals: Ints, together: Bools, models: Sequence[Bools]) -> None:
        self.models = list(models)
        self._literals = literals
        self._conflicts = ~together & ~np.eye(len(together), dtype=bool)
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
