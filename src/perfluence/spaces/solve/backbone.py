"""Which values occur in some valid configuration."""

import numpy as np

from perfluence.core.types import Bools
from perfluence.spaces.solve.cache import per_space
from perfluence.spaces.solve.components import split_space
from perfluence.spaces.solve.encoding import encode, truth_of
from perfluence.spaces.solve.sat import Sat
from perfluence.spaces.solve.values import values_of
from perfluence.spaces.space import Space

# The solver needs a search for nearly every value of an option; a diagram shows them all at once.
_FEW_VALUES = 16


@per_space
def possible_values(space: Space) -> Bools:
    """For each value, numbered as in `values_of`, whether a valid configuration has it.

    The space must not be empty.
    """
    values = values_of(space)
    if values.sizes.max(initial=0) <= _FEW_VALUES:
        return _by_solver(space)
    split = split_space(space)
    parts = [(columns, np.concatenate(diagram.possible())) for columns, diagram in split.diagrams]
    if split.rest is not None:
        parts.append((split.rest_columns, _by_solver(split.rest)))
    possible = np.zeros(len(values.codes), bool)
    for columns, found in parts:
        possible[np.isin(values.columns, columns)] = found
    return possible


def _by_solver(space: Space) -> Bools:
    cnf = encode(space)
    literals = cnf.value_literals
    sat = Sat(cnf.variables, cnf.clauses)
    seen = np.zeros(len(literals), bool)
    rng = np.random.default_rng(0)
    stale = True
    for value in rng.permutation(len(literals)).tolist():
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


def dead_options(space: Space) -> list[str]:
    """Switches that are never on, and other options that are never active."""
    values = values_of(space)
    alive = np.bincount(values.columns, possible_values(space) & values.is_feature, len(space.options))
    return [space.names[column] for column in np.flatnonzero(alive == 0)]


def core_options(space: Space) -> list[str]:
    """Switches that are always on."""
    values = values_of(space)
    always = values.columns[values.is_feature & possible_values(space) & ~varying_values(space)]
    return [space.names[column] for column in always if space.options[column].is_switch]
