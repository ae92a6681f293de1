"""On random small spaces, every route agrees with brute force over the evaluator."""

import math

import numpy as np
import pytest

from perfluence.core.errors import InputError
from perfluence.core.types import INACTIVE
from perfluence.spaces import solve
from perfluence.spaces.solve.backbone import possible_values
from perfluence.spaces.solve.compiler import compile_clauses
from perfluence.spaces.solve.pools import solver_order, stack
from perfluence.spaces.solve.values import values_of
from tests.spaces.solve.spaces import as_set, brute_force, random_space


@pytest.fixture(scope="module", params=range(150))
def case(request):
    space = random_space(request.param)
    return space, brute_force(space)


def test_solver_diagram_and_compiler_find_the_valid_rows(case):
    space, valid = case
    cnf = solve.encode(space)
    circuit = compile_clauses(cnf, cnf.clauses, math.inf, math.inf)
    assert solve.count(space) == circuit.count == len(valid)
    assert as_set(solve.list_all(space, len(valid))) == as_set(valid)
    assert as_set(stack(space, solver_order(space))) == as_set(valid)
    assert as_set(cnf.decode(circuit.models(np.arange(circuit.count)))) == as_set(valid)
    assert not len(valid) or (possible_values(space) == values_of(space).present(valid).any(axis=0)).all()


def test_nearest_and_default_change_the_fewest_options(case):
    space, valid = case
    if not len(valid):
        with pytest.raises(InputError, match="no configuration is valid"):
            solve.default_configuration(space)
        return
    default = solve.default_configuration(space)
    assert as_set(default) <= as_set(valid)
    assert (default > 0).sum() == (valid > 0).sum(axis=1).min()
    rng, solver = np.random.default_rng(0), solve.Solver(space)
    for _ in range(3):
        row = rng.integers([len(option.values) for option in space.options]).astype(np.int32)
        nearest = solver.nearest(row)
        assert tuple(nearest) in as_set(valid)
        assert (nearest != row).sum() == (valid != row).sum(axis=1).min()
    for code, value in [(2, "z"), (INACTIVE, None)]:
        having = valid[valid[:, 4] == code]
        completed = solver.complete({"c": value})
        assert (completed is None) == (not len(having))
        if len(having):
            assert tuple(completed) in as_set(having)
            assert (completed > 0).sum() == (having > 0).sum(axis=1).min()
