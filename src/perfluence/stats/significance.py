"""Tests between the errors that several methods made over many seeds (dissertation, section 3.2.2)."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from perfluence.core.types import Floats

ALPHA = 0.05


@dataclass(frozen=True)
class Test:
    """Both are None where the test is undefined, as for samples that are all the same."""

    statistic: float | None
    p: float | None

    @property
    def significant(self) -> bool:
        return self.p is not None and self.p < ALPHA


@dataclass(frozen=True)
class Duel:
    """One-sided tests of whether sample `first` is lower, and varies less, than sample `second`."""

    first: int
    second: int
    mann_whitney: Test
    holm_p: float  # its p-value, corrected for the number of duels
    a12: float  # Vargha and Delaney: the chance that `first` is lower in a random pairing, ties as half
    f_test: Test
    f_holm_p: float


@dataclass(frozen=True)
class SampleComparison:
    kruskal_wallis: Test  # whether any two differ in level
    levene: Test  # whether any two differ in variance
    duels: tuple[Duel, ...]


def compare_samples(samples: Sequence[Floats]) -> SampleComparison:
    """At least two samples of at least two values."""
    from scipy import stats

    pairs = list(permutations(range(len(samples)), 2))
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # an undefined test gives NaN, which is reported as such
        alike = np.ptp(np.concatenate(samples)) == 0
        overall = Test(None, None) if alike else _test(*stats.kruskal(*samples))
        # Two values are always equally far from their mean, which Levene's test takes for certainty.
        enough = min(map(len, samples)) > 2
        levene = _test(*stats.levene(*samples, center="mean")) if enough else Test(None, None)
        ranks = [_test(*stats.mannwhitneyu(samples[a], samples[b], alternative="less")) for a, b in pairs]
        ratios = [samples[a].var(ddof=1) / samples[b].var(ddof=1) for a, b in pairs]
    spreads = [
        _test(ratio, stats.f.cdf(ratio, len(samples[a]) - 1, len(samples[b]) - 1))
        for (a, b), ratio in zip(pairs, ratios, strict=True)
    ]
    duels = (
        Duel(a, b, rank, rank_p, _a12(samples[a], samples[b]), spread, spread_p)
        for (a, b), rank, rank_p, spread, spread_p in zip(
            pairs, ranks, _holm(ranks), spreads, _holm(spreads), strict=True
        )
    )
    return SampleComparison(overall, levene, tuple(duels))


def _test(statistic: float, p: float) -> Test:
    return Test(
        float(statistic) if math.isfinite(statistic) else None, float(p) if math.isfinite(p) else None
    )


def _a12(first: Floats, second: Floats) -> float:
    return float((1 + np.sign(second - first[:, None]).mean()) / 2)


def _holm(tests: Sequence[Test]) -> list[float]:
    ps = [1.0 if test.p is None else test.p for test in tests]
    order = np.argsort(ps)
    corrected = np.empty(len(ps))
    corrected[order] = np.maximum.accumulate(np.array(ps)[order] * np.arange(len(ps), 0, -1))
    return [min(p, 1.0) for p in corrected.tolist()]
