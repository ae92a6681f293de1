"""Workloads that a table holds as an option, or as a one-hot group of options."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from perfluence.core.errors import InputError, suggest
from perfluence.core.types import INACTIVE, Codes
from perfluence.data.dataset import Dataset
from perfluence.formats.columns import Grid, holds_switch
from perfluence.formats.tables.inference import infer_space
from perfluence.formats.tables.matching import columns_of_space
from perfluence.spaces.constraints import expression as tree
from perfluence.spaces.option import Option
from perfluence.spaces.space import Group, Space


def with_workloads_from(data: Dataset, name: str) -> Dataset:
    """Turns an option, or the one-hot group under it, into the workloads. They are no options afterwards."""
    space = data.space
    if name in space and not space[name].is_switch:
        names, labels = [name], [str(value) for value in space[name].values]
        index = data.codes[:, space.index(name)].astype(np.int64)
    else:
        names = _members(space, data.codes, name)
        if not names:
            parents = {group.parent for group in space.groups}
            known = [each for each in space.names if each in parents or not space[each].is_switch]
            raise InputError(
                f"'{name}' is neither a column nor the parent of a one-hot group",
                where="--workloads",
                remedy=suggest(name, known),
            )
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


def with_outside_group(space: Space, grid: Grid, name: str) -> Space:
    """A feature model seldom has the workloads. Adds the table's group of that name, if it has one."""
    inside = set(columns_of_space(grid, space))
    outside = [column.name for column in grid.columns if column.name not in inside and holds_switch(column)]
    encoded = infer_space(grid, outside, blanks_are_meant=False)
    members = _members(encoded.space, encoded.codes, name)
    if name in space or not members or any(member in space for member in members):
        return space
    added = (Option(name, mandatory=True), *(Option(member, parent=name) for member in members))
    return replace(
        space, options=(*space.options, *added), groups=(*space.groups, Group(name, tuple(members)))
    )


def _members(space: Space, codes: Codes, name: str) -> list[str]:
    switches = [option.name for option in space.options if option.is_switch]
    children = [each for each in switches if space[each].parent == name]
    if members := children or [each for each in switches if each.startswith(f"{name}_")]:
        return members
    if name in switches:  # too few rows to have shown the group: it is the columns that follow
        following = switches[switches.index(name) + 1 :]
        on = np.cumsum(codes[:, [space.index(each) for each in following]] == 1, axis=1)
        if (complete := (on == 1).all(axis=0)).any():
            return following[: int(complete.argmax()) + 1]
    return []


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
