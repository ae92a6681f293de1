"""The sparse search for conditions that explain a response, corrected for the search itself."""

from dataclasses import dataclass

import numpy as np

from perfluence.core.types import INACTIVE, Bools, Codes, Floats
from perfluence.regression.conditions.cover import beats_chance, cover
from perfluence.regression.conditions.stepwise import LeastSquaresFit, StepwiseSearch
from perfluence.regression.conditions.vocabulary import Conjunction, Vocabulary, vocabulary_of
from perfluence.spaces.condition import Condition
from perfluence.spaces.space import Space
from perfluence.stats.estimates import MAD_TO_SIGMA, Estimate

# No unexplained row counts for more than this many standard deviations. Without stated noise it takes
# several rows to make an effect; with it, one row that is far enough out can.
_CLIP_ESTIMATED, _CLIP_STATED = 3.0, 6.0
_STATED_DEGREES_OF_FREEDOM = 20.0  # stated variances are trusted like this many residuals
_VARIANCE_FLOOR = 0.01  # times the median: a few equal runs do not make a row exact
_NARROW_ROWS = 8
_ROUNDS = 4  # of weighing rows and searching
_RIVAL_MARGIN = 4.0  # in squared z: a rival less far behind is at least a seventh as likely
_MAX_ALTERNATIVES = 4


@dataclass(frozen=True)
class Effect:
    """What is added to the response where the condition holds, with its 95 % interval."""

    condition: Condition
    estimate: float
    low: float
    high: float
    share: float  # of the response's variation; the shares of a fit sum to its `explained`
    alternatives: tuple[Condition, ...] = ()  # explanations that these rows cannot tell from `condition`
    error: float = 0.0  # standard error
    rows: int = 0  # how many meet the condition


@dataclass(frozen=True, eq=False)
class EffectFit:
    space: Space
    intercept: float
    effects: tuple[Effect, ...]  # the largest share first
    explained: float  # of the squares around the mean, or around zero without an intercept
    covariance: Floats  # of the intercept (zeros if there is none) and the effects, in that order
    weights: Floats  # each row's inverse variance in the end: with lack of fit, and outliers weighed down
    degrees_of_freedom: float  # of the intervals

    def predict(self, codes: Codes) -> Floats:
        total = np.full(len(codes), self.intercept)
        for effect in self.effects:
            total += effect.estimate * effect.condition.mask(self.space, codes)
        return total


def find_effects(
    vocabulary: Vocabulary,
    y: Floats,
    variance: Floats | None = None,
    *,
    alpha: float = 0.05,
    max_order: int = 3,
    max_terms: int = 12,
    intercept: bool = True,
    alternatives: bool = True,
) -> EffectFit:
    """Fit finite `y` as a sum of few conditions; pure noise yields one with probability at most `alpha`.

    `variance` is each row's known noise, to which any further scatter is added. Use `intercept=False` for
    differences, where zero means no change: a shift everywhere is then an effect with an empty condition.
    Whoever only predicts can save the search for `alternatives`.
    """
    y = np.asarray(y, float)
    if not len(y):
        return EffectFit(vocabulary.space, 0.0, (), 0.0, np.zeros((1, 1)), y, 0.0)
    stated = _usable(variance)
    search = StepwiseSearch(
        vocabulary,
        y,
        intercept=intercept,
        alpha=alpha,
        max_order=max_order,
        prior_degrees_of_freedom=0.0 if stated is None else _STATED_DEGREES_OF_FREEDOM,
    )
    model = search.fit(())
    assert model is not None
    residuals = y - np.median(y) if intercept else y
    for attempt in range(_ROUNDS):
        before = sorted(model.terms)
        search.weigh(_weights(residuals, stated, len(model.coefficients), scatter=attempt > 0))
        model = search.improve(search.fit(model.terms) or search.fit(()) or model, max_terms)
        residuals = _without_narrow_terms(search, model)
        if sorted(model.terms) == before or len(before) == max_terms:
            break
    if model.terms:
        search.weigh(_weights(model.residuals, stated, len(model.coefficients), scatter=True))
        model = search.fit(model.terms) or model
    return _describe(search, model, alternatives)


def common_conditions(space: Space, codes: Codes, flagged: Bools, *, max_order: int = 3) -> list[Condition]:
    """Short conditions under which (nearly) all rows are flagged, the widest first.

    Flagged rows that share no more than chance would have them are left uncovered.
    """
    vocabulary = vocabulary_of(space, codes)
    terms: list[Conjunction] = []
    for term in cover(vocabulary, flagged, ~flagged, max_order=max_order):
        explains_all = len(term) <= 1 and np.array_equal(
            np.any([vocabulary.mask(each) for each in (*terms, term)], axis=0), flagged
        )
        is_telling = explains_all and _is_more_than_a_row(space, codes, vocabulary, term)
        if term and not is_telling and not beats_chance(vocabulary, term, flagged):
            break
        terms.append(term)
    return [vocabulary.condition(term) for term in terms]


