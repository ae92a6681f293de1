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
from perfluence.learning.examples import Examples, Failures, penalised_timeouts
from perfluence.learning.explanation import explanation_of
from perfluence.learning.growth.sizes import Size
from perfluence.learning.learners.auto import Blend
from perfluence.learning.learners.short import MOST_TERMS
from perfluence.learning.model import Model, fit, one_thread
from perfluence.learning.optimum import optimise
from perfluence.learning.validation import ENOUGH_HELD_OUT
from perfluence.reporting.analysis.advice import fewest_changes
from perfluence.reporting.analysis.curves import curves_of
from perfluence.reporting.analysis.option_effects import option_effects
from perfluence.reporting.analysis.result import Cut, LearnedView, Predicted, Ranking, Reference
from perfluence.reporting.analysis.stand_in import StandIn
from perfluence.spaces import solve
from perfluence.spaces.rows import distinct, find_rows

# A random sample of this many says nearly as much as all of a large table, in seconds.
MOST_LEARNED = 1000
# Among many views, those without a full model get few terms and few held-out rows, which takes a fifth of the time.
_MANY_VIEWS, _FEW_TERMS, _FEW_HELD_OUT = 12, 4, 18
# Under a deadline, a first model comes from this many configurations if there are over twice as many.
_FIRST_LEARNED = 100
# Of the time left, for the search for configurations that are worth measuring.
_SEARCH_SHARE = 0.7
_MOST_PROMISING = 3
# A configuration is worth measuring if it is predicted to beat the best measured one by this share,
# and by this part of the model's error.
_LEAST_GAIN, _PART_OF_ERROR = 0.01, 0.25


@dataclass(frozen=True, eq=False)
class ViewContext:
    """What all views of one analysis share."""

    default: Codes | None  # one row; None if the space has no default worth comparing with
    listed: Codes | None
    views: int  # how many there are
    seed: int
    # What a workload's model may borrow from.
    others: Callable[[str | None], Iterable[OtherRuns]] | None = None


