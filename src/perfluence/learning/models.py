"""Models on disk, and the part of a dataset that one model describes."""

import json
from typing import Protocol, TypeAlias

import numpy as np

from perfluence.core.errors import InputError, listed, located, suggest
from perfluence.data.dataset import Dataset
from perfluence.formats.files import PathLike, read_text, write_text
from perfluence.formats.json import parse_json
from perfluence.learning.model import Model
from perfluence.learning.model_file import model_from_stored, model_to_stored
from perfluence.spaces.option import Kind
from perfluence.spaces.space import Space


class HasModel(Protocol):
    @property
    def model(self) -> Model: ...


ModelSource: TypeAlias = PathLike | Model | HasModel


def save_model(model: Model, path: PathLike) -> None:
    """One key to a line, so that the head of the file can be read."""
    lines = (
        f"{json.dumps(key)}: {json.dumps(value, allow_nan=False, separators=(',', ':'))}"
        for key, value in model_to_stored(model).items()
    )
    write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")


def load_model(source: ModelSource) -> Model:
    """A model file, or what `learn` returned."""
    model = getattr(source, "model", source)
    if isinstance(model, Model):
        return model
    text = read_text(model)  # type: ignore[arg-type]
    with located(str(model)):
        return model_from_stored(parse_json(text) if text.lstrip().startswith("{") else None)


def one_view(data: Dataset) -> tuple[Dataset, str | None]:
    """The newest version that has runs, and the first workload that it has. Notes say what was chosen."""
    if not len(data):
        raise InputError(
            "there are no runs", where=data.source, remedy="Measure first, with `perfluence run`."
        )
    if len(data.versions) > 1:
        newest = data.versions[int(data.version.max())]
        note = f"using version {newest}, the newest of {len(data.versions)}; --version picks another"
        data = data.select(version=newest).noting(note)
    present = [data.workloads[at] for at in np.unique(data.workload)] if data.workloads else []
    if len(present) > 1:
        data = data.noting(f"using workload {present[0]}; --workload picks another: {listed(present[1:], 5)}")
    return data, present[0] if present else None


def require_known_choices(model: Model, space: Space, where: str) -> None:
    """A table may bring new numbers to an inferred space, but of a new word the model knows nothing."""
    for own, other in zip(model.space.options, space.options, strict=True):
        if own.values != other.values and not own.kind is other.kind is Kind.NUMBER:
            new = next(value for value in other.values if not own.has_value(value))
            raise InputError(
                f"the model does not know the value '{new}' of {own.name}",
                where=where,
                remedy=suggest(str(new), map(str, own.values)),
            )
