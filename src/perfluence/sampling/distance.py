"""Distance-based sampling and its diversified form: Algorithms 2 and 3 of Kaltenecker's dissertation."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Protocol

import numpy as np

from perfluence.core.errors import listed
from perfluence.core.registry import Registry
from perfluence.core.types import Bools, Codes, Floats, Ints
from perfluence.sampling.listing import Listing, listing_of
from perfluence.sampling.protocol import Request, Sample
from perfluence.spaces.solve.backbone import impossible_clauses, varying_values
from perfluence.spaces.solve.encoding import Cnf, truth_of
from perfluence.spaces.solve.extremes import Extremes
from perfluence.spaces.solve.ranks import shuffled
from perfluence.spaces.solve.sat import Sat
from perfluence.spaces.solve.solver import Solver
from perfluence.spaces.solve.values import values_of
from perfluence.spaces.space import Space

# The geometric distribution has its mean this far along the range of distances, before it is cut off.
_GEOMETRIC_MEAN = 0.25
_MAX_STEPS = 40
# This close to the distance, some options are probed for a change of just the right size.
_NEARLY = 3
_PROBES = 500
_CONFLICTS = 5_000
# With more variables, the cardinality constraint is too slow to use for each wanted value.
_SMALL = 1_000


def _binomial(span: int) -> Floats:
    return np.array([-math.lgamma(step + 1) - math.lgamma(span - step + 1) for step in range(span + 1)])


def _geometric(span: int) -> Floats:
    return -np.arange(span + 1.0) * math.log1p(1 / (_GEOMETRIC_MEAN * max(span, 1)))


# For a range of `span` steps, the logarithm of each distance's weight.
DISTRIBUTIONS = Registry[Callable[[int], Floats]](
    "distribution",
    {
        "uniform": lambda span: np.zeros(span + 1),
        "binomial": _binomial,
        "geometric": _geometric,
    },
)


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
    search: _Search = _Walk(space, rng) if listing is None else _Lookup(listing, rng)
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


class _Walk:
    """Finds a configuration at an exact distance, in a space of any size.

    A constraint "exactly d are selected" stalls solvers on large spaces. So the solver is only steered towards
    the distance, single switches are flipped to meet it, and the constraint is the last resort.
    """

    patience = 8

    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        self._solver = Solver(space)
        self._cnf, self._values = self._solver.cnf, self._solver.values
        self._solver.sat.add(impossible_clauses(space))
        self._others = np.array([len(option.values) - 1 for option in space.options], np.int64)
        self._varying = np.unique(self._values.columns[varying_values(space)])
        self._rng = rng
        self._flips = _Flips(self._cnf)
        searches = [Extremes(space, largest=largest) for largest in (False, True)]
        ends = [row for search in searches if (row := search.having()) is not None]
        self._ends = sorted(ends, key=self._distance)
        self.lowest, self.highest = map(self._distance, self._ends)
        self.range_proven = all(search.proven for search in searches)
        self.given_up: list[int] = []
        self._found: defaultdict[int, dict[bytes, Codes]] = defaultdict(dict)
        self._constrained: tuple[int, Sat] | None = None

    def find(self, distance: int, value: int | None) -> Codes | None:
        wanted = [] if value is None else [int(self._cnf.value_literals[value])]
        row = self._walk(distance, wanted)
        if row is None or row.tobytes() in self._found[distance]:
            row = self._solve(distance, wanted) if not wanted or self._cnf.variables <= _SMALL else None
        if row is not None:
            self._found[distance][row.tobytes()] = row
            if self._constrained is not None and self._constrained[0] == distance:
                self._constrained[1].add([(-self._cnf.row_literals(row)).tolist()])
        return row

    def _distance(self, row: Codes) -> int:
        return int(self._values.distances(row))

    def _any_selected(self) -> Codes:
        """A row, valid or not, in which every option has a random value other than its origin."""
        codes = self._rng.integers(np.maximum(self._others, 1))
        return np.where(self._others > 0, codes + (codes >= self._values.origin), 0).astype(np.int32)

    def _guess(self, distance: int) -> Codes:
        share = (distance - self.lowest) / max(1, self.highest - self.lowest)
        chosen = self._rng.random(len(self._values.origin)) < share
        return np.where(chosen, self._any_selected(), self._values.origin)

    def _walk(self, distance: int, wanted: list[int]) -> Codes | None:
        model = self._solver.near(self._guess(distance), wanted)
        # The latest rows below and above the distance. Each step moves towards the one on the far side.
        sides: dict[bool, Codes] = {}
        for _ in range(_MAX_STEPS):
            if model is None:
                return None
            before = distance - int(truth_of(self._cnf.selected, model).sum())
            gap = self._flips.close(model, before, wanted, self._rng)
            row = self._cnf.decode(model)
            if not gap:
                return row
            sides[gap < 0] = row
            if abs(gap) <= abs(before) // 2:
                continue
            if (gap > 0) not in sides:
                end = self._solver.near(self._ends[gap > 0], wanted)
                if end is None or (self._distance(self._cnf.decode(end)) - distance) * gap < 0:
                    return None
                sides[gap > 0] = self._cnf.decode(end)
            exact = self._exact_step(model, row, gap, wanted) if abs(gap) <= _NEARLY else None
            model = self._step(row, sides[gap > 0], gap, wanted) if exact is None else exact
        return None

    def _exact_step(self, model: Bools, row: Codes, gap: int, wanted: list[int]) -> Bools | None:
        """Change an option whose consequences, as far as propagation shows them, are just the gap."""
        now = truth_of(self._cnf.selected, model)
        changes = np.where(now, -self._cnf.selected, self._cnf.selected)
        effect = np.zeros(2 * self._cnf.variables + 1, np.int64)  # a negative literal counts from the end
        effect[changes] = np.where(now, -1, 1)
        for literal in self._rng.permutation(changes[self._varying])[:_PROBES].tolist():
            if effect[self._solver.sat.implied([*wanted, literal])].sum() == gap:
                return self._solver.near(row, [*wanted, literal])
        return None

    def _step(self, row: Codes, far: Codes, gap: int, wanted: list[int]) -> Bools | None:
        """Make some options as they are in `far`, which is valid, and let the solver mend the rest."""
        here, there = self._values.selected(row), self._values.selected(far)
        differing = np.flatnonzero((here != there) & (there == (gap > 0)))
        moved = self._rng.permutation(differing)[: (abs(gap) + 1) // 2]
        target = row.copy()
        target[moved] = self._any_selected()[moved] if gap > 0 else far[moved]
        return self._solver.near(target, wanted + (self._cnf.selected[moved] * np.sign(gap)).tolist())

    def _solve(self, distance: int, wanted: list[int]) -> Codes | None:
        cnf = self._cnf
        if self._constrained is None or self._constrained[0] != distance:
            sat = Sat(cnf.variables, cnf.clauses, cardinality=True)
            sat.add(impossible_clauses(cnf.space))
            sat.add_at_most(cnf.selected.tolist(), distance)
            sat.add_at_most((-cnf.selected).tolist(), len(cnf.selected) - distance)
            sat.add((-cnf.row_literals(row)).tolist() for row in self._found[distance].values())
            self._constrained = distance, sat
        sat = self._constrained[1]
        nearer_end = self._ends[2 * distance > self.lowest + self.highest]
        start = self._solver.near(nearer_end if cnf.variables > _SMALL else self._guess(distance), wanted)
        if start is not None:
            sat.prefer(start)
        answer = sat.solve_within(wanted, _CONFLICTS)
        if answer is None and not wanted:
            self.given_up.append(distance)
        return cnf.decode(sat.model()) if answer else None


class _Flips:
    """Turns single switches on or off where no clause objects."""

    def __init__(self, cnf: Cnf) -> None:
        self._literals = np.fromiter(chain.from_iterable(cnf.clauses), np.int64)
        self._variables = np.abs(self._literals) - 1
        self._clause_of = np.repeat(np.arange(len(cnf.clauses)), [len(clause) for clause in cnf.clauses])
        order = np.argsort(self._literals, kind="stable")
        self._by_literal = self._clause_of[order]
        self._offset = cnf.variables
        every_literal = np.arange(-cnf.variables, cnf.variables + 2)
        self._starts: list[int] = np.searchsorted(self._literals[order], every_literal).tolist()
        self._switches = np.array([literals[1] for literals in cnf.literals if literals[0] < 0], np.int64)

    def close(self, model: Bools, gap: int, kept: Sequence[int], rng: np.random.Generator) -> int:
        """Change `model` in one pass to select up to `gap` more switches (or fewer); return the gap left."""
        if not gap:
            return 0
        true = np.flatnonzero(model[self._variables] == (self._literals > 0))
        support = np.bincount(self._clause_of[true])
        needed = np.zeros(len(model), bool)
        needed[self._variables[true[support[self._clause_of[true]] == 1]]] = True
        needed[[abs(literal) - 1 for literal in kept]] = True
        sign = 1 if gap > 0 else -1
        loose = self._switches[(model[self._switches - 1] == (gap < 0)) & ~needed[self._switches - 1]]
        for variable in rng.permutation(loose).tolist():
            losing = self._clauses(-sign * variable)
            if 1 not in support[losing].tolist():
                support[losing] -= 1
                support[self._clauses(sign * variable)] += 1
                model[variable - 1] = gap > 0
                gap -= sign
                if not gap:
                    break
        return gap

    def _clauses(self, literal: int) -> Ints:
        at = literal + self._offset
        return self._by_literal[self._starts[at] : self._starts[at + 1]]
