"""Reading a script, its subscripts and its files of formulas. A script is checked whole before anything runs."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from perfluence.core.errors import InputError, did_you_mean, located, suggest
from perfluence.core.limits import MAX_NESTING
from perfluence.formats.files import read_text
from perfluence.regression.forward_selection import Form, Multiplicand, Product
from perfluence.spaces.constraints import expression as tree
from perfluence.spaces.constraints.parser import parse_expression
from perfluence.spaces.constraints.printer import to_text
from perfluence.spaces.space import Space
from perfluence.splc.arguments import (
    BINARY,
    normalised,
    one_of,
    read_binary,
    read_hybrid,
    read_numeric,
    read_settings,
    truth,
)

_MOST_STEPS = 100_000
_OLDER_NAMES = {
    "start": "learn-splconqueror",
    "expdesign": "numeric",
    "predict-configs": "predict-configs-splconqueror",
    "learn-python-opt": "learn-python",  # our learners are always tuned
}
_INSTEAD = {
    "convert-vm": "Use `perfluence convert IN OUT --one-hot`.",
    "convert-measurements": "Measurements need no converting: --space reads one-hot and numeric columns alike.",
    "learn-splconqueror-opt": "Use `perfluence learn`, whose default learner is tuned by cross-validation.",
}
_LEARNERS = {
    "svr": "svr",
    "decisiontreeregression": "cart",
    "randomforestregressor": "forest",
    "kneighborsregressor": "knn",
    "kernelridge": "krr",
}
_SAMPLE = "binary, hybrid or select-all-measurements true"
_TO_LEARN = ("vm", "all", "nfp", _SAMPLE)
# The commands that must come before each command.
_NEEDS = {
    "all": ("vm",),
    "evaluationset": ("vm",),
    "optionorder": ("vm",),
    "printconfigs": ("vm", _SAMPLE),
    "measurementstocsv": ("vm", "all"),
    "learn-splconqueror": _TO_LEARN,
    "learn-python": _TO_LEARN,
    "analyze-learning": ("learn-splconqueror",),
    "predict-configs-splconqueror": ("learn-splconqueror",),
    "truemodel": ("vm", "all", "nfp"),
    "evaluate-model": ("vm", "all", "nfp"),
}
_SAMPLING = {"binary", "hybrid", "numeric"}
# The commands that each command undoes.
_FORGETS = {
    "clean-sampling": _SAMPLING,
    "clean-learning": {"learn-splconqueror"},
    "vm": {"all", "learn-splconqueror"},
}


@dataclass(frozen=True)
class Statement:
    command: str
    arguments: tuple[Any, ...]
    text: str
    where: str


@dataclass(frozen=True)
class _Line:
    """What follows a command, and the folder that its paths start from."""

    rest: str
    folder: Path

    @property
    def words(self) -> list[str]:
        return self.rest.split()

    def path(self, text: str | None = None) -> Path:
        text = (self.rest if text is None else text).strip().strip('"')
        if not text:
            raise InputError("a file name is missing", remedy="Give it after the command.")
        return self.folder / text.replace("\\", "/")

    def existing(self, text: str | None = None) -> Path:
        if not (path := self.path(text)).is_file():
            near = did_you_mean(path.name, [file.name for file in path.parent.glob("*")])
            raise InputError(f"there is no file {path}", remedy=near or "Paths are relative to the script.")
        return path


def _nothing(line: _Line) -> tuple[Any, ...]:
    if line.rest:
        raise InputError(f"the argument '{line.rest}' is not supported", remedy="Leave it out.")
    return ()


def _settings_file(line: _Line) -> tuple[Any, ...]:
    entries = (entry.strip() for entry in read_text(line.existing()).split("\n"))
    return read_settings(
        re.sub(r"[\s:]+", ":", entry, count=1) for entry in entries if entry and entry[0] != "#"
    )


def _formula_files(line: _Line) -> tuple[Any, ...]:
    source, _, output = line.rest.partition(" ")
    return line.existing(source), line.path(output) if output.strip() else None


def _python_learner(line: _Line) -> tuple[Any, ...]:
    name, *settings = line.words or [""]
    _nothing(_Line(" ".join(settings), line.folder))
    return (one_of("learner", name, _LEARNERS),)


def _printing(line: _Line) -> tuple[Any, ...]:
    file, prefix, postfix = [*line.rest.split(None, 2), "", "", ""][:3]
    return line.path(file), prefix, postfix


_READERS: Mapping[str, Callable[[_Line], Sequence[Any]]] = {
    "log": lambda line: [line.path()],
    "vm": lambda line: [line.existing()],
    # Rows that break the model are always named and kept, so `check` changes nothing.
    "all": lambda line: [line.existing(re.sub(r"(?i)\bcheck:(true|false)\b", "", line.rest))],
    "evaluationset": lambda line: [line.existing()],
    "nfp": lambda line: [line.rest],
    "solver": lambda line: [],
    "define-python-path": lambda line: [],
    "mlsettings": lambda line: read_settings(line.words),
    "load-mlsettings": _settings_file,
    "printsettings": _nothing,
    "select-all-measurements": lambda line: [truth("select-all-measurements", line.rest)],
    "binary": lambda line: [read_binary(line.words)],
    "hybrid": lambda line: [read_hybrid(line.words)],
    "numeric": lambda line: [read_numeric(line.words)],
    "optionorder": lambda line: line.words,
    "printconfigs": _printing,
    "measurementstocsv": lambda line: [line.path()],
    "learn-splconqueror": _nothing,
    "learn-python": _python_learner,
    "analyze-learning": _nothing,
    "predict-configs-splconqueror": _nothing,
    "truemodel": _formula_files,
    "evaluate-model": _formula_files,
    "clean-sampling": _nothing,
    "clean-learning": _nothing,
    "clean-global": _nothing,
}


def read_script(path: Path) -> list[Statement]:
    steps = []
    for step in _steps(path, ()):
        steps.append(step)
        if len(steps) > _MOST_STEPS:
            raise InputError(
                f"the script has over {_MOST_STEPS:,} commands", where=str(path), remedy="Split it."
            )
    if not steps:
        raise InputError(
            "the script has no commands", where=str(path), remedy="Start it with `vm MODEL.xml`."
        )
    _check_order(steps)
    return steps


def _steps(path: Path, callers: tuple[Path, ...]) -> Iterator[Statement]:
    for number, raw in enumerate(read_text(path).split("\n"), 1):
        if not (text := raw.partition("#")[0].strip()):
            continue
        word, rest = [*text.split(None, 1), ""][:2]
        command, where = _OLDER_NAMES.get(normalised(word), normalised(word)), f"{path}, line {number}"
        if command in BINARY:  # older scripts name these strategies without `binary`
            command, rest = "binary", text
        line = _Line(rest, path.parent)
        with located(where):
            if command == "script":
                inner = line.existing()
                if inner.resolve() in callers or len(callers) > MAX_NESTING:
                    raise InputError(f"{inner} calls itself", remedy="Take that call out.")
                yield from _steps(inner, (*callers, inner.resolve()))
            elif command in _READERS:
                yield Statement(command, tuple(_READERS[command](line)), text, where)
            else:
                remedy = _INSTEAD.get(command) or suggest(word, [*_READERS, "script"])
                raise InputError(f"the command '{word}' is not supported", remedy=remedy)


def _check_order(steps: Iterable[Statement]) -> None:
    done: set[str] = set()
    for step in steps:
        have = done | ({_SAMPLE} if done & {*_SAMPLING, "select-all-measurements"} else set())
        for needed in _NEEDS.get(step.command, ()):
            if needed not in have:
                raise InputError(
                    f"'{step.command}' comes too early", where=step.where, remedy=f"Put {needed} before it."
                )
        done = set() if step.command == "clean-global" else done - _FORGETS.get(step.command, set())
        done.add(step.command)
        if step.command == "select-all-measurements" and not step.arguments[0]:
            done.remove(step.command)


def read_formulas(path: Path, space: Space) -> list[list[tuple[float, Product]]]:
    """A model on each line, as in `12.5 * root + -3.1 * cache + 0.7 * log10(size)`: coefficients and terms."""
    formulas = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            with located(f"{path}, line {number}"):
                expr = parse_expression(line)
                terms = expr.operands if isinstance(expr, tree.Sum) else [expr]
                formulas.append([_product(term, space) for term in terms])
    if not formulas:
        raise InputError("the file holds no model", where=str(path), remedy="Write a formula on each line.")
    return formulas


def _product(expr: tree.Expr, space: Space) -> tuple[float, Product]:
    """A term with its coefficient, which is 1 where none is written."""
    match expr:
        case tree.Const(int() | float() as number):
            return number, Product()
        case tree.Name("root"):
            return 1, Product()
        case tree.Name(name):
            return 1, Product((Multiplicand(name, Form.ON if space[name].is_switch else Form.NUMBER),))
        case tree.Call("log10", (tree.Name(name),)):
            return 1, Product((Multiplicand(space[name].name, Form.LOGARITHM),))
        case tree.Negate(operand):
            coefficient, term = _product(operand, space)
            return -coefficient, term
        case tree.Arithmetic("/", left, tree.Name(name)):
            coefficient, term = _product(left, space)
            return coefficient, term.times(Multiplicand(space[name].name, Form.INVERSE))
        case tree.Arithmetic("*", left, right):
            (first, term), (second, other) = _product(left, space), _product(right, space)
            for atom in other.atoms:
                term = term.times(atom)
            return first * second, term
    raise InputError(
        f"'{to_text(expr)}' is not a term", remedy="Write a product such as 2.5 * cache * log10(size)."
    )
