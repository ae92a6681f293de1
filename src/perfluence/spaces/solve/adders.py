"""Comparisons of sums in binary. Adders propagate less than tables do, but they stay small."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from perfluence.core.types import Floats
from perfluence.spaces.solve.gates import ALWAYS, NEVER, Cases, Gates

# Within these bounds, rounding errors stay below the evaluator's tolerance, and the tolerance below one unit.
_MAX_TOTAL = 10**13
_MAX_DECIMALS = 6
_MAX_DECIMAL_TERMS = 60
_ROUNDING = 5e-16


@dataclass(frozen=True)
class Addend:
    numbers: Floats  # for each case
    cases: Cases


def whole_scale(addends: Sequence[Floats]) -> int | None:
    """A power of ten by which the addends become whole numbers that add up as the evaluator's do."""
    numbers = np.concatenate(addends)
    total = sum(float(np.abs(addend).max(initial=0)) for addend in addends)
    # Fractions that cancel leave a remainder in floating point, which whole numbers would hide.
    fractions_fit = len(addends) <= _MAX_DECIMAL_TERMS and bool((numbers >= 0).all())
    for scale in (10**decimals for decimals in range(1 + _MAX_DECIMALS * fractions_fit)):
        tolerance = _ROUNDING if fractions_fit else 0
        if total * scale < _MAX_TOTAL and np.allclose(
            numbers * scale, np.rint(numbers * scale), tolerance, 0
        ):
            return int(scale)
    return None


def compare(gates: Gates, operator: str, left: Sequence[Addend], right: Sequence[Addend], scale: int) -> int:
    """The literal that holds when the sum on the left stands in this relation to that on the right."""
    sides: tuple[list[list[int]], list[list[int]]] = [], []
    surplus = 0  # of the left; each addend is counted from its least value
    for side, addends, sign in zip(sides, (left, right), (1, -1), strict=True):
        for addend in addends:
            whole = np.rint(addend.numbers * scale).astype(np.int64)
            surplus += sign * int(whole.min())
            whole -= whole.min()
            side.append(
                [addend.cases.among(whole >> bit & 1 > 0) for bit in range(int(whole.max()).bit_length())]
            )
    constant = [ALWAYS if abs(surplus) >> bit & 1 else NEVER for bit in range(surplus.bit_length())]
    sides[surplus < 0].append(constant)
    less = greater = NEVER
    for first, second in zip_longest(_add(gates, sides[0]), _add(gates, sides[1]), fillvalue=NEVER):
        less, greater = _majority(gates, -first, second, less), _majority(gates, first, -second, greater)
    if operator in ("==", "!="):
        return gates.any_of((less, greater)) * (1 if operator == "!=" else -1)
    return {"<": less, ">": greater, "<=": -greater, ">=": -less}[operator]


def _add(gates: Gates, numbers: Sequence[Sequence[int]]) -> Sequence[int]:
    """Numbers are their bits, the lowest first."""
    pending = deque(numbers)
    while len(pending) > 1:
        total, carry = [], NEVER
        for first, second in zip_longest(pending.popleft(), pending.popleft(), fillvalue=NEVER):
            total.append(_differ(gates, _differ(gates, first, second), carry))
            carry = _majority(gates, first, second, carry)
        pending.append(total if carry == NEVER else [*total, carry])
    return pending[0]


def _differ(gates: Gates, first: int, second: int) -> int:
    return gates.all_of((gates.any_of((first, second)), -gates.all_of((first, second))))


def _majority(gates: Gates, first: int, second: int, third: int) -> int:
    return gates.any_of((gates.all_of((first, second)), gates.all_of((third, gates.any_of((first, second))))))
