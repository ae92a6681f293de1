"""Formulas that reproduce noise-free values, as effects under conditions."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from perfluence.core.types import INACTIVE, Codes, Floats
from perfluence.regression.conditions.fit import Effect, EffectFit
from perfluence.regression.conditions.main_effects import find_main_effects
from perfluence.regression.forward_selection import InfluenceModel, Product, Rules, fit_terms, learn_influence
from perfluence.spaces.condition import Condition
from perfluence.spaces.space import Space

# An error below this, in per cent, is rounding.
EXACT = 1e-6
_MOST_EFFECTS = 40
_ROWS_SEARCHED = 300


def find_exact(space: Space, codes: Codes, y: Floats) -> EffectFit | None:
    """A sum of terms that leaves nothing over, with rows to spare, if one is found."""
    plain = find_main_effects(space, codes, y, _MOST_EFFECTS)
    if plain is not None and np.abs(plain.predict(codes) - y).max() <= EXACT / 100 * np.ptp(y):
        return plain
    lift = float(np.ptp(y) - y.min())  # percentage errors need values well above zero
    rows = np.random.default_rng(0).permutation(len(y))[:_ROWS_SEARCHED]
    rules = Rules(0, 0, min(_MOST_EFFECTS, len(y) - 2), max_order=3, functions=False)
    found = learn_influence(space, codes[rows], y[rows] + lift, rules)
    if len(found.terms) > 1 + len(y) // 2:
        return None
    if found.error > EXACT or fit_terms(space, codes, y + lift, found.terms).error > EXACT:
        return None
    return as_effects(fit_terms(space, codes, y, found.terms), space, codes)


def as_effects(model: InfluenceModel, space: Space, codes: Codes) -> EffectFit | None:
    """A formula that is taken as exact, with an effect for each value of a number. None if those are too many."""
    sizes: dict[Condition, float] = {}
    for term, coefficient in zip(model.terms[1:], model.coefficients[1:], strict=True):
        for condition, value in itertools.islice(_cases(term, space), _MOST_EFFECTS + 1):
            sizes[condition] = sizes.get(condition, 0.0) + coefficient * value
    if len(sizes) > _MOST_EFFECTS:
        return None
    rounding = EXACT / 100 * max(map(abs, sizes.values()), default=0.0)
    masks = {
        condition: condition.mask(space, codes) for condition, size in sizes.items() if abs(size) > rounding
    }
    parts = {
        condition: sizes[condition] ** 2 * float(mask.var())
        for condition, mask in masks.items()
        if mask.any()
    }
    total = sum(parts.values()) or 1.0
    effects = tuple(
        Effect(condition, sizes[condition], sizes[condition], sizes[condition], parts[condition] / total)
        for condition in sorted(parts, key=lambda condition: -parts[condition])
    )
    certain = np.zeros((len(effects) + 1, len(effects) + 1))
    weights, degrees_of_freedom = np.ones(len(codes)), len(codes) - len(model.terms)
    return EffectFit(space, model.coefficients[0], effects, 1.0, certain, weights, degrees_of_freedom)


def _cases(term: Product, space: Space) -> Iterator[tuple[Condition, float]]:
    """Each combination of values for which the term is not 0, with what it is there."""
    cases = []
    for name in dict.fromkeys(atom.option for atom in term.atoms):
        option = space[name]
        codes = np.full((len(option.values), len(space.options)), INACTIVE, np.int32)
        codes[:, space.index(name)] = np.arange(len(codes))
        column = Product(tuple(atom for atom in term.atoms if atom.option == name)).column(space, codes)
        cases.append([(name, option.values[code], float(column[code])) for code in np.flatnonzero(column)])
    for case in itertools.product(*cases):
        yield Condition.of({name: [value] for name, value, _ in case}), math.prod(size for *_, size in case)
