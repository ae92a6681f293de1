"""The text that `go test -bench` prints."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from perfluence.core.errors import listed
from perfluence.core.metric import TIME, Metric
from perfluence.core.numbers import is_plain_number
from perfluence.core.quantities import SECONDS_PER_UNIT
from perfluence.formats.files import InputFile, without_colours
from perfluence.formats.results.readers import BenchmarkRun, Results, SampleStatus, scaled

_BENCHMARK = r"Benchmark(?![a-z])\S*"
_EVIDENCE = re.compile(
    rf"^[^\S\n]*(?:{_BENCHMARK}[^\S\n]+[0-9]+[^\S\n]+[0-9.]+[^\S\n]+\S+/\S|goos: \w|--- FAIL: Benchmark)",
    re.MULTILINE,
)
_VERDICT = re.compile(rf"--- (FAIL|SKIP): ({_BENCHMARK})")
_SETTING = re.compile(r"(pkg|goos|goarch|cpu|commit):\s+(.*)")
_UNIT_LINE = re.compile(r"Unit\s+(\S+)\s.*\bbetter=(higher|lower)\b.*")
_PROCS = re.compile(r"(.+)-([0-9]+)")
_PARAMETER = re.compile(r"([^\W\d]\w*)=([^=]+)")
_ENVIRONMENT = ("goos", "goarch", "cpu")


@dataclass(frozen=True)
class _Line:
    name: str
    settings: dict[str, str]
    outcome: SampleStatus = SampleStatus.OK
    values: dict[str, float] = field(default_factory=dict)  # by unit


def recognises(file: InputFile) -> bool:
    return not file.is_xml and not file.is_json and _EVIDENCE.search(without_colours(file.head)) is not None


def read(file: InputFile, decimal: str | None) -> Results:
    lines: list[_Line] = []
    settings: dict[str, str] = {}
    higher: dict[str, bool] = {}
    torn, failed_packages = [], []
    for number, text in enumerate(map(str.strip, without_colours(file.text).split("\n")), 1):
        fields = text.split()
        if verdict := _VERDICT.search(text):
            outcome = SampleStatus.FAILED if verdict[1] == "FAIL" else SampleStatus.SKIPPED
            lines.append(_Line(verdict[2], settings, outcome))
        elif setting := _SETTING.fullmatch(text):
            settings = settings | {setting[1]: setting[2]}
        elif unit := _UNIT_LINE.fullmatch(text):
            higher[unit[1]] = unit[2] == "higher"
        elif fields[:1] == ["FAIL"]:
            failed_packages.append(" ".join(fields[1:2]))
        elif len(fields) > 1 and re.fullmatch(_BENCHMARK, fields[0]):
            if values := _values(fields):
                lines.append(_Line(fields[0], settings, values=values))
            else:
                torn.append(number)
    notes = []
    if torn:
        notes.append(f"left out results that other output has torn apart (lines {listed(torn)})")
    if failed_packages:
        notes.append(
            f"go test reported FAIL for {listed(filter(None, failed_packages)) or 'the run'}, so results may be missing"
        )
    units = {unit for line in lines for unit in line.values}
    return Results(
        _samples(_without_failed_parents(lines), higher),
        tuple(notes),
        undirected=frozenset(
            unit for unit in units if unit not in higher and not unit.endswith(("/op", "/s", "/sec"))
        ),
        commit=settings.get("commit", ""),
    )


def _values(fields: Sequence[str]) -> dict[str, float]:
    """Empty unless the fields are a name, a count, and pairs of value and unit."""
    values, units = fields[2::2], fields[3::2]
    numeric = all(is_plain_number(value) or value in ("NaN", "+Inf", "-Inf") for value in values)
    paired = len(values) == len(units) and not any(map(is_plain_number, units))
    if not (fields[1].isdigit() and numeric and paired):
        return {}
    return dict(zip(units, map(float, values), strict=True))


def _without_failed_parents(lines: Sequence[_Line]) -> list[_Line]:
    """A failing sub-benchmark is reported under its parents' names as well."""
    parents = {
        line.name[:at]
        for line in lines
        if line.outcome is SampleStatus.FAILED
        for at, mark in enumerate(line.name)
        if mark == "/"
    }
    return [line for line in lines if line.values or line.name not in parents]


def _samples(lines: Sequence[_Line], higher: dict[str, bool]) -> tuple[BenchmarkRun, ...]:
    split = _procs_splitter(lines)
    samples = []
    for line in lines:
        name, procs = split(line)
        first, *parts = name.split("/")
        kept, parameters = [first], {"procs": procs}
        for part in parts:
            if (pair := _PARAMETER.fullmatch(part)) and pair[1] not in parameters:
                parameters[pair[1]] = pair[2]
            else:
                kept.append(part)
        name = ".".join(filter(None, (line.settings.get("pkg"), "/".join(kept))))
        values = dict(_measurement(unit, value, higher) for unit, value in line.values.items())
        environment = {key: line.settings[key] for key in _ENVIRONMENT if key in line.settings}
        samples.append(BenchmarkRun(name, parameters, values, line.outcome, environment=environment))
    return tuple(samples)


def _procs_splitter(lines: Sequence[_Line]) -> Callable[[_Line], tuple[str, str]]:
    """A final -8 is GOMAXPROCS. It is left off for 1, so the -10 of Sort/size-10 may be part of the name."""
    names = {line.name for line in lines if line.values} or {line.name for line in lines}
    matches = [match for name in names if (match := _PROCS.fullmatch(name))]
    # No function's name holds a hyphen, and with -cpu 1,2 a name stands there both with and without.
    procs = {match[2] for match in matches if "/" not in match[1] or match[1] in names}
    suffixes = {match[2] for match in matches}
    if len(matches) == len(names) and (len(suffixes) == 1 or all(_is_whole(match[1]) for match in matches)):
        procs |= suffixes
    usual = min(procs) if len(procs) == 1 and len(matches) == len(names) else "1"

    def split(line: _Line) -> tuple[str, str]:
        match = _PROCS.fullmatch(line.name)
        if match and (match[2] in procs or "/" not in match[1] or _is_whole(match[1])):
            return match[1], match[2]
        return line.name, "1" if line.values else usual  # a failure may be reported without it

    return split


def _is_whole(name: str) -> bool:
    """Whether it ends in a value, as Sort/size=10 does, so that a further -8 is not part of it."""
    return re.search(r"[=/-][0-9]+$", name) is not None


def _measurement(unit: str, value: float, higher: dict[str, bool]) -> tuple[Metric, float]:
    if unit in ("ns/op", "sec/op"):
        return TIME, scaled(value, SECONDS_PER_UNIT["ns" if unit == "ns/op" else "s"])
    is_rate = unit.endswith(("/s", "/sec"))
    shown = "B" if unit == "B/op" else unit if is_rate else ""
    return Metric(unit, shown, higher.get(unit, is_rate)), value
