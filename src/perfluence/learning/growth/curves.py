"""How a cost grows with one option, in each group of configurations."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from perfluence.core.types import Bools, Codes, Floats, Ints, Json
from perfluence.learning import stored
from perfluence.learning.examples import Examples
from perfluence.learning.growth.covariance import Points, Sample, Variances, covariance
from perfluence.learning.growth.groups import find_groups
from perfluence.learning.growth.posterior import Forecast, Posterior, posteriors
from perfluence.regression.gaussian_process.features import Features
from perfluence.spaces.condition import Condition
from perfluence.spaces.rows import distinct_rows, recoded
from perfluence.spaces.space import Space

# Time grows with the cube of the examples that a curve rests on.
_MOST_ROWS, _MOST_SIZES_EACH = 200, 40
_BLOCK_ROWS = 2000
# A group whose sizes end this far short of the others', as after timeouts, is extrapolated from its own end.
_SHORT_OF = 1.5
_TINY = 1e-90
_START = Variances()


def numbers_of(space: Space, codes: Codes, name: str) -> Floats:
    """NaN where the option is inactive or has a special value."""
    option = space[name]
    return np.asarray(np.where(option.is_special, np.nan, option.numbers)[codes[:, space.index(name)]])


def with_a_size(examples: Examples, name: str) -> Examples:
    """Those whose size and cost have logarithms."""
    return examples.take((numbers_of(examples.space, examples.codes, name) > 0) & (examples.values > 0))


@dataclass(frozen=True, eq=False)
class Growth:
    """A cost is the metric, or its reciprocal where higher is better."""

    examples: Examples
    name: str  # of the option that is the size
    inverted: bool
    groups: tuple[Condition, ...] = (Condition(),)
    variances: Variances = _START

    @staticmethod
    def of(examples: Examples, name: str) -> "Growth":
        whole = Growth(with_a_size(examples, name), name, examples.metric.higher_is_better)
        points, logs, noise = whole.sample.points, whole.sample.logs, whole.sample.noise
        codes = whole._without_size(whole.examples.codes[whole._rows])
        groups = find_groups(examples.space, codes, points.features, points.position, logs, noise)
        grouped = replace(whole, groups=groups)
        return replace(grouped, variances=grouped.sample.fitted(_START))

    @cached_property
    def sizes(self) -> Floats:
        return numbers_of(self.examples.space, self.examples.codes, self.name)

    @cached_property
    def span(self) -> tuple[float, float]:
        return float(self.sizes.min()), float(self.sizes.max())

    @cached_property
    def members(self) -> Bools:
        """A row for each group, a column for each example."""
        return self._members(self.examples.space, self.examples.codes)

    def _members(self, space: Space, codes: Codes) -> Bools:
        own = recoded(codes, space, self.examples.space)
        return np.array([group.mask(self.examples.space, own) for group in self.groups])

    def _without_size(self, codes: Codes) -> Codes:
        codes = codes.copy()
        codes[:, self.examples.space.index(self.name)] = 0
        return codes

    @cached_property
    def _rows(self) -> Ints:
        """The examples that the curves rest on: of too many, some configurations with all their sizes."""
        if len(self.examples) <= _MOST_ROWS:
            return np.arange(len(self.examples))
        first, configuration = distinct_rows(self._without_size(self.examples.codes))
        generator = np.random.default_rng(0)
        shuffled = generator.permutation(len(configuration))
        order = shuffled[
            np.argsort(generator.permutation(len(first))[configuration[shuffled]], kind="stable")
        ]
        starts = np.flatnonzero(np.diff(configuration[order], prepend=-1))
        place = np.arange(len(order)) - np.repeat(starts, np.diff(starts, append=len(order)))
        return order[np.argsort(place >= _MOST_SIZES_EACH, kind="stable")][:_MOST_ROWS]

    @cached_property
    def _features(self) -> Features:
        return Features.of(self.examples.space, self._without_size(self.examples.codes[self._rows]))

    def _matrix(self, space: Space, codes: Codes) -> Floats:
        """Scaled so that each option counts alike, and two configurations are about 1 apart."""
        features = self._features
        return features.matrix(codes, space) / np.sqrt(features.siblings * max(len(features.factors), 1) / 2)

    @cached_property
    def _centres(self) -> Floats:
        members = self.members[:, self._rows]
        matrix = self._matrix(self.examples.space, self.examples.codes[self._rows])
        return np.asarray(members @ matrix / members.sum(axis=1)[:, None])

    def _points(self, space: Space, codes: Codes, group: Ints, sizes: Floats) -> Points:
        matrix, position = self._matrix(space, codes), np.log(np.clip(sizes / self.span[1], _TINY, 1 / _TINY))
        return Points(matrix - self._centres.mean(axis=0), matrix - self._centres[group], group, position)

    @cached_property
    def _logs(self) -> Floats:
        return np.log(self.examples.values) * (-1 if self.inverted else 1)

    @cached_property
    def _offset(self) -> float:
        return float(np.mean(self._logs - np.log(self.sizes / self.span[1])))

    @cached_property
    def sample(self) -> Sample:
        rows, part = self._rows, self.examples.take(self._rows)
        points = self._points(part.space, part.codes, self.members[:, rows].argmax(axis=0), self.sizes[rows])
        noise = np.zeros(len(rows)) if part.noise is None else part.noise / part.values**2
        return Sample(points, self._logs[rows] - self._offset, noise)

    @cached_property
    def _free_weights(self) -> Floats:
        return self.sample.inverse(self.variances) @ self.sample.beyond_linear

    def _levels(self, points: Points) -> Floats:
        """The log of each one's cost at the largest size, over that of its group's typical configuration."""

        def at_largest(some: Points) -> Floats:
            moved = some._replace(position=np.zeros(len(some.group)))
            return covariance(moved, own, self.variances, self.sample.all_free) @ self._free_weights

        own = self.sample.points
        typical = np.bincount(own.group, at_largest(own)) / np.bincount(own.group)
        return np.asarray(at_largest(points) - typical[points.group])

    @cached_property
    def posteriors(self) -> list[Posterior]:
        return posteriors(self.sample, self.variances, self._levels(self.sample.points), self.span)

    @cached_property
    def _ends(self) -> Ints:
        """For each group and then for rows of none, the examples with the least and the greatest size."""
        whole = [self.sizes.argmin(), self.sizes.argmax()]
        ends = []
        for rows in map(np.flatnonzero, self.members):
            own = rows[[self.sizes[rows].argmin(), self.sizes[rows].argmax()]]
            ends.append(np.where(np.abs(np.log(self.sizes[own] / self.span)) > np.log(_SHORT_OF), own, whole))
        return np.array([*ends, whole])

    def within_measured(self, space: Space, codes: Codes) -> Ints:
        """The size's column, with each size outside the measured ones moved to the nearer end of those."""
        members, sizes = self._members(space, codes), numbers_of(space, codes, self.name)
        ends = self._ends[np.where(members.any(axis=0), members.argmax(axis=0), -1)]
        at = space.index(self.name)
        measured = recoded(self.examples.codes, self.examples.space, space)[:, at]
        # A size of 0 has no place on a curve, but it may have been measured.
        below = (sizes < self.sizes[ends[:, 0]]) & (sizes > 0)
        column = np.where(below, measured[ends[:, 0]], codes[:, at])
        return np.where(sizes > self.sizes[ends[:, 1]], measured[ends[:, 1]], column)

    def forecast(self, space: Space, codes: Codes, sizes: Floats) -> Forecast:
        """Logs of the metric at these sizes. A row of no group may be like any of them."""
        members = self._members(space, codes)
        members |= ~members.any(axis=0)
        middle, low, high = np.zeros(len(codes)), np.full(len(codes), np.inf), np.full(len(codes), -np.inf)
        for group, posterior in enumerate(self.posteriors):
            own, ends = np.flatnonzero(members[group]), self.sizes[self._ends[group]]
            for rows in (own[at : at + _BLOCK_ROWS] for at in range(0, len(own), _BLOCK_ROWS)):
                points = self._points(space, codes[rows], np.full(len(rows), group), sizes[rows])
                outside = np.abs(np.log(sizes[rows] / np.clip(sizes[rows], *ends)))
                found = posterior.forecast(points, self._levels(points), outside)
                middle[rows] += found.middle
                low[rows], high[rows] = np.minimum(low[rows], found.low), np.maximum(high[rows], found.high)
        middle, low, high = np.array([middle / members.sum(axis=0), low, high]) + self._offset
        return Forecast(-middle, -high, -low) if self.inverted else Forecast(middle, low, high)

    def exponent(self, group: int) -> tuple[float, float, float]:
        """The slope of log cost over log size at the group's largest sizes, with its standard error, and over all."""
        sample, sizes = self.sample, self.sizes[self.members[group]]
        own = sample.points.take(sample.points.group == group)
        top, bottom = np.log(np.array([sizes.max(), sizes.min()]) / self.span[1])
        width = top - bottom or 1.0

        def mean_at(position: float) -> Floats:
            moved = own._replace(position=np.full(len(own.group), position))
            return np.asarray(covariance(moved, sample.points, self.variances, sample.all_free).mean(axis=0))

        step = min(width, np.log(2))
        local, whole = (
            (mean_at(top) - mean_at(top - step)) / step,
            (mean_at(top) - mean_at(top - width)) / width,
        )
        both = own.take(np.zeros(2, np.int64))._replace(position=np.array([top, top - step]))
        both = both._replace(centred=0 * both.centred)
        contrast = np.array([1, -1]) / step
        prior = contrast @ covariance(both, both, self.variances, sample.all_free) @ contrast
        error = np.sqrt(max(prior - local @ sample.inverse(self.variances) @ local, 0))
        return float(1 + local @ self._free_weights), float(error), float(1 + whole @ self._free_weights)

    def to_stored(self) -> Json:
        return {
            "size": self.name,
            "inverted": self.inverted,
            "groups": [group.when for group in self.groups],
            "any_on": [list(group.any_on) for group in self.groups],
            "variances": list(self.variances),
        }

    @staticmethod
    def from_stored(data: Json, examples: Examples) -> "Growth":
        groups = tuple(map(Condition.of, data["groups"], data["any_on"]))
        variances = stored.floats(data["variances"], len(Variances._fields))
        name = str(data["size"])
        growth = Growth(
            with_a_size(examples, name), name, bool(data["inverted"]), groups, Variances(*variances.tolist())
        )
        members = growth.members[:, growth._rows]
        if variances.min() < 0 or not variances[-1] or not members.any(axis=1).all():
            raise ValueError("its growth does not fit its runs")
        return growth
