"""The variables that conditions speak of: an option, or a group of switches of which at most one is on."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from perfluence.core.types import INACTIVE, Codes
from perfluence.spaces.constraints.expression import Value
from perfluence.spaces.factors import Factor, find_factors
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.space import Space

Levels = frozenset[int]
Entries = dict[str, tuple[Value | None, ...]]

_ALL_SUBSETS_UP_TO = 5  # levels of a choice; larger ones get other subsets by merging
_MAX_CUTS = 64  # thresholds tried on a numeric option
_MAX_SINGLE_NUMBERS = 32  # beyond this many values, a single one of a numeric option explains nothing


@dataclass(frozen=True, eq=False)
class Variable:
    """A row's level is the option's code, or the position of the member that is on; else INACTIVE."""

    column: Codes
    seen: tuple[int, ...]  # the active levels that occur, ascending
    has_inactive: bool
    ordered: bool
    option: Option | None = None
    members: tuple[str, ...] = ()
    parent: str | None = None  # a switch that is on exactly when a member is

    @cached_property
    def all_levels(self) -> Levels:
        return frozenset((*self.seen, INACTIVE) if self.has_inactive else self.seen)

    @cached_property
    def special(self) -> Levels:
        """The levels that occur and stand beside the order, such as that of 0 for "off"."""
        option = self.option
        return frozenset(
            level for level in self.seen if option and option.special and option.is_special[level]
        )

    @cached_property
    def in_order(self) -> tuple[int, ...]:
        return tuple(level for level in self.seen if level not in self.special)

    def subsets(self) -> Iterator[Levels]:
        """The sets of levels worth trying on their own. Some come twice."""
        seen, size = self.seen, len(self.seen)
        if not self.ordered or size <= _MAX_SINGLE_NUMBERS:
            yield from (frozenset([level]) for level in seen)
        if self.ordered:
            ordered = self.in_order
            for cut in range(1, len(ordered), math.ceil(size / _MAX_CUTS)):
                for side in (frozenset(ordered[cut:]), frozenset(ordered[:cut])):
                    # "Unlimited" goes with the greatest values, and "off" with the least.
                    yield from (side, *(side | {level} for level in self.special))
            for level in self.special:
                yield from (frozenset([level]), frozenset(seen) - {level}, frozenset(ordered))
        elif size <= _ALL_SUBSETS_UP_TO:
            for count in range(2, size):
                yield from map(frozenset, itertools.combinations(seen, count))
        if self.members or not self.ordered or size <= _ALL_SUBSETS_UP_TO:
            yield from (self.all_levels - {level} for level in seen)
        if self.has_inactive:
            yield from (frozenset(seen), frozenset([INACTIVE]))

    def cost(self, levels: Levels) -> float:
        """Minus the log of the set's prior probability. The probabilities of all sets sum to about one."""
        size, total = len(levels), len(self.all_levels)
        if total == 2:
            return math.log(2)
        if self.ordered and INACTIVE not in levels:
            run, beside = levels - self.special, len(self.special) * math.log(2)
            if len(run) in (0, len(self.in_order)) and self.special:
                return beside + math.log(4)
            first, last = self.in_order.index(min(run)), self.in_order.index(max(run))
            if last - first + 1 == len(run):
                if first == 0 or last == len(self.in_order) - 1:
                    return beside + math.log(2 * total / 0.6)
                return beside + math.log(total / 0.15 if len(run) == 1 else math.comb(total, 2) / 0.15)
        share = 0.5 if size == 1 else 0.25 if size == total - 1 else 0.25 / (total - 3)
        return math.log(math.comb(total, size)) - math.log(share * (0.2 if self.ordered else 1))

    def is_plain(self, levels: Levels) -> bool:
        """Whether the set reads as a deliberate setting. Of equal explanations, such ones are preferred."""
        if self.option is None:
            return len(levels) == 1 and INACTIVE not in levels
        rest = 0 if self.option.is_switch else self.option.code_of(self.option.default_value)
        return rest not in levels and not self.is_about_activity(levels)

    def is_about_activity(self, levels: Levels) -> bool:
        """Whether the set only says that the option has a value, or has none."""
        return self.has_inactive and (levels == {INACTIVE} or levels == frozenset(self.seen))

    def completed(self, levels: Levels) -> list[int]:
        """The active levels, and those that no row has but that belong with them."""
        count = len(self.members) if self.option is None else len(self.option.values)
        active = levels - {INACTIVE}
        if not active:
            return []
        if not self.ordered:
            nearly_all = len(active) > 1 and len(active) >= len(self.seen) - 1
            return [code for code in range(count) if code in active or (nearly_all and code not in self.seen)]
        if active <= self.special:
            return sorted(active)
        seen = np.array(self.in_order)
        codes = np.arange(count) if self.option is None else np.flatnonzero(~self.option.is_special)
        inside = np.array([level in active for level in self.in_order], bool)
        below = (np.searchsorted(seen, codes, side="right") - 1).clip(0)
        above = np.searchsorted(seen, codes).clip(max=len(seen) - 1)
        return sorted([*codes[inside[below] & inside[above]].tolist(), *(active & self.special)])


def variables_of(space: Space, codes: Codes) -> list[Variable]:
    """The variables that vary among these rows, in the order of the space's options."""
    codes, found = np.asfortranarray(codes), []
    for factor in find_factors(space, codes):
        # Rows that contradict a group, as measurements of an outdated feature model do, break it up.
        if len(factor.options) > 1 and ((codes[:, factor.columns] == 1).sum(axis=1) <= 1).all():
            found.append(_group_variable(space, codes, factor))
            continue
        for at in factor.columns:
            option, column = space.options[at], codes[:, at]
            if not _repeats_parent(space, codes, option):
                found.append(Variable(column, *_levels(column), option.kind is Kind.NUMBER, option))
    return [variable for variable in found if len(variable.all_levels) > 1]


def _levels(column: Codes) -> tuple[tuple[int, ...], bool]:
    counts = np.bincount(column + 1, minlength=1)
    return tuple(np.flatnonzero(counts[1:]).tolist()), bool(counts[0])


def _repeats_parent(space: Space, codes: Codes, option: Option) -> bool:
    if not option.mandatory or option.parent is None or not option.is_switch:
        return False
    return np.array_equal(codes[:, space.index(option.name)], codes[:, space.index(option.parent)])


def _group_variable(space: Space, codes: Codes, group: Factor) -> Variable:
    column, parent = (group.levels(codes) - 1).astype(np.int32), space[group.options[0]].parent
    if parent is not None and not np.array_equal(codes[:, space.index(parent)] == 1, column != INACTIVE):
        parent = None
    return Variable(column, *_levels(column), group.ordered, members=group.options, parent=parent)
