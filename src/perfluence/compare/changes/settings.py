"""How versions are compared."""

from dataclasses import dataclass

from perfluence.core.errors import InputError, suggest

METHODS = ("auto", "coefficients")
THRESHOLDS = ("mean", "aligned", "error")
# Unless one is given, the least change is the noise of single runs, kept within these bounds.
NOTICEABLE = (0.01, 0.03)


@dataclass(frozen=True)
class Settings:
    min_change: float | None = None  # auto: smaller shifts are no findings, however certain
    threshold: str = "mean"  # coefficients: what a coefficient's change must exceed
    correction: bool = True  # coefficients: add the influence of an option's parents to its own

    def __post_init__(self) -> None:
        require_one_of(self.threshold, THRESHOLDS, "--coefficient-threshold")
        if self.min_change is not None and not 0 <= self.min_change < float("inf"):
            raise InputError(
                f"{self.min_change} is not a size", where="--min-change", remedy="Give one such as 2%."
            )


def require_one_of(value: str, known: tuple[str, ...], flag: str) -> None:
    if value not in known:
        raise InputError(f"'{value}' is unknown", where=flag, remedy=suggest(value, known))
