"""The keys of a study file and their types."""

import json
import math
import shlex
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from perfluence.core.errors import InputError, suggest
from perfluence.core.quantities import parse_duration, parse_percent, parse_size
from perfluence.formats.study.document import Document, Key


def _text(value: Any) -> str:
    """A number or truth value stands for its text, wherever text is wanted."""
    if isinstance(value, dict):
        raise InputError(
            "this is a table, not a value", remedy='Put a name with dots in quotes, as in "1.0" = {}.'
        )
    if not isinstance(value, str | int | float):
        raise InputError(
            f"{value} is not a text or a number", remedy='Give one value, with text in "quotes".'
        )
    return json.dumps(value) if isinstance(value, bool) else str(value)


def _command(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    try:
        words = shlex.split(value)
    except ValueError:
        words = value.split()
    needs_shell = any(character in value for character in "|<>;&*$")
    example = json.dumps(["sh", "-c", value] if needs_shell else words, ensure_ascii=False)
    raise InputError("a command is a list of arguments, and sees no shell", remedy=f"Write {example}.")


def _listed(value: Any) -> Any:
    return list(value) if isinstance(value, list | tuple) else [value]


def _bound(value: Any) -> Any:
    """Kept as it was given, since a float would round 2^63 - 1 and forget that 1.0 is a fraction."""
    value = value.item() if hasattr(value, "item") else value
    is_number = isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < math.inf
    if value is not None and not is_number and not isinstance(value, str):
        raise InputError(
            f"{str(value)[:80]!r} does not fit here",
            remedy='Give a finite number, or a size or duration like "16MB".',
        )
    return value


def _quantity(parse: Any) -> BeforeValidator:
    return BeforeValidator(lambda value: parse(value if type(value) in (int, float) else _text(value)))


Text = Annotated[str, BeforeValidator(_text)]
Texts = Annotated[list[Text], BeforeValidator(_listed)]
Command = Annotated[list[Text], BeforeValidator(_command), Field(min_length=1)]
Seconds = Annotated[float, _quantity(parse_duration)]
Bound = Annotated[Any, BeforeValidator(_bound)]
Count = Annotated[int, Field(ge=1)]
Natural = Annotated[int, Field(ge=0)]


class TomlTable(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, defer_build=True)


class OptionTable(TomlTable):
    values: list[Any] | None = None
    min: Bound = None
    max: Bound = None
    step: Bound = None
    factor: Annotated[float, Field(gt=1)] | None = None
    log: bool = False
    special: Annotated[list[Any], BeforeValidator(_listed)] = []
    default: Any = None
    when: str | None = None
    flag: Texts | None = None
    off: Texts | None = None
    arg: Texts | None = None
    since: Text | None = None
    until: Text | None = None


class BuildTable(TomlTable):
    command: Command
    env: dict[str, Text] = {}
    timeout: Seconds | None = None


class ServiceTable(TomlTable):
    command: Command
    ready: Command | None = None
    setup: Command | None = None
    env: dict[str, Text] = {}
    templates: dict[str, Text] = {}
    timeout: Seconds | None = None


class RunTable(TomlTable):
    command: Command | None = None
    function: str | None = None
    env: dict[str, Text] = {}
    stdin: str | None = None
    results: Annotated[str, Field(min_length=1)] | None = None
    templates: dict[str, Text] = {}
    setup: Command | None = None
    teardown: Command | None = None
    verify: Command | None = None
    repeat: Count | None = None
    max_repeat: Count | None = None
    warmup: Natural | None = None
    timeout: Seconds | None = None
    cpus: Annotated[list[Natural], BeforeValidator(_listed)] | None = None
    memory_limit: Annotated[int, _quantity(parse_size)] | None = None
    inputs: Texts | None = None
    discard_output: bool | None = None
    timeout_penalty: Annotated[float, Field(ge=1)] | None = None


class MetricTable(TomlTable):
    regex: str | None = None
    json_path: str | None = Field(None, alias="json")
    size: str | None = None
    file: str | None = None
    reduce: str | None = None
    decimal: Literal[".", ","] | None = None
    unit: str | None = None
    better: Literal["lower", "higher"] = "lower"


class SampleTable(TomlTable):
    strategy: str | None = None
    n: Count | None = None
    seed: Natural | None = None
    t: Count | None = None
    numeric: str | None = None


class AcceptTable(TomlTable):
    reason: Annotated[str, Field(min_length=1)]
    when: str | None = None
    metric: str | None = None
    workload: Text | None = None
    up_to: Annotated[float, _quantity(parse_percent)] | None = None


class CheckTable(TomlTable):
    thresholds: dict[str, Annotated[float, _quantity(parse_percent)]] = {}
    on_unknown: Literal["fail", "warn"] = "fail"
    accept: list[AcceptTable] = []


class HistoryTable(TomlTable):
    folder: Annotated[str, Field(min_length=1)]


class ProfileTable(TomlTable):
    profiler: str | None = None
    command: Command | None = None


class SlurmTable(TomlTable):
    partition: str | None = None
    constraint: str | None = None
    account: str | None = None
    qos: str | None = None
    time: Seconds | None = None
    tasks: Count | None = None
    extra: dict[str, Text] = {}


class StudyTable(TomlTable):
    format: Count = 1
    title: str = ""
    metric: str = "time"
    constraints: Annotated[list[str], BeforeValidator(_listed)] = []
    space: str | None = None
    options: dict[str, Any] = {}
    versions: dict[str, dict[str, Text]] = {}
    workloads: dict[str, dict[str, Text]] = {}
    build: BuildTable | None = None
    service: ServiceTable | None = None
    run: RunTable | None = None
    metrics: dict[str, MetricTable] = {}
    sample: SampleTable | None = None
    check: CheckTable | None = None
    history: HistoryTable | None = None
    profile: ProfileTable | None = None
    slurm: SlurmTable | None = None


TableType = TypeVar("TableType", bound=TomlTable)


def validate(table: type[TableType], data: Any, document: Document, *key: str) -> TableType:
    """`data` as a `table`, or the first mistake in it. An unknown key goes first: it explains a missing one."""
    try:
        return table.model_validate(data)
    except ValidationError as failure:
        error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
    where = document.place(*key, *error["loc"])
    own = error.get("ctx", {}).get("error")
    if isinstance(own, InputError):
        raise InputError(own.cause, where=where, remedy=own.remedy)
    name = str(error["loc"][-1]) if error["loc"] else ""
    if error["type"] == "extra_forbidden":
        raise InputError(f"unknown key '{name}'", where=where, remedy=_remedy(name, table, error["loc"]))
    if error["type"] == "missing":
        raise InputError("this key is required", where=where, remedy=f"Add {name} = … there.")
    wanted = "It should be a table" if error["type"] in ("model_type", "dict_type") else error["msg"]
    raise InputError(
        f"{str(error['input'])[:80]!r} does not fit here",
        where=where,
        remedy=f"{wanted.replace('Input', 'It')}.",
    )


def _keys(table: type[TomlTable]) -> list[str]:
    return [field.alias or name for name, field in table.model_fields.items()]


def _inner_table(annotation: Any) -> type[TomlTable] | None:
    if not get_args(annotation) and isinstance(annotation, type) and issubclass(annotation, TomlTable):
        return annotation
    return next(filter(None, map(_inner_table, get_args(annotation))), None)


def _remedy(name: str, table: type[TomlTable], key: Key) -> str:
    if len(key) > 1 and name in _keys(StudyTable):
        return f"'{name}' belongs at the top of the file, before the first [table]."
    if len(key) == 1 and table is StudyTable and name in _keys(RunTable):
        return f"'{name}' belongs under [run]."
    for part in key[:-1]:
        if part in table.model_fields:
            table = _inner_table(table.model_fields[str(part)].annotation) or table
    return suggest(name, _keys(table))
