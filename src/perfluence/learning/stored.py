"""Checked reading of the numbers in a model file."""

from typing import Any

import numpy as np

from perfluence.core.types import Floats, Ints


def floats(data: Any, *shape: int) -> Floats:
    """Finite numbers of that shape, where -1 is any length. Raises ValueError otherwise."""
    array = np.array(data, float)
    if array.size == 0 and 0 in shape:
        array = array.reshape([len(array) if length < 0 else length for length in shape])
    fits = array.ndim == len(shape) and all(
        want in (-1, has) for want, has in zip(shape, array.shape, strict=True)
    )
    if not fits or not np.isfinite(array).all():
        raise ValueError("numbers are missing or out of place")
    return array


def number(data: Any) -> float:
    return float(floats(data))


def integers(data: Any, *shape: int, low: int = 0, below: float | Ints = 2.0**53) -> Ints:
    array = floats(data, *shape)
    if (array < low).any() or (array >= below).any() or (array % 1).any():
        raise ValueError("a whole number is out of range")
    return array.astype(np.int64)
