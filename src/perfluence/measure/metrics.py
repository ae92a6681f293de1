"""Reading the user's metrics from a run's output and files."""

import json
import math
import re
import statistics
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from perfluence.core.numbers import bare_number
from perfluence.data.study import MetricSource
from perfluence.measure.job import STDERR, STDOUT, locate
from perfluence.measure.stages import Environment, StageError

# Output is searched in pieces, so that its size does not matter. A match may be as long as the overlap.
_PIECE, _OVERLAP = 1 << 22, 1 << 16
_LARGEST_JSON = 1 << 27
_REDUCERS: Mapping[str, Callable[[Sequence[float]], float]] = {
    "first": lambda values: values[0],
    "last": lambda values: values[-1],
    "mean": statistics.fmean,
    "median": statistics.median,
    "min": min,
    "max": max,
    "sum": math.fsum,
}


class _UnreadableError(Exception):
    pass


def read_metrics(
    sources: Iterable[MetricSource], environment: Environment, known: Mapping[str, float]
) -> dict[str, float]:
    """`known` with each source's metric. A source that says nowhere to look must be in it already."""
    metrics = {name: value for name, value in known.items() if math.isfinite(value)}
    for source in sources:
        name = source.metric.name
        try:
            if source.regex or source.json or source.size or source.file:
                metrics[name] = _read(source, environment)
            elif name not in metrics:
                raise _UnreadableError("the function returned no number under that name")
        except _UnreadableError as error:
            raise StageError("metric", f"metric '{name}' cannot be read: {error}") from None
        except OSError as error:
            file = locate(source.size or source.file or "the output", {})
            raise StageError("metric", f"metric '{name}' cannot be read: {file}: {error.strerror}") from None
    return metrics


def _read(source: MetricSource, environment: Environment) -> float:
    if source.size:
        return _size(environment.path(source.size))
    streams = (
        [environment.path(source.file)]
        if source.file
        else [Path(environment.places[s]) for s in (STDOUT, STDERR)]
    )
    for path in streams:
        if source.regex:
            values = array("d", map(_number, _matches(re.compile(source.regex, re.MULTILINE), path)))
        else:
            values = array("d", map(_number, _json_values(path, source.json or "")))
        if values:
            return _reduce(values, source.reduce)
    wanted = (
        f"nothing matches {source.regex}" if source.regex else f"there is no JSON value '{source.json or ''}'"
    )
    raise _UnreadableError(f"{wanted} in {locate(source.file or 'the output', {})}")


def _size(path: Path) -> float:
    if path.is_dir():
        return float(sum(file.stat().st_size for file in path.rglob("*") if file.is_file()))
    return float(path.stat().st_size)


def _matches(pattern: re.Pattern[str], path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8", errors="replace") as file:
        text, start = "", 0
        while True:
            piece = file.read(_PIECE)
            text += piece
            safe = len(text) - _OVERLAP if len(piece) == _PIECE else len(text)
            for match in pattern.finditer(text, start):
                if match.start() >= safe:
                    break
                start = match.end()
                yield next((group for group in match.groups() if group is not None), match[0])
            if len(piece) < _PIECE:
                return
            cut = max(start, safe) - 1  # one character stays, so that ^ and \b see what came before
            text, start = text[cut:], 1


def _json_values(path: Path, key: str) -> Iterator[object]:
    """From one document, or from each line that is one."""
    if path.stat().st_size <= _LARGEST_JSON:
        with suppress(ValueError, RecursionError):
            yield from _lookup(json.loads(path.read_bytes()), key)
            return
    with path.open("rb") as file:
        while line := file.readline(_PIECE):
            if line.lstrip().startswith((b"{", b"[")):
                with suppress(ValueError, RecursionError):
                    yield from _lookup(json.loads(line), key)


def _lookup(node: object, key: str) -> list[object]:
    """Follow "latency.p99" or "results.0.mean". A list without an index stands for all its items."""
    head, _, rest = re.sub(r"\[(\d+)\]", r".\1", key).lstrip(".").partition(".")
    if isinstance(node, list):
        if head.isdecimal():
            return _lookup(node[int(head)], rest) if int(head) < len(node) else []
        return [value for item in node for value in _lookup(item, key)]
    if not key:
        return [node]
    if not isinstance(node, dict):
        return []
    if key in node:
        return _lookup(node[key], "")
    return _lookup(node[head], rest) if head in node else []


def _number(value: object) -> float:
    text = str(value).strip()
    if math.isfinite(number := bare_number(text.replace("_", ""))):
        return number
    raise _UnreadableError(f"{text[:40]!r} is not a finite number")


def _reduce(values: Sequence[float], how: str) -> float:
    if how in _REDUCERS:
        return _REDUCERS[how](values)
    import numpy as np

    return float(np.percentile(values, float(how.removeprefix("p"))))
