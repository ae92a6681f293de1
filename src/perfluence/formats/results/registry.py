"""The formats that `import` reads, and finding a file's."""

from dataclasses import dataclass
from pathlib import Path

from perfluence.core.errors import InputError, listed
from perfluence.formats.files import InputFile
from perfluence.formats.results import asv, go, google_benchmark, hyperfine, jmh, junit, pytest_benchmark
from perfluence.formats.results.records import ResultFormat, Results

FORMATS: tuple[ResultFormat, ...] = (asv, hyperfine, pytest_benchmark, google_benchmark, jmh, go, junit)


@dataclass(frozen=True)
class ResultFile:
    path: Path
    format: str
    results: Results
    version: str = ""


def format_of(file: InputFile) -> ResultFormat | None:
    return next((each for each in FORMATS if each.recognises(file)), None)


def read_results(file: InputFile, decimal: str | None = None) -> ResultFile:
    found = format_of(file)
    if found is None:
        raise InputError(
            "this is not a result file of a known tool" if file.head.strip() else "the file is empty",
            remedy=f"These are read: {listed(each.NAME for each in FORMATS)}. A CSV table needs no import.",
        )
    return ResultFile(file.path, found.NAME, found.read(file, decimal))
