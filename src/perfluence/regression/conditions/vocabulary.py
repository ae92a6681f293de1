"""The conditions that a search may propose, with the rows they cover and their prior probabilities."""

import copy
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from perfluence.core.deadline import checkpoint
from perfluence.core.types import INACTIVE, Bools, Codes, Ints
from perfluence.regression.conditions.variables import Entries, Levels, Variable, variables_of
from perfluence.spaces.condition import Condition
from perfluence.spaces.constraints.expression import Value
from perfluence.spaces.space import Space

Conjunction = tuple[int, ...]  # a conjunction: positions in Vocabulary.atoms, ascending; () holds everywhere

_ORDER_PRIOR = (0.2, 0.4, 0.3, 0.08, 0.02)  # by the number of atoms; the last also serves longer terms
_TIE_BREAK = 1e-3  # too small to outweigh evidence
_OR_GROUP_PAIRS_UP_TO = 8  # members; in larger groups, sets of members arise by merging
_NO_VARIABLE = -1
_SMALL = 20_000  # values of options in all rows; such a vocabulary is made in no time, and kept
_FEW_LEVELS = 16  # the rows of a set of up to this many are put together from those of each level


@dataclass(eq=False)
class Atom:
    """A variable has one of some levels, or one of some switches is on."""

    variable: int
    levels: Levels
    any_on: tuple[str, ...]
    cost: float
    bits: int  # the rows it covers, the first as the lowest bit
    aliases: list[int] = field(default_factory=list)  # other atoms that cover the very same rows


