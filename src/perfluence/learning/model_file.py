"""A model as one JSON object of numbers and names: loading it runs nothing that it holds.

Format 1 is the first. Format 2 adds ranges, special values and units, and is written only for a model that has them.
Format 3 adds growth and borrowing, likewise.
Without the key `growth`, intervals do not widen beyond the measured values.
Whatever changes the meaning of a stored number (features, kernel, warp) needs a new one.
"""

import json
from typing import Any, Protocol, TypeAlias

import numpy as np

from perfluence.core.errors import InputError, located, refuse_newer_format
from perfluence.core.types import Json
from perfluence.formats.files import PathLike, read_text, write_text
from perfluence.formats.json import parse_json
from perfluence.learning import stored
from perfluence.learning.borrowing.stored import borrower_from_json, borrower_to_json
from perfluence.learning.examples import Examples
from perfluence.learning.explanation import explanation_from_stored, explanation_to_stored
from perfluence.learning.growth.scaling import Scaling
from perfluence.learning.learners import LEARNERS
from perfluence.learning.model import Model, checked_settings
from perfluence.learning.stored_runs import runs_from_json, runs_to_json
from perfluence.learning.stored_space import space_from_json, space_to_json
from perfluence.learning.validation import HeldOut

FORMAT = 3
_KIND = "perfluence model"
_LEARN_AGAIN = "Write it again with `perfluence learn DATA -o MODEL`."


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


def _least_format(model: Model) -> int:
    if model.borrower or (model.scaling and model.scaling.growths):
        return 3
    return 2 if any(o.range or o.special or o.dimension for o in model.space.options) else 1


def model_to_stored(model: Model) -> Json:
    return {
        "kind": _KIND,
        "format": _least_format(model),
        "learner": model.learner,
        "metric": model.metric.name,
        "workload": model.workload,
        "settings": dict(model.settings),
        "seed": model.seed,
        "explanation": explanation_to_stored(model.explanation),
        **({"growth": model.scaling.to_stored()} if model.scaling else {}),
        "reach": model.reach,
        "held_out": [column.tolist() for column in model.held_out],
        "space": space_to_json(model.space),
        "predictor": model.predictor.to_json(),
        "data": runs_to_json(model.data),
        **({"borrowed": borrower_to_json(model.borrower)} if model.borrower else {}),
    }


def model_from_stored(document: Any) -> Model:
    if not isinstance(document, dict) or document.get("kind") != _KIND:
        raise InputError(
            "this is not a perfluence model", remedy="`perfluence learn DATA -o MODEL` writes one."
        )
    number = document.get("format")
    refuse_newer_format("the model", number, FORMAT)
    try:
        if type(number) is not int or number < 1:
            raise ValueError("it has no format number")
        model = _model(document)
        with np.errstate(all="ignore"):
            if not np.isfinite(model.predict(model.examples.codes[:3])).all():
                raise ValueError("its predictions are not numbers")
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else getattr(error, "cause", error)
        raise InputError(f"the model is damaged ({cause})", remedy=_LEARN_AGAIN) from error
    return model


def _model(document: Json) -> Model:
    space = space_from_json(document["space"])
    data = runs_from_json(document["data"], space)
    learner, workload = document["learner"], document["workload"]
    settings = checked_settings(learner, document["settings"])
    examples = Examples.of(data.select(workload=workload), str(document["metric"]))
    if (reach := stored.number(document["reach"])) < 0:
        raise ValueError("its intervals are negative")
    predictor = LEARNERS[learner].load(document["predictor"], examples)
    if "borrowed" in document:
        predictor = borrower_from_json(document["borrowed"], predictor, examples)
    return Model(
        data=data,
        workload=workload,
        examples=examples,
        learner=learner,
        settings=settings,
        seed=int(stored.integers(document["seed"], below=np.inf)),
        predictor=predictor,
        reach=reach,
        held_out=HeldOut(*stored.floats(document["held_out"], 2, -1)),
        explanation=explanation_from_stored(document["explanation"], space),
        scaling=Scaling.from_stored(document["growth"], data, workload, examples)
        if "growth" in document
        else None,
    )
