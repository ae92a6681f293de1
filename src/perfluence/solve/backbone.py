"""Which values occur in some valid configuration."""

import numpy as np

from perfluence.core.expression import names_in
from perfluence.core.space import Space
from perfluence.core.types import Bools
from perfluence.solve.cache import per_space
from perfluence.solve.encoding import encode, truth_of
from perfluence.solve.sat import Sat
from perfluence.solve.values import values_of


@per_space
def possible_values(space: Space) -> Bools:
    """For each value, numbered as in `values_of`, whether a valid configuration has it."""
    cnf, values = encode(space), values_of(space)
    literals = cnf.value_literals
    sat = Sat(cnf.variables, cnf.clauses)
    if not sat.solve():
        return np.zeros(len(literals), bool)
    seen = truth_of(literals, sat.model())
    mentioned = np.zeros(len(space.options), bool)
    if cnf.definitions:  # an option of many values that no rule mentions needs no search
        mentioned[[space.index(name) for rule in cnf.rules for name in names_in(rule.expr)]] = True
        seen |= ~mentioned[values.columns]
    rng = np.random.default_rng(0)
    stale = True
    for value in rng.permutation(np.flatnonzero(~seen)).tolist():
        if seen[value]:
            continue
        if stale:  # steer towards all that is unseen, so that one model settles many
            preferred = rng.random(cnf.variables) < 0.5
            preferred[np.abs(literals[~seen]) - 1] = literals[~seen] > 0
            sat.prefer(preferred)
        stale = sat.solve([int(literals[value])])
        if stale:
            seen |= truth_of(literals, sat.model())
        else:
            sat.add([[-int(literals[value])]])
    return seen


@per_space
def varying_values(space: Space) -> Bools:
    """For each value, whether some valid configurations have it and others do not."""
    possible, columns = possible_values(space), values_of(space).columns
    return possible & (np.bincount(columns, possible)[columns] > 1)


def impossible_clauses(space: Space) -> list[list[int]]:
    """A unit clause against each value that never occurs, which spares a solver finding that out."""
    return [[-literal] for literal in encode(space).value_literals[~possible_values(space)].tolist()]
