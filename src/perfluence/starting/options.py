"""Which arguments become options, which stay as they are and why, and which other flags are offered."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from perfluence.data.placeholders import escape_braces, fill, placeholders_in
from perfluence.spaces.constraints.parser import KEYWORDS
from perfluence.starting.arguments import Argument, Program
from perfluence.starting.copies import Files
from perfluence.starting.help_text import LEVEL, Flag
from perfluence.starting.meanings import (
    are_alternatives,
    carries_the_task,
    changes_the_task,
    constraints_between,
    is_about_benchmarks,
    reason_to_keep,
    stand_in,
)
from perfluence.starting.values import Table, table_for, table_to_offer

_TAKEN_NAMES = frozenset(
    {"version", "workload", "repetition", "status", "options", "python", "port", "metric", "constraints"}
    | {"time", "cpu", "memory", "instructions", "bytes", *KEYWORDS}
)
_MOST_OFFERS = 200


@dataclass(frozen=True)
class Entry:
    name: str
    table: Table
    comment: str


_Placed = tuple[list[str], Entry | None]  # an argument's words in the study's command, and its option


@dataclass
class Options:
    live: list[Entry] = field(default_factory=list)
    kept: list[tuple[str, str]] = field(default_factory=list)  # arguments that do not vary, and why
    offered: list[Entry] = field(default_factory=list)
    unoffered: list[str] = field(default_factory=list)  # flags that need a value from the user
    constraints: list[str] = field(default_factory=list)
    command: list[str] = field(default_factory=list)  # with placeholders

    @property
    def takes_offers(self) -> bool:
        return "{options}" in self.command

    def free_name(self, text: str) -> str:
        name = re.sub(r"\W+", "_", text, flags=re.ASCII).strip("_") or "value"
        name = f"n{name}" if name[0].isdigit() else f"{name}_setting" if name in _TAKEN_NAMES else name
        taken = {entry.name for entry in (*self.live, *self.offered)}
        return next(
            each for each in (name, *(f"{name}_{n}" for n in range(2, len(taken) + 3))) if each not in taken
        )


def literal(argument: str) -> str:
    """Braces in the user's command are text, not placeholders."""
    is_plain = not placeholders_in(argument) and fill(argument, str) == argument
    return argument if is_plain else escape_braces(argument)


@dataclass(frozen=True)
class Context:
    files: Files
    is_suite: bool


def choose_options(programs: Sequence[Program], heads: Sequence[Sequence[str]], context: Context) -> Options:
    """`heads` are the words with which the study names each program."""
    options = Options()
    for program, head in zip(programs, heads, strict=True):
        has_earlier_switch = any("flag" in entry.table for entry in options.live)
        placed = [_place(argument, program, context, options) for argument in program.arguments]
        names = {
            argument: entry.name
            for argument, (_, entry) in zip(program.arguments, placed, strict=True)
            if entry and "flag" in entry.table
        }
        options.constraints += constraints_between(names)
        is_open = program is programs[-1] and not has_earlier_switch
        options.command += [*head, *(_gathered(placed) if is_open else _words(placed))]
    if not context.files.exposed:
        _offer(programs[-1], names, options)
    return options


def _words(placed: Sequence[_Placed]) -> list[str]:
    return [word for words, _ in placed for word in words]


def _gathered(placed: Sequence[_Placed]) -> list[str]:
    """With one {options} for the switches and the numbers among them, so that an offer works once uncommented.

    No argument may move: of -O2 and -Os the later wins, and a library serves only the files before it.
    """
    switches = [index for index, (_, entry) in enumerate(placed) if entry and "flag" in entry.table]
    start, end = (switches[0], switches[-1] + 1) if switches else (0, 0)
    if any(entry is None or "{{" in "".join(words) for words, entry in placed[start:end]):
        return _words(placed)
    for words, entry in placed[start:end]:
        if entry and "flag" not in entry.table:
            entry.table["arg"] = [*words[:-1], words[-1].removesuffix(f"{{{entry.name}}}") + "{}"]
    return [*_words(placed[:start]), "{options}", *_words(placed[end:])]


