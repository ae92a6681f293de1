"""What each whole option does from end to end, on average over the other options."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from perfluence.core.types import Bools, Codes, Floats, Json
from perfluence.learning.examples import Examples, Failures
from perfluence.learning.model import Prediction
from perfluence.learning.validation import COVERAGE
from perfluence.reporting.analysis.probes import Probe, factor_name, level_name, probes_of
from perfluence.spaces.rows import find_rows
from perfluence.spaces.space import Space
from perfluence.stats.estimates import Interval, t_quantile

Predict = Callable[[Codes], Prediction]

# Measurements within this share of a number's range count as evidence about one of its values.
_NEAR = 0.06
# An unmeasured end counts if its error is within so many times the usual one, or that many times below the effect.
_MOST_DOUBT, _CLEAR_END = 3.0, 6.0
# And only if it adds at most this share to the effect between the measured values.
_MOST_BEYOND = 0.3
_SWEEPS = 20
# The shares of the configurations below and above which an effect is not reported to lie.
_USUAL = (0.1, 0.9)


class OptionEffect(NamedTuple):
    """Effects are fractions of the value at `start` if `relative`, and else in the metric's unit."""

    name: str
    options: tuple[str, ...]
    tied: tuple[str, ...]  # the names of options that the sample never varied apart from it
    start: str
    end: str
    is_ordered: bool
    relative: bool
    effect: Interval  # 95 %
    usual: tuple[float, float]  # where it lies in most configurations
    size: float  # what it is ranked by: the mean absolute effect, as a logarithm if relative
    is_clear: bool  # it is larger than the model's errors could make it
    levels: Sequence[tuple[str, Interval]]  # each value against `start`

    def to_json(self) -> Json:
        return {
            "option": self.name,
            "options": list(self.options),
            "tied": list(self.tied),
            "from": self.start,
            "to": self.end,
            "scale": "relative" if self.relative else "absolute",
            "effect": self.effect.value,
            "low": self.effect.low,
            "high": self.effect.high,
            "clear": self.is_clear,
        }


def option_effects(
    examples: Examples,
    failures: Failures,
    tried: Codes,
    predict: Predict,
    default: Codes | None,
    listed: Codes | None = None,
) -> list[OptionEffect]:
    """The clear ones first, and the largest first. `listed` is the whole space, if it is small."""
    space, probes = examples.space, probes_of(examples.space, tried)
    if not probes:
        return []
    rows = [probe.codes.reshape(-1, tried.shape[1]) for probe in probes]
    stacked = np.vstack(rows)
    value, low, high = map(examples.link, predict(stacked))
    errors, ends = (high - low) / (2 * ndtri((1 + COVERAGE) / 2)), np.cumsum(list(map(len, rows)))[:-1]
    # Where runs fail there is nothing to predict.
    runs = ~failures.suspect(stacked) | (find_rows(stacked, examples.codes) >= 0)
    measured = 0.0 if listed is None else min(len(tried) / max(len(listed), 1), 1.0)
    running = (
        replace(probe, valid=probe.valid & own.reshape(probe.valid.shape), share=probe.share * measured)
        for probe, own in zip(probes, np.split(runs, ends), strict=True)
    )
    parts = zip(running, np.split(value, ends), np.split(errors, ends), strict=True)
    found = (_effect(space, examples, default, *part) for part in parts)
    return sorted(filter(None, found), key=lambda each: (not each.is_clear, -each.size))


