"""One-hot groups among a table's on/off columns, where the rows show them beyond doubt."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from perfluence.core.types import Codes
from perfluence.spaces.space import Group, Space

# A group is accepted if independent columns would look like some group less often than this.
_DOUBT = 1e-4
# Members are looked for this many columns apart at most, which keeps wide tables quick.
_REACH = 150


def with_groups(space: Space, configurations: Codes) -> Space:
    """`configurations` are distinct. Sets of rows are held as the bits of an integer."""
    every = (1 << len(configurations)) - 1
    on = {
        option.name: int.from_bytes(np.packbits(column == 1, bitorder="little").tobytes(), "little")
        for option, column in zip(space.options, configurations.T, strict=True)
        if option.is_switch and (column >= 0).all()
    }
    names = list(on)
    by_rows: dict[int, list[str]] = {every: []}
    for name, rows in on.items():
        by_rows.setdefault(rows, []).append(name)
    groups: list[Group] = []
    parents: dict[str, str | None] = {}
    for start, name in enumerate(names):
        if name in parents or on[name] in (0, every):
            continue
        later = [
            other
            for other in names[start : start + _REACH]
            if other not in parents and on[other] not in (0, every)
        ]
        kin = [other for other in later if _stem(other) == _stem(name)]
        members = _partition(kin, on, by_rows) or _partition(later, on, by_rows)
        rows = sum(on[member] for member in members)
        if not members or not _beyond_doubt(
            [on[member] for member in members], len(configurations), len(names)
        ):
            continue
        free = [
            other
            for other in by_rows[rows]
            if all(other != group.parent for group in groups) or rows != every
        ]
        parent = _parent(members, free, names, required=rows != every)
        members += _never_on(members, names, on, parents)
        parents.update(dict.fromkeys(members, parent))
        groups.append(Group(parent, tuple(sorted(members, key=names.index))))
    heads = {group.parent for group in groups}
    options = tuple(
        replace(
            option,
            parent=parents.get(option.name),
            mandatory=option.name in heads and on[option.name] == every,
        )
        if option.name in on
        else option
        for option in space.options
    )
    return replace(space, options=options, groups=tuple(groups))


def _stem(name: str) -> str:
    return name.rstrip("0123456789.") if name[-1].isdigit() else name.rpartition("_")[0]


def _partition(candidates: Sequence[str], on: dict[str, int], by_rows: dict[int, list[str]]) -> list[str]:
    """From the first candidate on, the most that never meet and together fill all rows or another column's."""
    members: list[str] = []
    rows = found = 0
    for name in candidates:
        if not rows & on[name]:
            members.append(name)
            rows |= on[name]
            if len(members) > 1 and rows in by_rows:
                found = len(members)
    return members[:found]


def _beyond_doubt(members: Sequence[int], count: int, switches: int) -> bool:
    """Of all ways to place each member's rows, how many never meet? Times the sets of columns tried."""

    def log_choices(total: int, chosen: int) -> float:
        return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)

    sizes = [rows.bit_count() for rows in members]
    left = count - np.cumsum([0, *sizes[:-1]])
    chance = sum(
        log_choices(int(free), size) - log_choices(count, size)
        for free, size in zip(left, sizes, strict=True)
    )
    chance -= log_choices(count, sum(sizes))  # that they then fill just the parent's rows
    return chance + 2 * math.log(switches) < math.log(_DOUBT)


def _parent(
    members: Sequence[str], candidates: Sequence[str], names: Sequence[str], *, required: bool
) -> str | None:
    """Of the columns that are on just when a member is: one whose name they bear, or else a neighbour."""
    first, last = names.index(members[0]), names.index(members[-1])
    bearers = [
        name for name in candidates if all(member.lower().startswith(name.lower()) for member in members)
    ]
    neighbours = [
        name for name in (*names[first - 1 : first], *names[last + 1 : last + 2]) if name in candidates
    ]
    # Not one that heads other columns, as `level` does level_1, nor one in a row of such parents.
    neighbours = [
        name
        for name in neighbours
        if name != "root"
        and not any(other.startswith(f"{name}_") for other in names)
        and not any(other in candidates and other != "root" for other in _beside(name, names))
    ]
    fallback = sorted(candidates, key=lambda name: abs(names.index(name) - first)) if required else []
    return next(iter([*sorted(bearers, key=len, reverse=True), *neighbours, *fallback]), None)


def _beside(name: str, names: Sequence[str]) -> list[str]:
    at = names.index(name)
    return [*names[max(at - 1, 0) : at], *names[at + 1 : at + 2]]


def _never_on(
    members: Sequence[str], names: Sequence[str], on: dict[str, int], taken: dict[str, str | None]
) -> list[str]:
    """Members that the sample happens to lack: they are named like the others."""
    stems = {_stem(member) for member in members}
    alike = len(stems) == 1 and "" not in stems
    return [name for name in names if alike and not on[name] and name not in taken and _stem(name) in stems]
