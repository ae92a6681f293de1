"""Writing a first study: around the user's command, or one of the examples."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from perfluence.core.errors import InputError, require_known
from perfluence.core.types import Json
from perfluence.data.placeholders import escape_braces, fill, placeholders_in
from perfluence.formats.files import PathLike, write_text

_EXAMPLES = Path(__file__).parents[2] / "examples"
_STUDY = "study.toml"
_STAND_IN = ("{python}", "-c", "sum(range({size} * 100_000))")
_NUMERIC_FLAG = re.compile(r"(?P<flag>--?(?P<name>[A-Za-z][A-Za-z_-]*)?=?)(?P<number>\d+)")


@dataclass(frozen=True)
class Initialised:
    study: Path
    files: tuple[Path, ...]
    notes: tuple[str, ...] = ()

    def to_json(self) -> Json:
        return {"study": str(self.study), "files": [str(file) for file in self.files]}


def init(
    path: PathLike = _STUDY, command: Sequence[str] = (), *, example: str | None = None, force: bool = False
) -> Initialised:
    """`path` is the study file or, without the suffix .toml, the folder to hold it."""
    study = Path(path) if Path(path).suffix == ".toml" else Path(path, _STUDY)
    if example is not None and command:
        raise InputError("an example has its own command", remedy="Leave out one of the two.")
    contents = (
        {study: _study_text(command, study.parent)} if example is None else _example_files(example, study)
    )
    # The same content is left alone, so that copying an example again keeps its stored runs valid.
    changed = {file: text for file, text in contents.items() if not _holds(file, text)}
    for file in changed if example is not None else contents:
        if file.exists() and not force:
            raise InputError("this file exists", where=str(file), remedy="Name another, or pass --force.")
    for file, text in changed.items():
        write_text(file, text)
    return Initialised(study, tuple(contents), tuple(_notes(command)))


def _holds(file: Path, text: str) -> bool:
    return file.is_file() and file.read_bytes() == text.encode()


def _example_files(name: str, study: Path) -> dict[Path, str]:
    require_known("example", name, sorted(file.parent.name for file in _EXAMPLES.glob(f"*/{_STUDY}")))
    files = sorted(file for file in (_EXAMPLES / name).iterdir() if file.is_file())
    return {study if f.name == _STUDY else study.with_name(f.name): f.read_text("utf-8") for f in files}


def _study_text(command: Sequence[str], folder: Path) -> str:
    if command:
        arguments = [_literal(_seen_from(folder, argument)) for argument in command]
        options = ["example = [1, 2]                   # a stand-in: replace it", *_suggestions(command)]
    else:
        arguments, options = list(_STAND_IN), ["size = [1, 2, 4, 8]                # a stand-in: replace it"]
    values = {"<options>": "\n".join(options), "<command>": json.dumps(arguments, ensure_ascii=False)}
    return re.sub(
        "<options>|<command>", lambda match: values[match[0]], (_EXAMPLES / "blank.toml").read_text("utf-8")
    )


def _literal(argument: str) -> str:
    """Braces in the user's command are text, not placeholders."""
    is_plain = not placeholders_in(argument) and fill(argument, str) == argument
    return argument if is_plain else escape_braces(argument)


def _seen_from(folder: Path, argument: str) -> str:
    """Commands run in the study's folder, which may not be the present one."""
    if folder.resolve() == Path.cwd() or argument.startswith("/") or not os.path.isfile(argument):  # noqa: PTH113
        return argument
    path = os.path.relpath(argument, folder)
    return path if "/" in path else f"./{path}"


def _suggestions(command: Sequence[str]) -> Iterator[str]:
    """The numbers among the flags, as options. They stay comments: only the user knows what is safe to vary."""
    for before, argument in zip(command, command[1:], strict=False):  # noqa: RUF007
        apart = argument.isdecimal() and before.startswith("-")
        if match := _NUMERIC_FLAG.fullmatch(before + argument if apart else argument):
            name, number = (match["name"] or "level").replace("-", "_"), int(match["number"])
            values = sorted({number // 2 or 1, number, number + 1 if number < 10 else 2 * number})
            written = f"{'' if apart else match['flag']}{{{name}}}"
            yield f'# {name} = {{ values = {values}, default = {number} }}   # and "{written}" for "{argument}" below'


def _notes(command: Sequence[str]) -> Iterator[str]:
    if command and shutil.which(command[0]) is None:
        yield f"There is no program '{command[0]}' yet."
