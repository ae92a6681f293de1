"""The forecast for a pending change."""

import math
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from perfluence.commits.methods import track_record
from perfluence.commits.methods.anchored import Anchored, summed
from perfluence.commits.methods.estimate import RawForecast
from perfluence.commits.methods.pace import Pace
from perfluence.commits.methods.pricing import Pricer, TimeChange
from perfluence.commits.methods.track_record import RECENT, Baseline, PastForecast
from perfluence.commits.recording.records import CommitRecord
from perfluence.commits.sources.codebase import Codebase, Sources
from perfluence.commits.sources.diff import Diff, EditKind, compare
from perfluence.commits.syntax.languages import language_of
from perfluence.core.errors import listed
from perfluence.core.progress import Progress
from perfluence.core.types import Json

# A diff is far larger than the known ones at this many times the largest, if it is not small anyway.
_FAR_LARGER, _SMALL_DIFF_TOKENS = 3, 1000
_COMMITS_FOR_TRUST = 5


class Span(NamedTuple):
    """Seconds with their 90 % interval."""

    seconds: float
    low: float
    high: float


class Pending(NamedTuple):
    """A change to forecast: from the commit `base` to the codebase `after`."""

    label: str
    base: str
    after: Codebase


@dataclass(frozen=True)
class Verification:
    """The tests at risk, measured before and after the change."""

    #: What the test runner was asked to run; None for the whole suite.
    tests: list[str] | None
    before: list[float]
    after: list[float]
    #: The change that had been forecast.
    forecast_change: float
    #: Why there is no result.
    failure: str = ""


@dataclass(frozen=True)
class Forecast:
    method: str
    label: str
    base: str
    time: Span
    change: Span
    baselines: dict[Baseline, float]
    leans_on: Baseline | None
    recorded: int
    diff: Diff
    effects: list[TimeChange] = field(default_factory=list)
    notes: tuple[str, ...] = ()
    #: The commit's own recorded time, which the forecast did not use.
    measured: float | None = None
    verification: Verification | None = None

    @property
    def seconds(self) -> float:
        return self.time.seconds

    @property
    def low(self) -> float:
        return self.time.low

    @property
    def high(self) -> float:
        return self.time.high

    @property
    def change_seconds(self) -> float:
        return self.change.seconds

    @property
    def verified(self) -> bool:
        return self.verification is not None and not self.verification.failure

    def with_measured_change(self, change: Span, verification: Verification) -> "Forecast":
        """The same level and noise, with the change as measured."""
        own = (self.change.high - self.change.seconds) ** 2
        scatter = math.sqrt(max((self.high - self.seconds) ** 2 - own, 0.0))
        seconds = max(self.seconds - self.change.seconds + change.seconds, 0.0)
        margin = math.hypot(scatter, change.high - change.seconds)
        time = Span(seconds, max(seconds - margin, 0.0), seconds + margin)
        return replace(self, time=time, change=change, verification=verification)

    def files(self) -> list[Json]:
        """The changed files, the one with the largest effect first."""
        rows: dict[str, Json] = {
            file.path: {
                "file": file.path,
                "change_seconds": 0.0,
                "added": file.added._asdict(),
                "reaches": [],
            }
            for file in sorted(self.diff.files, key=lambda file: -file.risk)
        }
        for effect in self.effects:
            rows[effect.cause]["change_seconds"] += effect.seconds
            if effect.test is None and effect.kind is EditKind.REACHED:
                rows[effect.cause]["reaches"].append(effect.path)
        return sorted(rows.values(), key=lambda row: -abs(row["change_seconds"]))

    def to_json(self) -> Json:
        return {
            **self.time._asdict(),
            "change_seconds": self.change.seconds,
            "change_low": self.change.low,
            "change_high": self.change.high,
            "method": self.method,
            "base": self.base,
            "baselines": {baseline.value: seconds for baseline, seconds in self.baselines.items()},
            "leans_on": self.leans_on and self.leans_on.value,
            "recorded_commits": self.recorded,
            "measured": self.measured,
            "files": self.files(),
            "tests": [
                _effect_json(effect)
                for effect in self.effects
                if effect.test or effect.kind is EditKind.REACHED
            ],
            "verified": self.verified,
            "verification": self.verification and vars(self.verification),
            "warnings": list(self.notes),
        }


def _effect_json(effect: TimeChange) -> Json:
    return {
        "file": effect.path,
        "test": effect.test,
        "kind": effect.kind.value,
        "cause": effect.cause,
        "change_seconds": effect.seconds,
        "low": effect.seconds - effect.down,
        "high": effect.seconds + effect.up,
    }


