"""Blending a model of our own runs with one that follows the sources, by their errors on held-out runs of ours.

A source that has measured a held-out configuration makes it easier to predict than one that nobody has measured. So
each is predicted twice: with the sources as they are, and with sources that lack it too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from perfluence.core.deadline import unless_late
from perfluence.core.types import INACTIVE, Codes, Floats, Ints, Json
from perfluence.data.dataset import Origin
from perfluence.learning.borrowing.source import Source
from perfluence.learning.borrowing.transfer import Transfer
from perfluence.learning.borrowing.translation import carried
from perfluence.learning.domain import Domain
from perfluence.learning.examples import Examples
from perfluence.learning.learners.protocol import Predictor, RawPrediction, Trained
from perfluence.learning.validation import Accuracy, cross_validate, interval_reach, percentage_errors
from perfluence.spaces import solve
from perfluence.spaces.rows import distinct, find_rows, recoded
from perfluence.spaces.space import Space

# A model with more configurations of its own does not borrow: that would cost time and gain little.
MOST_OWN = 1000
# Turns an advantage in standard errors into a weight. Within that much of 0 or 1, the weight is rounded.
_DECISIVENESS, _ROUNDED = 1.5, 0.15
# Where less than this share of the variation would come from the sources, they are not borne out.
_LEAST_SHARE = 0.15
# So many configurations stand for those that the model will be asked about.
_TYPICAL = 400


class Mix(NamedTuple):
    """How the two models are blended for one kind of configuration."""

    weight: float  # of the one that borrows
    own_reach: float  # what makes each one's spreads the half-widths of its intervals
    borrowing_reach: float
    error: Accuracy

    def blend(self, examples: Examples, own: RawPrediction, borrowing: RawPrediction) -> RawPrediction:
        value, weight = _between(examples, own.value, borrowing.value, self.weight), self.weight
        spread = (1 - weight) * self.own_reach * own.spread + weight * self.borrowing_reach * borrowing.spread
        return RawPrediction(value, spread)


class Loan(NamedTuple):
    origin: Origin
    configurations: int
    share: float  # of the variation in the model's predictions


@dataclass(frozen=True, eq=False)
class Borrower:
    own: Predictor
    transfer: Transfer
    known: Mix  # for configurations that the sources have measured
    unknown: Mix
    share: float  # of the variation in its predictions, what comes from the sources
    error_alone: Accuracy  # of `own`

    def predict(self, space: Space, codes: Codes) -> RawPrediction:
        own, (borrowing, known) = self.own.predict(space, codes), self.transfer.predict(space, codes)
        blends = (mix.blend(self.transfer.examples, own, borrowing) for mix in (self.known, self.unknown))
        return RawPrediction(*np.where(known, *blends))

    def to_json(self) -> Json:
        """The rest is stored beside it, since the learner knows nothing of borrowing."""
        return self.own.to_json()

    def covered(self, space: Space) -> Codes:
        """The configurations that we or the sources have measured, as rows of `space`."""
        examples = self.transfer.examples
        ours = recoded(examples.codes, examples.space, space)
        theirs = (
            carried(each.examples.codes, each.examples.space, space, ours)
            for each in self.transfer.trend.sources
        )
        # An option that our version lacks stays without a value.
        return distinct(np.where((ours == INACTIVE).all(axis=0), INACTIVE, np.vstack([ours, *theirs])))

    @property
    def loans(self) -> list[Loan]:
        pairs = zip(self.transfer.trend.sources, self.transfer.trend.weights.tolist(), strict=True)
        return [Loan(source.origin, len(source.examples), weight * self.share) for source, weight in pairs]


def borrow(own: Trained, examples: Examples, sources: Sequence[Source], seed: int) -> Trained:
    """`own` as it is, if the examples do not bear the sources out."""
    transfer, (typical, untried) = Transfer.fit(examples, sources), _typical(examples, seed)
    share = transfer.borrowed_share(examples.space, typical)
    if share < _LEAST_SHARE:
        return own
    as_they_are, blind = _held_out(own, examples, sources, seed)
    known, estimate = _mix(examples, own, as_they_are)
    unknown, blind_estimate = _mix(examples, own, blind)
    # The error is that of what is left to predict, of which the sources have measured this share.
    is_known = transfer.trend.at(examples.space, untried).known.mean() if len(untried) else 0.0
    weight = is_known * known.weight + (1 - is_known) * unknown.weight
    if not known.weight and not unknown.weight:
        return own
    easy = np.arange(len(own.rows)) < round(is_known * len(own.rows))
    alone = Accuracy.of(examples.values[own.rows], own.estimate.value)
    borrower = Borrower(own.predictor, transfer, known, unknown, share * float(weight or known.weight), alone)
    return Trained(borrower, own.rows, RawPrediction(*np.where(easy, estimate, blind_estimate)))


def _typical(examples: Examples, seed: int) -> tuple[Codes, Codes]:
    """Some configurations of the space, and some of those that the examples lack, if it is known which are valid."""
    space, rng = examples.space, np.random.default_rng([seed, 2])
    if space.inferred:
        pool = unless_late(Domain(space, examples.codes, rng).listed)
    else:
        pool = unless_late(lambda: solve.even_pool(space, _TYPICAL, rng))
    pool = examples.codes[:0] if pool is None else rng.permutation(pool)[:_TYPICAL]
    untried = pool[find_rows(pool, examples.codes) < 0]
    return np.vstack([examples.codes[:_TYPICAL], untried]), untried


def _held_out(
    own: Trained, examples: Examples, sources: Sequence[Source], seed: int
) -> tuple[RawPrediction, RawPrediction]:
    """On the folds that `own` was judged by. The sources are chosen and weighed again in each."""
    space, blind = examples.space, []

    def estimate(kept: Ints, held: Ints) -> RawPrediction:
        transfer, codes = Transfer.fit(examples.take(kept), sources), examples.codes[held]
        found = transfer.predict(space, codes)[0]
        rest = tuple(filter(None, (source.without(space, codes) for source in transfer.trend.sources)))
        if rest == transfer.trend.sources:
            blind.append(found)
        elif len(rest) == len(transfer.trend.sources):
            blind.append(
                replace(transfer, trend=replace(transfer.trend, sources=rest)).predict(space, codes)[0]
            )
        else:
            blind.append(RawPrediction(*np.array(own.estimate)[:, np.isin(own.rows, held)]))
        return found

    as_they_are = cross_validate(len(examples), seed, estimate, enough=len(own.rows))[1]
    return as_they_are, RawPrediction(*np.hstack(blind))


def _mix(examples: Examples, own: Trained, borrowing: RawPrediction) -> tuple[Mix, RawPrediction]:
    """With the held-out estimates of the blend. Each row's weight is chosen by the other rows."""
    measured = examples.values[own.rows]
    gains = percentage_errors(measured, own.estimate.value) - percentage_errors(measured, borrowing.value)
    weights = np.array([_weight(np.delete(gains, row)) for row in range(len(gains))])
    value = _between(examples, own.estimate.value, borrowing.value, weights)

    def reach(guess: Floats, spread: Floats) -> float:
        return interval_reach(
            np.abs(examples.link(measured) - examples.link(guess)) / np.maximum(spread, 1e-300)
        )

    own_reach, borrowing_reach, weight = reach(*own.estimate), reach(*borrowing), _weight(gains)
    mix = Mix(weight, own_reach, borrowing_reach, Accuracy.of(measured, value))
    spread = np.maximum(mix.blend(examples, own.estimate, borrowing).spread, 1e-300)
    scale = reach(value, spread)
    mix = mix._replace(own_reach=scale * own_reach, borrowing_reach=scale * borrowing_reach)
    return mix, RawPrediction(value, np.maximum(scale * spread, 1e-300))


def _weight(gains: Floats) -> float:
    """About the chance that borrowing is the better of the two."""
    error = gains.std() / np.sqrt(max(len(gains) - 1, 1))
    weight = float(ndtr(_DECISIVENESS * gains.mean() / error)) if error else float(gains.mean() > 0)
    return weight if _ROUNDED < weight < 1 - _ROUNDED else float(round(weight))


def _between(examples: Examples, first: Floats, second: Floats, weight: float | Floats) -> Floats:
    return examples.unlink((1 - weight) * examples.link(first) + weight * examples.link(second))
