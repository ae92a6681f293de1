"""A learned model, and how to get one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from perfluence.core.deadline import unless_late
from perfluence.core.errors import InputError, listed, suggest
from perfluence.core.metric import Metric
from perfluence.core.types import Codes, Floats, Json
from perfluence.data.dataset import Dataset, Origin, OtherRuns
from perfluence.data.run import Status
from perfluence.learning.borrowing.borrower import MOST_OWN, Borrower, borrow
from perfluence.learning.borrowing.choice import other_runs, sources_among
from perfluence.learning.borrowing.source import Source
from perfluence.learning.borrowing.wording import borrowed_json
from perfluence.learning.examples import Examples, Failures, penalised_timeouts
from perfluence.learning.explanation import Explanation, explanation_by, explanation_of
from perfluence.learning.growth.scaling import Scaling
from perfluence.learning.growth.sizes import Size
from perfluence.learning.growth.wording import growth_json
from perfluence.learning.learners import LEARNERS
from perfluence.learning.learners.influence import Formula
from perfluence.learning.learners.protocol import Predictor, RawPrediction, Setting, Settings, read_settings
from perfluence.learning.learners.short import MOST_TERMS
from perfluence.learning.threads import one_thread as one_thread
from perfluence.learning.validation import (
    Accuracy,
    HeldOut,
    baseline,
    interval_reach,
    percentage_errors,
    train,
)
from perfluence.spaces.option import Kind
from perfluence.spaces.rows import recoded
from perfluence.spaces.space import Space

# Every learner takes these besides its own.
_COMMON_SETTINGS = (
    Setting("timeouts", str, choices=("omit", "double")),
    Setting("terms", int, 0, 100),
    Setting("effects", str, choices=("relative", "absolute")),
)
_SCALE_OF_EFFECTS = {"relative": "log", "absolute": "linear"}
# The other learners are asked for by name because of what they are, which borrowing would change.
BORROWING_LEARNERS = ("auto", "gp")
# Rows times options predicted at once, which bounds the memory of their features.
_BLOCK_CELLS = 500_000
# Even an exact model's interval is as wide as rounding, as a share of the value.
_ROUNDING = 1e-9
# With fewer configurations, even the error is a rough guess.
_FEW = 10


class Prediction(NamedTuple):
    predicted: Floats
    low: Floats  # 90 % interval
    high: Floats


@dataclass(frozen=True, eq=False)
class Model:
    """Predicts one metric for one version and workload."""

    data: Dataset  # every metric and workload of that version, for `sibling`
    workload: str | None
    examples: Examples
    learner: str
    settings: Settings
    seed: int
    predictor: Predictor
    reach: float  # an interval is this many of the predictor's spreads to each side
    held_out: HeldOut
    explanation: Explanation
    scaling: Scaling | None = None  # None: the predictor alone answers beyond the measured values
    offered: tuple[Origin, ...] = ()  # the sources that were tried, whether or not it borrows from them
    _siblings: dict[tuple[str, str | None], "Model"] = field(default_factory=dict, init=False)

    def __repr__(self) -> str:
        size = f"{len(self.examples):,} configurations"
        return f"<Model of {self.metric.name}: {self.learner}, {size}, error {self.error.value:.3g} %>"

    @property
    def space(self) -> Space:
        return self.examples.space

    @property
    def metric(self) -> Metric:
        return self.examples.metric

    @property
    def error(self) -> Accuracy:
        return Accuracy.of(*self.held_out)

    @property
    def borrower(self) -> Borrower | None:
        return self.predictor if isinstance(self.predictor, Borrower) else None

    @property
    def sources(self) -> tuple[Source, ...]:
        """Those that it borrows from."""
        return self.borrower.transfer.trend.sources if self.borrower else ()

    @cached_property
    def covered(self) -> Codes:
        """The configurations that it has measurements of, its own or borrowed."""
        return self.borrower.covered(self.space) if self.borrower else self.examples.codes

    @cached_property
    def baseline_error(self) -> Accuracy:
        """That of always guessing the median."""
        return baseline(self.examples, self.seed, len(self.held_out.measured))

    @cached_property
    def failures(self) -> Failures:
        return Failures.of(self.data.select(workload=self.workload))

    @property
    def notes(self) -> tuple[str, ...]:
        """What was left out or assumed, and reasons for doubt."""
        return tuple(_caveats(self))

    def predict(self, codes: Codes, space: Space | None = None) -> Prediction:
        """`space` is that of `codes`, if it gives numeric options more values than ours."""
        if not len(codes):
            return Prediction(np.zeros(0), np.zeros(0), np.zeros(0))
        space = space or self.space
        inside = partial(self._predict_inside, space)
        if self.scaling is None:
            return inside(codes)
        return Prediction(
            *self.scaling.predict(inside, space, codes, recoded(self.covered, self.space, space))
        )

    def _predict_inside(self, space: Space, codes: Codes) -> Prediction:
        """What the predictor says, which holds within the measured values."""
        examples = self.examples
        value, spread = estimate_with(self.predictor, space, codes)
        linked = examples.link(value)
        reach = self.reach * spread + _ROUNDING * (1.0 if examples.positive else np.abs(value))
        low = np.maximum(examples.unlink(linked - reach), examples.floor)
        high = examples.unlink(linked + reach)
        return Prediction(value, np.minimum(low, value), np.maximum(high, value))

    def sibling(self, metric: str | None = None, workload: str | None = None) -> "Model":
        """The model of another metric or workload, learned in the same way from the same runs."""
        key = (metric or self.metric.name, workload or self.workload)
        if key == (self.metric.name, self.workload):
            return self
        if key not in self._siblings:
            self._siblings[key] = fit(
                self.data,
                metric=key[0],
                workload=key[1],
                learner=self.learner,
                settings=self.settings,
                seed=self.seed,
                size=self.scaling.size if self.scaling else None,
                others=self._others_for(key[1]),
            )
        return self._siblings[key]

    def _others_for(self, workload: str | None) -> Iterator[OtherRuns]:
        """A sibling borrows if this model does, from what its file holds."""
        if self.borrower is not None:
            outside = (each for each in self.sources if each.origin != Origin(workload=each.origin.workload))
            yield from (OtherRuns(each.origin, each.data) for each in outside if each.data is not None)
            yield from other_runs(self.data, None, workload)

    @cached_property
    def over_sizes(self) -> "Model":
        """The model of all workloads at once, with their size as an option."""
        assert self.scaling is not None
        data, name = self.scaling.size.as_option(self.data), self.metric.name
        model = fit(data, metric=name, learner=self.learner, settings=self.settings, seed=self.seed)
        return replace(
            model,
            scaling=Scaling(data, None, model.examples, Size(self.scaling.size.name), self.scaling.growths),
        )

    def to_json(self) -> Json:
        error = self.error
        return {
            "learner": self.learner,
            "metric": self.metric.name,
            "unit": self.metric.unit,
            "version": self.data.versions[0] if self.data.versions else None,
            "workload": self.workload,
            "configurations": len(self.examples),
            "error": error.value,
            "error_low": error.low,
            "error_high": error.high,
            "baseline_error": self.baseline_error.value,
            **self.explanation.to_json(),
            "growth": growth_json(self.scaling),
            **borrowed_json(self.borrower),
        }


def estimate_with(predictor: Predictor, space: Space, codes: Codes) -> RawPrediction:
    size = _BLOCK_CELLS // (1 + codes.shape[1]) + 1
    with one_thread():
        blocks = [predictor.predict(space, codes[at : at + size]) for at in range(0, len(codes), size)]
    return RawPrediction(*(np.concatenate(columns) for columns in zip(*blocks, strict=True)))


def checked_settings(learner: str, settings: Settings | None) -> Settings:
    return read_settings((*_COMMON_SETTINGS, *LEARNERS[learner].settings), settings or {}, learner)


def _with_timeout_rule(data: Dataset, settings: Settings) -> Dataset:
    if "timeouts" not in settings:
        return data
    if settings["timeouts"] == "omit":
        return replace(data, timeout_penalty=None)
    if (data.status == Status.TIMEOUT).any() and (not data.timeout_limit or data.metric().higher_is_better):
        raise InputError(
            f"a timeout cannot count as twice the limit: no limit is known for {data.metric().name}",
            where=data.source,
            remedy="Give --timeout-limit, for a metric where lower is better.",
        )
    return replace(data, timeout_penalty=2.0)


def fit(
    data: Dataset,
    *,
    metric: str | None = None,
    workload: str | None = None,
    learner: str = "auto",
    settings: Settings | None = None,
    seed: int = 0,
    examples: Examples | None = None,
    size: Size | None = None,
    others: Iterable[OtherRuns] = (),
) -> Model:
    """Learn from data of one version, and of one workload unless `workload` names it.

    `examples` are those of the data, if they were explained already: that search is then not repeated.
    With `size`, the model also learns growth, and its intervals widen beyond the measured values.
    It borrows from `others` as far as the data bears them out, if the learner is one of BORROWING_LEARNERS.
    """
    checked = checked_settings(learner, settings)
    own = LEARNERS[learner].own(checked)
    data = _with_timeout_rule(data, checked)
    examples = examples or Examples.of(data.select(workload=workload), metric)
    if len(data.versions) > 1:
        data = data.select(version=data.versions[int(data.version.max())])
    if workload is None and data.workloads:
        workload = data.workloads[int(data.workload[0])]
    scale = _SCALE_OF_EFFECTS.get(checked.get("effects", ""), own.get("scale"))
    with one_thread():
        trained, sources = train(LEARNERS[learner], examples, own, seed), []
        if learner in BORROWING_LEARNERS and len(examples) <= MOST_OWN:
            if "timeouts" in checked:
                others = (
                    OtherRuns(o, replace(runs, timeout_penalty=data.timeout_penalty)) for o, runs in others
                )
            sources = sources_among(others, examples)
        if sources:
            trained = unless_late(partial(borrow, trained, examples, sources, seed)) or trained
        predictor, rows, estimate = trained
        # If the final model fits these rows worse than the folds predicted them, its own error is reported.
        measured = examples.values[rows]
        own_fit = predictor.predict(examples.space, examples.codes[rows]).value
        guesses = max(estimate.value, own_fit, key=lambda each: percentage_errors(measured, each).mean())
        held_out = HeldOut(measured, guesses)
        explanation = None
        if isinstance(predictor, Formula) and scale != "log" and "terms" not in checked:
            explanation = explanation_by(predictor.model, examples, held_out, seed)
        explanation = explanation or explanation_of(examples, scale, checked.get("terms", MOST_TERMS), seed)
    misses = np.abs(examples.link(measured) - examples.link(guesses)) / estimate.spread
    return Model(
        replace(data, notes=(), earlier=()),
        workload,
        examples,
        learner,
        checked,
        seed,
        predictor,
        interval_reach(misses),
        held_out,
        explanation,
        None if size is None else Scaling(data, workload, examples, size),
        tuple(source.origin for source in sources),
    )


def require_known_choices(model: Model, space: Space, where: str) -> None:
    """A table may bring new numbers to an inferred space, but of a new word the model knows nothing."""
    for own, other in zip(model.space.options, space.options, strict=True):
        if own.values != other.values and not own.kind is other.kind is Kind.NUMBER:
            new = next(value for value in other.values if not own.has_value(value))
            raise InputError(
                f"the model does not know the value '{new}' of {own.name}",
                where=where,
                remedy=suggest(str(new), map(str, own.values)),
            )


def _caveats(model: Model) -> Iterator[str]:
    data, examples, name = model.data.select(workload=model.workload), model.examples, model.metric.name
    penalised = penalised_timeouts(data, examples.metric)
    if penalised.any():
        penalty = f"{data.timeout_penalty:g} × the limit of {data.timeout_limit:g}"
        yield f"timed-out runs ({penalised.sum():,}) count as {penalty}"
    reasons = {
        "failed": data.status == Status.FAILED,
        "timed out": (data.status == Status.TIMEOUT) & ~penalised,
        f"lack {name}": (data.status == Status.OK) & ~np.isfinite(data.values[name]),
    }
    if counts := [f"{rows.sum():,} {reason}" for reason, rows in reasons.items() if rows.any()]:
        yield f"of {len(data):,} runs, {' and '.join(counts)}; the model leaves them out"
    if zeros := int((examples.values == 0).sum()):
        yield f"{name} is 0 in {zeros:,} configurations; errors there are shares of its mean size"
    if model.offered and not model.borrower:
        yield f"nothing is borrowed, since these runs show no gain from {listed(map(str, model.offered), 3)}"
    if len(examples) < _FEW:
        yield f"with only {len(examples)} configurations, the model and its error are rough"
    elif model.error.value >= model.baseline_error.value > 0:
        yield f"the model predicts {name} no better than its median: the options hardly matter, or runs are too few"
    asked = model.settings.get("scale") == "log" or model.settings.get("effects") == "relative"
    if asked and not examples.positive:
        yield f"{name} is not always above 0, so the scale is linear and effects are absolute"
