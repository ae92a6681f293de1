"""What a model predicts along each numeric option, or group of switches that stand for numbers."""

import re
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from perfluence.core.types import INACTIVE, Bools, Codes, Floats
from perfluence.learning.model import Prediction
from perfluence.pages.style import thinned
from perfluence.reporting.analysis.result import Curve, Ranking
from perfluence.spaces.factors import Factor, find_factors
from perfluence.spaces.option import Kind
from perfluence.spaces.space import Space

_MOST_CURVES = 12
_MOST_STEPS = 60
_NUMBER_AT_END = re.compile(r"_?[\d.]+\D*$")


def curves_of(
    space: Space,
    ranking: Ranking,
    anchors: Mapping[str, Codes],
    predict: Callable[[Codes], Prediction],
    first: tuple[str, ...],
) -> Iterator[Curve]:
    """Each line starts from one of the `anchors`. The options in `first` come first, in that order."""
    factors = [f for f in find_factors(space, ranking.codes) if f.numbers or _is_number(space, f)]
    factors.sort(key=lambda f: min(first.index(name) if name in first else len(first) for name in f.options))
    for factor in factors[:_MOST_CURVES]:
        columns = [space.index(name) for name in factor.options]
        measured = _numbers(space, factor, ranking.codes)
        has_it = np.isfinite(measured)
        if len(np.unique(measured[has_it])) < 2:
            continue
        starts = {name: row for name, row in anchors.items() if np.isfinite(_numbers(space, factor, row)[0])}
        lines = {}
        for name, row in (starts or {"the best that has it": ranking.codes[has_it][:1]}).items():
            codes = _along(space, factor, columns, row)
            if len(codes):
                lines[name] = (_numbers(space, factor, codes), predict(codes))
        if any(len(values) > 1 for values, _ in lines.values()):
            yield Curve(_name(space, factor), lines, (measured[has_it], ranking.mean[has_it]))


def _is_number(space: Space, factor: Factor) -> bool:
    return space[factor.options[0]].kind is Kind.NUMBER


def _name(space: Space, factor: Factor) -> str:
    if len(factor.options) == 1:
        return factor.options[0]
    return space[factor.options[0]].parent or _NUMBER_AT_END.sub("", factor.options[0])


def _numbers(space: Space, factor: Factor, codes: Codes) -> Floats:
    """NaN where the option is inactive, or no switch of the group is on."""
    own = codes[:, [space.index(name) for name in factor.options]]
    if not factor.numbers:
        return space[factor.options[0]].numbers[own[:, 0]]
    return np.where((own == 1).any(axis=1), np.array(factor.numbers)[(own == 1).argmax(axis=1)], np.nan)


def _along(space: Space, factor: Factor, columns: list[int], row: Codes) -> Codes:
    """The valid configurations that differ from `row` in this factor, and in what that makes active."""
    if factor.numbers:
        settings = np.eye(len(columns), dtype=np.int32)
    else:
        settings = thinned(len(space.options[columns[0]].values), _MOST_STEPS)[:, None].astype(np.int32)
    defaults = [option.code_of(option.default_value) for option in space.options]
    codes = np.tile(np.where(row == INACTIVE, defaults, row).astype(np.int32), (len(settings), 1))
    codes[:, columns] = settings
    codes = space.deactivate(codes)
    valid: Bools = space.valid(codes)
    return codes[valid]
