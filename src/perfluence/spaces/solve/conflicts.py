"""Why a space is empty."""

from collections.abc import Sequence

from perfluence.core.errors import InputError
from perfluence.spaces.solve.encoding import encode
from perfluence.spaces.solve.sat import Sat
from perfluence.spaces.space import Constraint, Space

_RULES_SHOWN = 20


def conflict(space: Space) -> list[Constraint]:
    """Rules that cannot hold together, but can without any one of them. Empty if the space is not."""
    cnf = encode(space)
    sat = Sat(cnf.variables, cnf.clauses[: cnf.definitions])
    rules = dict(enumerate(cnf.rules, cnf.variables + 1))  # by the variable that enforces each
    for enforced, numbers in zip(rules, cnf.rule_clauses, strict=True):
        sat.add((-enforced, *cnf.clauses[number]) for number in numbers)
    if sat.solve(list(rules)):
        return []
    needed: list[int] = []
    suspects = sorted(sat.core())
    while suspects:
        suspect = suspects.pop()
        if sat.solve(needed + suspects):
            needed.append(suspect)
        else:
            suspects = sorted(set(sat.core()).intersection(suspects))
    return [rules[enforced] for enforced in sorted(needed)]


def conflict_error(conflicting: Sequence[Constraint]) -> InputError:
    rules = [str(rule) for rule in conflicting]
    if len(rules) == 1:
        return InputError(
            f"no configuration is valid, because this never holds: {rules[0]}", remedy="Change or remove it."
        )
    more = f"; and {len(rules) - _RULES_SHOWN} more" if len(rules) > _RULES_SHOWN else ""
    return InputError(
        f"no configuration is valid, because these conflict: {'; '.join(rules[:_RULES_SHOWN])}{more}",
        remedy="Change or remove one of them.",
    )
