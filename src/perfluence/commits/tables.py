"""The results that have a row for each source file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from perfluence.commits.methods.file_model import FilePredictions
from perfluence.commits.methods.scores import Errors, errors
from perfluence.commits.syntax.features import FileFeatures
from perfluence.core.extras import require_pandas
from perfluence.core.types import Floats, Json

if TYPE_CHECKING:
    import pandas


def frame(rows: Sequence[object]) -> "pandas.DataFrame":
    table: pandas.DataFrame = require_pandas().DataFrame(rows)
    return table


@dataclass(frozen=True)
class FeatureTable:
    paths: list[str]
    features: list[FileFeatures]
    #: PACE's neural representation, if it was asked for.
    neural: Floats | None
    notes: tuple[str, ...]

    def entries(self) -> list[Json]:
        entries: list[Json] = [
            {
                "file": path,
                "language": file.language,
                "characters": file.characters,
                "lines": file.lines,
                "counts": dict(file.classes),
                "statistical": file.statistical,
                **file.traits._asdict(),
                "sleep_seconds": file.sleep_seconds,
                "syntax_error_line": file.error_line,
            }
            for path, file in zip(self.paths, self.features, strict=True)
        ]
        if self.neural is not None:
            for entry, vector in zip(entries, self.neural.tolist(), strict=True):
                entry["neural"] = vector
        return entries

    def rows(self) -> list[Json]:
        """The entries with a column for each class and dimension, such as counts_controls and neural_0."""
        rows = []
        for entry in self.entries():
            row: Json = {}
            for key, value in entry.items():
                parts = dict(enumerate(value)) if isinstance(value, list) else value
                row |= (
                    {f"{key}_{k}": part for k, part in parts.items()}
                    if isinstance(parts, dict)
                    else {key: value}
                )
            rows.append(row)
        return rows

    def to_json(self) -> Json:
        return {"files": self.entries(), "warnings": list(self.notes)}

    def to_pandas(self) -> "pandas.DataFrame":
        return frame(self.rows())


@dataclass(frozen=True)
class FileTimes:
    method: str
    paths: list[str]
    predictions: FilePredictions
    notes: tuple[str, ...]

    @property
    def errors(self) -> dict[str, Errors]:
        """On the known files, each predicted without itself: by the model, and by the mean of the others."""
        known = self.predictions.known_seconds
        others_mean = (known.sum() - known) / (len(known) - 1)
        return {
            "model": errors(known, self.predictions.held_out.expected),
            "mean": errors(known, others_mean),
        }

    def rows(self) -> list[Json]:
        times = self.predictions.times
        columns = np.column_stack([times.expected, times.low, times.high, times.typical]).tolist()
        return [
            {"file": path, "seconds": seconds, "low": low, "high": high, "typical_seconds": typical}
            for path, (seconds, low, high, typical) in zip(self.paths, columns, strict=True)
        ]

    def to_json(self) -> Json:
        return {
            "files": self.rows(),
            "method": self.method,
            "known_files": len(self.predictions.known_seconds),
            "mean_seconds": float(self.predictions.known_seconds.mean()),
            "errors": {name: found._asdict() for name, found in self.errors.items()},
            "warnings": list(self.notes),
        }

    def to_pandas(self) -> "pandas.DataFrame":
        return frame(self.rows())