def _effect(
    space: Space, examples: Examples, default: Codes | None, probe: Probe, value: Floats, error: Floats
) -> OptionEffect | None:
    factor, evidence = probe.factor, _evidence(space, probe, examples.codes)
    # A value that only ever failed has no effect to tell.
    kept = (evidence > 0) & probe.valid.any(axis=0)
    value, error = value.reshape(probe.valid.shape), error.reshape(probe.valid.shape)
    # Nor has an end that was not measured, if the model can only guess at it.
    doubts, rough = error.mean(axis=0), value.mean(axis=0)
    measured = rough[probe.is_tried]
    is_near = np.abs(rough - rough.clip(measured.min(), measured.max())) <= _MOST_BEYOND * np.ptp(measured)
    kept &= probe.is_tried | (
        is_near & (doubts <= max(_MOST_DOUBT * np.median(doubts), np.ptp(rough) / _CLEAR_END))
    )
    if kept.sum() < 2:
        return None
    valid, levels = probe.valid[:, kept], probe.levels[kept].tolist()
    value, error = value[:, kept], error[:, kept]
    means = _level_means(value, valid)
    variances = (error**2 * valid).sum(axis=0) / valid.sum(axis=0) / evidence[kept]
    variances += (1 - probe.share) * _variance_by_starts(value, valid, means)
    freedom, errors = max(len(examples) - 2, 1), np.sqrt(variances[:, None] + variances)
    margins = t_quantile(freedom) * errors
    usual = None if default is None else int(factor.levels(default)[0])
    start, end = _ends(
        means, margins, factor.ordered or len(levels) == 2, levels.index(usual) if usual in levels else None
    )
    if not factor.ordered or (start, end) != (0, len(levels) - 1):
        # These ends were picked for lying far apart, so the interval allows for all that might have been.
        margins = t_quantile(freedom, 0.025 / (len(levels) - 1)) * errors
    both = valid[:, start] & valid[:, end]
    each = (value[:, end] - value[:, start])[both] if both.any() else means[[end]] - means[start]

    def shown(difference: float) -> float:
        return float(np.expm1(min(difference, 700)) if examples.positive else difference)

    def against_start(at: int) -> Interval:
        difference, margin = means[at] - means[start], margins[at, start] * (at != start)
        return Interval(shown(difference), shown(difference - margin), shown(difference + margin))

    names = [level_name(space, factor, level) for level in levels]
    low, high = np.quantile(each, _USUAL).tolist()
    size = max(float(np.abs(each).mean()), abs(means[end] - means[start]))
    return OptionEffect(
        name=factor_name(space, factor),
        options=factor.options,
        tied=tuple(factor_name(space, other) for other in probe.tied),
        start=names[start],
        end=names[end],
        is_ordered=factor.ordered,
        relative=examples.positive,
        effect=against_start(end),
        usual=(shown(low), shown(high)),
        size=size,
        is_clear=bool(size > margins[end, start]),
        levels=[(name, against_start(at)) for at, name in enumerate(names)],
    )


def _evidence(space: Space, probe: Probe, measured: Codes) -> Floats:
    """For each level, how many successful configurations have it, or a number close to it."""
    factor, has = probe.factor, probe.factor.levels(measured)
    same = has == probe.levels[:, None]
    if factor.ordered and not factor.numbers:
        places = space[factor.options[0]].positions
        distances = np.abs(places[has - 1] - places[probe.levels - 1, None])
        same |= (distances < _NEAR) & (same.any(axis=1) | ~probe.is_tried)[:, None]
    return np.asarray(np.maximum(same.sum(axis=1), ~probe.is_tried), float)


def _level_means(value: Floats, valid: Bools) -> Floats:
    """Least squares of a term for each start and one for each level, since the rules may forbid some pairs."""
    means = np.zeros(value.shape[1])
    for _ in range(1 if valid.all() else _SWEEPS):
        starts = ((value - means) * valid).sum(axis=1) / np.maximum(valid.sum(axis=1), 1)
        means = ((value - starts[:, None]) * valid).sum(axis=0) / valid.sum(axis=0)
    return means


def _variance_by_starts(value: Floats, valid: Bools, means: Floats) -> Floats:
    """Of each level's mean. Where options interact, other starts would have given another."""
    counts, rest = valid.sum(axis=1, keepdims=True), (value - means) * valid
    rest = (rest - rest.sum(axis=1, keepdims=True) / np.maximum(counts, 1)) * valid
    return np.asarray((rest**2 * counts / np.maximum(counts - 1, 1)).sum(axis=0) / valid.sum(axis=0) ** 2)


def _ends(means: Floats, margins: Floats, is_ordered: bool, default: int | None) -> tuple[int, int]:
    """The levels with the lowest and the highest value: in their own order, or else from the default or the lowest."""
    lowest, highest = int(means.argmin()), int(means.argmax())
    if not is_ordered or lowest == highest:
        return (
            (highest, lowest)
            if default == highest != lowest
            else (lowest, highest if highest != lowest else 1)
        )
    first, last = sorted((lowest, highest))
    # On a plateau, chance decides where the extreme lies, and the option's own end says the same more simply.
    gap = abs(means[last] - means[first])
    first = 0 if abs(means[0] - means[first]) <= min(margins[0, first], gap / 4) else first
    return first, len(means) - 1 if abs(means[-1] - means[last]) <= min(margins[-1, last], gap / 4) else last
