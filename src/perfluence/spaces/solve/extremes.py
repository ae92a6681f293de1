"""The configurations that select the fewest options, or the most."""

from collections.abc import Sequence

import numpy as np

from perfluence.core.types import Codes
from perfluence.spaces.solve.backbone import varying_values
from perfluence.spaces.solve.encoding import encode
from perfluence.spaces.solve.optimum import Optimizer
from perfluence.spaces.solve.sat import Sat
from perfluence.spaces.solve.values import values_of
from perfluence.spaces.space import Space


class Extremes:
    def __init__(self, space: Space, *, largest: bool, ties: np.random.Generator | None = None) -> None:
        """`ties` varies the choice among equally extreme rows."""
        self._cnf = cnf = encode(space)
        varying = np.unique(values_of(space).columns[varying_values(space)])
        wishes = cnf.selected[varying] * (1 if largest else -1)
        self._sat, self._ties = Sat(cnf.variables, cnf.clauses), ties
        self._optimizer = Optimizer(self._sat, wishes.tolist())
        self.proven = True  # of every answer so far; else the search settled for one that comes close

    def having(self, values: Sequence[int] = ()) -> Codes | None:
        """The extreme row among those with these values, which are numbered as in `values_of`."""
        if self._ties is not None:
            self._sat.prefer_at_random(self._ties)
        best = self._optimizer.best(self._cnf.value_literals[list(values)].tolist())
        if best is None:
            return None
        self.proven &= best.proven
        return self._cnf.decode(best.model)
