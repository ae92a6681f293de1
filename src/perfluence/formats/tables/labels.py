"""Versions and workloads of a table's rows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from perfluence.core import expression as tree
from perfluence.core.dataset import Dataset
from perfluence.core.errors import InputError, listed, suggest
from perfluence.core.space import Space
from perfluence.core.types import INACTIVE, Bools, Ints
from perfluence.core.versions import is_numbered, natural_order
from perfluence.formats.column_numbers import read_numbers
from perfluence.formats.columns import Column, Grid
from perfluence.formats.tables import layout


@dataclass(frozen=True, eq=False)
class Labels:
    names: tuple[str, ...]
    index: Ints  # 0 where the cell is empty
    missing: Bools
    notes: tuple[str, ...] = ()


def read_labels(grid: Grid, name: str | None, order: Sequence[str] | None = None) -> Labels:
    """In the given order, or that of first appearance. A column with no text at all is no column."""
    column = grid.by_name[name] if name else None
    if column is None or not any(column.texts):
        return Labels((), np.zeros(len(grid), np.int64), np.zeros(len(grid), bool))
    names = tuple(order or filter(None, column.texts))
    places = {label: at for at, label in enumerate(names)}
    index = np.array([places.get(text, 0) for text in column.texts], np.int64)[column.index]
    return Labels(names, index, ~column.where(bool))


def read_versions(grid: Grid, name: str | None, known_order: Sequence[str] = ()) -> Labels:
    """Ordered as the table or its study states, or else naturally."""
    labels = read_labels(grid, name).names
    if name is None or len(labels) < 2:
        return read_labels(grid, name)
    if layout.VERSION_ORDER in grid.by_name:
        return read_labels(grid, name, _stated_order(grid, grid.by_name[name], natural_order(labels)))
    if set(labels) <= set(known_order):
        return read_labels(grid, name, [label for label in known_order if label in labels])
    versions = read_labels(grid, name, natural_order(labels))
    if all(map(is_numbered, labels)):
        return versions
    note = f"took the versions in the order {listed(versions.names)}; --version-order sets another"
    return replace(versions, notes=(note,))


def _stated_order(grid: Grid, column: Column, labels: Sequence[str]) -> list[str]:
    ranks = np.full(len(column.texts), np.inf)
    np.fmin.at(ranks, column.index, read_numbers(grid, grid.by_name[layout.VERSION_ORDER]).values)
    return sorted(labels, key=dict(zip(column.texts, ranks.tolist(), strict=True)).__getitem__)


def reordered(data: Dataset, order: Sequence[str]) -> Dataset:
    """The named versions in that order; the rows of any other are left out."""
    places = [data.version_index(label) for label in order]
    if len(set(places)) < len(places) or not places:
        raise InputError(
            "each version must be named once", where="--version-order", remedy="List them oldest first."
        )
    index = np.full(len(data.versions), -1, np.int64)
    index[places] = np.arange(len(places))
    if others := [label for label in data.versions if label not in order]:
        data = data.take(index[data.version] >= 0).noting(
            f"left out {listed(others)}, which --version-order does not name"
        )
    return replace(data, versions=tuple(order), version=index[data.version])


def with_workloads_from(data: Dataset, name: str) -> Dataset:
    """Turns an option, or the one-hot group under it, into the workloads. They are no options afterwards."""
    space = data.space
    if name in space and not space[name].is_switch:
        names, labels = [name], [str(value) for value in space[name].values]
        index = data.codes[:, space.index(name)].astype(np.int64)
    else:
        names = _members(data, name)
        labels = [member.removeprefix(f"{name}_") for member in names]
        on = data.codes[:, [space.index(member) for member in names]] == 1
        index = np.where(on.sum(axis=1) == 1, on.argmax(axis=1), INACTIVE)
    if lacking := int((index == INACTIVE).sum()):
        raise InputError(
            f"{lacking:,} rows do not have exactly one workload under '{name}'",
            where=data.source,
            remedy="Mend them.",
        )
    if len(data.workloads) > 1:
        raise InputError("the data has workloads already", where="--workloads", remedy="Leave the flag out.")
    used, index = np.unique(index, return_inverse=True)
    smaller = without_options(space, {name, *names})
    codes = np.ascontiguousarray(data.codes[:, [space.index(each) for each in smaller.names]])
    return replace(
        data, space=smaller, codes=codes, workloads=tuple(labels[at] for at in used), workload=index
    )


def _members(data: Dataset, name: str) -> list[str]:
    space = data.space
    switches = [option.name for option in space.options if option.is_switch]
    children = [each for each in switches if space[each].parent == name]
    if members := children or [each for each in switches if each.startswith(f"{name}_")]:
        return members
    if name in switches:  # too few rows to have shown the group: it is the columns that follow
        following = switches[switches.index(name) + 1 :]
        on = np.cumsum(data.codes[:, [space.index(each) for each in following]] == 1, axis=1)
        if (complete := (on == 1).all(axis=0)).any():
            return following[: int(complete.argmax()) + 1]
    known = [
        each
        for each in space.names
        if not space[each].is_switch or any(g.parent == each for g in space.groups)
    ]
    raise InputError(
        f"'{name}' is neither a column nor the parent of a one-hot group",
        where="--workloads",
        remedy=suggest(name, known),
    )


def without_options(space: Space, names: Collection[str]) -> Space:
    """Rules that mention them go too: they hold for some workloads only."""

    def mentions(expr: tree.Expr | None) -> bool:
        return expr is not None and any(name in names for name in tree.names_in(expr))

    options = tuple(
        replace(
            option,
            when=None if mentions(option.when) else option.when,
            parent=None if option.parent in names else option.parent,
            mandatory=option.mandatory and option.parent not in names,
        )
        for option in space.options
        if option.name not in names
    )
    groups = (
        group for group in space.groups if not any(name in names for name in (group.parent, *group.members))
    )
    constraints = (rule for rule in space.constraints if not mentions(rule.expr))
    return replace(space, options=options, groups=tuple(groups), constraints=tuple(constraints))
