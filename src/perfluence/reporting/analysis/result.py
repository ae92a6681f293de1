"""Everything that the report and the summary show, computed once by `analyse`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from perfluence.compare.changes.result import Changes
from perfluence.compare.workloads.result import Workloads
from perfluence.core.metric import Metric
from perfluence.core.types import Codes, Floats, Ints, Json
from perfluence.data.dataset import Dataset
from perfluence.data.details import Details
from perfluence.data.run import Status
from perfluence.data.study import Study
from perfluence.learning.examples import Examples
from perfluence.learning.explanation import Explanation
from perfluence.learning.model import Model, Prediction
from perfluence.learning.validation import Accuracy, HeldOut, percentage_errors
from perfluence.measure.script import Line
from perfluence.reporting.analysis.functions import Functions
from perfluence.reporting.analysis.option_effects import OptionEffect
from perfluence.reporting.analysis.stand_in import StandIn
from perfluence.spaces.condition import Condition
from perfluence.spaces.space import Space
from perfluence.stats.estimates import Interval, mean_of, t_quantile

# Runs whose relative standard deviation is above this are called noisy.
NOISY = 0.1
# A model whose error is above this part of the trivial predictor's has learned little.
_WEAK_MODEL = 0.8
# The chance that noise alone makes a weak model, or the best configuration, look clearly better.
_FALSE_ALARM = 0.05


@dataclass(frozen=True, eq=False)
class Ranking:
    """The configurations whose runs all succeeded, best first."""

    codes: Codes
    mean: Floats
    deviation: Floats  # of single runs, relative to the mean; NaN if unknown
    runs: Ints

    def __len__(self) -> int:
        return len(self.mean)

    @property
    def differs_beyond_noise(self) -> bool:
        """False if the noise is unknown."""
        is_known = bool(np.isfinite(self.deviation).any())
        return is_known and bool(np.ptp(self.mean)) and not self.could_be_equal(0, -1, len(self) ** 2)

    def could_be_equal(self, first: int, second: int, picks: int = 0) -> bool:
        """Whether noise could have put two this far apart. False if it is unknown.

        They are the most extreme of `picks` pairs, which by default are those of one with each other.
        """
        known, rows = np.isfinite(self.deviation), [first, second]
        if not known.any():
            return False
        # A few runs may agree by chance, so none counts as steadier than the typical configuration.
        spread = np.fmax(self.deviation[rows], np.median(self.deviation[known])) * self.mean[rows]
        degrees_of_freedom = np.maximum(self.runs[known] - 1, 1).sum()
        reach = t_quantile(degrees_of_freedom, _FALSE_ALARM / (picks or len(self)))
        return bool(np.ptp(self.mean[rows]) < reach * np.sqrt((spread**2 / self.runs[rows]).sum()))


class Reference(NamedTuple):
    """What the best configuration is compared with: the default, or without one the median."""

    is_default: bool
    codes: Codes  # one row
    value: float

    @property
    def name(self) -> str:
        return "default" if self.is_default else "median"


class Predicted(NamedTuple):
    codes: Codes
    prediction: Prediction


@dataclass(frozen=True, eq=False)
class Curve:
    """Predictions along one numeric option, while the others stay as they are in a few configurations."""

    option: str
    lines: Mapping[str, tuple[Floats, Prediction]]  # by the configuration's name: the option's values
    measured: tuple[Floats, Floats]  # the option and the metric, in every configuration that has both


@dataclass(frozen=True, eq=False)
class LearnedView:
    """What was learned for one view."""

    explanation: Explanation
    examples: Examples  # what it was learned from
    extremes: tuple[float, float]  # the lowest and the highest measured value
    model: Model | None = None  # None: only the short model was learned
    stand_in: StandIn | None = None  # takes the full model's place where the space is too large to list
    effects: Sequence[OptionEffect] = ()  # the clear ones first, and the largest first
    advice: Codes | None = None  # the best measured, without the changes from the default that gain little
    curves: Sequence[Curve] = ()
    promising: Predicted | None = None  # not measured, and predicted to beat all that were; best first
    unfinished: bool = False  # the deadline ended the search for those
    expected_of_best: float | None = None  # the prediction for the best measured, if there is a full model
    everywhere: Prediction | None = None  # the full model's, for `Analysis.listed`
    timeouts: bool = False  # some runs timed out
    timeout_penalty: float | None = None  # they were learned as this many times the limit

    @property
    def error(self) -> Accuracy:
        return (self.model or self.explanation).error

    @property
    def configurations(self) -> int:
        return len(self.examples)

    @property
    def baseline_error(self) -> Accuracy:
        return (self.model or self.explanation).baseline_error

    @property
    def beats_guessing(self) -> bool:
        return self.error.value < self.baseline_error.value

    @property
    def is_weak(self) -> bool:
        return self.error.value > _WEAK_MODEL * self.baseline_error.value

    @property
    def clear_effects(self) -> list[OptionEffect]:
        """None from a model that predicts no better than a guess, or whose slight lead may be chance."""
        if self.is_weak:
            measured, predicted = self.held_out
            guesses = np.full(len(measured), np.median(measured))
            lead = mean_of(percentage_errors(measured, guesses) - percentage_errors(measured, predicted))
            if not (self.beats_guessing and lead.value > lead.margin(_FALSE_ALARM)):
                return []
        return [effect for effect in self.effects if effect.is_clear]

    def predict(self, codes: Codes) -> Prediction:
        """Every prediction on the page is this one, which static/prediction.js repeats."""
        if full := self.stand_in or self.model:
            return full.predict(codes)
        value, reach = self.explanation.predict(codes), self.explanation.reach * np.array([[0], [-1], [1]])
        ends = value * np.exp(reach) if self.explanation.relative else value + reach
        return Prediction(*np.maximum(ends, self.examples.floor))

    @property
    def held_out(self) -> HeldOut:
        return (self.model or self.explanation).held_out


@dataclass(frozen=True, eq=False)
class TradeOff:
    """Two metrics in every configuration that has both."""

    other: Metric
    codes: Codes
    own: Floats
    others: Floats
    front: Ints  # the rows that no other beats in both, from the best in the own metric


class Trend(NamedTuple):
    """Among the configurations that every version has: a value for each version, NaN if it has no runs."""

    configurations: int
    best: Floats
    median: Floats
    worst: Floats
    default: Sequence[Interval | None] = ()  # empty if no version measured its default configuration

    def to_json(self) -> Json:
        levels = {
            name: [float(value) if np.isfinite(value) else None for value in getattr(self, name)]
            for name in ("best", "median", "worst")
        }
        default = [each and each.to_json() for each in self.default]
        return {"configurations": self.configurations, **levels, "default": default}


class Rank(NamedTuple):
    """A term's place in one version, from 1 for the largest effect."""

    rank: int
    highest: int  # the places that the effects' intervals leave open
    lowest: int
    effect: Interval  # on the scale of the view's short model


