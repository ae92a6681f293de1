"""A configuration in words."""

import numpy as np

from perfluence.core.space import Space
from perfluence.core.types import INACTIVE, Codes

# In a longer description, the switches that are off go unnamed.
_MOST_SETTINGS = 10


class Describer:
    """Leaves out what is no decision: options that never vary in `among`, and those that follow from others."""

    def __init__(self, space: Space, among: Codes) -> None:
        self._space = space
        self._grouped = {member for group in space.groups if group.high == 1 for member in group.members}
        parents = {group.parent for group in space.groups if group.low > 0}
        varies = (among != among[:1]).any(axis=0) if len(among) > 1 else np.ones(len(space.options), bool)
        self._columns = [
            (at, option, option.name in parents)
            for at, option in enumerate(space.options)
            if varies[at] and not option.mandatory
        ]

    def __call__(self, row: Codes) -> str:
        """As in "codec = zstd, level = 3, cache on, crc off"."""
        codes, settings, off = row.ravel().tolist(), [], set()
        for at, option, is_parent in self._columns:
            if codes[at] == INACTIVE:
                continue
            if not option.is_switch:
                settings.append(f"{option.name} = {option.values[codes[at]]}")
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
        return ", ".join(settings) or "the only configuration"