def _place(argument: Argument, program: Program, context: Context, options: Options) -> _Placed:
    words = list(map(literal, argument.words))
    is_flag = argument.name not in ("", "--")
    is_path = argument.typed_path is not None
    number = None if is_path else _varied(argument, program)
    reason = _reason_for_any(argument, program, context) if is_flag else ""
    if number and not reason:
        varied, table, origin = number
        entry = Entry(options.free_name(_name_of(varied)), table, _comment(argument, f"values {origin}"))
        options.live.append(entry)
        start = literal(varied.words[-1].removesuffix(varied.value or ""))
        return [*words[:-1], f"{start}{{{entry.name}}}"], entry
    if is_flag and not is_path and not (reason := reason or reason_to_keep(argument, program)):
        table = {
            "flag": words[0] if len(words) == 1 else words,
            **stand_in(argument, program),
            "default": True,
        }
        entry = Entry(options.free_name(_name_of(argument)), table, _comment(argument, ""))
        options.live.append(entry)
        return [f"{{{entry.name}}}"], entry
    if reason and not is_path:
        options.kept.append((" ".join(argument.words), reason))
    return words, None


def _varied(argument: Argument, program: Program) -> tuple[Argument, Table, str] | None:
    """For an argument with a number or a choice."""
    is_assignment = not argument.name and argument.words[0] != argument.value
    if argument.value is None or argument.is_pattern or (program.is_wrapper and not is_assignment):
        return None
    if carries_the_task(argument):
        return None
    if setting := re.fullmatch(r"[\w.-]+=([^=]+)", argument.value):  # --param depth=4
        argument = Argument(argument.words, argument.position, argument.name, setting[1])
    found = table_for(argument)
    values = found[0].get("values") if found else None
    return (argument, *found) if found and not (isinstance(values, list) and len(values) < 2) else None


def _reason_for_any(argument: Argument, program: Program, context: Context) -> str:
    if context.files.exposed:
        return f"runs work on {context.files.exposed[0]} itself, and another setting might change it"
    if program.is_wrapper:
        return f"it belongs to {program.words[-1]}, which only starts the program"
    if context.is_suite and is_about_benchmarks(argument):
        return "it says which benchmarks run, or how they report"
    return ""


def _name_of(argument: Argument) -> str:
    if argument.name == LEVEL:
        is_level = not argument.flag or re.search("(?i)level|preset|size", argument.description)
        return "level" if is_level else "number"
    if argument.flag and not argument.name.startswith("--no"):
        return _name_for(argument.flag)
    return " ".join(argument.words).removesuffix(argument.value or "") or "number"


def _name_for(flag: Flag) -> str:
    """A flag of one letter is named after what it counts, if its help says that."""
    noun = re.search(r"\b(threads|jobs|workers)\b", flag.description)
    if flag.name == LEVEL:
        return "level"
    return noun[1] if noun and len(flag.name) == 2 and flag.placeholder else flag.name


def _comment(argument: Argument, origin: str) -> str:
    return "; ".join(filter(None, (origin, argument.description)))


def _offer(program: Program, switches: dict[Argument, str], options: Options) -> None:
    given = {argument.flag: switches.get(argument) for argument in program.arguments if argument.flag}
    seen = {name for flag in given for name in flag.names}
    seen |= {str(entry.table["off"]) for entry in options.live if "off" in entry.table}
    for flag in program.help.flags[:_MOST_OFFERS]:
        is_new = seen.isdisjoint(flag.names)
        seen.update(flag.names)
        is_a_level = program.help.find(LEVEL) and any(re.fullmatch(r"-\d", name) for name in flag.names)
        if not is_new or is_a_level or changes_the_task(flag):
            continue
        rivals = [name for other, name in given.items() if are_alternatives(flag, other)]
        values = table_to_offer(flag) if flag.placeholder else None
        if None in rivals:
            continue
        if values:
            table = values | {"arg": list(flag.spelling)}
        elif flag.needs_value:
            options.unoffered.append(" ".join(flag.spelling).replace("{}", flag.placeholder))
            continue
        else:
            table = {"flag": flag.name} | (
                {"off": flag.name.replace("--", "--no-", 1)} if flag.is_negatable else {}
            )
        if rivals:
            table["when"] = " and ".join(f"not {name}" for name in rivals)
        options.offered.append(Entry(options.free_name(_name_for(flag)), table, flag.description))
