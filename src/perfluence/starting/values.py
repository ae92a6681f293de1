"""The values that a flag can take: those that its help states, or else a few near the given one."""

import os
import re
from collections.abc import Sequence
from fractions import Fraction
from typing import TypeAlias

from perfluence.starting.arguments import NUMBER, Argument
from perfluence.starting.help_text import LEVEL, Flag

Table: TypeAlias = dict[str, object]  # an entry of [options]

_WORD = r"[\w][\w.+-]*"
_QUOTED = rf"""['"`]{_WORD}['"`]"""
_LISTS = (
    r"(?i)(?:possible values|choices|one of|valid values|can be|may be)(?: are)?:?\s+[\[{(]?"
    rf"({_WORD}(?:(?:,? or |, ?|\|){_WORD})+)(?:[]}}).;]|\s*[(\[]|$)",
    rf"({_QUOTED}(?: \(default\))?(?:(?:,? or |, ){_QUOTED}(?: \(default\))?)+)",
    rf": ({_WORD}(?: \(default\))?(?:, {_WORD})+,? or {_WORD})$",
    rf"[(\[{{]({_WORD}(?: ?\| ?{_WORD})+)[)\]}}]",
)
_BOUND = r"(\d+(?:\.\d+)?)"
_RANGES = (
    rf"(?i)\bbetween {_BOUND} and {_BOUND}",
    rf"(?i)(?:\bfrom |\brange:? |\blevels?:? |[(\[]|[,:] )"
    rf"{_BOUND}(?: \([\w ]+\))?(?: to |-|\.\.[.=]?| \.{{2,3}} ){_BOUND}(?![\w-])",
    rf"{_BOUND} ?<= ?\w+ ?<= ?{_BOUND}",
    # Ends with a word each, as in (0:small..100:big) and (0=fast, 6=slowest).
    rf"[(\[]{_BOUND}[:=][a-z ]+(?:\.\. ?|, (?:\.{{3}}, )?(?=[\d.]+[:=])){_BOUND}(?:[:=][a-z ]+)?[)\]]",
)
_EXAMPLE = re.compile(r"(?i)(?:\be\.g\.|\bfor example\b|\bsuch as\b|\bexamples?:).*")
_DEFAULT = re.compile(rf"""(?i)\bdefault(?: is|s to|:| ?=)? *['"`]?({_WORD})""")
_THREADS = re.compile(
    r"(?i)threads|\bjobs\b|workers|parallel|concurren|\bn?procs?\b|\bcpus?\b|(?:^| )-[jT]\b(?! ?[A-Z])"
)
# Numbers that say which, and not how much.
_IDENTIFIES = re.compile(
    r"(?i)(?<![a-z])(?:port|seed|[pug]?id|key(?:def)?|sep|delim\w*|list|fields?|columns?|name|std|standard|version|date|year|fd|signal|chmod|mask)(?![a-z])"
)
_LIMITS = re.compile(r"(?i)limit|timeout|-Xmx|max.?(?:mem|heap|depth)|\w-depth")
_EXPONENT = re.compile(r"(?i)\blog2?\b|log\b|\bbits\b|exponent|--long\b")
_GRADE = re.compile(r"(?i)level|quality|preset|percent|precision")
_WIDEST = 1000  # a stated range beyond this is what the program accepts, and not what is sensible
_SMALLER_UNIT = str.maketrans("MGTmgt", "KMGkmg")


def choices(flag: Flag) -> list[str]:
    if re.fullmatch(rf"[{{\[<(]?{_WORD}(?:[,|]{_WORD})+[}}\]>)]?", flag.placeholder) and re.search(
        r"^\{|\|", flag.placeholder
    ):
        return re.findall(_WORD, flag.placeholder)
    description = _EXAMPLE.sub("", flag.description)
    if "Possible values: -" in description:
        return re.findall(rf" - ({_WORD})(?=:| -| \[|$)", description.partition("Possible values:")[2])
    for pattern in _LISTS:
        if match := re.search(pattern, description):
            words = re.findall(_WORD, re.sub(r" or | \(default\)", " ", match[1]))
            return list(dict.fromkeys(word.rstrip(".") for word in words))
    return []


def table_for(argument: Argument) -> tuple[Table, str] | None:
    """The entry for a given value, and where its other values come from. None if it is just text."""
    value, flag = argument.value or "", argument.flag
    if flag and value in (listed := choices(flag)):
        return _listing(listed, value), "from --help"
    if not re.fullmatch(NUMBER, value) or re.match(r"0\d", value) or _is_identifier(argument):
        return None
    given = _typed(value)
    if not isinstance(given, str) and flag and (span := _stated_range(flag)):
        low, high = min(span[0], given), max(span[1], given)
        if high <= max(_WIDEST, 16 * given):
            kind = float if float in map(type, (low, high, given)) else int
            return {"min": kind(low), "max": kind(high), "default": given}, "from --help"
        near = [each for each in _near(argument, value) if low <= float(each) <= high]
        return _listing(near, value), "guessed"
    return _listing(_near(argument, value), value), "guessed"


