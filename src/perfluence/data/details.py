"""What is known about a study's measurements besides the table."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from perfluence.data.run import Run


@dataclass(frozen=True)
class Caution:
    """A reason to doubt the measurements."""

    kind: str  # busy, drift, outliers, short, output, memory-floor, unlike-nodes or slow-nodes
    text: str  # what was seen and what to do, in sentences


@dataclass(frozen=True)
class Details:
    machines: tuple[Mapping[str, str], ...] = ()  # label → text, for each node that measured
    failures: tuple[Run, ...] = ()  # the first failed or timed-out runs, with the end of their output
    warnings: tuple[Caution, ...] = ()
    started: float | None = None  # the first and the last run, in seconds since 1970
    ended: float | None = None
    seconds: float = 0.0  # what the measurements took in all
    # By metric and workload, where there are any. `warnings` has the main metric's, over all workloads.
    outliers: Mapping[tuple[str, str | None], Caution] = field(default_factory=dict)