@dataclass(frozen=True, eq=False)
class Learning:
    data: Dataset
    cells: Cells
    metric: Metric
    ranking: Ranking
    baseline: Reference | None
    context: ViewContext

    def best(self, in_full: bool, share: float) -> tuple[LearnedView | None, Cut | None]:
        learned, cut = self._learned(in_full, share)
        return learned and self._described(learned), cut

    def _learned(self, in_full: bool, share: float) -> tuple[LearnedView | None, Cut | None]:
        """Each step is kept only if it is finished and tested, so a late one falls back on the one before."""
        is_brief = not in_full and self.context.views > _MANY_VIEWS
        if is_over():
            return None, Cut.MODEL
        data, short = self._at_most(MOST_LEARNED), None
        examples = Examples.of(data, self.metric.name)
        if math.isfinite(seconds_left()) and len(examples) > 2 * _FIRST_LEARNED:
            short = self._short(Examples.of(self._at_most(_FIRST_LEARNED), self.metric.name), is_brief)
        if (whole := self._short(examples, is_brief)) is None:
            return short, Cut.CONFIGURATIONS if short else Cut.MODEL
        if not in_full:
            return whole, None
        with within(share * seconds_left()):
            if (model := unless_late(lambda: self._full(data, examples))) is None:
                return whole, Cut.FULL_MODEL
            learned = self._with(whole, model)
        own = model.borrower.own if model.borrower else model.predictor
        hurried = isinstance(own, Blend) and own.hurried
        return learned, Cut.SEARCH if learned.unfinished else Cut.RIVALS if hurried else None

    def _full(self, data: Dataset, examples: Examples) -> Model:
        offer, seed = self.context.others, self.context.seed
        others = offer(next(iter(data.workloads), None)) if offer else ()
        model = fit(data, metric=self.metric.name, seed=seed, examples=examples, size=Size(), others=others)
        model.predict(examples.codes[:1])  # learns the growth, while the deadline may still end that
        return model

    def _at_most(self, count: int) -> Dataset:
        with_value = np.flatnonzero(self.cells.count > 0)
        if len(with_value) <= count:
            return self.data
        left_out = np.random.default_rng(self.context.seed).permutation(with_value)[count:]
        return self.data.take(~np.isin(self.cells.cell_of_row, left_out))

    def _short(self, examples: Examples, is_brief: bool) -> LearnedView | None:
        terms, enough = (_FEW_TERMS, _FEW_HELD_OUT) if is_brief else (MOST_TERMS, ENOUGH_HELD_OUT)
        with one_thread():
            explanation = unless_late(
                lambda: explanation_of(examples, None, terms, self.context.seed, enough)
            )
        if explanation is None:
            return None
        penalised = penalised_timeouts(self.data, self.metric).any()
        return LearnedView(
            explanation,
            examples,
            extremes=(float(np.nanmin(self.cells.mean)), float(np.nanmax(self.cells.mean))),
            timeouts=bool(self.cells.timeouts.any()),
            timeout_penalty=self.data.timeout_penalty if penalised else None,
        )

    def _with(self, short: LearnedView, model: Model) -> LearnedView:
        ranking, listed = self.ranking, self.context.listed
        found, finished = ranking.codes[:0], True
        all_measured = listed is not None and (find_rows(listed, self.cells.codes) >= 0).all()
        # Beyond MOST_LEARNED, the model has seen less than the ranking has.
        if len(ranking) and not all_measured and (self.cells.count > 0).sum() <= MOST_LEARNED:
            with within(_SEARCH_SHARE * seconds_left()):
                found, finished = unless_late(lambda: _search(model)) or (found, False)
        full = replace(short, explanation=model.explanation, model=model, unfinished=not finished)
        # Of a table with too large a space, only its own rows are listed.
        if listed is None or (model.space.inferred and solve.list_all(model.space, len(listed)) is None):
            with one_thread():
                stand_in = StandIn.of(model, np.vstack([found, ranking.codes[:1]]), self.context.seed)
            full = replace(full, stand_in=stand_in)
        else:
            full = replace(full, everywhere=model.predict(listed))
        if not len(ranking):
            return full
        if len(found):  # the search also changes what makes no difference
            found = distinct(
                np.vstack(
                    [
                        fewest_changes(
                            row[None], ranking.codes[:1], model.examples, model.failures, full.predict
                        )
                        for row in found
                    ]
                )
            )
        expected, *others = full.predict(np.vstack([ranking.codes[:1], found])).predicted
        gains = model.metric.sign * (ranking.mean[0] - np.array(others))
        least = max(_LEAST_GAIN, _PART_OF_ERROR * model.error.value / 100) * abs(ranking.mean[0])
        found = found[(gains > least) & (find_rows(found, self.cells.codes) < 0)]
        promising = Predicted(found, full.predict(found)) if len(found) else None
        return replace(full, expected_of_best=float(expected), promising=promising)

    def _described(self, learned: LearnedView) -> LearnedView:
        """With what its predictions say about each option."""
        ranking, baseline, default, examples = (
            self.ranking,
            self.baseline,
            self.context.default,
            learned.examples,
        )
        failures = learned.model.failures if learned.model else Failures.of(self.data)
        effects = option_effects(
            examples, failures, self.cells.codes, learned.predict, default, self.context.listed
        )
        anchors = {"the best": ranking.codes[:1]} if len(ranking) else {}
        if baseline and (baseline.codes != ranking.codes[:1]).any():
            anchors[f"the {baseline.name}"] = baseline.codes
        named = tuple(name for effect in effects for name in effect.options)
        curves = tuple(curves_of(examples.space, ranking, anchors, learned.predict, named))
        advice = None
        if default is not None and len(ranking) and learned.beats_guessing:
            unclear = {name for effect in effects if not effect.is_clear for name in effect.options}
            advice = fewest_changes(ranking.codes[:1], default, examples, failures, learned.predict, unclear)
        return replace(learned, effects=effects, curves=curves, advice=advice)


def _search(model: Model) -> tuple[Codes, bool]:
    """The configurations with the best predictions, and whether the search was finished."""
    try:
        search = optimise(model, k=_MOST_PROMISING)
    except InputError:
        return model.examples.codes[:0], True  # the rules allow nothing that is likely to run
    return model.space.encode(one.configuration for one in search.found), search.finished
