"""Numbers as people write them: either decimal mark, thousands marks, units, and words for none."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from perfluence.core.quantities import BYTES_PER_UNIT, SECONDS_PER_UNIT

_MISSING = frozenset(
    {
        "", "na", "n/a", "n.a.", "nan", "-nan", "<na>", "null", "nil", "none", "missing", "-", "--", "–", "—", "?", ".",
        "\\n", "inf", "-inf", "+inf", "infinity", "-infinity", "+infinity", "∞", "-∞",
        "#n/a", "#nv", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!",
    }
)  # fmt: skip
_PLAIN = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_GAP = " '’\u00a0\u202f\u2009"
_WRITTEN = re.compile(
    rf"(?P<sign>[-+−–]?)(?P<digits>[.,]?[0-9](?:[0-9.,]|[{_GAP}](?=[0-9]))*+)(?P<power>[eE][-+]?[0-9]+)?"
    r"\s*(?P<unit>%|(?:[^\W\d_]+)?/[^\W\d_]+|[^\W\d_]+)?"
)
_DIGITS = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{other}{_GAP}][0-9]{{3}})+|[1-9][0-9]?(?:{other}[0-9]{{2}})+{other}[0-9]{{3}})"
        rf"(?:[{mark}][0-9]*)?"
    )
    for mark, other in ((".", ","), (",", r"\."))
}
_TIME_WORDS = {
    "μs": 1e-6, "nsec": 1e-9, "usec": 1e-6, "msec": 1e-3, "millis": 1e-3, "milliseconds": 1e-3,
    "sec": 1, "secs": 1, "second": 1, "seconds": 1, "mins": 60, "minutes": 60, "hours": 3600,
}  # fmt: skip
_SCALES = (
    {**SECONDS_PER_UNIT, **_TIME_WORDS},
    {**BYTES_PER_UNIT, "byte": 1, "bytes": 1, "tb": 1e12, "tib": 2**40},
    {f"{unit}/s": size for unit, size in BYTES_PER_UNIT.items()},
)
# As `time` and GNU time print it: 1m2.5s, 1:02.5, 1:02:03.
_CLOCK = re.compile(r"(?:([0-9]{1,6})(?::|h ?))?([0-9]{1,6})(?::|m ?)([0-9]{1,2}(?:[.,][0-9]+)?)s?")


class Reading(NamedTuple):
    """What a text means if the decimal mark is a point, and if it is a comma; None where it cannot be."""

    point: float | None
    comma: float | None
    unit: str = ""

    def under(self, mark: str | None) -> float | None:
        """The value, given the file's decimal mark if known. None if that leaves it open, as for 1,234."""
        if self.point is None or self.comma is None:
            return self.comma if self.point is None else self.point
        if mark is not None:
            return self.point if mark == "." else self.comma
        # 1.234 is taken as written until something speaks for commas.
        return self.point if abs(self.point) <= abs(self.comma) else None


def is_missing(text: str) -> bool:
    """Empty, a word for no value, or not finite."""
    return text.lower() in _MISSING


def is_plain_number(text: str) -> bool:
    return _PLAIN.fullmatch(text) is not None


def read_number(text: str) -> Reading | None:
    """None if the text is no number. Values too large for a float are NaN."""
    if match := _WRITTEN.fullmatch(text):
        sign = "" if match["sign"] in ("", "+") else "-"
        point, comma = (_value(sign, match["digits"], match["power"] or "", mark) for mark in ".,")
        return None if point is None and comma is None else Reading(point, comma, match["unit"] or "")
    if match := _CLOCK.fullmatch(text):
        seconds = 3600 * int(match[1] or 0) + 60 * int(match[2]) + float(match[3].replace(",", "."))
        return Reading(seconds, seconds, "s")
    return None


def _value(sign: str, digits: str, power: str, mark: str) -> float | None:
    if not _DIGITS[mark].fullmatch(digits):
        return None
    whole, _, fraction = digits.partition(mark)
    if not whole.isdigit():
        if power and whole:  # nobody groups thousands in front of an exponent
            return None
        whole = "".join(filter(str.isdigit, whole))
    value = float(f"{sign}{whole or 0}.{fraction or 0}{power}")
    return value if math.isfinite(value) else math.nan


def decimal_mark(readings: Iterable[Reading | None]) -> str | None:
    """The mark that these numbers give away; None if none does, or they disagree."""
    marks = {
        "," if reading.point is None else "."
        for reading in readings
        if reading is not None and (reading.point is None or reading.comma is None)
    }
    return marks.pop() if len(marks) == 1 else None


def is_known_unit(unit: str) -> bool:
    return unit == "%" or any(unit.lower() in scale for scale in _SCALES)


def unit_factor(unit: str, target: str) -> float | None:
    """What turns a value in `unit` into one in `target`; None if nothing does."""
    if unit == target:
        return 1.0
    for scale in _SCALES:
        if unit.lower() in scale and target.lower() in scale:
            return scale[unit.lower()] / scale[target.lower()]
    return None
