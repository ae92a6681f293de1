"""A design for the numeric options, crossed with a sample of the others, under the rules of both."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from perfluence.core.errors import InputError, listed
from perfluence.core.types import INACTIVE, Codes
from perfluence.sampling.designs import DESIGNS, default_size
from perfluence.sampling.protocol import Request, Sample, most_rows
from perfluence.spaces.constraints import expression as tree
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.rows import distinct_rows
from perfluence.spaces.solve.components import subspace
from perfluence.spaces.solve.solver import Solver
from perfluence.spaces.space import Constraint, Space

_MAX_REDRAWS = 30


def numeric_columns(space: Space) -> list[int]:
    """The numeric options, but for those that decide whether a switch or choice is active."""
    deciding: set[str] = set()
    for option in reversed(space.conditional):
        if option.when is not None and (option.kind is not Kind.NUMBER or option.name in deciding):
            deciding.update(tree.names_in(option.when))
    return [
        column
        for column, option in enumerate(space.options)
        if option.kind is Kind.NUMBER and option.name not in deciding
    ]


def crossed(request: Request, sampler: Callable[[Request], Sample], name: str, n: int | None) -> Sample:
    space, design = request.space, DESIGNS[name]
    numeric = numeric_columns(space)
    others = sorted(set(range(len(space.options))) - set(numeric))
    solver = Solver(space)
    base = _sample_others(request, sampler, others, solver) if others else Sample(np.zeros((1, 0), np.int32))
    numbers = _numeric_space(space, numeric)
    size = n if n is not None and not others else default_size(numbers)
    points = design.points(numbers, min(size, most_rows(space)), request.rng())
    points = points[np.sort(distinct_rows(points)[0])]
    if len(base.codes) * len(points) > most_rows(space):
        raise InputError(
            f"{len(base.codes):,} configurations crossed with {len(points):,} numeric points are too many rows",
            remedy="Choose a smaller sample or design.",
        )
    rows = np.empty((len(base.codes) * len(points), len(space.options)), np.int32)
    rows[:, others] = np.repeat(base.codes, len(points), axis=0)
    rows[:, numeric] = np.tile(points, (len(base.codes), 1))
    wanted, rows = rows, space.deactivate(rows)
    valid = space.valid(rows)
    moved = [] if design.exhaustive else np.flatnonzero(~valid).tolist()
    for done, at in enumerate(moved):
        request.advance(done, len(moved))
        rows[at], valid[at] = _move(solver, wanted[at], numeric, others), True
    rows = rows[valid]
    rows = rows[np.sort(distinct_rows(rows)[0])]

    notes = list(base.notes)
    if others and n is not None:
        notes.append(
            f"{len(base.codes):,} settings of the other options are crossed with {len(points):,} points"
        )
    elif n is not None and not design.takes_n and len(rows) != n:
        notes.append(f"{name} has a size of its own: {len(rows):,} configurations, not {n:,}")
    if moved:
        notes.append(f"{len(moved):,} points broke a rule and were moved to valid values nearby")
    if deciding := [space.names[at] for at in others if space.options[at].kind is Kind.NUMBER]:
        notes.append(f"the design leaves out {listed(deciding)}, on which a switch or choice depends")
    return Sample(rows, tuple(notes))


def _numeric_space(space: Space, numeric: Sequence[int]) -> Space:
    """The numeric options alone, with the rules that bind them whatever the others are."""
    options = [space.options[column] for column in numeric]
    always = {option.name for option in options if option.when is None}
    rules = tuple(rule for rule in space.constraints if always.issuperset(tree.names_in(rule.expr)))
    return Space(tuple(replace(option, when=None, parent=None) for option in options), rules)


def _sample_others(
    request: Request, sampler: Callable[[Request], Sample], others: Sequence[int], solver: Solver
) -> Sample:
    """Sample without the numeric options. A row that no numbers complete teaches a rule, and we draw again."""
    space = request.space
    part = subspace(space, others)
    nothing = np.zeros((0, len(others)), np.int32)
    mixed = len(part.constraints) < len(space.constraints)
    for _ in range(_MAX_REDRAWS):
        sample = sampler(replace(request, space=part, given=nothing))
        lessons: dict[tuple[tuple[int, int], ...], None] = {}
        possible = np.ones(len(sample.codes), bool)
        for at, row in enumerate(sample.codes.tolist() if mixed else ()):
            cells = {
                solver.cnf.literals[column][code]: (column, code)
                for column, code in zip(others, row, strict=True)
            }
            if not solver.sat.solve(list(cells)):
                possible[at] = False
                lessons[tuple(sorted(map(cells.__getitem__, solver.sat.core())))] = None
        if not lessons:
            return sample
        forbidden = (tree.all_of(_has(space.options[at], code) for at, code in cells) for cells in lessons)
        part = part.constrained(*(Constraint(tree.Not(cells)) for cells in forbidden))
    if not possible.any():
        raise InputError(
            "the rules tie the numeric options too closely to the others for a separate design",
            remedy="Leave out --numeric: every strategy handles numeric options by itself.",
        )
    note = (
        f"{int((~possible).sum()):,} settings of the other options allow no numeric values and are left out"
    )
    return Sample(sample.codes[possible], (*sample.notes, note))


def _has(option: Option, code: int) -> tree.Expr:
    active = tree.Active(option.name)
    if code == INACTIVE:
        return tree.Not(active)
    return tree.And((active, tree.In(tree.Name(option.name), (option.values[code],))))


def _move(solver: Solver, wanted: Codes, numeric: Sequence[int], kept: Sequence[int]) -> Codes:
    """Change as few numeric options as possible, and each by as few steps as the others then allow."""
    space = solver.space
    row = solver.nearest(space.deactivate(wanted[None])[0], keep=kept)
    for column in numeric:
        if row[column] not in (wanted[column], INACTIVE):
            codes = np.arange(len(space.options[column].values))
            trials = np.tile(row, (len(codes), 1))
            trials[:, column] = codes[np.argsort(np.abs(codes - wanted[column]), kind="stable")]
            row = trials[space.valid(trials).argmax()]
    return row