class RankedTerm(NamedTuple):
    condition: Condition
    ranks: Sequence[Rank | None]  # for each version; None where its runs cannot tell the term's effect

    def to_json(self, space: Space) -> Json:
        ranks = [each and {**each._asdict(), "effect": each.effect.to_json()} for each in self.ranks]
        return {**self.condition.to_json(space), "ranks": ranks}


class Cut(Enum):
    """The first thing that the deadline kept from a view."""

    MODEL = auto()
    CONFIGURATIONS = auto()  # the short model was learned from only some of them
    FULL_MODEL = auto()
    RIVALS = auto()  # the full model is one learner's, and others were not tried
    SEARCH = auto()  # for configurations that are worth measuring


@dataclass(frozen=True, eq=False)
class View:
    """One metric on one workload, in one version."""

    metric: Metric
    workload: str | None
    ranking: Ranking
    failing: Codes  # configurations with a run that failed or timed out
    baseline: Reference | None  # None if the ranking is empty
    learned: LearnedView | None
    refusal: str = ""  # why nothing was learned
    trade_offs: Sequence[TradeOff] = ()  # the likeliest to be of interest first
    trend: Trend | None = None
    cut: Cut | None = None
    default: Codes | None = None  # whether or not it was measured
    ranked_terms: Sequence[RankedTerm] = ()  # in the order of the version that the analysis is about
    version: str | None = None  # the analysis's, unless only other versions have runs on the workload

    @property
    def default_fails(self) -> bool:
        return self.default is not None and bool((self.failing == self.default).all(axis=1).any())

    @property
    def has_clear_effects(self) -> bool:
        return bool(self.learned and self.learned.clear_effects)

    @property
    def gain_could_be_noise(self) -> bool:
        """Whether neither the model nor the repeated runs show the best to be better than the baseline."""
        if self.baseline is None or self.has_clear_effects:
            return False
        (row,) = np.flatnonzero((self.ranking.codes == self.baseline.codes).all(axis=1))
        return int(row) > 0 and self.ranking.could_be_equal(0, int(row))

    @property
    def tried(self) -> Codes:
        """Every configuration that has a result, the failing ones last."""
        return np.vstack([self.ranking.codes, self.failing])


