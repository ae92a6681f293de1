"""One setting of every option."""

from collections.abc import Iterable, Iterator, Mapping

from perfluence.spaces.constraints.expression import Value


class Configuration(Mapping[str, Value | None]):
    """An immutable, hashable mapping from option to value. On/off is 1 or 0; an inactive option is None."""

    __slots__ = ("_hash", "_values")

    def __init__(self, values: Mapping[str, Value | None] | Iterable[tuple[str, Value | None]] = ()) -> None:
        self._values = dict(values)
        self._hash: int | None = None

    def __getitem__(self, name: str) -> Value | None:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset(self._values.items()))
        return self._hash

    def __reduce__(self) -> tuple[type, tuple[dict[str, Value | None]]]:
        # Hashes of text differ between processes, so the cached one must not travel.
        return Configuration, (self._values,)

    def __repr__(self) -> str:
        return f"Configuration({self._values!r})"

    def __str__(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self._values.items() if value is not None)
