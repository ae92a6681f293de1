"""Learn a model of one metric from measurements."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import numpy as np

from perfluence.core.errors import InputError
from perfluence.core.extras import require_pandas
from perfluence.core.types import Json
from perfluence.data.dataset import Dataset, pool
from perfluence.formats.files import PathLike, refuse_to_overwrite
from perfluence.formats.tables.options import TableOptions
from perfluence.learning import wording as terminal
from perfluence.learning.caveats import unmeasured_values
from perfluence.learning.explanation import Term
from perfluence.learning.learners.influence import Formula
from perfluence.learning.model import Model, checked_settings, fit
from perfluence.learning.models import one_view, require_known_choices, save_model
from perfluence.learning.validation import Accuracy, TestScore
from perfluence.session.api.load import DataSource, load
from perfluence.spaces.rows import find_rows, recoded

if TYPE_CHECKING:
    import pandas

_FEW_TEST_ROWS = 5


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
        return "\n".join(terminal.lines(self.model, self.test, self.output))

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

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each term."""
        explanation = self.model.explanation
        rows = [
            (t.condition.describe(self.model.space), t.effect, t.low, t.high, explanation.scale, t.share)
            for t in self.terms
        ]
        columns = ["when", "effect", "low", "high", "scale", "share"]
        frame: pandas.DataFrame = require_pandas().DataFrame(rows, columns=columns)
        return frame


def learn(
    data: DataSource,
    output: PathLike | None = None,
    *,
    learner: str = "auto",
    settings: Mapping[str, object] | None = None,
    test: "DataSource | None" = None,
    seed: int = 0,
    **table: Unpack[TableOptions],
) -> Learned:
    """A model of the newest version and the first workload, unless `version` or `workload` name others.

    With `test`, the error is that on those measurements. With `output`, the model is saved there.
    """
    checked_settings(learner, settings)
    refuse_to_overwrite(output, data, test, table.get("space"), table.get("deviations"))
    runs, workload = one_view(load(data, **table))
    model = fit(runs, workload=workload, learner=learner, settings=settings, seed=seed)
    trial, test_notes = (None, []) if test is None else _put_to_test(model, test, table)
    if output is not None:
        save_model(model, output)
    return Learned(
        model, trial, None if output is None else Path(output), (*runs.notes, *model.notes, *test_notes)
    )


def _put_to_test(model: Model, source: DataSource, table: TableOptions) -> tuple[TestScore, list[str]]:
    shared = {key: value for key, value in table.items() if key in ("decimal", "timeout_value")}
    if model.workload is not None and "workloads" in table:
        shared["workloads"] = table["workloads"]
    data: Dataset = load(source, space=model.space, metric=model.metric.name, **shared)  # type: ignore[arg-type]
    if data.space.names != model.space.names:
        raise InputError(
            "its options are not those of the model",
            where=data.source,
            remedy="Test on runs of the same study.",
        )
    require_known_choices(model, data.space, data.source)
    if len(data.versions) > 1:
        data = data.select(version=(model.data.versions or data.versions)[-1])
    if data.workloads and (model.workload or len(data.workloads) > 1):
        data = data.select(workload=model.workload or data.workloads[0])
    cells, notes = pool(data), []
    if data.versions and model.data.versions and data.versions != model.data.versions:
        notes.append(f"the test is of version {data.versions[0]}, and the model of {model.data.versions[0]}")
    usable = cells.count > 0
    if not usable.any():
        raise InputError(
            f"no run has {model.metric.name}", where=data.source, remedy="Test on another table."
        )
    if not usable.all():
        notes.append(f"the test leaves out {(~usable).sum():,} configurations without a successful run")
    codes, values = cells.codes[usable], cells.mean[usable]
    new = find_rows(codes, recoded(model.examples.codes, model.space, data.space)) < 0
    if not new.any():
        notes.append("the model learned from every configuration of the test, so this error flatters it")
    elif not new.all():
        notes.append(f"the test leaves out the {(~new).sum():,} configurations that the model learned from")
        codes, values = codes[new], values[new]
    if len(values) < _FEW_TEST_ROWS:
        notes.append(f"with {len(values)} to test on, neither the error nor its interval means much")
    if unmeasured := unmeasured_values(model.examples, data.space, codes):
        notes.append(f"the test has {'; '.join(unmeasured[:5])}, which the model has no measurement with")
    predicted, low, high = model.predict(codes, data.space)
    trivial = np.full(len(values), np.median(model.examples.values))
    accuracy = Accuracy.of
    coverage = float(np.mean((low <= values) & (values <= high)))
    return TestScore(accuracy(values, predicted), accuracy(values, trivial), coverage, len(values)), notes
