"""Learn a model of one metric from measurements."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import Unpack

import numpy as np

from perfluence.core.errors import InputError, listed
from perfluence.core.types import Codes, Floats
from perfluence.data.dataset import Dataset, pool
from perfluence.formats.files import PathLike, refuse_to_overwrite
from perfluence.formats.tables.options import TableOptions
from perfluence.learning.borrowing.borrower import MOST_OWN
from perfluence.learning.borrowing.choice import other_runs
from perfluence.learning.borrowing.priors import cells_of, echoes, read_prior, with_values_of
from perfluence.learning.examples import one_view, unmeasured_values
from perfluence.learning.growth.sizes import Size, with_size_found
from perfluence.learning.growth.wording import growth_notes
from perfluence.learning.model import BORROWING_LEARNERS, Model, checked_settings, fit, require_known_choices
from perfluence.learning.model_file import save_model
from perfluence.learning.result import Learned
from perfluence.learning.validation import Accuracy, TestScore
from perfluence.session.api.load import DataSource, load, selected
from perfluence.session.stored import disregard_outputs
from perfluence.spaces.rows import find_rows, recoded
from perfluence.spaces.space import Space

_FEW_TEST_ROWS = 5
_UNUSED_PRIOR = (
    f"--prior is not used: a model with over {MOST_OWN:,} configurations of its own does not borrow"
)


def learn(
    data: DataSource,
    output: PathLike | None = None,
    *,
    learner: str = "auto",
    settings: Mapping[str, object] | None = None,
    test: "DataSource | None" = None,
    size: str | None = None,
    prior: "DataSource | Sequence[DataSource]" = (),
    borrow: bool = True,
    seed: int = 0,
    **table: Unpack[TableOptions],
) -> Learned:
    """A model of the newest version and the first workload, unless `version` or `workload` name others.

    With `test`, the error is that on those measurements. With `output`, the model is saved there.
    `size` names the option, or the key of the workloads, that is the input's size.
    The model borrows from the data's other versions and workloads, and from each table in `prior`, as far as its own
    runs bear them out. `borrow=False` turns that off.
    """
    checked_settings(learner, settings)
    priors = list(prior) if isinstance(prior, Sequence) and not isinstance(prior, str) else [prior]
    if priors and not (borrow and learner in BORROWING_LEARNERS):
        cause = f"the learner {learner} does not borrow" if borrow else "it contradicts --no-borrow"
        raise InputError(cause, where="--prior", remedy="Leave one of the two out.")
    refuse_to_overwrite(output, data, test, *priors, table.get("space"), table.get("deviations"))
    if isinstance(data, str | Path) and any(
        isinstance(each, str | Path) and Path(each).resolve() == Path(data).resolve() for each in priors
    ):
        remedy = "Leave it out: the data's other versions and workloads are used without it."
        raise InputError("it is the data itself", where="--prior", remedy=remedy)
    whole: Dataset = load(data, **(table | TableOptions(version=None, workload=None)))
    runs, workload, found = _subject(whole, table, size)
    tables = [read_prior(each, runs, table) for each in priors]
    for each, _ in tables:
        runs = with_values_of(each, runs)
    if whole.workloads and not runs.workloads:
        # They have become an option, which the other versions need too.
        whole = with_size_found(whole, size)[0]
    # In turns, since only the first sources are compared, and one table may have many versions.
    turns = zip_longest(
        *(cells_of(each, workload) for each, _ in tables),
        other_runs(whole, next(iter(runs.versions), None), workload) if borrow else (),
    )
    others = filter(None, chain.from_iterable(turns))
    model = fit(
        runs, workload=workload, learner=learner, settings=settings, seed=seed, size=found, others=others
    )
    trial, test_notes = (None, []) if test is None else _test_score(model, test, table)
    if output is not None:
        save_model(model, output)
        disregard_outputs(data, output)
    notes = (
        *runs.notes,
        *chain(*(notes for _, notes in tables)),
        *([_UNUSED_PRIOR] if priors and len(model.examples) > MOST_OWN else []),
        *model.notes,
        *_echo_notes(model, "the data", model.space, model.examples.codes, model.examples.values),
        *growth_notes(model.scaling),
        *test_notes,
    )
    return Learned(model, trial, None if output is None else Path(output), notes)


def _subject(whole: Dataset, table: TableOptions, size: str | None) -> tuple[Dataset, str | None, Size]:
    """The runs of one version, the workload among them, and the size. Growth needs the other workloads too."""
    chosen: Dataset = selected(whole, table)
    if table.get("workload") is not None:
        runs, workload = one_view(chosen)
        across = whole.select(version=next(iter(runs.versions), None))
        if (found := Size.of(across, size)).of_workloads:
            return replace(across, metrics=runs.metrics, notes=runs.notes), workload, found
    chosen, found = with_size_found(chosen, size)
    return *one_view(chosen), found


def _echo_notes(model: Model, what: str, space: Space, codes: Codes, values: Floats) -> list[str]:
    if not (origins := list(map(str, echoes(model.sources, space, codes, values)))):
        return []
    return [
        f"{what} and the prior {listed(origins, 3)} have the very same values; "
        "if they hold the same runs, the error flatters the model and the intervals are too narrow"
    ]


def _test_score(model: Model, source: DataSource, table: TableOptions) -> tuple[TestScore, list[str]]:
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
    notes += _echo_notes(model, "the test", data.space, codes, values)
    predicted, low, high = model.predict(codes, data.space)
    trivial = np.full(len(values), np.median(model.examples.values))
    coverage = float(np.mean((low <= values) & (values <= high)))
    score = TestScore(Accuracy.of(values, predicted), Accuracy.of(values, trivial), coverage, len(values))
    return score, notes
