"""A model as one JSON object of numbers and names: loading it runs nothing that it holds.

Format 1 is the first. Format 2 adds ranges, special values and units, and is written only for a model that has them.
Format 3 adds growth, likewise. Without the key `growth`, intervals do not widen beyond the measured values.
Whatever changes the meaning of a stored number (features, kernel, warp) needs a new one.
"""

import json
import math
from dataclasses import asdict, fields, replace
from typing import Any, Protocol, TypeAlias

import numpy as np

from perfluence.core.errors import InputError, located, refuse_newer_format
from perfluence.core.metric import Metric
from perfluence.core.types import INACTIVE, Floats, Json
from perfluence.data.dataset import Dataset
from perfluence.data.run import Status
from perfluence.formats.files import PathLike, read_text, write_text
from perfluence.formats.json import parse_json
from perfluence.learning import stored
from perfluence.learning.examples import Examples
from perfluence.learning.explanation import explanation_from_stored, explanation_to_stored
from perfluence.learning.growth.scaling import Scaling
from perfluence.learning.learners import LEARNERS
from perfluence.learning.model import Model, checked_settings
from perfluence.learning.validation import HeldOut
from perfluence.spaces.constraints.amounts import with_amounts
from perfluence.spaces.constraints.parser import parse_expression
from perfluence.spaces.constraints.printer import to_text
from perfluence.spaces.constraints.typecheck import check_condition
from perfluence.spaces.option import Kind, Option, WrittenNumber, as_written
from perfluence.spaces.ranges import Plain, Range
from perfluence.spaces.space import Constraint, Group, Space
from perfluence.spaces.units import Dimension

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
    if model.scaling and model.scaling.growths:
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
        "data": _data_to_stored(model.data),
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
    data = _data_from_stored(document["data"], space)
    learner, workload = document["learner"], document["workload"]
    settings = checked_settings(learner, document["settings"])
    examples = Examples.of(data.select(workload=workload), str(document["metric"]))
    if (reach := stored.number(document["reach"])) < 0:
        raise ValueError("its intervals are negative")
    return Model(
        data=data,
        workload=workload,
        examples=examples,
        learner=learner,
        settings=settings,
        seed=int(stored.integers(document["seed"], below=np.inf)),
        predictor=LEARNERS[learner].load(document["predictor"], examples),
        reach=reach,
        held_out=HeldOut(*stored.floats(document["held_out"], 2, -1)),
        explanation=explanation_from_stored(document["explanation"], space),
        scaling=Scaling.from_stored(document["growth"], data, workload, examples)
        if "growth" in document
        else None,
    )


def _data_to_stored(data: Dataset) -> Json:
    def with_nulls(column: Floats) -> list[float | None]:
        return [value if math.isfinite(value) else None for value in column.tolist()]

    return {
        "versions": list(data.versions),
        "workloads": list(data.workloads),
        "timeout_limit": data.timeout_limit,
        "timeout_penalty": data.timeout_penalty,
        "metrics": [asdict(metric) for metric in data.metrics],
        "codes": data.codes.T.tolist(),
        "values": {name: with_nulls(column) for name, column in data.values.items()},
        "deviations": {name: with_nulls(column) for name, column in data.deviations.items()},
        **{name: getattr(data, name).tolist() for name in ("status", "workload", "repetitions")},
    }


def _data_from_stored(data: Json, space: Space) -> Dataset:
    status = stored.integers(data["status"], -1, below=len(Status))
    rows = len(status)
    sizes = np.array([len(option.values) for option in space.options], np.int64)[:, None]
    codes = stored.integers(data["codes"], len(sizes), rows, low=INACTIVE, below=sizes)
    metrics = tuple(
        Metric(str(each["name"]), str(each["unit"]), bool(each["higher_is_better"]))
        for each in data["metrics"]
    )
    workloads = tuple(map(str, data["workloads"]))

    def column(cells: Any) -> Floats:
        return np.array(cells, float).reshape(rows)

    def optional(cell: Any) -> float | None:
        return None if cell is None else stored.number(cell)

    return Dataset(
        space=space,
        codes=np.ascontiguousarray(codes.T, np.int32),
        metrics=metrics,
        values={metric.name: column(data["values"][metric.name]) for metric in metrics},
        status=status,
        versions=tuple(map(str, data["versions"])),
        version=np.zeros(rows, np.int64),
        workloads=workloads,
        workload=stored.integers(data["workload"], rows, below=max(len(workloads), 1)),
        repetitions=stored.integers(data["repetitions"], rows),
        deviations={name: column(cells) for name, cells in data["deviations"].items()},
        timeout_limit=optional(data["timeout_limit"]),
        timeout_penalty=optional(data["timeout_penalty"]),
    )


def space_to_json(space: Space) -> Json:
    return {
        "name": space.name,
        "inferred": space.inferred,
        "options": [_option_to_json(option) for option in space.options],
        "groups": [
            {"parent": group.parent, "members": list(group.members), "low": group.low, "high": group.high}
            for group in space.groups
        ],
        "constraints": [{"rule": to_text(rule.expr), "text": rule.text} for rule in space.constraints],
    }


def space_from_json(data: Any) -> Space:
    try:
        options = [_option_from_json(option) for option in data["options"]]
        by_name = {option.name: option for option in options}
        space = Space(
            options=tuple(
                o if o.when is None else replace(o, when=with_amounts(o.when, by_name)) for o in options
            ),
            constraints=tuple(
                Constraint(with_amounts(parse_expression(c["rule"]), by_name), c["text"])
                for c in data["constraints"]
            ),
            groups=tuple(
                Group(group["parent"], tuple(group["members"]), int(group["low"]), int(group["high"]))
                for group in data["groups"]
            ),
            name=str(data["name"]),
            inferred=bool(data["inferred"]),
        )
        conditions = [option.when for option in space.conditional if option.when is not None]
        for expr in (*conditions, *(rule.expr for rule in space.rules)):
            check_condition(expr, space.by_name)
    except InputError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"the stored configuration space is damaged ({error!r})", remedy="Write the file again."
        ) from error
    return space


def _option_to_json(option: Option) -> Json:
    data: Json = {"name": option.name, "kind": str(option.kind), "values": list(option.values)}
    for field in fields(Option):
        value = getattr(option, field.name)
        if field.name not in data and value != field.default:
            data[field.name] = list(value) if isinstance(value, tuple) else value
    if written := [
        str(value)
        for value in option.values
        if isinstance(value, WrittenNumber)
        or (option.range is None and str(value) != repr(value) and isinstance(value, Plain))
    ]:
        data["written"] = written
    if option.when is not None:
        data["when"] = to_text(option.when)
    if option.range is not None:
        data["range"] = asdict(option.range)
    return data


def _option_from_json(data: Json) -> Option:
    settings: Json = {key: tuple(value) if isinstance(value, list) else value for key, value in data.items()}
    settings["kind"] = Kind(data["kind"])
    written: dict[object, float] = {float(text): as_written(text) for text in settings.pop("written", ())}
    settings["values"] = tuple(written.get(value, value) for value in data["values"])
    dimension = settings["dimension"] = Dimension(data["dimension"]) if "dimension" in data else None
    if "range" in data:
        span = Range(**data["range"] | {"dimension": dimension, "units": tuple(data["range"]["units"])})
        if not (span.low <= span.high and span.step > 0 and (span.low > 0 or not span.log)):
            raise ValueError("a range is impossible")
        settings["range"] = span
        settings["values"] = tuple(Plain(v) if type(v) is float else v for v in settings["values"])
    if "when" in data:
        settings["when"] = parse_expression(data["when"])
    return Option(**settings)
