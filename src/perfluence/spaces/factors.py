"""Options gathered into the decisions that a person makes: a one-hot group is one decision, not nine."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from perfluence.core.types import Codes, Ints
from perfluence.spaces.option import Kind
from perfluence.spaces.space import Space

# A stem, a number and perhaps a size prefix with a unit: level_9, PS16K, CS512MB.
_NUMBERED = re.compile(r"(?P<stem>.*?\D)(?P<number>\d+(?:\.\d+)?)_?(?:(?P<prefix>[kKMGT])i?)?[bB]?")
_PREFIXES = {None: 1.0, "k": 2.0**10, "K": 2.0**10, "M": 2.0**20, "G": 2.0**30, "T": 2.0**40}
# Two values have no order worth knowing.
_LEAST_ORDERED = 3


@dataclass(frozen=True)
class Factor:
    """One option, or switches of which at most one is on.

    Its level in a row is 0 for "inactive" or "none of the switches"; the values or switches follow from 1.
    """

    options: tuple[str, ...]
    columns: tuple[int, ...]
    size: int  # the number of levels
    ordered: bool = False
    numbers: tuple[float, ...] = ()  # what each switch stands for, ascending; empty if they have no order

    @staticmethod
    def of(space: Space, options: Sequence[str], numbers: Sequence[float] = ()) -> "Factor":
        first, columns = space[options[0]], tuple(map(space.index, options))
        if len(options) == 1 and not numbers:
            return Factor((first.name,), columns, len(first.values) + 1, first.kind is Kind.NUMBER)
        return Factor(tuple(options), columns, len(options) + 1, bool(numbers), tuple(numbers))

    def levels(self, codes: Codes) -> Ints:
        if len(self.columns) == 1:
            return codes[:, self.columns[0]].astype(np.int64) + 1
        on = codes[:, self.columns] == 1
        return np.where(on.any(axis=1), on.argmax(axis=1) + 1, 0)

    def put(self, codes: Codes, levels: int | Ints) -> None:
        """Set the level of one row, or of each row of a matrix."""
        level = np.asarray(levels)[..., None]
        codes[..., self.columns] = level - 1 if len(self.columns) == 1 else np.arange(1, self.size) == level


def declared_factors(space: Space) -> tuple[Factor, ...]:
    """Every option in exactly one factor, with the space's own groups, whose members have no order."""
    groups = [group.members for group in space.groups if group.high == 1]
    return _with_the_rest(space, (Factor.of(space, members) for members in groups if members))


def find_factors(space: Space, codes: Codes) -> tuple[Factor, ...]:
    """Every option in exactly one factor.

    Groups come from the space, or from names like level_1 … level_9 that `codes` never has on together.
    """
    declared = (group.members for group in space.groups if group.high == 1 and group.members)
    return _with_the_rest(space, (_group(space, each) for each in (*declared, *_named_groups(space, codes))))


def _with_the_rest(space: Space, groups: Iterable[Factor]) -> tuple[Factor, ...]:
    factor_of: dict[str, Factor] = {}
    for group in groups:
        if not any(member in factor_of for member in group.options):
            factor_of.update(dict.fromkeys(group.options, group))
    # By identity, since hashing a large group once for each member would take quadratic time.
    factors = (factor_of.get(name) or Factor.of(space, [name]) for name in space.names)
    return tuple({id(factor): factor for factor in factors}.values())


@lru_cache(maxsize=4096)
def _split(name: str) -> tuple[str, float] | None:
    match = _NUMBERED.fullmatch(name)
    return (match["stem"], float(match["number"]) * _PREFIXES[match["prefix"]]) if match else None


def _group(space: Space, members: Sequence[str]) -> Factor:
    parts = [part for part in map(_split, members) if part]
    numbers = [number for _, number in parts]
    if len({stem for stem, _ in parts}) != 1 or not _LEAST_ORDERED <= len(set(numbers)) == len(members):
        return Factor.of(space, members)
    return Factor.of(space, [name for _, name in sorted(zip(numbers, members, strict=True))], sorted(numbers))


def _named_groups(space: Space, codes: Codes) -> Iterator[tuple[str, ...]]:
    by_stem: dict[str, list[str]] = {}
    for option in space.options:
        if option.is_switch and (part := _split(option.name)):
            by_stem.setdefault(part[0], []).append(option.name)
    for members in by_stem.values():
        on = (codes[:, [space.index(name) for name in members]] == 1).sum(axis=1)
        if len(members) >= _LEAST_ORDERED and len(on) and on.max() == 1:
            yield tuple(members)
