"""What a script has learned, and how well."""

from dataclasses import asdict, dataclass
from pathlib import Path

from perfluence.core.types import Json


@dataclass(frozen=True)
class ScriptModel:
    """Errors are mean absolute percentage errors. `error` is on the configurations that it did not learn from."""

    model: str
    configurations: int
    error: float | None
    baseline_error: float | None  # of the median of what it learned from
    overall_error: float  # on all, as SPL Conqueror states it


@dataclass(frozen=True)
class ScriptResult:
    models: tuple[ScriptModel, ...]
    files: tuple[Path, ...]
    log: tuple[str, ...]  # what came before any `log` command
    notes: tuple[str, ...]

    def to_json(self) -> Json:
        return {
            "models": list(map(asdict, self.models)),
            "files": list(map(str, self.files)),
            "notes": list(self.notes),
        }
