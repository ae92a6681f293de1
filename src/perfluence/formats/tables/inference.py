"""The space that a table's rows suggest."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from perfluence.core.errors import located
from perfluence.core.types import INACTIVE, Bools, Codes
from perfluence.formats.columns import Column, Grid, capped
from perfluence.formats.tables.groups import with_groups
from perfluence.formats.tables.matching import MatchedColumns
from perfluence.formats.tables.values import codes_of, infer_option
from perfluence.spaces.constraints import expression as tree
from perfluence.spaces.constraints.expression import Expr
from perfluence.spaces.constraints.printer import to_text
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.rows import distinct_rows
from perfluence.spaces.space import Space

# Empty cells are put down to a condition if cells lost at random would fit one less often than this.
_DOUBT = 0.05
_MOST_PARTS = 3
# What an option depends on is looked for this many columns away at most, which keeps wide tables quick.
_REACH = 60


def infer_space(grid: Grid, names: Sequence[str], *, blanks_are_meant: bool) -> MatchedColumns:
    """Empty cells give INACTIVE; where other options explain them, the option gets a `when`."""
    options, notes = [], []
    codes = np.zeros((len(grid), len(names)), np.int32)
    with located(grid.source):
        for at, name in enumerate(names):
            column = grid.by_name[name]
            option, values = infer_option(grid, column)
            if option.is_switch and set(values) == {1, None} and not blanks_are_meant:
                values = [value or 0 for value in values]
                notes.append(f"{name} is either on or empty; took empty for off")
            if option.kind is Kind.CHOICE and (odd := _odd_cells(column)).any() and not blanks_are_meant:
                notes.append(
                    f"{name} is taken for a choice, since it holds no number in {grid.count_rows(odd)}"
                )
            options.append(option)
            codes[:, at] = codes_of(option, values, column)
        space = Space(tuple(options), inferred=True)
    configurations = codes[distinct_rows(codes)[0]]
    blanks = (configurations == INACTIVE).sum(axis=0)
    for at in np.flatnonzero(blanks).tolist():
        # Resting only on options with fewer empty cells, conditions cannot run in a circle.
        near = range(max(at - _REACH, 0), min(at + _REACH, len(names)))
        others = [other for other in near if blanks[other] < blanks[at]]
        when = _condition(space, configurations, at, others, blanks_are_meant)
        if when is not None:
            options[at] = replace(options[at], when=tree.Holds(when))
            if not blanks_are_meant:
                notes.append(f"{names[at]} is empty unless {to_text(when)}; took it for inactive there")
    space = with_groups(replace(space, options=tuple(options)), configurations)
    return MatchedColumns(space, codes, capped(notes))


def _odd_cells(column: Column) -> Bools:
    """The few words in a column of numbers; they may be slips."""
    words = ~(column.numerals.is_number | column.numerals.missing)[column.index]
    numbers = column.numerals.is_number[column.index]
    return words if numbers.sum() > 3 * words.sum() else np.zeros_like(words)


def _condition(
    space: Space, configurations: Codes, at: int, others: Sequence[int], certain: bool
) -> Expr | None:
    """A few restrictions on other options that together hold just where this one has a value."""
    active = configurations[:, at] != INACTIVE
    excludes: dict[int, Bools] = {}
    for other in others:
        column = configurations[:, other]
        seen = np.unique(column[active])
        # An option whose values hardly repeat would explain anything.
        if (
            len(seen)
            and seen[0] != INACTIVE
            and (certain or 2 * len(space.options[other].values) <= len(column))
        ):
            excludes[other] = ~np.isin(column, seen)
    left, chosen = ~active, list[int]()
    while left.any():
        best = max(
            excludes,
            key=lambda other: ((excludes[other] & left).sum(), -len(space.options[other].values)),
            default=None,
        )
        if best is None or len(chosen) == _MOST_PARTS or not (excludes[best] & left).any():
            return None
        chosen.append(best)
        left &= ~excludes[best]
    conditions = sum(len(space.options[other].values) for other in excludes) ** len(chosen)
    fewer = int(min(active.sum(), (~active).sum()))
    if not certain and (
        fewer < 2 or conditions > _DOUBT * min(math.comb(len(active), min(fewer, 50)), 1e300)
    ):
        return None
    return tree.all_of(
        _restriction(space.options[other], configurations[active, other]) for other in sorted(chosen)
    )


def _restriction(option: Option, codes: Codes) -> Expr:
    name, values = tree.Name(option.name), tuple(option.values[code] for code in np.unique(codes).tolist())
    if option.is_switch and len(values) == 1:
        return name if values[0] else tree.Not(name)
    return tree.Compare("==", name, tree.Const(values[0])) if len(values) == 1 else tree.In(name, values)
