"""The errors that users see."""

import difflib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

_NAMES_SHOWN = 12


class PerfluenceError(Exception):
    """A failure that the user can mend: where it is, what is wrong and what to do."""

    def __init__(self, cause: str, *, where: str = "", remedy: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.where = where
        self.remedy = remedy

    def __str__(self) -> str:
        text = f"{self.where}: {self.cause}" if self.where else self.cause
        return f"{text.rstrip('.')}. {self.remedy}" if self.remedy else text


class InputError(PerfluenceError, ValueError):
    """A file, flag or argument that cannot be used as given."""


class MissingExtraError(PerfluenceError, ImportError):
    """A feature whose optional packages are not installed."""


@contextmanager
def located(where: str) -> Iterator[None]:
    """Put `where` (a file, a key, a line) in front of the place of any error raised inside."""
    try:
        yield
    except PerfluenceError as error:
        if not error.where.startswith(where):
            error.where = f"{where}, {error.where}" if error.where else where
        raise


def listed(names: Iterable[object], limit: int = _NAMES_SHOWN) -> str:
    """Names joined by commas, cut off after `limit` of them."""
    texts = [str(name) for name in names]
    shown = ", ".join(texts[:limit])
    return f"{shown} and {len(texts) - limit} more" if len(texts) > limit else shown


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """The question that offers the nearest known name; empty if none is near."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    near = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    return f"Did you mean '{by_lower_case[near[0]]}'?" if near else ""


def suggest(name: str, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest known one, or else the list."""
    names = list(known)
    choices = f"Choose from: {listed(names)}." if names else "There are none to choose from."
    return did_you_mean(name, names) or choices


def require_known(kind: str, name: str | None, known: Collection[str], where: str = "") -> None:
    """Refuse a name that is given and is not among the known ones."""
    if name is not None and name not in known:
        raise InputError(f"there is no {kind} '{name}'", where=where, remedy=suggest(name, known))


def refuse_newer_format(what: str, found: object, latest: int, where: str = "") -> None:
    """For a stored file that a later release wrote."""
    if isinstance(found, int) and found > latest:
        cause = f"{what} has format {found}, and this perfluence reads up to format {latest}"
        raise InputError(cause, where=where, remedy="Upgrade perfluence.")


def shortened(text: str, length: int = 60) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
