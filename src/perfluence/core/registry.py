"""The parts that vary, such as learners, strategies and formats, by the names that users choose them by."""

import pkgutil
from collections.abc import Iterator, Mapping
from typing import TypeVar, cast

from perfluence.core.errors import require_known

Part = TypeVar("Part")


class Registry(Mapping[str, Part]):
    """An entry is the part itself, or "module:attribute" for one that is imported when it is first used."""

    def __init__(self, kind: str, entries: Mapping[str, Part | str]) -> None:
        self._kind, self._entries = kind, entries

    def __getitem__(self, name: str) -> Part:
        """An unknown name is the user's mistake, so it raises InputError and not KeyError."""
        require_known(self._kind, name, self._entries)
        entry = self._entries[name]
        return cast("Part", pkgutil.resolve_name(entry)) if isinstance(entry, str) else entry

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)
