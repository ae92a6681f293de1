"""Many valid configurations at once: all of them, or a random pool."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from perfluence.core.types import Codes
from perfluence.spaces.solve.population import population, quick_population
from perfluence.spaces.solve.solver import Solver
from perfluence.spaces.solve.values import values_of
from perfluence.spaces.space import Space

_SOONER_FOUND_THAN_COUNTED = 2_000


def stack(space: Space, rows: Iterable[Codes], n: int | None = None) -> Codes:
    """The first n of these rows as a matrix."""
    taken = list(islice(rows, n))
    return np.array(taken, np.int32).reshape(len(taken), len(space.options))


def list_all(space: Space, limit: int) -> Codes | None:
    """Every valid configuration, or None if there are more than `limit`."""
    found = quick_population(space)
    if found is None and _at_least(space) > limit:
        return None
    if found is None and limit > _SOONER_FOUND_THAN_COUNTED:
        found = population(space)
    if found is None:
        rows = stack(space, solver_order(space), limit + 1)
        return rows if len(rows) <= limit else None
    return found.rows(np.arange(found.count)) if found.count <= limit else None


def _at_least(space: Space) -> int:
    """A quick lower bound on the count, from switches that one model can leave to be anything."""
    solver = Solver(space)
    model = solver.near(np.random.default_rng(0).integers(2, size=len(space.options), dtype=np.int32))
    if model is None:
        return 0
    truth, pinned = model.tolist(), set[int]()
    for clause in solver.cnf.clauses:
        reasons = [abs(literal) for literal in clause if truth[abs(literal) - 1] == (literal > 0)]
        if pinned.isdisjoint(reasons):
            pinned.add(reasons[0])
    return 1 << sum(literals[0] < 0 and literals[1] not in pinned for literals in solver.cnf.literals)


def random_pool(space: Space, n: int, rng: np.random.Generator) -> Codes:
    """Up to n different valid rows: exactly uniform where that is cheap, and else well spread."""
    found = quick_population(space)
    return stack(space, spread_order(space, rng), n) if found is None else found.draw(n, rng)


def solver_order(space: Space) -> Iterator[Codes]:
    """Every valid row, as the solver comes upon them: each is much like the one before."""
    solver = Solver(space)
    while solver.satisfiable():
        row = solver.cnf.decode(solver.sat.model())
        solver.exclude(row)
        yield row


def spread_order(space: Space, rng: np.random.Generator) -> Iterator[Codes]:
    """Every valid row, each found near a random one that need not be valid."""
    solver, values = Solver(space), values_of(space)
    seen: set[bytes] = set()
    while (model := solver.near(values.codes[values.starts + rng.integers(values.sizes)])) is not None:
        row = solver.cnf.decode(model)
        if row.tobytes() in seen:  # excluding only repeats spares a large space its long clauses
            solver.exclude(row)
        else:
            seen.add(row.tobytes())
            yield row
