"""The NAME:VALUE arguments of a script's commands."""

from collections.abc import Collection, Iterable, Mapping

from perfluence.core.errors import InputError, suggest
from perfluence.formats.feature_models.splc_numeric import parse_number


def plain(word: str) -> str:
    """Scripts vary in case, and in - and _."""
    return word.lower().replace("_", "-")


def named(words: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """By the spelling in `known`."""
    spelling = {plain(name): name for name in known}
    values = {}
    for word in words:
        name, colon, value = word.partition(":")
        if not colon or plain(name) not in spelling:
            raise InputError(f"the argument '{word}' is not supported", remedy=suggest(name, known))
        values[spelling[plain(name)]] = value
    return values


def one_of(name: str, value: str, meanings: Mapping[str, str]) -> str:
    if value.lower() not in meanings:
        raise InputError(f"{name}:{value} is not supported", remedy=suggest(value, meanings))
    return meanings[value.lower()]


def truth(name: str, value: str) -> bool:
    return bool(one_of(name, value, {"true": "yes", "false": ""}))


def whole(name: str, value: str, least: int = 0) -> int:
    number = parse_number(value)
    if not isinstance(number, int) or number < least:
        raise InputError(f"{name}:{value} is out of range", remedy=f"Give a whole number from {least} up.")
    return number
