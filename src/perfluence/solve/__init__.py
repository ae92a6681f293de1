"""SAT and counting over a space. Helper variables stay in here: what comes out is rows of option codes."""

from perfluence.solve.conflicts import conflict
from perfluence.solve.encoding import Cnf, encode
from perfluence.solve.pools import list_all, random_pool
from perfluence.solve.population import count
from perfluence.solve.solver import Solver, default_configuration, require_nonempty

__all__ = [
    "Cnf",
    "Solver",
    "conflict",
    "count",
    "default_configuration",
    "encode",
    "list_all",
    "random_pool",
    "require_nonempty",
]