@dataclass(frozen=True)
class FailureGroup:
    """Runs that failed or timed out, and what they have in common."""

    status: Status
    condition: Condition | None  # None: no more than chance would have it
    places: Mapping[tuple[str | None, str | None], int]  # runs by version (oldest first) and workload
    searched: bool = True  # False: there was no time to look for a condition

    @property
    def runs(self) -> int:
        return sum(self.places.values())

    @property
    def versions(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(version for version, _ in self.places if version is not None))

    @property
    def workloads(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(workload for _, workload in self.places if workload is not None))

    def on(self, workload: str) -> "FailureGroup":
        return replace(
            self, places={place: runs for place, runs in self.places.items() if place[1] == workload}
        )


@dataclass(frozen=True, eq=False)
class RunVariation:
    """The relative standard deviation of repeated runs, for each configuration, version and workload."""

    deviations: Floats
    workload: Ints  # of each, by its position in the data

    @property
    def median(self) -> float:
        return float(np.median(self.deviations))

    @property
    def noisy(self) -> int:
        return int((self.deviations > NOISY).sum())

    def on(self, workload: int) -> "RunVariation | None":
        own = self.workload == workload
        return RunVariation(self.deviations[own], self.workload[own]) if own.any() else None


@dataclass(frozen=True)
class Commands:
    """How the study runs one workload."""

    best: Mapping[str, str]  # by metric, as typed for its best configuration
    script: Sequence[Line] = ()  # with holes for the options
    arguments: Mapping[int, tuple[Sequence[str], Sequence[str]]] = field(default_factory=dict)  # off, on
    function: str = ""  # called in place of a command


@dataclass(frozen=True, eq=False)
class Analysis:
    data: Dataset
    version: str | None  # the newest one with a successful run, which the views are about
    space: Space  # as that version has it
    listed: Codes | None  # every configuration, if they are few
    views: Sequence[View]
    changes: Mapping[str, Changes]  # by metric; empty without two versions
    alike: Mapping[str, Workloads]  # by metric, where three workloads or more show changes
    failures: Sequence[FailureGroup]  # the most runs first
    noise: Mapping[str, RunVariation]  # by metric, where runs were repeated
    commands: Mapping[str | None, Commands]  # by workload; empty for a table
    study: Study | None
    details: Details
    seed: int
    is_suite: bool  # the rows are separate benchmarks, so none is a better choice than another
    notes: tuple[str, ...] = ()
    functions: Functions | None = None  # what the study's profiles show, if it has any
    cut_short: tuple[str, ...] = ()  # what the deadline left undone; `notes` has it too

    @property
    def metrics(self) -> list[Metric]:
        """Those that have a view."""
        return list(dict.fromkeys(view.metric for view in self.views))

    @property
    def workloads(self) -> list[str | None]:
        return list(dict.fromkeys(view.workload for view in self.views))

    @property
    def has_versions(self) -> bool:
        """Whether two or more have runs. A metric then lacks `changes` only if the deadline came first."""
        return len(np.unique(self.data.version)) > 1

    def metric_index(self, metric: Metric) -> int:
        """The page's selectors and scripts know a metric and a workload by its position in the data."""
        return self.data.metrics.index(metric)

    def workload_index(self, workload: str | None) -> int:
        return 0 if workload is None else self.data.workload_index(workload)

    @property
    def assumed_defaults(self) -> tuple[str, ...]:
        """The options whose default is only their first value."""
        options = self.space.options
        return tuple(o.name for o in options if not (o.default_stated or o.mandatory or len(o.values) == 1))

    def to_json(self) -> Json:
        return {
            "version": self.version,
            "views": [self._view_to_json(view) for view in self.views],
            "changes": {metric: changes.to_json() for metric, changes in self.changes.items()},
            "profiles": self.functions.to_json() if self.functions else [],
            "cut_short": list(self.cut_short),
        }

    def _view_to_json(self, view: View) -> Json:
        def measured(codes: Codes, value: float) -> Json:
            return {"configuration": dict(self.space.decode(codes)[0]), "measured": float(value)}

        ranking, baseline, learned = view.ranking, view.baseline, view.learned
        return {
            "metric": view.metric.name,
            "unit": view.metric.unit,
            "workload": view.workload,
            "configurations": len(ranking),
            "best": measured(ranking.codes[:1], ranking.mean[0]) if len(ranking) else None,
            "default": measured(*baseline[1:]) if baseline and baseline.is_default else None,
            "error": learned.error.value if learned else None,
            "baseline_error": learned.baseline_error.value if learned else None,
            "options": [effect.to_json() for effect in learned.effects] if learned else [],
            "terms": learned.explanation.to_json()["terms"] if learned else [],
            "trend": view.trend and view.trend.to_json(),
            "term_ranks": [term.to_json(self.data.space) for term in view.ranked_terms],
        }
