"""What a diff does to the test time, test by test."""

import math
import random
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from perfluence.commits.methods import source_model
from perfluence.commits.sources.codebase import Codebase
from perfluence.commits.sources.cost import FREE, Cost, CostReader
from perfluence.commits.sources.diff import ChangedTest, Diff, DiffedTest, EditKind, tests_in
from perfluence.commits.sources.imports import folder, folders_above
from perfluence.commits.sources.locate import Location
from perfluence.commits.syntax.languages import language_of
from perfluence.commits.syntax.units import TOP_LEVEL
from perfluence.commits.syntax.vocabulary import terms

# New tests are predicted from at most this many measured ones, in the files nearest to them.
_MAX_EXAMPLES, _MAX_EXAMPLE_FILES, _MIN_EXAMPLES = 500, 60, 5
# With totals alone, the time outside the tests is taken to equal that of this many tests.
_START_UP_IN_TESTS = 30
# An edit keeps most of a test, so only this share of the difference that the model predicts is counted.
_EDIT_SHRINKAGE = 0.5
# A test's time is taken to be proportional to its loops from this many passes on, provided that they
# are the test's own, or that even empty they would take this share of its time.
_PASSES_THAT_DOMINATE, _SHARE_THAT_DOMINATES = 100, 0.05
# How far a time may move, as shares of it: an edited test, a stated sleep, and a loop of stated length.
_EDITED_DOWN, _EDITED_UP = 0.3, 0.5
_SLEEP_MARGIN = 0.05
_LOOP_DOWN, _LOOP_UP = 0.7, 3.0
# A cheap loop often builds the input of something costly. Each item may then take this long, up to the
# number of items at which the test's author would have noticed.
_SECONDS_PER_ITEM, _MOST_ITEMS = 5e-5, 20_000
# How often the tests may call a function although no call of it was found.
_UNTRACED_CALLS = 3
# Tests that a change reaches may move by the first share, and rise by the second for each point of risk.
_REACHED_MARGIN, _MARGIN_PER_RISK, _MAX_MARGIN = 0.03, 0.015, 0.5


@dataclass(frozen=True)
class Anchor:
    """The measured times that a diff is priced by."""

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


class TimeChange(NamedTuple):
    """The change in one test's time, or with no `test` in that of a whole file."""

    path: str
    test: str | None
    kind: EditKind
    #: The changed file that is behind it.
    cause: str
    #: Seconds that follow from the source or from measured times, and seconds that a model adds.
    stated: float
    learned: float
    #: How much lower and higher the change may be.
    down: float
    up: float

    @property
    def seconds(self) -> float:
        return self.stated + self.learned


class _Guess(NamedTuple):
    """One case of a test, apart from its stated cost."""

    log: float
    seconds: float
    low: float
    high: float


def stated_seconds(path: str, cost: Cost) -> float:
    language = language_of(path)
    return cost.sleep + cost.iterations * (language.seconds_per_iteration if language else 0.0)


def stated_total(version: DiffedTest | None) -> float:
    return stated_seconds(version.path, version.cost) * version.unit.cases if version else 0.0


def margins(effects: Sequence[TimeChange]) -> tuple[float, float]:
    """Down and up for all together. Effects of one cause err together, and causes independently."""
    causes: dict[str, list[TimeChange]] = defaultdict(list)
    for effect in effects:
        causes[effect.cause].append(effect)
    down = math.hypot(*(sum(effect.down for effect in group) for group in causes.values()))
    return down, math.hypot(*(sum(effect.up for effect in group) for group in causes.values()))


