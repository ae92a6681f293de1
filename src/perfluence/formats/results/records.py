"""What every reader of another tool's results returns."""

import datetime
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol

from perfluence.core.metric import Metric
from perfluence.formats.files import InputFile


class SampleStatus(StrEnum):
    OK = "ok"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True, slots=True)
class BenchmarkRun:
    """One run, or the summary of several where the file holds no more than that."""

    benchmark: str
    parameters: Mapping[str, str] = field(default_factory=dict)
    values: Mapping[Metric, float] = field(default_factory=dict)  # empty unless the outcome is OK
    outcome: SampleStatus = SampleStatus.OK
    deviations: Mapping[Metric, float] = field(default_factory=dict)  # of single runs, in the metric's unit
    runs: int = 1
    environment: Mapping[str, str] = field(default_factory=dict)  # the machine, the interpreter and the like
    code: str = ""  # identifies the benchmark's own code, across which results cannot be compared

    @property
    def identity(self) -> tuple[str, tuple[tuple[str, str], ...]]:
        return self.benchmark, tuple(sorted(self.parameters.items()))


@dataclass(frozen=True)
class Results:
    """One file."""

    samples: tuple[BenchmarkRun, ...]
    notes: tuple[str, ...] = ()
    undirected: frozenset[str] = frozenset()  # metrics of which the file does not tell which way is better
    commit: str = ""
    dirty: bool = False
    committed: float | None = None  # seconds since 1970
    measured: float | None = None


class ResultFormat(Protocol):
    """A module in this package."""

    NAME: str

    def recognises(self, file: InputFile) -> bool: ...

    def read(self, file: InputFile, decimal: str | None) -> Results:
        """`decimal` is the decimal mark, for formats that write numbers in the machine's locale."""


def scaled(value: float, factor: float) -> float:
    """Without the stray last digits that a change of unit leaves."""
    return value if factor == 1 or not math.isfinite(value) else float(f"{value * factor:.15g}")


def timestamp(text: str) -> float | None:
    """A date without a zone is taken as UTC, so that the order is the same on every machine."""
    try:
        moment = datetime.datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()


def numbered(name: str, seen: dict[str, int]) -> str:
    """Different things under one name stay apart: name, name #2..."""
    seen[name] = seen.get(name, 0) + 1
    return name if seen[name] == 1 else f"{name} #{seen[name]}"
