"""How a method's earlier forecasts fared: their errors, the intervals that follow, and the verdict on it."""

import math
import statistics
import time
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple, TypeVar

import numpy as np

from perfluence.commits.methods import Method, RawForecast
from perfluence.commits.methods.pricing import TimeChange
from perfluence.commits.methods.source_model import Z_90
from perfluence.commits.recording.records import CommitRecord
from perfluence.core.progress import SILENT, Progress
from perfluence.core.types import Bools, Floats

COVERAGE = 0.9
#: A forecast is judged and calibrated by at most this many earlier ones.
RECENT = 100
_RECENT_FOR_NOISE = 30
# Until there are enough misses for a quantile, they are pooled with this relative scatter.
_PRIOR_NOISE = 0.1
_MISSES_FOR_QUANTILE = 9
# No machine repeats a run better than this share, whatever a few lucky runs suggest.
_LEAST_NOISE = 0.01
_FORECASTS_FOR_VERDICT = 5
_RESAMPLES = 2000
# Progress is shown only after this long, because cached forecasts return at once.
_SILENT_SECONDS = 1.0
# When the baseline has done as well as the method, what its model adds counts only this much.
_SHRINKAGE = 0.5

_Change = TypeVar("_Change", RawForecast, TimeChange)

# A commit moved the time if its step is this many times the usual step, and at least this share.
_USUAL_STEPS, _LEAST_MOVE = 3.0, 0.05
_COMMITS_AROUND_MOVE = 3


class Baseline(StrEnum):
    PREVIOUS = "previous"
    MEDIAN = "median"


class Standing(StrEnum):
    BETTER = "better"
    CANNOT_TELL = "cannot-tell"
    NO_BETTER = "no-better"


class PastForecast(NamedTuple):
    """A forecast made from earlier commits only, and what was then measured."""

    record: CommitRecord
    estimate: RawForecast
    baselines: dict[Baseline, float]

    def leaning_on(self, baseline: Baseline) -> "PastForecast":
        return self._replace(estimate=shrunk(self.estimate)._replace(level=self.baselines[baseline]))


class Assessment(NamedTuple):
    verdict: Standing
    #: The baseline with the least mean absolute error.
    rival: Baseline
    #: The method's mean absolute error minus the rival's, in seconds, with its 90 % interval.
    difference: float = 0.0
    low: float | None = None
    high: float | None = None


def baselines_of(history: Sequence[CommitRecord]) -> dict[Baseline, float]:
    median = statistics.median(record.seconds for record in history)
    return {Baseline.PREVIOUS: history[-1].seconds, Baseline.MEDIAN: median}


def rolling_forecasts(
    method: Method, history: Sequence[CommitRecord], last: int, progress: Progress = SILENT
) -> list[PastForecast]:
    """Forecast each of the `last` commits from those before it."""
    first, past, started = max(1, len(history) - last), [], time.monotonic()
    for index in range(first, len(history)):
        earlier, record = history[:index], history[index]
        past.append(PastForecast(record, method.estimate(earlier, record.commit), baselines_of(earlier)))
        if time.monotonic() - started > _SILENT_SECONDS:
            progress.update(len(past), len(history) - first, "forecasting earlier commits")
    return past


def judge(past: Sequence[PastForecast]) -> Assessment:
    """Compare with the better baseline, by a paired bootstrap of the absolute errors."""
    misses = {b: np.array([abs(f.baselines[b] - f.record.seconds) for f in past]) for b in Baseline}
    rival = min(Baseline, key=lambda baseline: float(misses[baseline].sum()))
    if not past:
        return Assessment(Standing.CANNOT_TELL, rival)
    own = np.array([abs(forecast.estimate.seconds - forecast.record.seconds) for forecast in past])
    differences = np.round(own - misses[rival], 9)
    mean = float(differences.mean())
    if len(past) < _FORECASTS_FOR_VERDICT:
        return Assessment(Standing.CANNOT_TELL if mean < 0 else Standing.NO_BETTER, rival, mean)
    # The seed is fixed so that the same history always gets the same verdict.
    resampled = np.random.default_rng(0).choice(differences, (_RESAMPLES, len(past))).mean(axis=1)
    low, high = np.quantile(resampled, [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]).tolist()
    verdict = Standing.NO_BETTER if mean >= 0 else Standing.BETTER if high < 0 else Standing.CANNOT_TELL
    return Assessment(verdict, rival, mean, low, high)


