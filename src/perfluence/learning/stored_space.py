"""A configuration space, as a model file holds it."""

from dataclasses import asdict, fields, replace
from typing import Any

from perfluence.core.errors import InputError
from perfluence.core.types import Json
from perfluence.spaces.constraints.amounts import with_amounts
from perfluence.spaces.constraints.parser import parse_expression
from perfluence.spaces.constraints.printer import to_text
from perfluence.spaces.constraints.typecheck import check_condition
from perfluence.spaces.option import Kind, Option, WrittenNumber, as_written
from perfluence.spaces.ranges import Plain, Range
from perfluence.spaces.space import Constraint, Group, Space
from perfluence.spaces.units import Dimension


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