def _is_more_than_a_row(space: Space, codes: Codes, vocabulary: Vocabulary, term: Conjunction) -> bool:
    """Some value sets almost any single row apart. That tells only if another row differs in nothing else."""
    mask = vocabulary.mask(term)
    if np.count_nonzero(mask) != 1:
        return True
    named = set(vocabulary.condition(term).options)
    rivals = (group.members for group in space.groups if group.high == 1 and named & set(group.members))
    own, columns = codes[mask], [space.index(name) for name in named.union(*rivals)]
    differs = (codes != own) & (codes != INACTIVE) & (own != INACTIVE)
    differs[:, columns] = False
    # Where most rows drew a number of their own, this one was never tried with the other options' other values.
    if differs.any() and 2 * len(np.unique(codes[:, columns], axis=0)) > len(codes) + 1:
        return False
    return bool((~differs.any(axis=1) & ~mask).any())


def _usable(variance: Floats | None) -> Floats | None:
    if variance is None:
        return None
    positive = variance[np.isfinite(variance) & (variance > 0)]
    if not len(positive):
        return None
    typical = float(np.median(positive))
    return np.where(np.isfinite(variance), np.maximum(variance, _VARIANCE_FLOOR * typical), typical)


def _without_narrow_terms(search: StepwiseSearch, model: LeastSquaresFit) -> Floats:
    """Residuals in which a few outliers cannot hide behind a term of their own."""
    design = search.design(model.terms)
    narrow = design.sum(axis=1) <= min(_NARROW_ROWS, len(search.y) / 4)
    return np.asarray(model.residuals + (model.coefficients * narrow) @ design)


def _weights(residuals: Floats, stated: Floats | None, columns: int, *, scatter: bool) -> Floats:
    rows = len(residuals)
    squares = residuals**2 * rows / max(rows - columns, 1)
    if stated is None:
        typical = MAD_TO_SIGMA**2 * float(np.median(squares))
        if typical <= 1e-16 * squares.max():  # most rows fit exactly
            misfits = squares[squares > 1e-16 * squares.max()]
            typical = float(np.median(misfits)) if len(misfits) else 1.0
        return 1 / np.maximum(typical, squares / _CLIP_ESTIMATED**2)
    if scatter:
        # The least extra variance with which half of the rows lie where normal noise would put them.
        stated = stated + max(0.0, float(np.median(MAD_TO_SIGMA**2 * squares - stated)))
    inflation = max(1.0, MAD_TO_SIGMA**2 * float(np.median(squares / stated)))
    return 1 / np.maximum(stated, squares / (inflation * _CLIP_STATED**2))


def _describe(search: StepwiseSearch, model: LeastSquaresFit, alternatives: bool) -> EffectFit:
    vocabulary, y, first = search.vocabulary, search.y, int(search.intercept)
    degrees_of_freedom = len(y) - len(model.coefficients) + search.prior_degrees_of_freedom
    scale = (model.rss + search.prior_degrees_of_freedom) / max(degrees_of_freedom, 1)
    if search.prior_degrees_of_freedom:  # the noise is no less than stated
        scale = max(scale, 1.0)
    covariance = np.zeros((len(model.terms) + 1,) * 2)
    covariance[1 - first :, 1 - first :] = scale * np.linalg.inv(model.gram)
    estimates, design = model.coefficients[first:], search.design(model.terms)[first:]
    total = float(((y - first * y.mean()) ** 2).sum())
    explained = max(0.0, 1 - float(model.residuals @ model.residuals) / total) if total else 0.0
    sizes = estimates**2 * (design.var(axis=1) if first else design.mean(axis=1))
    order = np.argsort(-sizes, kind="stable")

    def effect(at: int) -> Effect:
        term, error = model.terms[at], float(np.sqrt(covariance[at + 1, at + 1]))
        size = Estimate(float(estimates[at]), error, degrees_of_freedom)
        share, rows = explained * float(sizes[at] / sizes.sum()), int(design[at].sum())
        rivals = _alternatives(search, model, term) if alternatives else ()
        return Effect(vocabulary.condition(term), size.value, *size.bounds(), share, rivals, error, rows)

    places = np.concatenate([[0], order + 1])
    return EffectFit(
        space=vocabulary.space,
        intercept=float(model.coefficients[0]) if first else 0.0,
        effects=tuple(map(effect, order.tolist())),
        explained=explained,
        covariance=covariance[np.ix_(places, places)],
        weights=search.weights / max(scale, 1e-100),
        degrees_of_freedom=degrees_of_freedom,
    )


def _alternatives(search: StepwiseSearch, model: LeastSquaresFit, term: Conjunction) -> tuple[Condition, ...]:
    """Terms no longer than this one that fit about as well in its place, and mean something else."""
    vocabulary, others = search.vocabulary, [other for other in model.terms if other != term]
    rivals = list(vocabulary.with_aliases(term))
    without = search.fit(others)
    if term and without is not None:
        mask = vocabulary.mask(term)
        for rival in search.rank(without, near=term, count=_MAX_ALTERNATIVES + 1):
            if rival == term or len(rival) > len(term) or vocabulary.is_about_activity(rival):
                continue
            fit = search.fit([*others, rival])
            if fit is None or search.advantage(model, fit) >= _RIVAL_MARGIN:
                continue
            # Other rows but the very same fit: only another way to write the model.
            rewritten = search.fit([*model.terms, rival]) is None and (vocabulary.mask(rival) != mask).any()
            if not rewritten:
                rivals.append(rival)
    own = vocabulary.condition(term)
    conditions = dict.fromkeys(map(vocabulary.condition, rivals))
    return tuple(condition for condition in conditions if condition != own)[:_MAX_ALTERNATIVES]
