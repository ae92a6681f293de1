"""hyperfine's --export-json."""

import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from perfluence.core.metric import MEMORY, TIME
from perfluence.formats.files import InputFile
from perfluence.formats.json import Node, texts
from perfluence.formats.results.readers import BenchmarkRun, Results, SampleStatus, numbered

_TEMPLATES_TRIED = 10
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")


def recognises(file: InputFile) -> bool:
    root = Node(file.document)
    return "results" in root and isinstance(root["results"].value, list)


def read(file: InputFile, decimal: str | None) -> Results:
    entries = Node(file.document)["results"].entries()
    parameters = [_parameters(entry) for entry in entries]
    names = _templates([entry["command"].name() for entry in entries], parameters)
    memory = [[run.optional_number() for run in entry["memory_usage_byte"].entries()] for entry in entries]
    inherited = _inherited(memory)
    samples: list[BenchmarkRun] = []
    for at, entry in enumerate(entries):
        samples += _samples(entry, names[at], parameters[at], [] if inherited[at] else memory[at])
    note = (
        f"left out the memory of {sum(inherited)} of {len(entries)} commands: "
        "hyperfine repeats an earlier command's higher peak for them"
    )
    return Results(tuple(samples), (note,) if any(inherited) else ())


def _parameters(entry: Node) -> dict[str, str]:
    old = entry["parameter"]  # before hyperfine 1.11
    return {"parameter": old.text()} if old else texts(entry["parameters"])


def _samples(
    entry: Node, name: str, parameters: Mapping[str, str], memory: Sequence[float]
) -> Iterator[BenchmarkRun]:
    times, exit_codes = entry["times"].entries(), entry["exit_codes"].entries()
    if times and exit_codes and len(exit_codes) != len(times):
        raise entry["exit_codes"].wrong(f"an exit code for each of the {len(times)} times")
    failed = [code.optional_number() != 0 for code in exit_codes]
    if not times and any(failed):  # the mean includes the failed runs
        yield BenchmarkRun(name, parameters, outcome=SampleStatus.FAILED)
    elif not times:
        deviation = {TIME: entry["stddev"].optional_number()}
        yield BenchmarkRun(
            name, parameters, {TIME: entry["mean"].number()}, deviations=deviation, runs=len(failed) or 1
        )
    for at, time in enumerate(times):
        if failed and failed[at]:
            yield BenchmarkRun(name, parameters, outcome=SampleStatus.FAILED)
        else:
            yield BenchmarkRun(
                name, parameters, {TIME: time.number(), MEMORY: memory[at] if at < len(memory) else math.nan}
            )


def _inherited(memory: Sequence[Sequence[float]]) -> list[bool]:
    """On Unix the figure is the peak over all commands so far. A figure that ever falls is not of that kind."""
    every = [peak for peaks in memory for peak in peaks]
    if any(later < earlier for earlier, later in itertools.pairwise(every)):
        return [False] * len(memory)
    before = itertools.accumulate((max(peaks, default=0.0) for peaks in memory), max, initial=-1.0)
    return [bool(peaks) and max(peaks) <= peak for peaks, peak in zip(memory, before, strict=False)]


def _templates(commands: Sequence[str], parameters: Sequence[Mapping[str, str]]) -> list[str]:
    """The commands with {name} back in place of each value. The file does not store what the user typed."""
    seen: Counter[tuple[tuple[str, str], ...]] = Counter()
    turns = defaultdict(list)  # hyperfine runs its commands in the same order for each set of values
    for at, values in enumerate(parameters):
        key = tuple(sorted(values.items()))
        turns[seen[key]].append(at)
        seen[key] += 1
    names = [_template(command, values) for command, values in zip(commands, parameters, strict=True)]
    for rows in turns.values():
        spread = rows[:: len(rows) // _TEMPLATES_TRIED + 1]
        for candidate in dict.fromkeys(
            each for at in spread for each in _candidates(commands[at], parameters[at])
        ):
            if all(_filled(candidate, parameters[at]) == commands[at] for at in rows):
                for at in rows:
                    names[at] = candidate
                break
    taken: dict[tuple[tuple[str, str], ...], dict[str, int]] = defaultdict(dict)
    return [
        numbered(name, taken[tuple(sorted(values.items()))])
        for name, values in zip(names, parameters, strict=True)
    ]


def _places(command: str, parameters: Mapping[str, str]) -> list[re.Match[str]]:
    values = sorted(filter(None, parameters.values()), key=len, reverse=True)
    pattern = "|".join(map(re.escape, values))
    return list(re.finditer(rf"(?<![0-9])(?:{pattern})(?![0-9])", command)) if values else []


def _template(command: str, parameters: Mapping[str, str], keep: int | None = None) -> str:
    names = {value: name for name, value in parameters.items()}
    for at, place in reversed(list(enumerate(_places(command, parameters)))):
        if at != keep:
            command = f"{command[: place.start()]}{{{names[place[0]]}}}{command[place.end() :]}"
    return command


def _candidates(command: str, parameters: Mapping[str, str]) -> Iterator[str]:
    """A value may also stand in the command by chance, as the 1 does in `head -1 file{n}`."""
    for keep in (None, *range(min(len(_places(command, parameters)), _TEMPLATES_TRIED))):
        yield _template(command, parameters, keep)


def _filled(template: str, parameters: Mapping[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda match: parameters.get(match[1], match[0]), template)
