"""Counts as text. `str` refuses whole numbers of over 4,300 digits, and `float` those of over 308."""

from decimal import Decimal

_MAX_SPELLED_OUT = 10**15


def digits(count: int) -> str:
    return format(Decimal(count), "f")


def roughly(count: int) -> str:
    """As in "216,000" or "about 2.47e+49"."""
    return f"{count:,}" if count < _MAX_SPELLED_OUT else f"about {Decimal(count):.2e}"
