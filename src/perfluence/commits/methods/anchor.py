"""What the tests take today, from the recent records, with the noise of single runs averaged out.

Averaging is only fair among runs of the same code. So each test's series is cut where a commit really
changed it, and the older part is replaced by the new level. What remains of the totals is what
today's tests would have taken in each of those runs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from perfluence.commits.sources.locate import Location
from perfluence.core.types import Bools, Floats

#: How many records an anchor rests on.
WINDOW = 12
_RUNS_FOR_LEVEL = 5
# A step in a series is real if it is this many times the series' usual step, ...
_STEPS_OF_NOISE = 5.0
# ... this share of the series' level, and this share of the total.
_SHARE_OF_LEVEL = 0.25
_SHARE_OF_TOTAL = 0.02
_STEPS_FOR_NOISE = 4


class Transition(NamedTuple):
    """What the diff between two records could have done to the time."""

    #: Tests that were edited, or whose stated cost changed.
    edited: list[Location]
    reached: list[str]
    changes_code: bool
    stated_seconds: float


class SuiteTimes(NamedTuple):
    seconds: float
    tests: dict[Location, float]


@dataclass(frozen=True)
class Anchor:
    seconds: float
    #: Each test's own time, all its cases together. Empty if only totals were recorded.
    tests: dict[Location, float]

    @property
    def overlap(self) -> float:
        """What a second of one test adds to the total: less than 1 if tests run in parallel."""
        summed = sum(self.tests.values())
        return min(1.0, self.seconds / summed) if summed else 1.0

    def to_json(self) -> Any:
        return [self.seconds, [[*place, seconds] for place, seconds in self.tests.items()]]

    @classmethod
    def from_json(cls, data: Any) -> "Anchor":
        return cls(data[0], {Location(path, name): seconds for path, name, seconds in data[1]})


def anchor(runs: Sequence[SuiteTimes], steps: Sequence[Transition]) -> Anchor:
    """`runs` are oldest first, and `steps[i]` leads from `runs[i]` to `runs[i + 1]`."""
    places = list(runs[-1].tests)
    totals = np.array([run.seconds for run in runs])
    summed = np.array([sum(run.tests.values()) for run in runs])
    overlap = np.minimum(1.0, totals / np.maximum(summed, 1e-12))
    # The last column is the time outside the tests: start-up, collection, or with totals alone everything.
    series = np.array([[*(run.tests.get(place, np.nan) for place in places), 0.0] for run in runs])
    series *= overlap[:, None]
    series[:, -1] = totals - summed * overlap
    if not places:
        series[:-1, -1] += np.cumsum([step.stated_seconds for step in steps][::-1])[::-1]
    edited, reached = _exposure(places, steps)
    _level_out(series, edited, reached, _SHARE_OF_TOTAL * totals[-1])
    levels = np.median(series[-_RUNS_FOR_LEVEL:, :-1], axis=0) / max(overlap[-1], 1e-12)
    return Anchor(max(smooth(series.sum(axis=1)), 0.0), dict(zip(places, levels.tolist(), strict=True)))


def _exposure(places: list[Location], steps: Sequence[Transition]) -> tuple[Bools, Bools]:
    """For each step and series: whether it was edited, and whether the diff could reach it."""
    edited = np.zeros((len(steps), len(places) + 1), dtype=bool)
    reached = edited.copy()
    for row, step in enumerate(steps):
        tests, files = set(step.edited), {*step.reached, *([""] if step.changes_code else [])}
        edited[row, :-1] = [place in tests for place in places]
        reached[row] = [*(place.path in files for place in places), step.changes_code]
    return edited, reached


def _level_out(series: Floats, edited: Bools, reached: Bools, smallest_step: float) -> None:
    """Replaces each series, before its last real change, by its level since."""
    jumps = np.abs(np.diff(series, axis=0))
    usual = np.median(np.nan_to_num(jumps), axis=0) if len(jumps) >= _STEPS_FOR_NOISE else 0.0
    original = series.copy()
    for row in range(len(series) - 1, 0, -1):
        since = np.median(series[row:], axis=0)
        previous = original[row - 1]
        earlier = original[max(0, row - 3) : row]
        until = np.median(np.where(np.isnan(earlier), previous, earlier), axis=0)
        least = np.maximum(_STEPS_OF_NOISE * usual, np.maximum(_SHARE_OF_LEVEL * until, smallest_step))
        large = (jumps[row - 1] > least) & (np.abs(since - until) > least)
        lasted = np.abs(series[-1] - since) < np.abs(series[-1] - until)
        uncut = series[row - 1] == previous
        cut = uncut & (edited[row - 1] | (reached[row - 1] & large & lasted)) | np.isnan(series[row - 1])
        series[:row, cut] = since[cut]


def smooth(totals: Floats) -> float:
    """The next value of a noisy series: a mix of the last value and of medians, each by its record so far.

    Medians win where runs scatter independently, and the last value where the machine drifts.
    """
    spans = (1, 2, 3, 5, 9)
    guesses = np.array(
        [[np.median(totals[max(0, end - span) : end]) for span in spans] for end in range(1, len(totals) + 1)]
    )
    errors = np.abs(guesses[:-1] - totals[1:, None]).sum(axis=0) + 1e-12
    weights = (errors.min() / errors) ** (len(totals) / 2)
    return float(guesses[-1] @ weights / weights.sum())
