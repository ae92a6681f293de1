"""What is learned for one view: all of it, or under a deadline the most that there is time for."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from perfluence.core.deadline import is_over, seconds_left, unless_late, within
from perfluence.core.errors import InputError
from perfluence.core.metric import Metric
from perfluence.core.types import Codes
from perfluence.data.dataset import Cells, Dataset, OtherRuns
from perfluence.learning.examples import Examples, penalised_timeouts
from perfluence.learning.explanation import Explanation, explanation_of
from perfluence.learning.learners.auto import Blend
from perfluence.learning.learners.short import MOST_TERMS
from perfluence.learning.model import Model, fit, one_thread
from perfluence.learning.optimum import optimise
from perfluence.reporting.analysis.curves import curves_of
from perfluence.reporting.analysis.result import Cut, LearnedView, Predicted, Ranking, Reference
from perfluence.spaces.rows import find_rows

# A random sample of this many says nearly as much as all of a large table, in seconds.
MOST_LEARNED = 1000
# Among many views, those without a full model get few terms, which takes a third of the time.
_MANY_VIEWS, _FEW_TERMS = 12, 4
# Under a deadline, a first model comes from this many configurations if there are over twice as many.
_FIRST_LEARNED = 100
# Of the time left, for the search for configurations that are worth measuring.
_SEARCH_SHARE = 0.7
_MOST_PROMISING = 3
# A configuration is worth measuring if it is predicted to beat the best measured one by this share.
_LEAST_GAIN = 0.01


@dataclass(frozen=True, eq=False)
class ViewContext:
    """What all views of one analysis share."""

    default: Codes | None  # one row; None if the space has no default worth comparing with
    listed: Codes | None
    views: int  # how many there are
    seed: int
    others: Callable[[str | None], Iterable[OtherRuns]]  # what a workload's model may borrow from


@dataclass(frozen=True, eq=False)
class Learning:
    data: Dataset
    cells: Cells
    metric: Metric
    ranking: Ranking
    baseline: Reference | None
    context: ViewContext

    def best(self, in_full: bool, share: float) -> tuple[LearnedView | None, Cut | None]:
        """Each step is kept only if it is finished and tested, so a late one falls back on the one before."""
        terms = MOST_TERMS if in_full or self.context.views <= _MANY_VIEWS else _FEW_TERMS
        if is_over():
            return None, Cut.MODEL
        data, short = self._at_most(MOST_LEARNED), None
        examples = Examples.of(data, self.metric.name)
        if math.isfinite(seconds_left()):
            if len(examples) > 2 * _FIRST_LEARNED:
                short = self._short(Examples.of(self._at_most(_FIRST_LEARNED), self.metric.name), terms)
            if (whole := self._short(examples, terms)) is None:
                return short, Cut.CONFIGURATIONS if short else Cut.MODEL
            short = whole
        learner, settings = ("auto", {}) if in_full else ("short", {"terms": terms})
        with within(share * seconds_left()):
            model = unless_late(
                lambda: fit(
                    data,
                    metric=self.metric.name,
                    learner=learner,
                    settings=settings,
                    seed=self.context.seed,
                    examples=examples,
                    others=self.context.others(next(iter(data.workloads), None)),
                )
            )
            if model is None:
                return short, Cut.FULL_MODEL
            learned = self._with(model)
        own = model.borrower.own if model.borrower else model.predictor
        hurried = isinstance(own, Blend) and own.hurried
        return learned, Cut.SEARCH if learned.unfinished else Cut.RIVALS if hurried else None

    def _at_most(self, count: int) -> Dataset:
        with_value = np.flatnonzero(self.cells.count > 0)
        if len(with_value) <= count:
            return self.data
        left_out = np.random.default_rng(self.context.seed).permutation(with_value)[count:]
        return self.data.take(~np.isin(self.cells.cell_of_row, left_out))

    def _short(self, examples: Examples, terms: int) -> LearnedView | None:
        with one_thread():
            explanation = unless_late(lambda: explanation_of(examples, None, terms, self.context.seed))
        return None if explanation is None else self._explained(explanation, len(examples))

    def _explained(self, explanation: Explanation, configurations: int) -> LearnedView:
        penalised = penalised_timeouts(self.data, self.metric).any()
        return LearnedView(
            explanation,
            configurations,
            extremes=(float(np.nanmin(self.cells.mean)), float(np.nanmax(self.cells.mean))),
            timeouts=bool(self.cells.timeouts.any()),
            timeout_penalty=self.data.timeout_penalty if penalised else None,
        )

    def _with(self, model: Model) -> LearnedView:
        ranking, baseline, listed = self.ranking, self.baseline, self.context.listed
        anchors = {"the best": ranking.codes[:1]} if len(ranking) else {}
        if baseline and (baseline.codes != ranking.codes[:1]).any():
            anchors[f"the {baseline.name}"] = baseline.codes
        named = tuple(name for term in model.explanation.terms for name in term.condition.options)
        curves = tuple(curves_of(model.space, ranking, anchors, model.predict, named))
        short = replace(self._explained(model.explanation, len(model.examples)), curves=curves)
        if model.learner == "short":
            return short
        full = replace(
            short,
            model=model,
            expected_of_best=float(model.predict(ranking.codes[:1]).predicted[0]) if len(ranking) else None,
            everywhere=None if listed is None else model.predict(listed),
        )
        all_measured = listed is not None and (find_rows(listed, self.cells.codes) >= 0).all()
        # Beyond MOST_LEARNED, the model has seen less than the ranking has.
        if not len(ranking) or all_measured or (self.cells.count > 0).sum() > MOST_LEARNED:
            return full
        with within(_SEARCH_SHARE * seconds_left()):
            promising, finished = unless_late(lambda: self._promising(model)) or (None, False)
        return replace(full, promising=promising, unfinished=not finished)

    def _promising(self, model: Model) -> tuple[Predicted | None, bool]:
        """With whether the search was finished."""
        try:
            search = optimise(model, k=_MOST_PROMISING)
        except InputError:
            return None, True  # the rules allow nothing that is likely to run
        codes, best = model.space.encode(one.configuration for one in search.found), self.ranking.mean[0]
        gain = model.metric.sign * (best - model.predict(codes).predicted)
        codes = codes[(gain > _LEAST_GAIN * abs(best)) & (find_rows(codes, self.cells.codes) < 0)]
        return Predicted(codes, model.predict(codes)) if len(codes) else None, search.finished
