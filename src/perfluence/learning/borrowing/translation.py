"""Our configurations in the terms of a source, which may have fewer options, more, or other values."""

from dataclasses import replace

import numpy as np

from perfluence.core.types import INACTIVE, Codes, Ints
from perfluence.spaces.constraints.expression import Value
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.rows import find_rows, recoded
from perfluence.spaces.space import Space


class Translation:
    """Options are matched by name. One that cannot be matched gets the source's usual value."""

    def __init__(self, ours: Space, theirs: Space, measured: Codes, *, every_option: bool = False) -> None:
        """An option that never varies in `measured` keeps its value there, unless `every_option` is to follow ours."""
        pairs = [(ours.by_name.get(option.name), option) for option in theirs.options]
        self.space = replace(theirs, options=tuple(_widened(our, their) for our, their in pairs))
        self._measured = recoded(measured, theirs, self.space)
        self._usual = np.array(list(map(_usual, self.space.options, self._measured.T)), np.int32)
        self._tables = {
            (ours.index(our.name), at): _table(our, self.space.options[at], column, self._usual[at])
            for at, ((our, _), column) in enumerate(zip(pairs, self._measured.T, strict=True))
            if our is not None and (every_option or np.ptp(column))
        }

    def __call__(self, codes: Codes) -> Codes:
        translated = np.tile(self._usual, (len(codes), 1))
        for (ours, theirs), table in self._tables.items():
            translated[:, theirs] = table[codes[:, ours]]
        return translated

    def find(self, translated: Codes) -> Ints:
        """Each row's place among the measured ones, or -1."""
        return find_rows(translated, self._measured)


def carried(codes: Codes, source: Space, target: Space, typical: Codes) -> Codes:
    """Rows of `source` as the nearest rows of `target`. The options that `source` lacks are as in `typical`."""
    translation = Translation(source, target, typical, every_option=True)
    return recoded(translation(codes), translation.space, target)


def _widened(our: Option | None, their: Option) -> Option:
    """A model can place a number that it has not seen, but not a word."""
    if our is None or not our.kind is their.kind is Kind.NUMBER or our.dimension != their.dimension:
        return their
    regular = (value for value in our.values if value not in our.special)
    new = [value for value in regular if _code(their, value) is None]
    return their.adding(new) if new else their


def _code(option: Option, value: Value) -> int | None:
    own = option.own(value)
    return option.code_of(own) if own is not None and option.has_value(own) else None


def _usual(option: Option, measured: Ints) -> int:
    """The stated default if it was measured, and else the most frequent value."""
    if option.default_stated and (default := option.code_of(option.default_value)) in measured:
        return default
    return int(np.argmax(np.bincount(measured - INACTIVE))) + INACTIVE


def _table(our: Option, their: Option, measured: Ints, usual: int) -> Ints:
    """Their code for each of ours. The last entry is for INACTIVE."""
    codes = (*(_code(their, value) for value in our.values), INACTIVE if INACTIVE in measured else None)
    return np.array([usual if code is None else code for code in codes])
