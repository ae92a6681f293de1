"""A space as plain data, for model files and reports. The file that holds it carries the format number."""

from dataclasses import fields
from typing import Any

from perfluence.core.errors import InputError
from perfluence.core.types import Json
from perfluence.spaces.constraints.parser import parse_expression
from perfluence.spaces.constraints.printer import to_text
from perfluence.spaces.constraints.typecheck import check_condition
from perfluence.spaces.option import Kind, Option
from perfluence.spaces.space import Constraint, Group, Space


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
        space = Space(
            options=tuple(_option_from_json(option) for option in data["options"]),
            constraints=tuple(
                Constraint(parse_expression(c["rule"]), c["text"]) for c in data["constraints"]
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
    if option.when is not None:
        data["when"] = to_text(option.when)
    return data


def _option_from_json(data: Json) -> Option:
    settings: Json = {key: tuple(value) if isinstance(value, list) else value for key, value in data.items()}
    settings["kind"] = Kind(data["kind"])
    if "when" in data:
        settings["when"] = parse_expression(data["when"])
    return Option(**settings)
