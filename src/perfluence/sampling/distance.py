"""Distance-based sampling and its diversified form: Algorithms 2 and 3 of Kaltenecker's dissertation."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Protocol

import numpy as np

from perfluence.core.errors import listed
from perfluence.core.types import Codes, Floats
from perfluence.sampling.listing import Listing, listing_of
from perfluence.sampling.protocol import Request, Sample
from perfluence.sampling.walk import Walk
from perfluence.spaces.solve.backbone import varying_values
from perfluence.spaces.solve.ranks import shuffled
from perfluence.spaces.solve.values import values_of
from perfluence.spaces.space import Space

# The geometric distribution has its mean this far along the range of distances, before it is cut off.
_GEOMETRIC_MEAN = 0.25


def _binomial(span: int) -> Floats:
    return np.array([-math.lgamma(step + 1) - math.lgamma(span - step + 1) for step in range(span + 1)])


def _geometric(span: int) -> Floats:
    return -np.arange(span + 1.0) * math.log1p(1 / (_GEOMETRIC_MEAN * max(span, 1)))


# For a range of `span` steps, the logarithm of each distance's weight.
DISTRIBUTIONS: Mapping[str, Callable[[int], Floats]] = {
    "uniform": lambda span: np.zeros(span + 1),
    "binomial": _binomial,
    "geometric": _geometric,
}


class _Search(Protocol):
    lowest: int
    highest: int
    patience: int  # how many values to try at one distance before taking any row there
    given_up: list[int]  # distances that may have rows left
    range_proven: bool

    def find(self, distance: int, value: int | None) -> Codes | None:
        """A row that it has not given before, at this distance and with this value."""


class _Lookup:
    """In a listed space, a uniform draw among the rows that qualify."""

    def __init__(self, listing: Listing, rng: np.random.Generator) -> None:
        self.lowest, self.highest = int(listing.distances.min()), int(listing.distances.max())
        self.patience = len(values_of(listing.space).codes)
        self.given_up: list[int] = []
        self.range_proven = True
        self._listing = listing
        self._rng = rng
        self._orders: dict[tuple[int, int | None], Iterator[int]] = {}
        self._taken: set[int] = set()

    def find(self, distance: int, value: int | None) -> Codes | None:
        numbers = self._listing.at(distance, value)
        if (distance, value) not in self._orders:
            self._orders[distance, value] = shuffled(len(numbers), self._rng)
        for position in self._orders[distance, value]:
            if (number := int(numbers[position])) not in self._taken:
                self._taken.add(number)
                return np.asarray(self._listing.rows[number])
        return None


class _Ranking:
    """How often each feature has been selected at each distance. Dead and core ones are left out."""

    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        values = values_of(space)
        self._features = np.flatnonzero(values.is_feature & varying_values(space))
        self._columns, self._codes = values.columns[self._features], values.codes[self._features]
        self._rng = rng
        self._overall = np.zeros(len(self._features))
        self._total = 0
        self._at: dict[int, Floats] = {}

    def find(self, search: _Search, distance: int) -> Codes | None:
        """A row with the least selected feature that has one left at this distance."""
        counts = self._at.setdefault(distance, np.zeros(len(self._features)))
        # Ties go to the feature that is rarest in the whole sample, and then to chance.
        ties = (self._overall + self._rng.random(len(counts))) / (self._total + 1)
        row = None
        for position in np.argsort(counts + ties)[: search.patience].tolist():
            if counts[position] == np.inf:
                break
            if (row := search.find(distance, int(self._features[position]))) is not None:
                break
            counts[position] = np.inf
        row = search.find(distance, None) if row is None else row
        if row is not None:
            present = row[self._columns] == self._codes
            counts += present
            self._overall += present
            self._total += 1
        return row


def distance_based(request: Request) -> Sample:
    return _sample(request, diversify=False)


def diversified(request: Request) -> Sample:
    return _sample(request, diversify=True)


def _sample(request: Request, *, diversify: bool) -> Sample:
    space, rng = request.space, request.rng()
    listing = listing_of(space)
    search: _Search = Walk(space, rng) if listing is None else _Lookup(listing, rng)
    ranking = _Ranking(space, rng) if diversify else None

    def rows() -> Iterator[Codes]:
        weights = DISTRIBUTIONS[request.distribution](search.highest - search.lowest)
        while weights.max() > -np.inf:
            cumulative = np.cumsum(np.exp(weights - weights.max()))
            while True:
                step = int(cumulative.searchsorted(rng.random() * cumulative[-1], "right"))
                distance = search.lowest + step
                row = ranking.find(search, distance) if ranking else search.find(distance, None)
                if row is None:
                    break
                yield row
            weights[step] = -np.inf

    codes = request.take(rows())
    notes = []
    if not search.range_proven:
        notes.append(
            f"distances from {search.lowest:,} to {search.highest:,} were drawn; "
            "the solver could not show that none lies outside"
        )
    if search.given_up:
        notes.append(
            f"the solver gave up on the distances {listed(sorted(search.given_up))} "
            "without showing that they are empty"
        )
    return Sample(codes, tuple(notes))
