"""Valid configurations that differ little from given ones."""

import numpy as np

from perfluence.core.types import INACTIVE, Bools, Codes, Ints
from perfluence.spaces.factors import find_factors
from perfluence.spaces.rows import distinct_rows
from perfluence.spaces.space import Space


class Neighbourhood:
    """Changes whole decisions, so that a one-hot group moves from one member to another in one step."""

    def __init__(self, space: Space, pool: Codes) -> None:
        self._space, self._pool = space, pool
        self.decision_of: Ints = np.zeros(len(space.options), np.int64)
        for number, factor in enumerate(find_factors(space, pool)):
            self.decision_of[[space.index(name) for name in factor.options]] = number
        self._open = np.unique(self.decision_of[(pool != pool[:1]).any(axis=0)])
        self._defaults = space.encode([{option.name: option.default_value for option in space.options}])

    def around(self, centres: Codes, count: int, rng: np.random.Generator) -> Codes:
        """Up to `count` rows that take one, or at times a few, of their decisions from a random valid row."""
        if not len(self._open):
            return centres[:0]
        taken = np.zeros((count, self.decision_of.max() + 1), bool)
        for share in (1.0, 0.5, 0.25):
            rows = np.arange(int(count * share))
            taken[rows, rng.choice(self._open, len(rows))] = True
        own, donors = centres[rng.integers(len(centres), size=count)], rng.choice(self._pool, count)
        mixed = self.mix(own, donors, taken)
        mixed = mixed[distinct_rows(mixed)[0]]
        return mixed[self._space.valid(mixed)]

    def mix(self, own: Codes, donors: Codes, taken: Bools) -> Codes:
        """`own` with the `taken` decisions from `donors`. An option that this wakes gets a value; it may be invalid."""
        mixed = np.where(taken[:, self.decision_of], donors, own)
        for fallback in (own, self._defaults):
            mixed = np.where(mixed == INACTIVE, fallback, mixed)
        return self._space.deactivate(mixed)
