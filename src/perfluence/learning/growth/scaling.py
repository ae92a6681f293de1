"""The part of a model that reaches beyond the measured values. Within them, it leaves predictions as they are."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from perfluence.core.types import Codes, Floats, Json
from perfluence.data.dataset import Dataset
from perfluence.learning.examples import LEAST_EXAMPLES, Examples
from perfluence.learning.growth.curves import Growth, numbers_of, with_a_size
from perfluence.learning.growth.evidence import find_growths, is_supported
from perfluence.learning.growth.sizes import Size, sizes_in
from perfluence.learning.growth.widening import added_reach
from perfluence.learning.threads import one_thread
from perfluence.spaces.option import Kind
from perfluence.spaces.space import Space

Columns = tuple[Floats, Floats, Floats]  # predictions, and the ends of their intervals
Predict = Callable[[Codes], Columns]

# Over this log of a factor in size, predictions pass from the predictor's level to the best estimate of it.
_TRANSITION = 0.5
_LARGEST_LOG = 700.0


@dataclass(frozen=True, eq=False)
class Scaling:
    """Growth is learned when it is first asked for."""

    data: Dataset  # of one version
    workload: str | None
    examples: Examples  # the model's
    size: Size
    known: tuple[Growth, ...] | None = None  # from a file

    @cached_property
    def _learned_from(self) -> Examples | None:
        """Timeouts are left out, since a penalty says nothing about growth."""
        over_workloads = bool(self.size.of_workloads)
        data = self.size.as_option(self.data) if over_workloads else self.data.select(workload=self.workload)
        if not over_workloads and not data.timeout_penalty:
            return self.examples
        name = self.examples.metric.name
        if name not in data.values or name == self.size.name:
            return None
        if data.configurations_in(np.isfinite(data.values[name])) < LEAST_EXAMPLES:
            return None
        return Examples.of(replace(data, timeout_penalty=None), name)

    @cached_property
    def growths(self) -> tuple[Growth, ...]:
        if self.known is not None:
            return self.known
        examples, name = self._learned_from, self.size.name
        if examples is None or examples.values.min() < 0:
            return ()
        with one_thread():
            if name is None:
                return find_growths(examples)
            if len(np.unique(numbers_of(examples.space, with_a_size(examples, name).codes, name))) < 2:
                return ()
            growth = Growth.of(examples, name)
            if self.size.stated or is_supported(growth):
                return (growth,)
            return find_growths(self.examples)

    @property
    def is_over_workloads(self) -> bool:
        """Whether the growth is that from one workload to the next, which the model's own predictor never saw."""
        return bool(self.size.of_workloads) and any(each.name == self.size.name for each in self.growths)

    def predict(self, inside: Predict, space: Space, codes: Codes, measured: Codes) -> Columns:
        """`inside` gives the predictor's own answers for rows of `space`, of which it knows those in `measured`."""
        numeric = [option.name for option in space.options if option.kind is Kind.NUMBER]
        if not numeric:
            return inside(codes)
        growths = () if self.is_over_workloads else self.growths
        ends = codes.copy()
        for growth in growths:
            ends[:, space.index(growth.name)] = growth.within_measured(space, codes)
        value, low, high = map(np.array, inside(ends))
        if (moved := (ends != codes).any(axis=1)).any():
            at_ends = value[moved], low[moved], high[moved]
            with one_thread():
                value[moved], low[moved], high[moved] = _grown(
                    growths, space, codes[moved], ends[moved], at_ends
                )
        reaches = (
            added_reach(self.examples, name, space, ends, measured, lambda rows: inside(rows)[0])
            for name in numeric
        )
        return self._widened((value, low, high), np.sqrt(sum(reach**2 for reach in reaches)))

    def _widened(self, columns: Columns, reach: Floats) -> Columns:
        examples, (value, low, high) = self.examples, columns
        if not reach.any():
            return columns
        middle = examples.link(value)
        lower = examples.unlink(middle - np.hypot(middle - examples.link(low), reach))
        higher = examples.unlink(middle + np.hypot(examples.link(high) - middle, reach))
        lower = np.minimum(np.maximum(lower, examples.floor), low)
        return value, np.where(reach > 0, lower, low), np.where(reach > 0, np.maximum(higher, high), high)

    def to_stored(self) -> Json | None:
        """None where no growth was found."""
        if not self.growths:
            return None
        return {
            "size": self.size.name,
            "stated": self.size.stated,
            "workloads": {name: str(size) for name, size in self.size.of_workloads.items()},
            "curves": [growth.to_stored() for growth in self.growths],
        }

    @staticmethod
    def from_stored(
        stored: Json | None, data: Dataset, workload: str | None, examples: Examples
    ) -> "Scaling":
        if stored is None:
            return Scaling(data, workload, examples, Size(), ())
        sizes = sizes_in(stored["workloads"])
        scaling = Scaling(data, workload, examples, Size(stored["size"], sizes, bool(stored["stated"])))
        if (own := scaling._learned_from) is None:
            raise ValueError("its growth has no runs")
        growths = (
            Growth.from_stored(each, own if scaling.size.name in (None, each["size"]) else examples)
            for each in stored["curves"]
        )
        return replace(scaling, known=tuple(growths))


def _grown(growths: tuple[Growth, ...], space: Space, codes: Codes, ends: Codes, at_ends: Columns) -> Columns:
    """Predictions at the ends of the measured sizes, carried on along the curves."""
    usable = at_ends[1] > 0  # a predictor on the linear scale may reach 0
    start, low, high = np.log(np.where(usable, at_ends, 1.0))
    middle, below, above = start.copy(), (start - low) ** 2, (high - start) ** 2
    is_first = np.ones(len(codes), bool)
    for growth in growths:
        sizes, measured = numbers_of(space, codes, growth.name), numbers_of(space, ends, growth.name)
        rows = np.flatnonzero(codes[:, space.index(growth.name)] != ends[:, space.index(growth.name)])
        near, far = (growth.forecast(space, ends[rows], each[rows]) for each in (measured, sizes))
        # Both the curve and the predictor have a level at the end. Each counts by its precision.
        own, other = (near.high - near.low) ** 2, (high - low)[rows] ** 2
        fading = 1 - np.exp(-np.abs(np.log(sizes[rows] / measured[rows])) / _TRANSITION)
        share = np.where(usable[rows], fading * other / (own + other), 1.0) * is_first[rows]
        middle[rows] += far.middle - near.middle + share * (near.middle - start[rows])
        for squares, at_end, beyond in ((below, near.low, far.low), (above, near.high, far.high)):
            before = (at_end - near.middle) ** 2
            squares[rows] = np.maximum(squares[rows], before) + np.maximum(
                (beyond - far.middle) ** 2 - before, 0
            )
        is_first[rows] = False
    logs = np.array([middle, middle - np.sqrt(below), middle + np.sqrt(above)])
    value, lowest, highest = np.exp(np.clip(logs, -_LARGEST_LOG, _LARGEST_LOG))
    return value, lowest, highest