def forecast(
    name: str,
    method: Anchored | Pace,
    sources: Sources,
    history: Sequence[CommitRecord],
    pending: Pending,
    progress: Progress,
) -> Forecast:
    trials = track_record.roll(method, history, RECENT, progress)
    base = sources.at(pending.base)
    diff = compare(base, pending.after)
    baselines = {baseline: baseline.of(history) for baseline in Baseline}
    effects: list[TimeChange] = []
    leans_on, notes = None, [*diff.warnings, *_doubts(diff, base, pending.after, trials)]
    if isinstance(method, Pace):
        last = history[-1]
        predicted = float(method.rows_of(last, pending.after.snapshot).mean())
        gap, own = RawForecast(last.seconds), RawForecast(0.0, learned=round(predicted - last.seconds, 9))
        notes = [
            *diff.warnings,
            "PACE gives every file of a commit the same label, so it repeats the previous time",
        ]
    else:
        anchor, recorded = method.anchor(history), sources.at(history[-1].commit)
        pricer = Pricer(anchor, recorded)
        gap = summed(anchor.seconds, pricer.effects(compare(recorded, base)), 0)
        effects = pricer.effects(diff)
        if idle := sorted(
            path for path in {test.latest.path for test in diff.tests} if not pricer.is_run(path)
        ):
            notes.append(
                f"no time is counted for {listed(idle, 3)}: the recorded runs do not include these tests"
            )
        if leans_on := _leaning_on(trials, baselines):
            gap = track_record.doubted(gap)._replace(level=baselines[leans_on])
            effects = [track_record.doubted(effect) for effect in effects]
            trials = [trial.leaning_on(leans_on) for trial in trials]
        own = summed(0.0, effects, diff.size)
    change = max(own.stated + own.learned, -gap.seconds)
    total = RawForecast(gap.seconds, change, 0.0, math.hypot(gap.down, own.down), math.hypot(gap.up, own.up))
    return Forecast(
        method=name,
        label=pending.label,
        base=pending.base,
        time=Span(total.seconds, *track_record.interval(total, track_record.noise(trials))),
        change=Span(change, max(change - own.down, -gap.seconds), change + own.up),
        baselines=baselines,
        leans_on=leans_on,
        recorded=len(history),
        diff=diff,
        effects=sorted(effects, key=lambda effect: (-abs(effect.seconds), -effect.up)),
        notes=tuple(notes),
    )


def _leaning_on(trials: Sequence[PastForecast], baselines: dict[Baseline, float]) -> Baseline | None:
    baseline = track_record.baseline_to_lean_on(trials)
    if baseline is Baseline.MEDIAN:
        # A good record does not help the median once the time has left it behind.
        previous, median = baselines[Baseline.PREVIOUS], baselines[Baseline.MEDIAN]
        if abs(previous - median) > 2 * track_record.noise(trials) * median:
            return Baseline.PREVIOUS
    return baseline


def _doubts(diff: Diff, base: Codebase, after: Codebase, trials: Sequence[PastForecast]) -> list[str]:
    """Reasons to trust this forecast less than the earlier ones."""
    doubts = []
    if len(trials) + 1 < _COMMITS_FOR_TRUST:
        doubts.append(
            f"fewer than {_COMMITS_FOR_TRUST} commits are recorded, so the interval is a rough guess"
        )
    largest = max((trial.estimate.size for trial in trials), default=0)
    if diff.size > max(_FAR_LARGER * largest, _SMALL_DIFF_TOKENS):
        doubts.append(
            f"this change is far larger than those it learned from ({diff.size:,} tokens in the functions "
            f"it touches, against at most {largest:,})"
        )
    known = {language.name for path in base.snapshot.files if (language := language_of(path))}
    languages = {language.name for file in diff.files if (language := language_of(file.path))}
    if new := sorted(languages - known):
        doubts.append(f"this change is unlike those it learned from: it brings the first {listed(new)} code")
    if unread := [file.path for file in diff.files if not language_of(file.path)]:
        doubts.append(
            f"the effect of {listed(unread, 3)} cannot be read from source code; --verify measures it"
        )
    if libraries := _new_libraries(diff, base, after):
        doubts.append(
            f"this change is unlike those it learned from: it is the first to use {listed(libraries, 3)}"
        )
    return doubts


def _new_libraries(diff: Diff, base: Codebase, after: Codebase) -> list[str]:
    """What the change imports from outside the repository that no file did before."""
    changed = after.references_of(file.path for file in diff.files)
    added = {_library(name) for found in changed.values() for name in found.imports}
    if added := added - {"", *sys.stdlib_module_names, "java", "javax"}:
        added -= {_library(name) for found in base.references.values() for name in found.imports}
        added -= {part.partition(".")[0] for path in after.snapshot.files for part in path.split("/")}
    return sorted(added)


def _library(imported: str) -> str:
    return re.split(r"[./]", imported, maxsplit=1)[0]
