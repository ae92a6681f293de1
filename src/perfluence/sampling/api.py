"""The public functions `space` and `sample`: how many configurations there are, and which to measure."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from perfluence.core.errors import InputError, located
from perfluence.core.progress import SILENT, Progress
from perfluence.core.quantities import parse_duration, parse_flag
from perfluence.core.types import as_list
from perfluence.data.study import SampleSettings, Study
from perfluence.formats.files import PathLike, refuse_to_overwrite, write_text
from perfluence.formats.spaces import is_study, read_space
from perfluence.sampling.levels import for_sample
from perfluence.sampling.result import SampleResult
from perfluence.sampling.strategies import STRATEGIES, check_settings, draw
from perfluence.spaces.boundaries import with_boundaries
from perfluence.spaces.solve.conflicts import conflict_error
from perfluence.spaces.solve.population import DEFAULT_TIME_LIMIT
from perfluence.spaces.solve.summary import SpaceSummary, summarise
from perfluence.spaces.space import Constraint, Space

# The file of a study or a feature model, a loaded one, or options in the form of a study's [options].
SpaceSource: TypeAlias = PathLike | Space | Study | Mapping[str, Any]


def space(
    source: SpaceSource, *, constraints: Sequence[str] = (), time_limit: float | str | None = None
) -> SpaceSummary:
    """Count the valid configurations exactly, and find dead and core options, or why none is valid.

    `constraints` narrow the space. If counting takes over `time_limit` (60 s), `count` is None.
    An empty space raises nothing: `conflict` says why it is empty.
    """
    limit = parse_flag("--time-limit", parse_duration, time_limit) or DEFAULT_TIME_LIMIT
    loaded, _ = _open_space(source, constraints)
    with _in_file(source):
        summary = summarise(loaded, limit)
    if summary.count == 0 and is_study(source):
        return replace(summary, mistake=f"{source}: {conflict_error(summary.conflict)}")
    return summary


def _open_space(source: SpaceSource, constraints: Sequence[str]) -> tuple[Space, SampleSettings]:
    """The space with these further constraints, and the settings that it brings for sampling."""
    settings = SampleSettings()
    if isinstance(source, Mapping):
        from perfluence.formats.study.options import read_options

        return read_options(source, constraints), settings
    if isinstance(source, Space):
        loaded = source
    elif isinstance(source, Study):
        loaded, settings = source.space, source.sample
    elif is_study(source):
        from perfluence.formats.study import read_study_space

        loaded, settings = read_study_space(source)
    else:
        loaded = read_space(source)
    for text in as_list(constraints):
        with located(f"constraint '{text}'"):
            loaded = loaded.constrained(Constraint(loaded.parse(text), text))
    return with_boundaries(loaded) if constraints else loaded, settings


def _in_file(source: SpaceSource) -> AbstractContextManager[None]:
    """Errors raised inside name the file, if the source is one."""
    return nullcontext() if isinstance(source, Space | Study | Mapping) else located(str(source))


def sample(
    source: SpaceSource,
    *,
    strategy: str | None = None,
    n: int | None = None,
    t: int | None = None,
    numeric: str | None = None,
    distribution: str | None = None,
    seed: int | None = None,
    constraints: Sequence[str] = (),
    time_limit: float | str | None = None,
    output: PathLike | None = None,
    plot: PathLike | None = None,
    progress: Progress = SILENT,
) -> SampleResult:
    """Valid, distinct configurations. What is not given comes from the study's [sample] table, if any.

    `plot` is an HTML page with the sample's distances against the population's.
    """
    limit = parse_flag("--time-limit", parse_duration, time_limit)
    space, stated = _open_space(source, constraints)
    refuse_to_overwrite(output, source)
    refuse_to_overwrite(plot, source)
    if plot is not None and output is not None and Path(plot).resolve() == Path(output).resolve():
        raise InputError("-o and --plot name the same file", where=str(plot), remedy="Name two files.")
    settings = _override(stated, strategy, {"n": n, "t": t, "numeric": numeric, "seed": seed})
    check_settings(**vars(settings), distribution=distribution)
    with _in_file(source):
        space = for_sample(space, settings.strategy, settings.n, settings.numeric)
        drawn = draw(space, **vars(settings), distribution=distribution, time_limit=limit, progress=progress)
    result = SampleResult(
        space, settings, drawn, *(None if path is None else Path(path) for path in (output, plot))
    )
    if output is not None:
        result.write(output)
    if plot is not None:
        from perfluence.sampling.figures import page

        write_text(plot, page(result, limit))
    return result


def _override(stated: SampleSettings, strategy: str | None, given: Mapping[str, Any]) -> SampleSettings:
    """A strategy other than the study's inherits only what it has a use for."""
    if strategy is not None and strategy != stated.strategy:
        other = STRATEGIES[strategy]
        n, t = stated.n if other.takes_n else None, stated.t if other.takes_t else None
        stated = SampleSettings(strategy, n, stated.seed, t)
    return replace(stated, **{key: value for key, value in given.items() if value is not None})
