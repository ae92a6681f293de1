"""Changes as logarithms of ratios: on that scale they add up, and noise is even."""

import math

import numpy as np

from perfluence.core.types import Floats

# The log ratio from zero to anything: more than any threshold.
FROM_ZERO = 25.0
# Values that differ by less than this share are equal but for rounding.
ROUNDING = 1e-11
# The exponential of more than this overflows.
_LARGEST_EXPONENT = 700.0


def log_ratio(base: Floats, head: Floats) -> Floats:
    """log(head / base), extended to zero and negative values so that it is positive where `head` is larger."""
    with np.errstate(divide="ignore", invalid="ignore"):
        size = np.log1p(np.abs(head - base) / np.minimum(np.abs(base), np.abs(head)))
    return np.where(head == base, 0.0, np.sign(head - base) * np.minimum(size, FROM_ZERO))


def as_change(log_ratio: float) -> float:
    """The relative change, as in 0.2 for +20 %."""
    return math.expm1(min(log_ratio, _LARGEST_EXPONENT))


def relative_change(base: Floats, head: Floats) -> Floats:
    """As a share of the size of `base`, so also for negative values. A change from zero has none: NaN."""
    return np.where(head == base, 0.0, (head - base) / np.where(base == 0, np.nan, np.abs(base)))
