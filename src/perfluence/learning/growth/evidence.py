"""Which numeric options behave like the size of an input, where the user has named none."""

import numpy as np

from perfluence.core.types import Floats
from perfluence.learning.examples import LEAST_EXAMPLES, Examples
from perfluence.learning.growth.curves import Growth, numbers_of, with_a_size
from perfluence.learning.growth.laws import FREE, LAWS
from perfluence.learning.growth.posterior import Posterior
from perfluence.regression.gaussian_process.features import Features
from perfluence.spaces.option import Kind

_MOST_TRIED = 2
_MOST_SCREENED_ROWS, _RIDGE = 1000, 0.01
# Settings such as levels and threads stay below this. They need a power that stands out, in half of the rows.
_LARGE = 100
# An option that ends at 100 after this many values, or that starts at 0, is a quality or a percentage.
_FINE_SCALE = 20
_LEAST_SMALL_PROBABILITY, _LEAST_SMALL_SHARE, _MOST_SMALL_NOISE = 0.85, 0.45, 0.1
_LEAST_VALUES = 3  # for a law
# The factors by which the values must differ, and the cost must rise over them.
_LEAST_SPAN, _LEAST_RISE, _LEAST_SMALL_RISE = 1.5, 1.2, 2.0
# With two values or no named law, only a cost that rises this steeply suggests a size.
_STEEP = 0.6
_MOST_DOUBT = 0.01


def find_growths(examples: Examples) -> tuple[Growth, ...]:
    rises = {name: rise for name, rise in _rises(examples).items() if rise > _least_rise(examples, name)}
    tried = (Growth.of(examples, name) for name in sorted(rises, key=lambda name: -rises[name])[:_MOST_TRIED])
    return tuple(filter(is_supported, tried))


def is_large(examples: Examples, name: str) -> bool:
    """Whether the option was measured at numbers that settings seldom have."""
    option, largest = examples.space[name], np.nanmax(numbers_of(examples.space, examples.codes, name))
    numbers = option.numbers[~option.is_special]
    is_percentage = np.nanmax(numbers) == _LARGE and (np.nanmin(numbers) == 0 or len(numbers) > _FINE_SCALE)
    return bool(largest >= _LARGE and not is_percentage)


def _least_rise(examples: Examples, name: str) -> float:
    return float(np.log(_LEAST_RISE if is_large(examples, name) else _LEAST_SMALL_RISE))


def _could_be_a_size(examples: Examples, name: str) -> bool:
    usable = with_a_size(examples, name)
    sizes = np.unique(numbers_of(usable.space, usable.codes, name))
    if len(usable) < LEAST_EXAMPLES or sizes[-1] < _LEAST_SPAN * sizes[0]:
        return False
    return bool(is_large(usable, name) or len(sizes) >= _LEAST_VALUES)


def _rises(examples: Examples) -> dict[str, float]:
    """A quick look by least squares: the log of the factor by which the cost rises over each option's values."""
    space, shuffled = (
        examples.space,
        np.random.default_rng(0).permutation(np.flatnonzero(examples.values > 0)),
    )
    examples = examples.take(shuffled[:_MOST_SCREENED_ROWS])
    names = [o.name for o in space.options if o.kind is Kind.NUMBER and _could_be_a_size(examples, o.name)]
    if not names:
        return {}
    numbers = np.column_stack([numbers_of(space, examples.codes, name) for name in names])
    logs = np.log(np.where(numbers > 0, numbers, np.nan))
    logs = (logs - np.nanmean(logs, axis=0)) / (np.nanmax(logs, axis=0) - np.nanmin(logs, axis=0))
    others = examples.codes.copy()
    others[:, list(map(space.index, names))] = 0
    design = np.hstack([np.nan_to_num(logs), np.isnan(logs), Features.of(space, others).matrix(others)])
    design -= design.mean(axis=0)
    ridge = design.T @ design + _RIDGE * np.eye(design.shape[1])
    rises = np.linalg.solve(ridge, design.T @ np.log(examples.values))
    return dict(zip(names, (-rises if examples.metric.higher_is_better else rises).tolist(), strict=False))


def is_supported(growth: Growth) -> bool:
    """Whether the cost clearly rises by some law in enough groups, and clearly falls in none."""
    large, rising = is_large(growth.examples, growth.name), 0.0
    for group, posterior in enumerate(growth.posteriors):
        sizes = np.unique(growth.sizes[growth.members[group]])
        exponent, error, overall = growth.exponent(group)
        rise = overall * np.log(sizes[-1] / sizes[0])
        if rise < -np.log(_LEAST_RISE) and exponent < -2 * error:
            return False
        if rise < _least_rise(growth.examples, growth.name) or posterior.laws[0] > _MOST_DOUBT:
            continue
        has_law = posterior.candidates[0] != FREE and len(sizes) >= _LEAST_VALUES
        if large:
            counts = has_law or min(exponent, overall) > _STEEP
        else:
            counts = (
                has_law and growth.variances.noise < _MOST_SMALL_NOISE**2 and _stands_out(posterior, sizes)
            )
        rising += counts * growth.members[group].mean()
    return bool(rising > 0 if large else rising >= _LEAST_SMALL_SHARE)


def _stands_out(posterior: Posterior, sizes: Floats) -> bool:
    # With a start-up cost to adjust, some law fits many a setting that counts 1, 2, 3.
    is_telling = posterior.purity > 0.5 or (np.diff(sizes) != 1).any()
    is_power = LAWS[posterior.candidates[0]].power > 0
    return bool(is_power and is_telling and posterior.laws.max() >= _LEAST_SMALL_PROBABILITY)