def table_to_offer(flag: Flag) -> Table | None:
    """The entry for a flag that the command lacks. None if only the user knows a value for it."""
    stated = _DEFAULT.search(flag.description)
    default = stated[1].rstrip(".") if stated else ""
    if listed := choices(flag):
        return _listing(listed, next((each for each in listed if each.lower() == default.lower()), listed[0]))
    span, is_number = _stated_range(flag), bool(re.fullmatch(NUMBER, default))
    argument = Argument((flag.name,), 0, flag.name, "", flag)
    if span and not is_number:
        default = str(span[0])
    elif not is_number and re.fullmatch(r"(?i)<?(?:n|num\w*|int\w*|count|#)>?", flag.placeholder):
        default = "1" if _counts_threads(argument) else "4" * (flag.placeholder != "#")
    elif not is_number:
        default = "16M" * (flag.placeholder.strip("<>").upper() == "SIZE")
    found = table_for(argument.with_value(default)) if default else None
    return found and found[0]


def _is_identifier(argument: Argument) -> bool:
    is_word_size = argument.flag is None and argument.words in (("-m32",), ("-m64",))
    return is_word_size or bool(_IDENTIFIES.search(argument.label))


def _counts_threads(argument: Argument) -> bool:
    about = " ".join(argument.description.split()[:8])
    return bool(_THREADS.search(f"{argument.flag.name} {about}" if argument.flag else argument.label))


def _stated_range(flag: Flag) -> tuple[float, float] | None:
    whole = re.fullmatch(rf"[<\[{{]?{_BOUND}(?:-|\.{{2,3}}){_BOUND}[>\]}}]?", flag.placeholder)
    description = _EXAMPLE.sub("", flag.description)
    match = whole or next(filter(None, (re.search(pattern, description) for pattern in _RANGES)), None)
    if match is None or float(match[1]) >= float(match[2]):
        return None
    return _number(match[1]), _number(match[2])


def _near(argument: Argument, value: str) -> list[str]:
    """A program is likelier to refuse a larger number than a smaller one, unless that is a limit."""
    digits = re.sub(r"[^\d.]+$", "", value)
    number, unit, about = Fraction(digits), value[len(digits) :], f"{argument.label} {argument.description}"
    numbers: Sequence[Fraction | int]
    if not unit and "." not in digits and _counts_threads(argument):
        numbers = [2**power for power in range(max(int(number), os.cpu_count() or 1, 2).bit_length())]
    elif argument.name == "-O" and number <= 3:
        numbers = [0, 1, 2, 3]
    elif number == 0:
        numbers = [] if _LIMITS.search(about) else [1]
    elif _LIMITS.search(argument.label):
        numbers = [2 * number, 4 * number]
    elif not unit and _EXPONENT.search(about) and number > 2:
        numbers = [number - 2, number - 1]
    elif unit not in ("", "%") or (argument.flag and argument.name != LEVEL and not _GRADE.search(about)):
        is_share = not unit and number < 1
        numbers = [number / 2] * bool(unit or is_share or number >= 4) + [2 * number] * (not is_share)
    else:
        numbers = [2] if value == "1" else [number / 4, number / 2]
    others = [_written(Fraction(each), unit, is_whole="." not in digits) for each in numbers if each < number]
    others += [
        value,
        *(_written(Fraction(n), unit, is_whole="." not in digits) for n in numbers if n > number),
    ]
    return list(dict.fromkeys(others))


def _written(number: Fraction, unit: str, *, is_whole: bool) -> str:
    if not is_whole:
        return f"{float(number)}{unit}"
    if number.denominator > 1 and unit != "ms" and unit.translate(_SMALLER_UNIT) != unit:
        return f"{number * 1024}{unit[0].translate(_SMALLER_UNIT)}{unit[1:]}"
    return f"{max(int(number), 1) if number else 0}{unit}"


def _listing(values: list[str], default: str) -> Table:
    return {"values": list(map(_typed, values)), "default": _typed(default)}


def _number(text: str) -> float:
    return float(text) if "." in text else int(text)


def _typed(text: str) -> str | float:
    """A number, unless that would reach the program in another spelling."""
    is_number = re.fullmatch(r"\d+(?:\.\d+)?", text) and str(_number(text)) == text
    return _number(text) if is_number else text
