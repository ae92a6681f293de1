"""What `learn`, `predict` and `best` return."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from perfluence.core.extras import data_frame, require_pandas
from perfluence.core.metric import Metric
from perfluence.core.types import Bools, DataFrame, Floats, Json
from perfluence.formats.columns import Column, Grid
from perfluence.formats.csv_writer import csv_text, guard
from perfluence.formats.files import PathLike
from perfluence.learning import wording
from perfluence.learning.explanation import Term
from perfluence.learning.learners.influence import Formula
from perfluence.learning.model import Model
from perfluence.learning.model_file import save_model
from perfluence.learning.optimum import BestFound
from perfluence.learning.validation import TestScore
from perfluence.spaces.configuration import Configuration

ADDED_COLUMNS = ("predicted", "low", "high")


@dataclass(frozen=True, eq=False, repr=False)
class Learned:
    """Hand it to `predict` or `best` in place of a model file."""

    model: Model
    test: TestScore | None
    output: Path | None
    notes: tuple[str, ...]

    @property
    def error(self) -> float:
        """In per cent: on the test table if there was one, else cross-validated."""
        return (self.test or self.model).error.value

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.model.explanation.terms

    @property
    def formula(self) -> str | None:
        """An `influence` model in SPL Conqueror's text form."""
        predictor = self.model.predictor
        return str(predictor.model) if isinstance(predictor, Formula) else None

    def save(self, path: PathLike) -> None:
        save_model(self.model, path)

    def __repr__(self) -> str:
        return "\n".join(wording.learn_lines(self.model, self.test, self.output))

    def to_json(self) -> Json:
        judged = self.test or self.model
        return {
            **self.model.to_json(),
            "error": judged.error.value,
            "error_low": judged.error.low,
            "error_high": judged.error.high,
            "baseline_error": judged.baseline_error.value,
            "cross_validated_error": self.model.error.value,
            "test": None
            if self.test is None
            else {**asdict(self.test), "error": self.error, "baseline_error": judged.baseline_error.value},
            "formula": self.formula,
            "model": None if self.output is None else str(self.output),
        }

    def to_pandas(self) -> DataFrame:
        """A row for each term."""
        explanation = self.model.explanation
        rows = [
            (t.condition.describe(self.model.space), t.effect, t.low, t.high, explanation.scale, t.share)
            for t in self.terms
        ]
        columns = ["when", "effect", "low", "high", "scale", "share"]
        return data_frame(rows, columns)


@dataclass(frozen=True, eq=False)
class Predictions:
    """Columns with a row for each row of the input."""

    metric: Metric
    predicted: Floats
    low: Floats  # 90 % interval
    high: Floats
    may_fail: Bools  # it failed when measured, or is like those that did
    output: Path | None
    notes: tuple[str, ...]
    _grid: Grid
    _frame: "DataFrame | None"

    def __repr__(self) -> str:
        return f"<Predictions of {self.metric.name} for {len(self.predicted):,} rows>"

    def _table(self, columns: Iterable[Column]) -> tuple[list[str], Iterator[tuple[object, ...]]]:
        cells = [column.cells() for column in columns]
        cells += [getattr(self, name).tolist() for name in ADDED_COLUMNS]
        return [*_renamed(self._grid.header), *ADDED_COLUMNS], zip(*cells, strict=True)

    def to_csv(self) -> str:
        # Guarding each distinct text once is several times quicker than guarding every cell.
        header, rows = self._table(column.mapped(guard) for column in self._grid.columns)
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(rows)
        return csv_text(header, ()) + text.getvalue()

    def to_json(self) -> Json:
        keys = (*ADDED_COLUMNS, "may_fail")
        rows = zip(*(getattr(self, key).tolist() for key in keys), strict=True)
        return {
            "metric": self.metric.name,
            "unit": self.metric.unit,
            "rows": len(self.predicted),
            "output": None if self.output is None else str(self.output),
            "predictions": [dict(zip(keys, row, strict=True)) for row in rows],
        }

    def to_pandas(self) -> DataFrame:
        """The input with `predicted`, `low` and `high`."""
        frame = self._frame
        if frame is None:
            text = io.StringIO(csv_text(self._grid.header, self._grid.rows()))
            frame = require_pandas().read_csv(text, keep_default_na=False, na_values=[""])
        frame = frame.set_axis(_renamed(list(frame.columns)), axis="columns")
        return frame.assign(**{name: getattr(self, name) for name in ADDED_COLUMNS})


def _renamed(header: Sequence[str]) -> list[str]:
    names = list(header)
    for at, name in enumerate(header):
        while name in ADDED_COLUMNS and names[at] in (*ADDED_COLUMNS, *header):
            names[at] = f"input_{names[at]}"
    return names


@dataclass(frozen=True, eq=False, repr=False)
class Best:
    model: Model
    optimum: BestFound
    pareto: str | None
    notes: tuple[str, ...]

    @property
    def configuration(self) -> Configuration:
        return self.optimum.found[0].configuration

    @property
    def predicted(self) -> float:
        return self.optimum.found[0].predicted

    def __repr__(self) -> str:
        return "\n".join(wording.best_lines(self.model, self.optimum, self.pareto))

    def to_json(self) -> Json:
        found = [each.to_json() for each in self.optimum.found]
        return {
            "metric": self.model.metric.name,
            "unit": self.model.metric.unit,
            "workload": self.model.workload,
            **found[0],
            "exhaustive": self.optimum.exhaustive,
            "top" if self.pareto is None else "front": found,
        }

    def to_pandas(self) -> DataFrame:
        """A row for each configuration found."""
        rows = [
            {
                **each.configuration,
                **each.own._asdict(),
                **{name: value.predicted for name, value in each.others.items()},
            }
            for each in self.optimum.found
        ]
        return data_frame(rows)