class Pricer:
    """Prices diffs by the times that were measured on one codebase."""

    def __init__(self, anchor: Anchor, codebase: Codebase) -> None:
        self.anchor, self._codebase = anchor, codebase
        self._reader = CostReader(codebase)
        self._by_file: dict[str, dict[str, float]] = defaultdict(dict)
        for place, seconds in anchor.tests.items():
            if place.path:
                self._by_file[place.path][place.name] = seconds

    def effects(self, diff: Diff) -> list[TimeChange]:
        tests = [test for test in diff.tests if self.is_run(test.latest.path)]
        sides = [version for test in tests for version in (test.before, test.after) if version]
        guesses = dict(zip(map(id, sides), self._guesses(sides), strict=True))
        found = []
        for test in tests:
            path, before, after = test.latest.path, guesses.get(id(test.before)), guesses.get(id(test.after))
            cause = (
                diff.reached[path].path if test.kind is EditKind.REACHED and path in diff.reached else path
            )
            seconds = (self.anchor.overlap * part for part in self._price(test, before, after))
            found.append(TimeChange(path, test.latest.unit.name, test.kind, cause, *seconds))
        return [*found, *self._reached(diff), *_outside_tests(diff, {effect.cause for effect in found})]

    def is_run(self, path: str) -> bool:
        """False for test files that the recorded command leaves out, and for new files among only such."""
        if not self._by_file or path in self._by_file:
            return True
        if path in self._codebase.test_files:
            return not self._codebase.outline(path).tests
        if folder(path) in self._measured_folders:
            return True
        neighbours = [other for other in self._codebase.test_files if folder(other) == folder(path)]
        return not any(outline.tests for outline in self._codebase.outlines(neighbours).values())

    def file_seconds(self, path: str) -> float:
        if self._by_file:
            return sum(self._by_file.get(path, {}).values()) * self.anchor.overlap
        return self.anchor.seconds / max(len(self._codebase.test_files), 1)

    @cached_property
    def _measured_folders(self) -> set[str]:
        return set(map(folder, self._by_file))

    def _reached(self, diff: Diff) -> Iterator[TimeChange]:
        for path, cause in diff.reached.items():
            if not self._by_file or path in self._by_file:
                seconds = self.file_seconds(path)
                rise = min(_REACHED_MARGIN + _MARGIN_PER_RISK * cause.risk, _MAX_MARGIN)
                yield TimeChange(
                    path, None, EditKind.REACHED, cause.path, 0, 0, _REACHED_MARGIN * seconds, rise * seconds
                )

    def _price(self, test: ChangedTest, old: _Guess | None, new: _Guess | None) -> tuple[float, ...]:
        """The stated and the learned change, and the margins down and up."""
        before, after = test.before, test.after
        measured = self._measured(before) if before else None
        if before and after and old and new and before.unit.cases:
            level = stated_total(before) + old.seconds * before.unit.cases if measured is None else measured
            return _price_edit(test.kind, before, after, level, new.log - old.log)
        if after and new:
            cases = after.unit.cases
            down, up = _stated_margins(after.path, FREE.plus(after.cost, cases))
            down, up = down + cases * (new.seconds - new.low), up + cases * (new.high - new.seconds)
            return stated_total(after), cases * new.seconds, down, up
        if measured is not None:
            return -measured, 0.0, _SLEEP_MARGIN * measured, _SLEEP_MARGIN * measured
        assert before and old
        cases = before.unit.cases
        down, up = cases * (old.high - old.seconds), cases * (old.seconds - old.low)
        return -stated_total(before), -cases * old.seconds, down, up

    def _measured(self, version: DiffedTest) -> float | None:
        """A test's time. One that classes inherit is reported under their names, once for each."""
        times, unit = self._by_file.get(version.path, {}), version.unit
        if unit.name in times:
            return times[unit.name]
        own = self._codebase.outline(version.path).tests if times else {}
        inherited = [
            s for name, s in times.items() if name.endswith(f".{unit.short_name}") and name not in own
        ]
        return sum(inherited) if inherited and unit.name in own else None

    def _guesses(self, asked: list[DiffedTest]) -> list[_Guess]:
        if not asked:
            return []
        examples = self._examples([version.path for version in asked])
        if len(examples) < _MIN_EXAMPLES:
            usual = float(np.mean([seconds for _, seconds in examples])) if examples else self._usual_test()
            guesses = [_Guess(0.0, usual, 0.0, usual * math.exp(source_model.PRIOR_SPREAD))] * len(asked)
        else:
            logs = source_model.to_log([seconds for _, seconds in examples])
            described = [_describe(version) for version, _ in examples]
            encode = source_model.Encoder(described)
            ridge = source_model.Ridge(encode(described), logs)
            predicted = ridge.predict(encode([_describe(version) for version in asked]))
            times = source_model.Calibration(ridge.held_out, logs).times(predicted)
            rows = np.column_stack([predicted, times.expected, times.low, times.high]).tolist()
            guesses = [_Guess(*row) for row in rows]
        nothing = _Guess(0.0, 0.0, 0.0, 0.0)
        return [nothing if v.unit.name == TOP_LEVEL else g for v, g in zip(asked, guesses, strict=True)]

    def _examples(self, near: list[str]) -> list[tuple[DiffedTest, float]]:
        """Measured tests, each with the seconds of one case that its source does not state."""
        targets = sorted(set(near))[:_MAX_EXAMPLE_FILES]

        def distance(path: str) -> int:
            return -max(
                len({*folders_above(path), path} & {*folders_above(target), target}) for target in targets
            )

        examples, nearest = [], sorted(self._by_file, key=distance)[:_MAX_EXAMPLE_FILES]
        for path, outline in self._codebase.outlines(nearest).items():
            for version in tests_in(path, outline, self._reader).values():
                if version.unit.cases and (seconds := self._measured(version)) is not None:
                    examples.append((version, max(seconds - stated_total(version), 0.0) / version.unit.cases))
        return random.Random(0).sample(examples, min(len(examples), _MAX_EXAMPLES))

    def _usual_test(self) -> float:
        """Without times for single tests: an even share of what the sources leave unexplained."""
        paths = sorted(self._codebase.test_files)
        sample = paths[:: len(paths) // _MAX_EXAMPLE_FILES + 1]
        outlines = self._codebase.outlines(sample)
        tests = [v for path in sample for v in tests_in(path, outlines[path], self._reader).values()]
        scale = len(paths) / max(len(sample), 1)
        unexplained = max(self.anchor.seconds - scale * sum(map(stated_total, tests)), 0.0)
        return unexplained / (scale * sum(test.unit.cases for test in tests) + _START_UP_IN_TESTS)


def _outside_tests(diff: Diff, traced: Collection[str]) -> Iterator[TimeChange]:
    """Costs at import time, and added costs that could not be traced to a test and yet may be paid."""
    for file in diff.files:
        once = stated_seconds(file.path, file.once)
        down, up = _stated_margins(file.path, Cost(abs(file.once.sleep), abs(file.once.iterations)))
        if file.path not in traced:
            up += _UNTRACED_CALLS * (
                stated_seconds(file.path, file.added_cost) + file.added_cost.possible_sleep
            )
        if once or up:
            yield TimeChange(file.path, None, EditKind.EDITED, file.path, once, 0.0, down, up)


def _price_edit(
    kind: EditKind, before: DiffedTest, after: DiffedTest, level: float, log_ratio: float
) -> tuple[float, ...]:
    """As `Pricer._price`, for a test that took `level` seconds before."""
    old, new, cases = before.cost, after.cost, after.unit.cases
    each = level / before.unit.cases
    # A test that ends sooner than its sleeps allow does not really spend them.
    spent = min(1.0, each / old.sleep) if old.sleep else 1.0
    sleep, rest = spent * (new.sleep - old.sleep), max(each - spent * old.sleep, 0.0)
    edited = kind is EditKind.EDITED and before.unit.digest != after.unit.digest
    passes, possible_sleep = new.iterations - old.iterations, new.possible_sleep - old.possible_sleep
    added = Cost(abs(sleep), max(passes, 0), max(possible_sleep, 0))
    down, up = _stated_margins(after.path, added)
    loops = max(stated_seconds(after.path, Cost(iterations=passes)), -rest)
    known_loops = stated_seconds(before.path, Cost(iterations=old.iterations))
    loops_matter = edited or known_loops > _SHARE_THAT_DOMINATES * rest
    if rest and old.iterations >= _PASSES_THAT_DOMINATE and loops_matter:
        loops = rest * (new.iterations / old.iterations - 1)
        down, up = _stated_margins(after.path, added._replace(iterations=0.0))
        down, up = down + _LOOP_DOWN * max(loops, 0), up + _EDITED_UP * abs(loops)
    stated = cases * (each + sleep + loops) - level
    learned = cases * rest * math.expm1(_EDIT_SHRINKAGE * log_ratio) if edited and not loops else 0.0
    down += max(-possible_sleep, 0) + edited * _EDITED_DOWN * rest
    up += edited * _EDITED_UP * rest
    return stated, learned, min(cases * down, level + stated + learned), cases * up


def _stated_margins(path: str, cost: Cost) -> tuple[float, float]:
    loops, sleep = stated_seconds(path, Cost(iterations=cost.iterations)), _SLEEP_MARGIN * cost.sleep
    up = max(_LOOP_UP * loops, _SECONDS_PER_ITEM * min(max(cost.iterations, 0.0), _MOST_ITEMS))
    return sleep + _LOOP_DOWN * loops, sleep + up + cost.possible_sleep


def _describe(version: DiffedTest) -> source_model.Description:
    unit = version.unit
    counts = (
        unit.tokens,
        len(unit.calls),
        *unit.traits,
        min(unit.largest_literal, 1e9),
        version.cost.iterations,
    )
    places = [f"in {version.path}", f"in {version.path} {unit.scope}"]
    numbers = [math.log1p(count) for count in counts]
    return source_model.Description(numbers, terms(unit.identifiers), [*places, *terms([unit.name])])
