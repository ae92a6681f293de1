"""The default method: the anchor, plus the price of the diff.

The anchor is what the tests take today, from the recent records, with the noise of single runs averaged out.
Averaging is only fair among runs of the same code. So each test's series is cut where a commit really
changed it, and the older part is replaced by the new level. What remains of the totals is what
today's tests would have taken in each of those runs.
"""

import hashlib
import math
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from perfluence.commits.methods import RawForecast
from perfluence.commits.methods.pricing import (
    Anchor,
    Pricer,
    TimeChange,
    margins,
    stated_seconds,
    stated_total,
)
from perfluence.commits.recording.records import CommitRecord, RecordStore
from perfluence.commits.sources.codebase import Sources
from perfluence.commits.sources.diff import Diff, EditKind, compare
from perfluence.commits.sources.locate import Location, Locator, function_name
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
    edited, reached = _edited_and_reached(places, steps)
    _remove_level_shifts(series, edited, reached, _SHARE_OF_TOTAL * totals[-1])
    levels = np.median(series[-_RUNS_FOR_LEVEL:, :-1], axis=0) / max(overlap[-1], 1e-12)
    return Anchor(max(_next_value(series.sum(axis=1)), 0.0), dict(zip(places, levels.tolist(), strict=True)))


def _edited_and_reached(places: list[Location], steps: Sequence[Transition]) -> tuple[Bools, Bools]:
    """For each step and series: whether it was edited, and whether the diff could reach it."""
    edited = np.zeros((len(steps), len(places) + 1), dtype=bool)
    reached = edited.copy()
    for row, step in enumerate(steps):
        tests, files = set(step.edited), {*step.reached, *([""] if step.changes_code else [])}
        edited[row, :-1] = [place in tests for place in places]
        reached[row] = [*(place.path in files for place in places), step.changes_code]
    return edited, reached


def _remove_level_shifts(series: Floats, edited: Bools, reached: Bools, smallest_step: float) -> None:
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


def _next_value(totals: Floats) -> float:
    """The next value of a noisy series: a mean of running medians, weighted by their errors so far.

    Long medians win where runs scatter independently, and the last value alone where the machine drifts.
    """
    spans = (1, 2, 3, 5, 9)
    guesses = np.array(
        [[np.median(totals[max(0, end - span) : end]) for span in spans] for end in range(1, len(totals) + 1)]
    )
    errors = np.abs(guesses[:-1] - totals[1:, None]).sum(axis=0) + 1e-12
    weights = (errors.min() / errors) ** (len(totals) / 2)
    return float(guesses[-1] @ weights / weights.sum())


class Anchored:
    def __init__(self, sources: Sources, store: RecordStore) -> None:
        self._sources, self._store, self._cached = sources, store, sources.cache.get_or_compute
        self._pooled = lru_cache(WINDOW + 1)(self._pooled_cases)
        self._diff = lru_cache(2)(self._compare)

    def estimate(self, history: Sequence[CommitRecord], commit: str) -> RawForecast:
        def compute() -> RawForecast:
            last = history[-1].commit
            found, diff = self._compute_anchor(history), self._diff(last, commit)
            return summed(found.seconds, Pricer(found, self._sources.at(last)).effects(diff), diff.size)

        return RawForecast(*self._cached(f"estimate {_digest(history)} {commit}", compute))

    def pricer(self, history: Sequence[CommitRecord]) -> Pricer:
        """By the anchor at the end of the history, which is cached for the next forecast."""
        plain = self._cached(f"anchor {_digest(history)}", lambda: self._compute_anchor(history).to_json())
        return Pricer(Anchor.from_json(plain), self._sources.at(history[-1].commit))

    def _compute_anchor(self, history: Sequence[CommitRecord]) -> Anchor:
        window = list(history[-WINDOW:])
        detailed = bool(self._pooled(window[-1]))
        if detailed:
            window = [record for record in window if self._pooled(record)]
        locator = Locator(self._sources.at(window[-1].commit))
        places = {case: locator.locate(*case) for case in self._pooled(window[-1])}
        runs = []
        for record in window:
            tests: dict[Location, float] = defaultdict(float)
            for case, seconds in self._pooled(record).items() if detailed else ():
                tests[places.get(case) or Location("", "(gone)")] += seconds
            runs.append(SuiteTimes(record.seconds, tests))
        return anchor(runs, [self._step(old.commit, new.commit) for old, new in pairwise(window)])

    def _pooled_cases(self, record: CommitRecord) -> dict[tuple[str, str, str], float]:
        """Seconds by test function, with all its parametrised cases together."""
        pooled: dict[tuple[str, str, str], float] = defaultdict(float)
        for case in self._store.cases(record):
            pooled[case.classname, function_name(case.name), case.file] += case.seconds
        return pooled

    def _compare(self, old: str, new: str) -> Diff:
        return compare(self._sources.at(old), self._sources.at(new))

    def _step(self, old: str, new: str) -> Transition:
        edited, *rest = self._cached(f"step {old} {new}", lambda: _transition(self._diff(old, new)))
        return Transition([Location(*place) for place in edited], *rest)


def _transition(diff: Diff) -> Transition:
    remaining = [test.latest for test in diff.tests if test.kind is not EditKind.REMOVED]
    in_tests = sum(stated_total(test.after) - stated_total(test.before) for test in diff.tests)
    on_import = sum(stated_seconds(file.path, file.once) for file in diff.files)
    edited = [Location(test.path, test.unit.name) for test in remaining]
    return Transition(edited, sorted(diff.reached), bool(diff.files), in_tests + on_import)


def summed(level: float, effects: Sequence[TimeChange], size: int) -> RawForecast:
    stated = math.fsum(effect.stated for effect in effects)
    learned = math.fsum(effect.learned for effect in effects)
    return RawForecast(level, stated, learned, *margins(effects), size)


def _digest(history: Sequence[CommitRecord]) -> str:
    digests = " ".join(record.digest for record in history[-WINDOW:])
    return hashlib.blake2b(digests.encode(), digest_size=12).hexdigest()


class TimesOnly:
    """The default method for a bare series of times: the anchor, with no diff to price."""

    def estimate(self, history: Sequence[CommitRecord], commit: str) -> RawForecast:
        runs = [SuiteTimes(record.seconds, {}) for record in history[-WINDOW:]]
        return RawForecast(anchor(runs, [Transition([], [], True, 0.0)] * (len(runs) - 1)).seconds)
