"""Configurations that differ in one option, from which a model's predictions give that option's effect."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from perfluence.core.types import INACTIVE, Bools, Codes, Ints
from perfluence.pages.style import thinned
from perfluence.spaces.factors import Factor, find_factors
from perfluence.spaces.rows import distinct_rows
from perfluence.spaces.solve.components import ruled_parts
from perfluence.spaces.space import Space

_MOST_LEVELS_OF_A_NUMBER, _MOST_LEVELS = 12, 60
# Each option is changed in so many measured configurations: fewer with many options, to keep within the cells.
_MOST_STARTS, _LEAST_STARTS, _MOST_CELLS = 200, 2, 1_000_000
_NUMBER_AT_END = re.compile(r"_?[\d.]+\D*$")


@dataclass(frozen=True, eq=False)
class Probe:
    """One option, or a group of which one is on, at its measured levels and its ends."""

    factor: Factor
    tied: tuple[Factor, ...]  # the sample never varied these apart from it, so they move with it
    levels: Ints
    codes: Codes  # by starting configuration, then by level
    valid: Bools
    is_tried: Bools  # for each level
    share: float  # of the measured configurations that could be starts


def factor_name(space: Space, factor: Factor) -> str:
    first = factor.options[0]
    if len(factor.options) == 1:
        return first
    return space[first].parent or (
        _NUMBER_AT_END.sub("", first) if factor.numbers else " / ".join(factor.options[:3])
    )


def level_name(space: Space, factor: Factor, level: int) -> str:
    """Empty where the option has no value."""
    option = space[factor.options[0]]
    if len(factor.options) > 1:
        name = factor.options[level - 1] if level else "none"
        return number[0].lstrip("_") if factor.numbers and (number := _NUMBER_AT_END.search(name)) else name
    return (
        ""
        if not level
        else ("off", "on")[level - 1]
        if option.is_switch
        else option.shown(option.values[level - 1])
    )


def probes_of(space: Space, tried: Codes) -> tuple[Probe, ...]:
    """Workloads mostly share their configurations, and so their probes."""
    return _probes(space, tried.astype(np.int32).tobytes())


@lru_cache(4)
def _probes(space: Space, rows: bytes) -> tuple[Probe, ...]:
    tried = np.frombuffer(rows, np.int32).reshape(-1, len(space.options))
    alike: dict[bytes, list[Factor]] = {}
    for factor in find_factors(space, tried):
        # A mandatory switch only follows its parent.
        if len(_levels(space, factor, tried)) > 1 and not space[factor.options[0]].mandatory:
            # Two numbers that are new in every row tell the rows apart alike, and yet are not tied.
            pattern = distinct_rows(factor.levels(tried)[:, None])[1]
            key = pattern.tobytes() if 2 * pattern.max() < len(tried) else factor.options[0].encode()
            alike.setdefault(key, []).append(factor)
    starts = int(np.clip(_MOST_CELLS // max(2 * len(alike) * tried.shape[1], 1), _LEAST_STARTS, _MOST_STARTS))
    return tuple(_probe(space, tried, factors, starts) for factors in alike.values())


def _levels(space: Space, factor: Factor, tried: Codes) -> Ints:
    levels, counts = np.unique(factor.levels(tried), return_counts=True)
    option = space[factor.options[0]]
    if len(factor.options) == 1:  # level 0 is then no value, but the lack of one
        levels, counts = levels[levels > 0], counts[levels > 0]
    if not factor.ordered or factor.numbers:
        return np.sort(levels[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]])
    special = option.is_special[levels - 1]
    regular = levels[~special]
    regular = regular[thinned(len(regular), _MOST_LEVELS_OF_A_NUMBER)]
    if len(regular) > 2:  # a sample seldom has the very ends
        regular = np.union1d(regular, 1 + np.flatnonzero(~option.is_special)[[0, -1]])
    return np.union1d(regular, levels[special])


def _probe(space: Space, tried: Codes, factors: list[Factor], count: int) -> Probe:
    factor, columns = factors[0], [column for each in factors for column in each.columns]
    levels, has = _levels(space, factor, tried), factor.levels(tried)
    eligible = np.flatnonzero(np.isin(has, levels) | (has > 0))
    starts = tried[np.random.default_rng(0).permutation(eligible)[:count]]
    codes = np.repeat(starts[:, None], len(levels), axis=1)
    # An end that was not measured takes the rest from the nearest level that was.
    nearest = has[has > 0][np.abs(has[has > 0] - levels[:, None]).argmin(axis=1)] * (levels > 0)
    codes[:, :, columns] = tried[[np.argmax(has == level) for level in nearest]][:, columns]
    factor.put(codes, levels)
    shape, width = codes.shape, codes.shape[2]
    # An option that only some levels have stays at its default, or its effect would count twice.
    codes = space.settled(codes.reshape(-1, width)).reshape(shape)
    codes = space.settled(
        np.where((codes == INACTIVE).any(axis=1, keepdims=True), INACTIVE, codes).reshape(-1, width)
    )
    valid = space.valid(codes).reshape(shape[:2])
    codes = codes.reshape(shape)
    is_stuck = ~valid.any(axis=0) | (valid.sum(axis=1).max() < 2)
    for at in np.flatnonzero(is_stuck & (levels == nearest)):
        codes[:, at] = list(_with_what_the_rules_demand(space, starts, tried[has == levels[at]], columns))
        valid[:, at] = True
    return Probe(
        factor, tuple(factors[1:]), levels, codes, valid, levels == nearest, len(starts) / len(eligible)
    )


def _with_what_the_rules_demand(
    space: Space, starts: Codes, donors: Codes, columns: list[int]
) -> Iterator[Codes]:
    """Each start with all options that rules connect to these, taken from the measured row that differs least."""
    connected = [
        column
        for part in ruled_parts(space)
        if np.isin(columns, part.columns).any()
        for column in part.columns
    ]
    taken = np.union1d(columns, connected).astype(np.int64)
    for start in starts.copy():
        start[taken] = donors[np.argmin((donors[:, taken] != start[taken]).sum(axis=1)), taken]
        yield start
