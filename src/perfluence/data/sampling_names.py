"""The names that users choose a sample by, for those who need them without loading the samplers."""

from collections.abc import Collection

from perfluence.core.errors import InputError, suggest

STRATEGY_NAMES = (
    "auto", "all", "random", "option-wise", "negative-option-wise", "t-wise", "covering",
    "solver", "random-solver", "distance", "diversified",
)  # fmt: skip
DESIGN_NAMES = ("ofat", "box-behnken", "central-composite", "plackett-burman", "d-optimal", "random", "full")


def check_name(what: str, name: str | None, known: Collection[str]) -> None:
    if name is not None and name not in known:
        raise InputError(f"there is no {what} '{name}'", remedy=suggest(name, known))
