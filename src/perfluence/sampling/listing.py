"""A space that is small enough to be held whole. Samplers then look rows up instead of solving for them."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from perfluence.core.types import Codes, Ints
from perfluence.spaces.solve.cache import per_space
from perfluence.spaces.solve.population import quick_population
from perfluence.spaces.solve.values import values_of
from perfluence.spaces.space import Space

_MAX_OPTIONS = 200
_MAX_ROWS = 250_000


class RowIndex:
    """Finds the rows that have some values, which are numbered as in `values_of`."""

    def __init__(self, space: Space, rows: Codes) -> None:
        self.rows = rows
        self._values = values_of(space)
        self._bits: dict[int, int] = {}
        self._every_row = (1 << len(rows)) - 1

    def first_with(self, values: Iterable[int]) -> int | None:
        common = self._every_row
        for value in values:
            if value not in self._bits:
                has = self.rows[:, self._values.columns[value]] == self._values.codes[value]
                self._bits[value] = int.from_bytes(np.packbits(has).tobytes()) >> (-len(has) % 8)
            common &= self._bits[value]
        return len(self.rows) - common.bit_length() if common else None


class Listing:
    def __init__(self, space: Space, rows: Codes) -> None:
        self.space = space
        self.rows = rows
        self._values = values_of(space)
        self.distances = self._values.distances(rows)
        self._at: dict[tuple[int, int | None], Ints] = {}

    def at(self, distance: int, value: int | None = None) -> Ints:
        """The numbers of the rows at this distance that have this value."""
        if (distance, value) not in self._at:
            if value is None:
                found = np.flatnonzero(self.distances == distance)
            else:
                found = self.at(distance)
                found = found[self.rows[found, self._values.columns[value]] == self._values.codes[value]]
            self._at[distance, value] = found
        return self._at[distance, value]

    @cached_property
    def smallest_first(self) -> RowIndex:
        return self._sorted(self.distances)

    def smallest_first_shuffled(self, rng: np.random.Generator) -> RowIndex:
        """Equally small rows come in a random order."""
        return RowIndex(self.space, self.rows[np.argsort(self.distances + rng.random(len(self.rows)))])

    @cached_property
    def largest_first(self) -> RowIndex:
        return self._sorted(-self.distances)

    def _sorted(self, key: Ints) -> RowIndex:
        """Among equals, earlier switches are on and other options have their earlier values."""
        signs = np.array([-1 if option.is_switch else 1 for option in self.space.options], np.int32)
        return RowIndex(self.space, self.rows[np.lexsort([*(self.rows * signs).T[::-1], key])])


@per_space
def listing_of(space: Space) -> Listing | None:
    found = quick_population(space) if len(space.options) <= _MAX_OPTIONS else None
    if found is None or found.count > _MAX_ROWS:
        return None
    return Listing(space, found.rows(np.arange(found.count)))
