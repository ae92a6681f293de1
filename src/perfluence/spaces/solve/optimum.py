"""MaxSAT: satisfying the most wishes (soft literals), by the core-guided method OLL (Andres et al., 2012)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from perfluence.core.types import Bools
from perfluence.spaces.solve.sat import Sat

_CONFLICTS_PER_CALL = 2_000
# Assumptions handed to the solver during one search, which is a second or two of work.
_MAX_WORK = 6_000_000
_MAX_CALLS = 5_000


@dataclass(frozen=True)
class Optimum:
    model: Bools
    proven: bool  # else the search ran out of effort, and the model may miss more wishes than it must


class Optimizer:
    """Wishes are literals. What is learned without assumptions is kept for every later question."""

    def __init__(self, sat: Sat, wishes: Sequence[int]) -> None:
        self._sat = sat
        self._original = np.array(wishes, np.int64)
        self._counters: dict[tuple[int, ...], Any] = {}
        self._bounds: dict[int, tuple[tuple[int, ...], int]] = {}
        self._wishes = dict.fromkeys(wishes)
        self._solved = self._relax(self._wishes, ())

    def best(self, assumptions: Sequence[int] = ()) -> Optimum | None:
        """None if the assumptions cannot hold."""
        if not self._sat.solve(assumptions):
            return None
        solved = self._solved and self._relax(dict(self._wishes), assumptions)
        if not solved:
            self._sat.solve(assumptions)
            preferred = self._sat.model()
            preferred[np.abs(self._original) - 1] = self._original > 0
            self._sat.prefer(preferred)
            self._sat.solve(assumptions)
        return Optimum(self._sat.model(), solved)

    def _relax(self, wishes: dict[int, None], assumptions: Sequence[int]) -> bool:
        """Weaken the wishes until they hold together, no more than is needed. False if that takes too long."""
        pending: list[tuple[tuple[int, ...], int]] = []
        for _ in range(min(_MAX_CALLS, _MAX_WORK // (len(wishes) + 1))):
            answer = self._sat.solve_within([*assumptions, *wishes], _CONFLICTS_PER_CALL)
            if answer and not pending:
                return True
            if answer:  # counters wait until now, which keeps the cores disjoint and small
                wishes.update((self._at_most(*bound), None) for bound in pending)
                pending.clear()
                continue
            core = (
                () if answer is None else tuple(sorted(wish for wish in self._sat.core() if wish in wishes))
            )
            if not core:
                break
            for wish in core:
                del wishes[wish]
            earlier = (self._bounds[wish] for wish in core if wish in self._bounds)
            looser = [(core, 1), *((members, bound + 1) for members, bound in earlier)]
            pending.extend((members, bound) for members, bound in looser if bound < len(members))
        return False

    def _at_most(self, members: tuple[int, ...], bound: int) -> int:
        """A wish that at most `bound` of these wishes are denied."""
        from pysat.card import ITotalizer

        counter = self._counters.get(members)
        if counter is None:
            counter = self._counters[members] = ITotalizer([-wish for wish in members], bound, self._sat.top)
            self._sat.add(counter.cnf.clauses)
        elif bound > counter.ubound:
            known = len(counter.cnf.clauses)
            counter.increase(bound, self._sat.top)
            self._sat.add(counter.cnf.clauses[known:])
        self._sat.top = max(self._sat.top, counter.top_id)
        wish: int = -counter.rhs[bound]
        self._bounds[wish] = members, bound
        return wish
