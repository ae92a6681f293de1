"""The public functions `space` and `sample`: how many configurations there are, and which to measure."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, overload

import numpy as np

from perfluence import sampling
from perfluence.core.errors import located
from perfluence.core.extras import require_pandas
from perfluence.core.progress import SILENT, Progress
from perfluence.core.quantities import parse_duration
from perfluence.core.types import Json
from perfluence.data.study import SampleSettings, Study
from perfluence.formats.csv_writer import write_csv
from perfluence.formats.files import PathLike, refuse_to_overwrite
from perfluence.formats.spaces import is_study, read_space
from perfluence.sampling.coverage import Coverage, coverage_of
from perfluence.spaces.configuration import Configuration
from perfluence.spaces.constraints.expression import Value
from perfluence.spaces.solve.conflicts import conflict_error
from perfluence.spaces.solve.population import DEFAULT_TIME_LIMIT
from perfluence.spaces.solve.summary import SpaceSummary, summarise
from perfluence.spaces.space import Constraint, Space

if TYPE_CHECKING:
    import pandas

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


@dataclass(frozen=True, eq=False, repr=False)
class SampleResult(Sequence[Configuration]):
    """A sequence of configurations. On/off is 1 or 0, and an inactive option is None."""

    space: Space
    settings: SampleSettings
    drawn: sampling.Sample
    output: Path | None = None

    def __len__(self) -> int:
        return len(self.drawn.codes)

    @overload
    def __getitem__(self, index: int) -> Configuration: ...
    @overload
    def __getitem__(self, index: slice) -> list[Configuration]: ...
    def __getitem__(self, index: int | slice) -> Configuration | list[Configuration]:
        if isinstance(index, slice):
            return self.space.decode(self.drawn.codes[index])
        return self.space.decode(self.drawn.codes[[index]])[0]

    def __repr__(self) -> str:
        return f"<{len(self):,} configurations by {self.settings.strategy}>"

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.space.notes, *self.drawn.notes)

    @cached_property
    def coverage(self) -> Coverage:
        return coverage_of(self.space, self.drawn)

    def to_json(self) -> Json:
        return {
            "strategy": self.settings.strategy,
            "numeric": self.settings.numeric,
            "seed": self.settings.seed,
            "n": len(self),
            "output": None if self.output is None else str(self.output),
            "configurations": None if self.output else [dict(configuration) for configuration in self],
            "coverage": self.coverage.to_json(),
            "notes": list(self.notes),
        }

    def to_pandas(self) -> "pandas.DataFrame":
        columns = dict(zip(self.space.names, self._columns(), strict=True))
        frame: pandas.DataFrame = require_pandas().DataFrame(columns)
        return frame

    def write(self, path: PathLike) -> None:
        """As CSV: a header of option names, and a row for each configuration."""
        write_csv(path, self.space.names, zip(*self._columns(), strict=True))

    def _columns(self) -> Iterator[list[Value | None]]:
        for option, codes in zip(self.space.options, self.drawn.codes.T, strict=True):
            yield np.array([*option.values, None], object)[codes].tolist()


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
    progress: Progress = SILENT,
) -> SampleResult:
    """Valid, distinct configurations. What is not given comes from the study's [sample] table, if any."""
    limit = seconds_of(time_limit)
    space, stated = open_space(source, constraints)
    refuse_to_overwrite(output, source)
    settings = _override(stated, strategy, {"n": n, "t": t, "numeric": numeric, "seed": seed})
    sampling.check_settings(**vars(settings), distribution=distribution)
    with in_file(source):
        drawn = sampling.draw(
            space, **vars(settings), distribution=distribution, time_limit=limit, progress=progress
        )
    result = SampleResult(space, settings, drawn, None if output is None else Path(output))
    if output is not None:
        result.write(output)
    return result


def _override(stated: SampleSettings, strategy: str | None, given: Mapping[str, Any]) -> SampleSettings:
    """A strategy other than the study's inherits only what it has a use for."""
    if strategy is not None and strategy != stated.strategy:
        sampling.check_settings(strategy)
        other = sampling.STRATEGIES[strategy]
        n, t = stated.n if other.takes_n else None, stated.t if other.takes_t else None
        stated = SampleSettings(strategy, n, stated.seed, t)
    return replace(stated, **{key: value for key, value in given.items() if value is not None})
