"""How many configurations a space has, and which options never or always take part."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any, TypeAlias

from perfluence.core.errors import located
from perfluence.core.quantities import parse_duration
from perfluence.data.study import SampleSettings, Study
from perfluence.formats.files import PathLike
from perfluence.formats.spaces import is_study, read_space
from perfluence.spaces.solve.conflicts import conflict_error
from perfluence.spaces.solve.population import DEFAULT_TIME_LIMIT
from perfluence.spaces.solve.summary import SpaceSummary, summarise
from perfluence.spaces.space import Constraint, Space

# A study or model file, a loaded one, or options in the form of a study's [options].
SpaceSource: TypeAlias = PathLike | Space | Study | Mapping[str, Any]


def space(
    source: SpaceSource, *, constraints: Sequence[str] = (), time_limit: float | str | None = None
) -> SpaceSummary:
    """Count the valid configurations exactly, and find dead and core options, or why none is valid.

    `constraints` narrow the space. If counting takes over `time_limit` (60 s), `count` is None.
    An empty space raises nothing: `conflict` says why it is empty.
    """
    limit = seconds_of(time_limit) or DEFAULT_TIME_LIMIT
    loaded, _ = open_space(source, constraints)
    with in_file(source):
        summary = summarise(loaded, limit)
    if summary.count == 0 and not isinstance(source, Space | Study | Mapping) and is_study(source):
        return replace(summary, mistake=f"{source}: {conflict_error(summary.conflict)}")
    return summary


def open_space(source: SpaceSource, constraints: Sequence[str]) -> tuple[Space, SampleSettings]:
    """The space with these further constraints, and the settings that it brings for sampling."""
    settings = SampleSettings()
    texts = [constraints] if isinstance(constraints, str) else list(constraints)
    if isinstance(source, Mapping):
        from perfluence.formats.study.options import read_options

        return read_options(source, texts), settings
    if isinstance(source, Space):
        loaded = source
    elif isinstance(source, Study):
        loaded, settings = source.space, source.sample
    elif is_study(source):
        from perfluence.formats.study import read_study_space

        loaded, settings = read_study_space(source)
    else:
        loaded = read_space(source)
    for text in texts:
        with located(f"constraint '{text}'"):
            loaded = loaded.constrained(Constraint(loaded.parse(text), text))
    return loaded, settings


def in_file(source: SpaceSource) -> AbstractContextManager[None]:
    """Errors raised inside name the file, if the source is one."""
    return nullcontext() if isinstance(source, Space | Study | Mapping) else located(str(source))


def seconds_of(time_limit: float | str | None) -> float | None:
    if time_limit is None:
        return None
    with located("--time-limit"):
        return parse_duration(time_limit)
