"""What a model is made from: each configuration once with its mean and that mean's noise, and the failures."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from perfluence.core.errors import InputError, listed
from perfluence.core.metric import BUILT_IN_METRICS, Metric
from perfluence.core.types import INACTIVE, Bools, Codes, Floats, Ints
from perfluence.data.dataset import Cells, Dataset, pool
from perfluence.data.run import Status
from perfluence.regression.conditions.fit import common_conditions
from perfluence.spaces.condition import Condition
from perfluence.spaces.option import Kind
from perfluence.spaces.rows import find_rows, recoded
from perfluence.spaces.space import Space

LEAST_EXAMPLES = 3
# A variance from few runs is unreliable, so it is shrunk towards the pooled one, which weighs this many runs.
_POOLED_RUNS = 4.0
# Squares of values beyond this overflow.
_LARGEST_VALUE = 1e100


@dataclass(frozen=True, eq=False)
class Examples:
    """Repetitions are pooled here, so that no configuration is both learned from and held out."""

    space: Space
    metric: Metric
    codes: Codes
    values: Floats
    noise: Floats | None  # the variance of each value; None if nothing was repeated
    positive: bool  # of all examples, also in a subset: errors are then ratios, else differences

    @staticmethod
    def of(data: Dataset, metric: str | None = None) -> "Examples":
        """The successful runs of data with one version and one workload."""
        chosen = data.metric(metric)
        cells = pool(_with_penalties(data, chosen), metric)
        if len(np.unique(cells.version)) > 1 or len(np.unique(cells.workload)) > 1:
            raise InputError(
                "a model describes one version and one workload",
                where=data.source,
                remedy="Select one of each.",
            )
        kept = cells.count > 0
        _require_enough(int(kept.sum()), len(kept), chosen, data)
        values = cells.mean[kept]
        if np.abs(values).max() > _LARGEST_VALUE:
            raise InputError(
                f"{chosen.name} has the value {np.abs(values).max():g}, which is too large to model",
                where=data.source,
                remedy="If it marks a timeout, say so with --timeout-value.",
            )
        positive = bool(values.min() > 0)
        return Examples(
            data.space, chosen, cells.codes[kept], values, _noise(cells, kept, positive), positive
        )

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Ints | Bools) -> "Examples":
        noise = None if self.noise is None else self.noise[rows]
        return replace(self, codes=self.codes[rows], values=self.values[rows], noise=noise)

    def link(self, values: Floats) -> Floats:
        """The scale on which errors are about equally large everywhere."""
        return np.log(np.maximum(values, self.values.min() * 1e-3)) if self.positive else values

    def unlink(self, linked: Floats) -> Floats:
        return np.exp(np.clip(linked, -700, 700)) if self.positive else linked

    @property
    def linked_noise(self) -> Floats:
        """The variance of each value on that scale; 0 if nothing was repeated."""
        return (
            np.zeros(len(self))
            if self.noise is None
            else self.noise / (self.values**2 if self.positive else 1.0)
        )

    @cached_property
    def floor(self) -> float:
        """What no prediction may go below: a metric that was never negative is not predicted so."""
        return 0.0 if self.values.min() >= 0 else -np.inf


def _require_enough(usable: int, measured: int, metric: Metric, data: Dataset) -> None:
    if usable < LEAST_EXAMPLES:
        remedy = "Measure more configurations."
        others = [each.name for each in data.metrics if each != metric and each not in BUILT_IN_METRICS]
        if data.space.inferred and others and measured < LEAST_EXAMPLES <= len(data):
            remedy = (
                f"The columns {listed(others)} were taken for metrics; if they are options, give --options."
            )
        raise InputError(
            f"a model needs {metric.name} for at least {LEAST_EXAMPLES} configurations, and there is "
            f"a successful run with it for {usable} of {measured}",
            where=data.source,
            remedy=remedy,
        )


def _noise(cells: Cells, kept: Bools, positive: bool) -> Floats | None:
    size = cells.mean[kept] ** 2 if positive else 1.0
    variance, runs = cells.deviation[kept] ** 2 / size, cells.count[kept]
    degrees_of_freedom = np.where(np.isfinite(variance), np.maximum(runs - 1, 1), 0)
    if not degrees_of_freedom.any():
        return None
    squares = degrees_of_freedom * np.nan_to_num(variance)
    pooled = squares.sum() / degrees_of_freedom.sum()
    return np.asarray((squares + _POOLED_RUNS * pooled) / (degrees_of_freedom + _POOLED_RUNS) * size / runs)


def penalised_timeouts(data: Dataset, metric: Metric) -> Bools:
    """The runs that count as a multiple of the limit at which they were stopped."""
    applies = (
        bool(data.timeout_penalty and data.timeout_limit)
        and metric == data.metric()
        and not metric.higher_is_better
    )
    return np.asarray((data.status == Status.TIMEOUT) & applies)


def _with_penalties(data: Dataset, metric: Metric) -> Dataset:
    penalty = (data.timeout_penalty or 0.0) * (data.timeout_limit or 0.0)
    values = np.where(penalised_timeouts(data, metric), penalty, data.values[metric.name])
    return replace(data, values={**data.values, metric.name: values})


def one_view(data: Dataset) -> tuple[Dataset, str | None]:
    """The newest version that has runs, and its first workload with the metric. Notes say what was chosen."""
    if not len(data):
        raise InputError(
            "there are no runs", where=data.source, remedy="Measure first, with `perfluence run`."
        )
    if len(data.versions) > 1:
        newest = data.versions[int(data.version.max())]
        note = f"using version {newest}, the newest of {len(data.versions)}; --version picks another"
        data = data.select(version=newest).noting(note)
    order = sorted(np.unique(data.workload).tolist(), key=lambda at: data.lacks(data.metric(), at))
    present = [data.workloads[at] for at in order] if data.workloads else []
    if len(present) > 1:
        data = data.noting(f"using workload {present[0]}; --workload picks another: {listed(present[1:], 5)}")
    return data, present[0] if present else None


def unmeasured_values(examples: Examples, space: Space, codes: Codes) -> list[str]:
    """Values in these rows that the examples neither have nor, for numbers, lie on both sides of."""
    found = []
    measured = recoded(examples.codes, examples.space, space)
    for option, column, known in zip(space.options, codes.T, measured.T, strict=True):
        new, known = np.setdiff1d(column[column != INACTIVE], known), known[known != INACTIVE]
        if option.kind is Kind.NUMBER and len(known):
            new = new[(new < known.min()) | (new > known.max())]
        if len(new):
            found.append(f"{option.name} = {listed((option.values[code] for code in new), 3)}")
    return found


@dataclass(frozen=True, eq=False)
class Failures:
    """Where runs failed or timed out. A predictor knows nothing of this, since such runs have no value."""

    space: Space
    failed: Codes  # configurations with at least one run that failed or timed out
    passed: Codes
    regions: tuple[Condition, ...]  # what the failed ones have in common

    @staticmethod
    def of(data: Dataset) -> "Failures":
        codes, index = data.distinct
        flagged = np.bincount(index, data.status != Status.OK, len(codes)) > 0
        regions = common_conditions(data.space, codes, flagged) if flagged.any() else []
        return Failures(data.space, codes[flagged], codes[~flagged], tuple(r for r in regions if r.options))

    def suspect(self, codes: Codes) -> Bools:
        """The rows that failed, or that lie in a failing region and have not themselves passed."""
        if not len(self.failed):
            return np.zeros(len(codes), bool)
        inside = np.zeros(len(codes), bool)
        for region in self.regions:
            inside |= region.mask(self.space, codes)
        inside[inside] = find_rows(codes[inside], self.passed) < 0
        return np.asarray(inside | (find_rows(codes, self.failed) >= 0))
