"""The runs of another version, workload or machine, and what they say about our configurations."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from perfluence.core.types import Bools, Codes, Floats, Ints
from perfluence.data.dataset import Dataset, Origin
from perfluence.learning.borrowing.translation import Translation, carried
from perfluence.learning.examples import LEAST_EXAMPLES, Examples, Failures
from perfluence.learning.learners.gp import ProcessPredictor, fit_process
from perfluence.regression.gaussian_process.kernel import Prior
from perfluence.spaces.space import Space

# A source's process is tuned on this many configurations, and rests on that many. All its values can be looked up.
_MOST_FITTING_ROWS, _MOST_ROWS = 300, 400
# In a larger source, a few rows do not sway the hyperparameters, so these are kept when rows are left out.
_MOST_ROWS_TO_REFIT = 120
# Bounds how much more or less than expected an option may be found to matter, as a logarithm.
_MOST_RELEVANCE = 6.0


class Reading(NamedTuple):
    """For some configurations, in logarithms or in the metric's unit."""

    rows: Floats  # the source's features
    smooth: Floats  # its process
    own: Floats  # how far its measurement lies from that; 0 without one
    known: Bools  # it has a measurement
    stretch: Floats  # what one unit of its process amounts to here
    variance: Floats  # of the process, in its own units
    scatter: Floats  # likewise, of a configuration around the process


@dataclass(frozen=True, eq=False)
class Source:
    origin: Origin
    examples: Examples
    data: Dataset | None = None  # with every metric, for a model that is saved
    fitted: ProcessPredictor | None = None

    @cached_property
    def model(self) -> ProcessPredictor:
        if self.fitted is not None:
            return self.fitted
        order = np.random.default_rng(0).permutation(len(self.examples))
        tuned = fit_process(self.examples.take(order[:_MOST_FITTING_ROWS]), {}, 0)
        return replace(tuned, examples=self.examples, used=order[:_MOST_ROWS])

    @cached_property
    def _translation(self) -> Callable[[Space], Translation]:
        examples = self.examples
        return lru_cache(2)(lambda space: Translation(space, examples.space, examples.codes))

    def find(self, space: Space, codes: Codes) -> Ints:
        """Each configuration's place among the examples, or -1."""
        translation = self._translation(space)
        return translation.find(translation(codes))

    def failed(self, space: Space, codes: Codes) -> Bools:
        """Which of these configurations failed or timed out there, or are like those that did."""
        if self.data is None:
            return np.zeros(len(codes), bool)
        return Failures.of(self.data).suspect(carried(codes, space, self.data.space, self.data.codes))

    def measured(self, in_logs: bool) -> Floats:
        return np.log(self.examples.values) if in_logs else self.examples.values

    def levels(self, space: Space, codes: Codes, in_logs: bool) -> Floats:
        """The measurements, or else the predictions. No model is fitted if all are measured."""
        if (places := self.find(space, codes)).min() >= 0:
            return self.measured(in_logs)[places]
        reading = self.read(space, codes, in_logs)
        return reading.smooth + reading.own

    def read(self, space: Space, codes: Codes, in_logs: bool) -> Reading:
        translation, model = self._translation(space), self.model
        translated = translation(codes)
        rows, places = model.features.matrix(translated, translation.space), translation.find(translated)
        mean, variance = model.process.predict(rows)
        value, slope = model.unwarped(mean)
        smooth, stretch = (np.log(value), 1 / slope) if in_logs else (value, self._size(value) / slope)
        own = np.where(places < 0, 0.0, self.measured(in_logs)[places] - smooth)
        return Reading(rows, smooth, own, places >= 0, stretch, variance, model.process.scatter(rows))

    def _size(self, value: Floats) -> Floats | float:
        return value if self.examples.positive else 1.0

    @cached_property
    def relevance(self) -> dict[str, float]:
        """For each option that varies: the logarithm of how much more it matters than was expected."""
        features, rates = self.model.features, self.model.hyperparameters.kernel.rates
        prior = Prior(features, features.matrix(self.examples.codes[self.model.used]))
        ratios = np.log(rates / prior.kernel(np.zeros(prior.size)).rates)
        each = np.bincount(features.factor, ratios) / np.bincount(features.factor)
        each = np.clip(each - each.mean(), -_MOST_RELEVANCE, _MOST_RELEVANCE)
        return {name: float(each[at]) for at, f in enumerate(features.factors) for name in f.options}

    def without(self, space: Space, codes: Codes) -> "Source | None":
        """As if it had never measured these configurations. None if too little is left."""
        kept = ~np.isin(np.arange(len(self.examples)), self.find(space, codes))
        if kept.all():
            return self
        examples = self.examples.take(kept)
        if not is_informative(examples):
            return None
        if len(self.examples) <= _MOST_ROWS_TO_REFIT:
            return Source(self.origin, examples)
        used = (np.cumsum(kept) - 1)[self.model.used[kept[self.model.used]]]
        return Source(self.origin, examples, fitted=replace(self.model, examples=examples, used=used))


def is_informative(examples: Examples) -> bool:
    return len(examples) >= LEAST_EXAMPLES and bool(np.ptp(examples.values))