def baseline_to_lean_on(past: Sequence[PastForecast]) -> Baseline | None:
    judgement = judge(past[-RECENT:])
    return judgement.rival if judgement.verdict is Standing.NO_BETTER else None


def shrunk(change: _Change) -> _Change:
    """With less of what the model adds. What the source states outright, such as a sleep, still counts."""
    dropped = (1 - _SHRINKAGE) * change.learned
    return change._replace(
        learned=change.learned - dropped,
        down=max(change.down - dropped, 0.0),
        up=max(change.up + dropped, 0.0),
    )


def relative_noise(past: Sequence[PastForecast]) -> float:
    """The share of the time that 90 % of earlier forecasts would have needed on top of their own margins."""
    needed = []
    for forecast in past[-_RECENT_FOR_NOISE:]:
        estimate = forecast.estimate
        miss = forecast.record.seconds - estimate.seconds
        margin = estimate.up if miss > 0 else estimate.down
        needed.append(math.sqrt(max(miss**2 - margin**2, 0.0)) / max(estimate.seconds, 1e-9))
    if len(needed) < _MISSES_FOR_QUANTILE:
        scatter = math.sqrt((_PRIOR_NOISE**2 + sum(share**2 for share in needed)) / (len(needed) + 1))
        return Z_90 * scatter * (1 + 1 / (len(needed) + 1))
    # The Weibull rule places the quantile so that a further miss falls below it with that probability.
    return max(float(np.quantile(needed, COVERAGE, method="weibull")), _LEAST_NOISE)


def interval(estimate: RawForecast, noise_share: float) -> tuple[float, float]:
    """The 90 % interval of one run's time."""
    seconds = estimate.seconds
    scatter = noise_share * seconds
    return max(seconds - math.hypot(scatter, estimate.down), 0.0), seconds + math.hypot(scatter, estimate.up)


class Errors(NamedTuple):
    """The four errors have different units, so each is reported by itself."""

    rmse: float
    mse: float
    mae: float
    rmsle: float

    @property
    def paper_mean(self) -> float:
        """The PACE paper's headline figure. It mixes units, and serves only to compare with the paper."""
        return sum(self) / len(self)


def errors(actual: Floats | float, predicted: Floats | float) -> Errors:
    missed = predicted - actual
    log_missed = np.log1p(np.maximum(predicted, 0.0)) - np.log1p(actual)
    mse = float(np.mean(missed**2))
    return Errors(math.sqrt(mse), mse, float(np.mean(np.abs(missed))), math.sqrt(np.mean(log_missed**2)))


def really_moved(seconds: Floats) -> Bools:
    """For each commit but the first: whether the time took a step beyond the noise, and stayed there.

    This looks at later commits, so it may sort forecasts into groups but never inform one.
    """
    logs = np.log(np.maximum(seconds, 1e-9))
    steps = np.diff(logs)
    least = max(_USUAL_STEPS * float(np.median(np.abs(steps))), math.log1p(_LEAST_MOVE))
    span, commits = _COMMITS_AROUND_MOVE, range(1, len(logs))
    before = np.array([np.median(logs[max(0, at - span) : at]) for at in commits])
    after = np.array([np.median(logs[at : at + span]) for at in commits])
    moved: Bools = (np.abs(steps) > least) & ((after - before) * np.sign(steps) > least)
    return moved
