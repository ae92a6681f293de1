"""DIMACS CNF, with variables named in comments: `c 12 NAME`."""

import re
from dataclasses import dataclass, field

from perfluence.core.errors import InputError, located
from perfluence.core.limits import MAX_OPTIONS
from perfluence.formats.feature_models.names import unused_name
from perfluence.spaces.constraints import expression as tree
from perfluence.spaces.option import Option
from perfluence.spaces.space import Constraint, Space

# Precedes a rule, in the study file's language, for which the clauses need helper variables.
RULE_COMMENT = "c perfluence-rule "
_NAME = re.compile(r"c\s+([0-9]{1,9})\$?\s+(\S.*)")
_SHOWN = re.compile(r"c\s+(?:p\s+show|ind)((?:\s+[0-9]{1,9})+)")
_HEADER = re.compile(r"p\s+cnf\s+([0-9]{1,9})\s+([0-9]{1,9})")
_MAX_RESOLUTIONS = 2_000_000


@dataclass
class _File:
    variables: int = 0
    announced: int | None = None  # the number of clauses
    names: dict[int, str] = field(default_factory=dict)
    shown: set[int] = field(default_factory=set)
    rules: list[tuple[int, str]] = field(default_factory=list)
    clauses: list[tuple[int, tuple[int, ...]]] = field(default_factory=list)  # with the line of each


def read(text: str) -> Space:
    file = _scan(text)
    kept = [variable for variable in range(1, file.variables + 1) if not file.shown or variable in file.shown]
    notes = []
    if file.names and (unnamed := sum(variable not in file.names for variable in kept)):
        notes.append(f"{unnamed} variables have no name, and count as options named x and their number")
    literals: dict[int, tree.Expr] = {}
    options: dict[str, Option] = {}
    for variable in kept:
        name = unused_name(file.names.get(variable, f"x{variable}"), options)
        if name != file.names.get(variable, name):
            notes.append(f"variable {variable} repeats an earlier name, and is called {name}")
        options[name] = Option(name)
        literals[variable] = tree.Name(name)
        literals[-variable] = tree.Not(literals[variable])
    space = Space(tuple(options.values()), notes=tuple(notes))
    constraints = []
    for line, clause in _without_helpers(file, set(range(1, file.variables + 1)).difference(kept)):
        operands = tuple(map(literals.__getitem__, clause))
        expr = tree.Or(operands) if len(operands) > 1 else tree.any_of(operands)
        constraints.append(Constraint(expr, where=f"line {line}"))
    for line, rule in file.rules:
        with located(f"line {line}"):
            constraints.append(Constraint(space.parse(rule), rule, f"line {line}"))
    return space.constrained(*constraints)


def _scan(text: str) -> _File:
    file = _File()
    pending: list[int] = []
    number = 0
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line == "%":  # SATLIB's end mark
            break
        if line[:1] in ("c", "p"):
            _scan_heading(file, line, number)
            continue
        for literal in _literals(file, line, number):
            if literal:
                pending.append(literal)
            else:
                file.clauses.append((number, tuple(dict.fromkeys(pending))))
                pending.clear()
    if pending:
        raise InputError(
            "the last clause does not end in 0", where=f"line {number}", remedy="Is the file cut off?"
        )
    if file.announced != len(file.clauses):
        raise InputError(
            f"the header announces {file.announced} clauses, and the file has {len(file.clauses)}",
            remedy="Check that the file is complete, or correct its line 'p cnf VARIABLES CLAUSES'.",
        )
    return file


def _scan_heading(file: _File, line: str, number: int) -> None:
    if name := _NAME.fullmatch(line):
        file.names[int(name[1])] = name[2]
    elif shown := _SHOWN.fullmatch(line):
        file.shown.update(filter(None, map(int, shown[1].split())))
    elif line.startswith(RULE_COMMENT):
        file.rules.append((number, line.removeprefix(RULE_COMMENT)))
    elif line.startswith("p"):
        header = _HEADER.fullmatch(line)
        if header is None or file.announced is not None or int(header[1]) > MAX_OPTIONS:
            raise InputError(
                f"'{line[:60]}' is not a usable header",
                where=f"line {number}",
                remedy=f"Give one line 'p cnf VARIABLES CLAUSES', with at most {MAX_OPTIONS:,} variables.",
            )
        file.variables, file.announced = int(header[1]), int(header[2])


def _literals(file: _File, line: str, number: int) -> list[int]:
    try:
        literals = list(map(int, line.split()))
    except ValueError:
        remedy = "Write whole numbers that end in 0, or start a comment with c."
        raise InputError(f"'{line[:60]}' is not a clause", where=f"line {number}", remedy=remedy) from None
    if literals and (largest := max(map(abs, literals))) > file.variables:
        raise InputError(
            f"variable {largest} is not among the {file.variables} declared before",
            where=f"line {number}",
            remedy="Correct the clause, or the line 'p cnf VARIABLES CLAUSES' above it.",
        )
    return literals


def _without_helpers(file: _File, helpers: set[int]) -> list[tuple[int, tuple[int, ...]]]:
    """Clauses over the shown variables alone that allow the same assignments of them."""
    if not helpers:
        return file.clauses
    plain = [entry for entry in file.clauses if helpers.isdisjoint(map(abs, entry[1]))]
    if file.rules:
        return plain
    mixed = {
        frozenset(clause): line for line, clause in file.clauses if not helpers.isdisjoint(map(abs, clause))
    }
    work = 0
    for helper in sorted(helpers, reverse=True):
        positive = {clause: mixed.pop(clause) for clause in list(mixed) if helper in clause}
        negative = {clause: mixed.pop(clause) for clause in list(mixed) if -helper in clause}
        work += len(mixed) + len(positive) * len(negative)
        if work > _MAX_RESOLUTIONS:
            raise InputError(
                f"the {len(helpers):,} variables outside the 'c p show' or 'c ind' lines cannot be eliminated",
                remedy="Delete those lines to count every variable as an option.",
            )
        for first, line in positive.items():
            for resolvent in ((first - {helper}) | (second - {-helper}) for second in negative):
                if -helper not in resolvent and not any(-literal in resolvent for literal in resolvent):
                    mixed.setdefault(resolvent, line)
    return plain + [(line, tuple(sorted(clause, key=abs))) for clause, line in mixed.items()]
