"""What the runs so far say about each configuration."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from perfluence.core.types import Codes, Floats


@dataclass(eq=False)
class Known:
    """A cell is a version and a workload."""

    row: Codes
    values: dict[tuple[int, int], list[float]] = field(default_factory=lambda: defaultdict(list))
    seconds: dict[tuple[int, int], float] = field(default_factory=dict)  # of one run in each cell
    failed: bool = False

    @property
    def visits(self) -> int:
        return max(map(len, self.values.values()), default=0)

    @property
    def versions(self) -> set[int]:
        return {version for version, _ in self.seconds}

    @property
    def cost(self) -> float:
        return sum(self.seconds.values())


def scaled(values: list[float], in_logs: bool) -> list[float]:
    return [math.log(value) for value in values] if in_logs else values


def averages(good: Sequence[Known], in_logs: bool, version: int | None = None) -> Floats:
    """Each configuration's average over the cells, or over one version's. A cell counts from its own mean."""
    cells = sorted({cell for known in good for cell in known.values if version in (None, cell[0])})
    means = np.array(
        [
            [np.mean(scaled(known.values[c], in_logs)) if c in known.values else np.nan for c in cells]
            for known in good
        ]
    )
    return np.asarray(np.nanmean(means - np.nanmean(means, axis=0), axis=1))
