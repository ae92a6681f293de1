"""Finding configurations among others, also across spaces that differ in their numeric values."""

import numpy as np

from perfluence.core.types import INACTIVE, Codes, Ints
from perfluence.data.dataset import distinct_rows
from perfluence.spaces.option import Kind
from perfluence.spaces.space import Space


def find_rows(codes: Codes, among: Codes) -> Ints:
    """Each row's position among distinct rows, or -1."""
    # Sorting whole rows is slow, so only those are compared whose checksum occurs at all.
    mixer = np.random.default_rng(0).integers(1 << 30, size=codes.shape[1])
    maybe = np.flatnonzero(np.isin(codes @ mixer, among @ mixer))
    index = distinct_rows(np.vstack([among, codes[maybe]]))[1][len(among) :]
    positions = np.full(len(codes), -1, np.int64)
    positions[maybe] = np.where(index < len(among), index, -1)
    return positions


def recoded(codes: Codes, source: Space, target: Space) -> Codes:
    """Rows of `source` as rows of `target`, each number replaced by the nearest that `target` has."""
    if source is target:
        return codes
    codes = codes.copy()
    for column, old, new in zip(codes.T, source.options, target.options, strict=True):
        if new.kind is Kind.NUMBER and old.values != new.values:
            numbers = new.numbers[:-1]
            nearest = np.searchsorted((numbers[1:] + numbers[:-1]) / 2, old.numbers[:-1])
            column[:] = np.append(nearest, INACTIVE)[column]
    return codes
