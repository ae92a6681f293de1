"""DIMACS CNF with named variables."""

from perfluence.formats.feature_models.dimacs import RULE_COMMENT
from perfluence.formats.feature_models.writing.logic import clauses_of
from perfluence.formats.feature_models.writing.one_hot import one_hot
from perfluence.spaces.constraints.printer import to_text
from perfluence.spaces.option import Option
from perfluence.spaces.space import Constraint, Space


def write(space: Space) -> tuple[str, Space]:
    space = one_hot(space)
    lines = [f"c {number} {name}" for number, name in enumerate(space.names, 1)]
    clauses: list[list[int]] = []
    large = []
    for rule in space.rules:
        direct = clauses_of(space, rule.expr)
        if direct is None:
            large.append(rule)
        clauses += [
            [(space.index(name) + 1) * (1 if on else -1) for name, on in clause] for clause in direct or ()
        ]
    variables = len(space.options)
    if large:
        lines.append(f"c p show {' '.join(map(str, range(1, variables + 1)))} 0")
        lines += [RULE_COMMENT + to_text(rule.expr) for rule in large]
        variables, helped = _with_helpers(space, large)
        clauses += helped
    lines.append(f"p cnf {variables} {len(clauses)}")
    lines += [" ".join(map(str, [*clause, 0])) for clause in clauses]
    return "\n".join(lines) + "\n", space


def _with_helpers(space: Space, rules: list[Constraint]) -> tuple[int, list[list[int]]]:
    """The solver's encoding. Its helpers are functions of the options, so any counter finds the same count."""
    from perfluence.spaces.solve import encode

    cnf = encode(Space(tuple(map(Option, space.names)), tuple(rules)))
    return cnf.variables, [list(clause) for clause in cnf.clauses]
