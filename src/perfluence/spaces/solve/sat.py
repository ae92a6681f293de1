"""The SAT solver, behind the few calls that we make."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from perfluence.core.deadline import checkpoint, seconds_left
from perfluence.core.types import Bools

_CONFLICTS_BETWEEN_CHECKPOINTS = 5_000


class Sat:
    """An incremental solver. With `cardinality`, it also takes "at most k of these" as it stands."""

    def __init__(
        self, variables: int, clauses: Iterable[Sequence[int]], *, cardinality: bool = False
    ) -> None:
        from pysat.solvers import Minicard, Minisat22

        self._solver: Any = Minicard() if cardinality else Minisat22()
        self._numbers = np.arange(1, variables + 1)
        self.top = variables  # the highest variable, counting those that callers add
        self.add(clauses)
        self.prefer(np.zeros(variables, bool))  # also declares the variables that are in no clause

    def add(self, clauses: Iterable[Sequence[int]]) -> None:
        for clause in clauses:
            self._solver.add_clause(clause)

    def add_at_most(self, literals: Sequence[int], bound: int) -> None:
        self._solver.add_atmost(literals, bound)

    def prefer(self, model: Bools) -> None:
        """Where the next search is free to choose, it chooses as in `model`."""
        self._solver.set_phases(np.where(model, self._numbers, -self._numbers).tolist())

    def prefer_at_random(self, rng: np.random.Generator) -> None:
        """For the variables that callers added too, since a search may well decide those first."""
        self._solver.set_phases((np.arange(1, self.top + 1) * rng.choice((-1, 1), self.top)).tolist())

    def solve(self, assumptions: Sequence[int] = ()) -> bool:
        if math.isinf(seconds_left()):
            return bool(_search(self._solver.solve, assumptions))
        while (answer := self.solve_within(assumptions, _CONFLICTS_BETWEEN_CHECKPOINTS)) is None:
            pass
        return answer

    def solve_within(self, assumptions: Sequence[int], conflicts: int) -> bool | None:
        """None if the search gives up. Unlike a time limit, this repeats on any machine."""
        checkpoint()
        self._solver.conf_budget(conflicts)
        answer: bool | None = _search(self._solver.solve_limited, assumptions)
        return answer

    def model(self) -> Bools:
        """After a search that succeeded, the truth of the first `variables` variables."""
        return np.fromiter(self._solver.get_model() or (), np.int32, len(self._numbers)) > 0

    def core(self) -> list[int]:
        """After a search that failed, some assumptions that cannot hold together."""
        return list(self._solver.get_core() or ())

    def implied(self, assumptions: Sequence[int]) -> list[int]:
        """Literals that follow from the assumptions by unit propagation."""
        return list(_search(self._solver.propagate, assumptions)[1])


def _search(method: Callable[[Sequence[int]], Any], assumptions: Sequence[int]) -> Any:
    """python-sat catches Ctrl-C during a search, and raises an error of its own for it."""
    try:
        return method(assumptions)
    except Exception as error:
        if "keyboard interrupt" in str(error):
            raise KeyboardInterrupt from None
        raise
