"""The flags that commands of several folders share, those for reading a table among them."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]
ExecutorFlag = Annotated[
    str, typer.Option("--executor", metavar="NAME", help="Where to measure: local or slurm.")
]
Seed = Annotated[int, typer.Option("--seed", min=0, metavar="K", help="Makes the result repeatable.")]
RepoFlag = Annotated[
    Path | None,
    typer.Option(
        metavar="PATH", help="Order the versions by this git history, and look for each finding in it."
    ),
]
ChangelogFlag = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Look for each finding in this changelog.")
]
StudyArgument = Annotated[Path, typer.Argument(metavar="STUDY", help="The study file.")]
DataArgument = Annotated[
    Path, typer.Argument(metavar="DATA", help="A study file (its stored runs) or a table of measurements.")
]

# Name in TableOptions, type, placeholder, help.
_FLAGS: tuple[tuple[str, Any, str | None, str], ...] = (
    ("space", Path | None, "SPACE", "The table's options and constraints: a study or a feature model."),
    ("options", str | None, "A,B,C", "The columns that are options. Default: inferred."),
    ("metric", str | None, "NAME", "The metric to analyse."),
    ("higher_is_better", bool, None, "The metric is a throughput or the like."),
    ("higher", list[str] | None, "METRIC", "Higher is better for this metric."),
    ("lower", list[str] | None, "METRIC", "Lower is better for this metric."),
    ("deviations", Path | None, "FILE", "A table of relative standard deviations, joined by key."),
    ("repetitions", int | None, "N", "How many runs each row with a deviation stands for."),
    (
        "workloads",
        str | None,
        "NAME",
        "The column, or the parent of the one-hot group, that names workloads.",
    ),
    ("timeout_value", float | None, "X", "The number that marks a timeout."),
    ("timeout_limit", float | None, "L", "The limit at which those runs were stopped."),
    ("version", str | None, "V", "Use only this version."),
    ("workload", str | None, "W", "Use only this workload."),
    ("version_order", str | None, "V1,V2", "The versions, oldest first. Default: natural order."),
    ("decimal", str | None, "MARK", "The decimal mark, '.' or ',', where the file leaves it open."),
    ("sheet", str | None, "NAME", "The sheet of a workbook."),
)
_LISTS = ("options", "version_order")
_REPEATABLE = ("higher", "lower")
_NAME_OPTIONS = ("space", "options")


def output_flag(text: str, metavar: str = "FILE") -> Any:
    return typer.Option("-o", "--output", metavar=metavar, help=text)


def split_list(text: str | None) -> list[str] | None:
    """The items of a flag like --options a,b,c."""
    return None if text is None else [item.strip() for item in text.split(",") if item.strip()]


def split_lists(texts: list[str] | None) -> list[str]:
    """The items of such a flag that may also be repeated."""
    return split_list(",".join(texts or ())) or []


def with_table_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the command's keyword `table: TableOptions` by the flags; it receives those that were given.

    A flag that the command declares itself is left to it. A command that takes a STUDY gets its options from
    there, so its help leaves out the flags that name them.
    """
    declared = inspect.signature(command).parameters
    added = [flag for flag in _FLAGS if flag[0] not in declared]

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        flags = {name: arguments.pop(name) for name, *_ in added}
        flags.update({name: split_list(flags[name]) for name in _LISTS})
        flags.update({name: split_lists(flags[name]) or None for name in _REPEATABLE})
        given = {name: value for name, value in flags.items() if value is not None and value is not False}
        command(**arguments, table=given)

    own = [parameter for parameter in declared.values() if parameter.name != "table"]
    hidden = _NAME_OPTIONS if "study" in declared else ()
    parameters = [*own, *(_parameter(*flag, hidden=flag[0] in hidden) for flag in added)]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


def _parameter(name: str, kind: Any, metavar: str | None, text: str, *, hidden: bool) -> inspect.Parameter:
    option = typer.Option(f"--{name.replace('_', '-')}", metavar=metavar, help=text, hidden=hidden)
    default = False if kind is bool else None
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option]
    )
