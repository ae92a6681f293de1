"""A configuration in words."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from perfluence.core.types import INACTIVE, Codes
from perfluence.spaces.constraints import expression as tree
from perfluence.spaces.constraints.printer import to_text
from perfluence.spaces.space import Space

# In a longer description, the switches that are off go unnamed.
_MOST_SETTINGS = 10


class Describer:
    """Leaves out what is no decision: options that never vary in `among`, and those that follow from others."""

    def __init__(self, space: Space, among: Codes, only: Collection[str] | None = None) -> None:
        self._space = space
        self._grouped = {member for group in space.groups if group.high == 1 for member in group.members}
        self._choices = _choices(space)
        self._chosen = set(self._choices.values())
        parents = {group.parent for group in space.groups if group.low > 0}
        varies = (among != among[:1]).any(axis=0) if len(among) > 1 else np.ones(len(space.options), bool)
        self._columns = [
            (at, option, option.name in parents)
            for at, option in enumerate(space.options)
            if varies[at] and not option.mandatory and (only is None or option.name in only)
        ]

    def __call__(self, row: Codes) -> str:
        return self.settings(row) or "the only configuration"

    def settings(self, row: Codes) -> str:
        """As in "codec = zstd, level = 3, cache on, crc off"."""
        codes, settings, off = row.ravel().tolist(), [], set()
        for at, option, is_parent in self._columns:
            if codes[at] == INACTIVE or (codes[at] and option.name in self._chosen):
                continue
            if not option.is_switch:
                settings.append(f"{option.name} = {option.shown(option.values[codes[at]])}")
            elif codes[at] and option.name in self._choices:
                settings.append(f"{self._choices[option.name]} = {option.name}")
            elif codes[at]:
                settings.append(
                    option.name if option.name in self._grouped or is_parent else f"{option.name} on"
                )
            elif option.name not in self._grouped and (
                option.parent is None or codes[self._space.index(option.parent)] == 1
            ):
                settings.append(f"{option.name} off")
                off.add(settings[-1])
        if len(settings) > _MOST_SETTINGS and len(off) > 1:
            kept = [setting for setting in settings if setting not in off]
            settings = [*kept, "the other switches off" if kept else "every switch off"]
        return ", ".join(settings)


def changes_between(space: Space, start: Codes, end: Codes) -> str:
    """The settings of `end` that `start` lacks. Both are one row."""
    emptied = [
        f"{member} off"
        for group in space.groups
        if group.high == 1
        and not end[0, list(map(space.index, group.members))].any()
        and (not group.parent or end[0, space.index(group.parent)])
        for member in group.members
        if start[0, space.index(member)] == 1
    ]
    return ", ".join(filter(None, (Describer(space, np.vstack([start, end])).settings(end), *emptied)))


def only_when(when: tree.Expr) -> str:
    """Where an option has a value. A table's rule comes wrapped in holds(), which tells a reader nothing."""
    if when == tree.FALSE:
        return "not in this version"
    return f"only when {to_text(when.operand if isinstance(when, tree.Holds) else when)}"


def _choices(space: Space) -> dict[str, str]:
    """For switches that are in effect the values of their parent, that parent: "heuristic = blind".

    A member like `level_9` names its parent already.
    """
    children = Counter(option.parent for option in space.options)
    return {
        member: group.parent
        for group in space.groups
        if group.parent and group.is_alternative and children[group.parent] == len(group.members)
        if not any(group.parent.lower() in name.lower() for name in group.members)
        for member in group.members
    }
