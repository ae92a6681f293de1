"""Numbers and tables as people read them."""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal

from perfluence.core.quantities import BYTES_PER_UNIT, SECONDS_PER_UNIT

# The units that are shown, largest first.
_TIME_STEPS = {name: SECONDS_PER_UNIT[name] for name in ("s", "ms", "µs", "ns")}
_BYTE_STEPS = {name: BYTES_PER_UNIT[name.lower()] for name in ("GB", "MB", "kB", "B")}
_SAME_UNIT = {"us": "µs", "bytes": "B", "seconds": "s"}
_MAX_SPELLED_OUT = 10**15


def number(value: float) -> str:
    """Three significant digits, or all those before the point."""
    if not math.isfinite(value):
        return "unknown"
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e15 else f"{value:.3g}"


def readable_unit(value: float, unit: str) -> tuple[str, float]:
    """The unit in which `value` reads best, and how many of `unit` make one of it."""
    unit = _SAME_UNIT.get(unit, unit)
    for sizes in (_TIME_STEPS, _BYTE_STEPS):
        if unit in sizes and value and math.isfinite(value):
            name = next((name for name in sizes if abs(value) * sizes[unit] >= sizes[name]), [*sizes][-1])
            return name, sizes[name] / sizes[unit]
    return unit, 1.0


def quantity(value: float, unit: str, *, signed: bool = False) -> str:
    """0.0123 s as "12.3 ms"."""
    name, size = readable_unit(value, unit)
    return f"{'+' if signed and value > 0 else ''}{number(value / size)} {name}".rstrip()


def quantity_with_interval(
    value: float, low: float | None, high: float | None, unit: str, *, signed: bool = False
) -> str:
    """As in "12.3 ms (11.9 to 12.8)". Without both ends, it is the value alone."""
    if low is None or high is None:
        return quantity(value, unit, signed=signed)
    size = readable_unit(value, unit)[1]
    return quantity(value, unit, signed=signed) + interval(number(low / size), number(high / size))


def interval(low: str, high: str) -> str:
    """To follow a value. One that is exact as far as it is printed, as a count is, needs none."""
    return "" if low == high else f" ({low} to {high})"


def _points(share: float, decimals: int) -> str:
    return f"{100 * share:z,.{decimals}f}" if math.isfinite(share) else "unknown"


def _decimals(share: float) -> int:
    return 0 if abs(share) >= 0.0995 else 1 if abs(share) >= 0.001 or not share else 3


def percent(share: float, *, signed: bool = False) -> str:
    """0.2 as "20 %"."""
    return f"{'+' if signed and share > 0 else ''}{_points(share, _decimals(share))} %"


def percent_with_interval(share: float, low: float | None, high: float | None) -> str:
    """As in "+20 % (18 to 22)". A missing end means that the size is only bounded."""
    if low is None or high is None:
        bound = "" if low is high else " or more" if high is None else " or lower"
        return percent(share, signed=True) + bound
    decimals = _decimals(share)
    decimals += 1e-4 < high - low < 0.02 / 10**decimals  # so that the two ends differ
    ends = interval(_points(low, decimals), _points(high, decimals))
    return f"{'+' if share > 0 else ''}{_points(share, decimals)} %{ends}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def aligned(rows: Iterable[Sequence[str]], indent: str = "  ") -> list[str]:
    """Rows of cells as lines whose columns line up."""
    table = list(rows)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return [indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in table]


def digits(count: int) -> str:
    return format(Decimal(count), "f")


def roughly(count: int) -> str:
    """As in "216,000" or "about 2.47e+49"."""
    return f"{count:,}" if count < _MAX_SPELLED_OUT else f"about {Decimal(count):.2e}"
