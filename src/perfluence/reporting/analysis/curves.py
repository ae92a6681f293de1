"""What a model predicts along each numeric option, or group of switches that stand for numbers."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from perfluence.core.types import Codes, Floats
from perfluence.learning.model import Prediction
from perfluence.pages.style import thinned
from perfluence.reporting.analysis.probes import factor_name
from perfluence.reporting.analysis.result import Curve, Ranking
from perfluence.spaces.factors import Factor, find_factors
from perfluence.spaces.option import Option
from perfluence.spaces.space import Space
from perfluence.spaces.units import unit_of

_MOST_CURVES = 12
_MOST_STEPS = 60


def curves_of(
    space: Space,
    ranking: Ranking,
    anchors: Mapping[str, Codes],
    predict: Callable[[Codes], Prediction],
    first: tuple[str, ...],
) -> Iterator[Curve]:
    """Each line starts from one of the `anchors`. The options in `first` come first, in that order."""
    factors = [f for f in find_factors(space, ranking.codes) if f.ordered]
    factors.sort(key=lambda f: min(first.index(name) if name in first else len(first) for name in f.options))
    planned = []
    for factor in factors[:_MOST_CURVES]:
        measured = _numbers(space, factor, ranking.codes)
        has_it = np.isfinite(measured)
        if len(np.unique(measured[has_it])) < 2:
            continue
        starts = {name: row for name, row in anchors.items() if np.isfinite(_numbers(space, factor, row)[0])}
        starts = starts or {"the best that has it": ranking.codes[has_it][:1]}
        paths = {name: codes for name, row in starts.items() if len(codes := _along(space, factor, row))}
        if any(len(codes) > 1 for codes in paths.values()):
            planned.append((factor, paths, (measured[has_it], ranking.mean[has_it])))
    rows = [codes for _, paths, _ in planned for codes in paths.values()]
    if not rows:
        return
    # One prediction for all lines, since each call has a cost for every option.
    ends = np.cumsum(list(map(len, rows)))[:-1]
    predictions = map(Prediction, *(np.split(column, ends) for column in predict(np.vstack(rows))))
    for factor, paths, dots in planned:
        lines = {name: (_numbers(space, factor, codes), next(predictions)) for name, codes in paths.items()}
        yield Curve(_name(space, factor), lines, dots)


def _name(space: Space, factor: Factor) -> str:
    name, unit = factor_name(space, factor), _unit(space[factor.options[0]])
    return f"{name} ({unit})" if unit else name


def _numbers(space: Space, factor: Factor, codes: Codes) -> Floats:
    """NaN where the option is inactive or has a special value, or no switch of the group is on."""
    option = space[factor.options[0]]
    per = (option.dimension and option.dimension.per(_unit(option))) or 1
    amounts = (None if value in option.special else option.amount(value) for value in option.values)
    numbers = factor.numbers or [np.nan if amount is None else float(amount / per) for amount in amounts]
    return np.array([np.nan, *numbers], float)[factor.levels(codes)]


def _unit(option: Option) -> str:
    """The one that most of its values are written in."""
    units = Counter(unit for unit in map(unit_of, option.values if option.dimension else ()) if unit)
    return max(units, key=units.__getitem__, default="").strip()


def _along(space: Space, factor: Factor, row: Codes) -> Codes:
    """The valid configurations that differ from `row` in this factor, and in what that makes active."""
    count = factor.size - 1
    levels = 1 + thinned(count, count if factor.numbers else _MOST_STEPS)
    codes = np.tile(row, (len(levels), 1))
    for edited, level in zip(codes, levels, strict=True):
        factor.put(edited, level)
    codes = space.settled(codes)
    return codes[space.valid(codes) & np.isfinite(_numbers(space, factor, codes))]