class Vocabulary:
    """The atoms over one set of rows. `basic` lists those that searches combine; others arise on the way."""

    def __init__(self, space: Space, codes: Codes) -> None:
        self.space, self.codes, self.rows = space, codes, len(codes)
        self.variables = variables_of(space, codes)
        self.atoms: list[Atom] = []
        self._plain_variables: list[int] = []  # of each atom that goes with any atom of another variable
        self._known: dict[tuple[int, Levels] | tuple[str, ...], int] = {}
        self._terms: dict[Conjunction, Conjunction | None] = {}
        self._costs: dict[Conjunction, float] = {}
        self._order_costs: list[float] = []
        self._everywhere = (1 << self.rows) - 1
        self._level_bits: dict[tuple[int, int], int] = {}
        self.basic = np.array(self._without_aliases(dict.fromkeys(self._basic_atoms())), np.int64)
        self.basic_costs = np.array([self.atoms[atom].cost for atom in self.basic])
        self._bits = self._packed([(atom,) for atom in self.basic.tolist()])
        self._variable_count = max(1, len({self.atoms[atom].variable for atom in self.basic}))

    def copy(self) -> "Vocabulary":
        """Atoms are numbered as they arise, so each search needs its own to be independent of earlier ones."""
        other = copy.copy(self)
        vars(other).update(
            {name: part.copy() for name, part in vars(self).items() if type(part) in (list, dict)}
        )
        return other

    def _basic_atoms(self) -> Iterator[int]:
        for position, variable in enumerate(self.variables):
            if self.codes.size > _SMALL:
                checkpoint()
            everything = variable.all_levels
            yield from (
                self.atom(position, some) for some in variable.subsets() if some and some != everything
            )
        for group in self.space.groups:
            if group.high > 1 and len(group.members) <= _OR_GROUP_PAIRS_UP_TO:
                yield from map(self.any_atom, itertools.combinations(group.members, 2))

    def _without_aliases(self, atoms: Iterable[int]) -> list[int]:
        kept: dict[int, int] = {}
        for atom in sorted(atoms, key=lambda atom: self.atoms[atom].cost):
            first = kept.setdefault(self.atoms[atom].bits, atom)
            if first != atom:
                self.atoms[first].aliases.append(atom)
        kept.pop(self._everywhere, None)
        kept.pop(0, None)
        return sorted(kept.values())

    def atom(self, position: int, levels: Levels) -> int:
        if (position, levels) not in self._known:
            variable = self.variables[position]
            cost = variable.cost(levels) + (0 if variable.is_plain(levels) else _TIE_BREAK)
            cost += 2 * variable.is_about_activity(levels)  # the options that activate it say so better
            self._known[position, levels] = len(self.atoms)
            self.atoms.append(Atom(position, levels, (), cost, self._rows_with(position, levels)))
            is_plain = levels and not _needs_any_on(variable, levels)
            self._plain_variables.append(position if is_plain else _NO_VARIABLE)
        return self._known[position, levels]

    def _rows_with(self, position: int, levels: Levels) -> int:
        variable = self.variables[position]
        if len(levels) > _FEW_LEVELS:
            table = np.zeros(max(variable.seen) + 2, bool)
            table[list(levels)] = True
            return _as_bits(table[variable.column])
        bits = 0
        for level in levels:
            if (position, level) not in self._level_bits:
                self._level_bits[position, level] = _as_bits(variable.column == level)
            bits |= self._level_bits[position, level]
        return bits

    def any_atom(self, switches: Iterable[str]) -> int:
        names = tuple(sorted(set(switches), key=self.space.index))
        if names not in self._known:
            covered = Condition(any_on=names).mask(self.space, self.codes)
            groups = [len(group.members) for group in self.space.groups if set(names) <= set(group.members)]
            choices = min([*groups, len(self.space.options)])
            cost = math.log(math.comb(choices, len(names))) + len(names) * math.log(2)
            self._known[names] = len(self.atoms)
            self.atoms.append(Atom(_NO_VARIABLE, frozenset(), names, cost, _as_bits(covered)))
            self._plain_variables.append(_NO_VARIABLE)
        return self._known[names]

    def term(self, atoms: Iterable[int]) -> Conjunction | None:
        """The conjunction with one atom to a variable, or None if it is empty or has no Condition."""
        key = tuple(sorted(atoms))
        variables = {self._plain_variables[atom] for atom in key}
        if len(variables) == len(key) and _NO_VARIABLE not in variables:
            return key  # as most are
        if key not in self._terms:
            self._terms[key] = self._normalised(key)
        return self._terms[key]

    def _normalised(self, atoms: Conjunction) -> Conjunction | None:
        levels: dict[int, Levels] = {}
        either = set()
        for position in atoms:
            atom = self.atoms[position]
            if atom.any_on:
                either.add(position)
            else:
                levels[atom.variable] = atom.levels & levels.get(atom.variable, atom.levels)
        needing = sum(_needs_any_on(self.variables[variable], some) for variable, some in levels.items())
        if len(either) + needing > 1 or not all(levels.values()):
            return None
        return tuple(sorted([*either, *itertools.starmap(self.atom, levels.items())]))

    def mask(self, term: Conjunction) -> Bools:
        mask: Bools = self.masks([term])[0]
        return mask

    def matrix(self, rows: Ints) -> Bools:
        """Basic atoms × those rows."""
        return _pick(self._bits, rows)

    def masks(self, terms: Sequence[Conjunction], rows: Ints | None = None) -> Bools:
        """Terms × rows; all rows unless some are named."""
        bits = self._packed(terms)
        if rows is not None:
            return _pick(bits, rows)
        return np.unpackbits(bits, axis=1, count=self.rows, bitorder="little").view(bool)

    def _packed(self, terms: Sequence[Conjunction]) -> NDArray[np.uint8]:
        """Terms × bytes. Python's integers combine short rows of bits far faster than arrays do."""
        size, atoms, packed = (self.rows + 7) // 8, self.atoms, []
        for term in terms:
            bits = self._everywhere
            for atom in term:
                bits &= atoms[atom].bits
            packed.append(bits.to_bytes(size, "little"))
        return np.frombuffer(b"".join(packed), np.uint8).reshape(len(terms), size)

    def order_cost(self, order: int) -> float:
        while (size := len(self._order_costs)) <= order:
            choices = math.comb(self._variable_count, min(size, self._variable_count))
            own = math.log(choices / _ORDER_PRIOR[min(size, len(_ORDER_PRIOR) - 1)])
            self._order_costs.append(max(own, self._order_costs[-1]) if size > 2 else own)
        return self._order_costs[order]

    def atoms_cost(self, term: Conjunction) -> float:
        return sum([self.atoms[atom].cost for atom in term])

    def cost(self, term: Conjunction) -> float:
        """Minus the log of the term's prior probability: its share of the allowed false alarms."""
        if term not in self._costs:
            self._costs[term] = self.order_cost(len(term)) + self.atoms_cost(term)
        return self._costs[term]

    def merged(self, first: Conjunction, second: Conjunction) -> Iterator[Conjunction]:
        """Single terms that might do the work of both."""
        common = [atom for atom in first if atom in second]
        rest = [self.atoms[atom] for atom in (*first, *second) if atom not in common]
        proposals = []
        if len({atom.variable for atom in rest}) == 1 and not rest[0].any_on:
            variable, everything = rest[0].variable, self.variables[rest[0].variable].all_levels
            one, other = rest[0].levels, rest[1].levels if len(rest) > 1 else everything
            sets = (one | other, one ^ other)
            proposals = [[self.atom(variable, some)] if some != everything else [] for some in sets]
        elif all(switches := [self._switches(atom) for atom in rest]):
            names = {name for some in switches for name in some}
            proposals = [[self.any_atom(names)]] if len(names) > 1 else []
        yield from (term for more in proposals if (term := self.term([*common, *more])) is not None)

    def _switches(self, atom: Atom) -> tuple[str, ...]:
        """The on/off options that the atom is about; none if it is about another kind."""
        if atom.any_on:
            return atom.any_on
        variable = self.variables[atom.variable]
        if variable.option is not None:
            return (variable.option.name,) if variable.option.is_switch else ()
        named = variable.all_levels - atom.levels if INACTIVE in atom.levels else atom.levels
        return tuple(variable.members[level] for level in named)

    def with_aliases(self, term: Conjunction) -> Iterator[Conjunction]:
        """The term with one atom replaced by an alias that says something else."""
        for atom in term:
            for alias in self.atoms[atom].aliases:
                other = self.term([alias, *(kept for kept in term if kept != atom)])
                if other is not None and not self.is_about_activity(other):
                    yield other

    def is_about_activity(self, term: Conjunction) -> bool:
        atoms = [self.atoms[atom] for atom in term if not self.atoms[atom].any_on]
        return any(self.variables[atom.variable].is_about_activity(atom.levels) for atom in atoms)

    def condition(self, term: Conjunction) -> Condition:
        """The term in the input's own names, in its shortest form."""
        atoms = [self.atoms[atom] for atom in term]
        any_on = next((atom.any_on for atom in atoms if atom.any_on), ())
        parts = [(self.variables[atom.variable], atom.levels) for atom in atoms if not atom.any_on]
        entries: Entries = {}
        for variable, levels in sorted(parts, key=lambda part: not _needs_any_on(*part)):
            codes = variable.completed(levels)
            if variable.option is not None:
                values = [variable.option.values[code] for code in codes]
                entries[variable.option.name] = (*values, None) if INACTIVE in levels else tuple(values)
                continue
            on = tuple(variable.members[code] for code in codes)
            off = {member: self._off(member) for member in variable.members if member not in on}
            without_member = variable.has_inactive and INACTIVE not in levels
            if INACTIVE not in levels and len(on) == 1:
                entries[on[0]] = (1,)
            elif INACTIVE not in levels and not any_on and (without_member or len(off) > 1):
                any_on = on
            else:
                entries |= off | ({variable.parent: (1,)} if without_member and variable.parent else {})
        condition = Condition.of(
            {name: entries[name] for name in sorted(entries, key=self.space.index)}, any_on
        )
        return condition.rounded(self.space, self.codes)

    def _off(self, switch: str) -> tuple[Value | None, ...]:
        return (0, None) if (self.codes[:, self.space.index(switch)] == INACTIVE).any() else (0,)


def vocabulary_of(space: Space, codes: Codes) -> Vocabulary:
    """A fresh one. Workloads, versions and their folds mostly have the same rows, so small ones are copied."""
    if not 0 < codes.size <= _SMALL:
        return Vocabulary(space, codes)
    return _unused(space, id(space), codes.astype(np.int32).tobytes()).copy()


@lru_cache(maxsize=32)
def _unused(space: Space, _identity: int, rows: bytes) -> Vocabulary:
    """Equal spaces may still spell a value differently, as 1 and 1.0."""
    return Vocabulary(space, np.frombuffer(rows, np.int32).reshape(-1, len(space.options)))


def _as_bits(rows: Bools) -> int:
    return int.from_bytes(np.packbits(rows, bitorder="little").tobytes(), "little")


def _pick(bits: NDArray[np.uint8], rows: Ints) -> Bools:
    return np.asarray(bits[:, rows >> 3] & (1 << (rows & 7)).astype(np.uint8) > 0)


def _needs_any_on(variable: Variable, levels: Levels) -> bool:
    """Whether only "one of these is on" can say it. A Condition has room for one such part."""
    if not variable.members or not variable.has_inactive or variable.parent is not None:
        return False
    return INACTIVE not in levels and len(variable.completed(levels)) > 1
