"""What `sample` returns. `space` returns the solver's own SpaceSummary."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import overload

import numpy as np

from perfluence.core.extras import data_frame
from perfluence.core.types import DataFrame, Json
from perfluence.data.study import SampleSettings
from perfluence.formats.csv_writer import write_csv
from perfluence.formats.files import PathLike
from perfluence.sampling.coverage import Coverage, coverage_of
from perfluence.sampling.protocol import Sample
from perfluence.spaces.configuration import Configuration
from perfluence.spaces.constraints.expression import Value
from perfluence.spaces.space import Space


@dataclass(frozen=True, eq=False, repr=False)
class SampleResult(Sequence[Configuration]):
    """A sequence of configurations. On/off is 1 or 0, and an inactive option is None."""

    space: Space
    settings: SampleSettings
    drawn: Sample
    output: Path | None = None
    plot: Path | None = None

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
            "plot": None if self.plot is None else str(self.plot),
            "configurations": None if self.output else [dict(configuration) for configuration in self],
            "coverage": self.coverage.to_json(),
            "notes": list(self.notes),
        }

    def to_pandas(self) -> DataFrame:
        columns = dict(zip(self.space.names, self._columns(), strict=True))
        return data_frame(columns)

    def write(self, path: PathLike) -> None:
        """As CSV: a header of option names, and a row for each configuration."""
        write_csv(path, self.space.names, zip(*self._columns(), strict=True))

    def _columns(self) -> Iterator[list[Value | None]]:
        for option, codes in zip(self.space.options, self.drawn.codes.T, strict=True):
            yield np.array([*option.values, None], object)[codes].tolist()
