"""Options gathered into the decisions that a person makes: a one-hot group is one decision, not nine."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from perfluence.core.types import Codes
from perfluence.spaces.space import Space

# A stem, a number and perhaps a size prefix with a unit: level_9, PS16K, CS512MB.
_NUMBERED = re.compile(r"(?P<stem>.*?\D)(?P<number>\d+(?:\.\d+)?)_?(?:(?P<prefix>[kKMGT])i?)?[bB]?")
_PREFIXES = {None: 1.0, "k": 2.0**10, "K": 2.0**10, "M": 2.0**20, "G": 2.0**30, "T": 2.0**40}
# Two values have no order worth knowing.
_LEAST_ORDERED = 3


@dataclass(frozen=True)
class Factor:
    """One option, or switches of which at most one is on."""

    options: tuple[str, ...]
    numbers: tuple[float, ...] = ()  # what each switch stands for, ascending; empty if they have no order


def find_factors(space: Space, codes: Codes) -> tuple[Factor, ...]:
    """Every option in exactly one factor.

    Groups come from the space, or from names like level_1 … level_9 that `codes` never has on together.
    """
    factor_of: dict[str, Factor] = {}
    declared = (group.members for group in space.groups if group.high == 1)
    for members in (*declared, *_named_groups(space, codes)):
        if not any(member in factor_of for member in members):
            factor_of.update(dict.fromkeys(members, _group(members)))
    return tuple(dict.fromkeys(factor_of.get(name) or Factor((name,)) for name in space.names))


def _split(name: str) -> tuple[str, float] | None:
    match = _NUMBERED.fullmatch(name)
    return (match["stem"], float(match["number"]) * _PREFIXES[match["prefix"]]) if match else None


def _group(members: Sequence[str]) -> Factor:
    parts = [part for part in map(_split, members) if part]
    numbers = [number for _, number in parts]
    if len({stem for stem, _ in parts}) != 1 or not _LEAST_ORDERED <= len(set(numbers)) == len(members):
        return Factor(tuple(members))
    return Factor(
        tuple(name for _, name in sorted(zip(numbers, members, strict=True))), tuple(sorted(numbers))
    )


def _named_groups(space: Space, codes: Codes) -> Iterator[tuple[str, ...]]:
    by_stem: dict[str, list[str]] = {}
    for option in space.options:
        if option.is_switch and (part := _split(option.name)):
            by_stem.setdefault(part[0], []).append(option.name)
    for members in by_stem.values():
        on = (codes[:, [space.index(name) for name in members]] == 1).sum(axis=1)
        if len(members) >= _LEAST_ORDERED and len(on) and on.max() == 1:
            yield tuple(members)
