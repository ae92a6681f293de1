"""The default method: measured history test by test, plus the price of the diff."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from perfluence.commits.methods.anchor import WINDOW, Anchor, SuiteTimes, Transition, anchor
from perfluence.commits.methods.estimate import RawForecast
from perfluence.commits.methods.pricing import Pricer, TimeChange, margins, stated_seconds, stated_total
from perfluence.commits.recording.records import CommitRecord, RecordStore
from perfluence.commits.sources.codebase import Sources
from perfluence.commits.sources.diff import Diff, EditKind, compare
from perfluence.commits.sources.locate import Location, Locator, function_name


class Anchored:
    def __init__(self, sources: Sources, store: RecordStore) -> None:
        self._sources, self._store, self._cache = sources, store, sources.cache
        self._pooled = lru_cache(WINDOW + 1)(self._pooled_cases)
        self._diff = lru_cache(2)(self._compare)

    def estimate(self, history: Sequence[CommitRecord], commit: str) -> RawForecast:
        key = f"estimate {_digest(history)} {commit}"
        if cached := self._cache.get(key):
            return RawForecast(*cached)
        last = history[-1].commit
        found, diff = self._compute_anchor(history), self._diff(last, commit)
        estimate = summed(found.seconds, Pricer(found, self._sources.at(last)).effects(diff), diff.size)
        self._cache.put({key: estimate})
        return estimate

    def anchor(self, history: Sequence[CommitRecord]) -> Anchor:
        """The anchor at the end of the history, kept for the next forecast."""
        key = f"anchor {_digest(history)}"
        if cached := self._cache.get(key):
            return Anchor.from_json(cached)
        found = self._compute_anchor(history)
        self._cache.put({key: found.to_json()})
        return found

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
        key = f"step {old} {new}"
        if cached := self._cache.get(key):
            return Transition([Location(*place) for place in cached[0]], *cached[1:])
        diff = self._diff(old, new)
        step = Transition(
            edited=[
                Location(t.latest.path, t.latest.unit.name)
                for t in diff.tests
                if t.kind is not EditKind.REMOVED
            ],
            reached=sorted(diff.reached),
            changes_code=bool(diff.files),
            stated_seconds=sum(stated_total(test.after) - stated_total(test.before) for test in diff.tests)
            + sum(stated_seconds(file.path, file.once) for file in diff.files),
        )
        self._cache.put({key: step})
        return step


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
