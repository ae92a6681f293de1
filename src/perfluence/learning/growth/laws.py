"""The laws by which a cost may grow, each on top of a fixed start-up cost."""

import itertools
from typing import NamedTuple

import numpy as np

from perfluence.core.types import Floats, Ints


class Law(NamedTuple):
    name: str
    power: float
    logarithms: int
    prior: float


CONSTANT, OTHER = "constant", "other"
LAWS = (
    Law(CONSTANT, 0, 0, 0.12),
    Law("logarithmic", 0, 1, 0.07),
    Law("square root", 0.5, 0, 0.05),
    Law("linear", 1, 0, 0.3),
    Law("n log n", 1, 1, 0.16),
    Law("quadratic", 2, 0, 0.15),
    Law("cubic", 3, 0, 0.05),
    # Any power, which may itself drift with the size. Only its prior mean is given here.
    Law(OTHER, 1, 0, 0.1),
)
FREE = len(LAWS) - 1
_POWERS, _LOGARITHMS = np.array([(law.power, law.logarithms) for law in LAWS]).T
_PURE_PRIOR = 0.5
_STEPS = 48
# The lesser part ranges from this share of the main one at the smallest size to this multiple at the largest.
_LEAST_LESSER, _MOST_LESSER = 0.01, 5.0


class Shapes(NamedTuple):
    """Curves that are 1 at the largest measured size. Each column has an entry for each curve.

    Beside its law, a curve has a lesser part: a start-up cost, or a linear cost under a steeper law.
    """

    law: Ints
    lesser: Floats  # its share of the cost at the largest size, in a typical configuration
    lesser_power: Floats
    shared: Floats  # 1: it is the same amount in every configuration; 0: the same share
    prior: Floats  # given the law

    @staticmethod
    def named(smallest: float, largest: float) -> "Shapes":
        rows = [(0, 0.0, 0, 0, 1.0)]
        for law in range(1, FREE):
            least = _growing(np.array([law]), np.array([smallest]), smallest, largest).item()
            odds = np.geomspace(_LEAST_LESSER * least, _MOST_LESSER, _STEPS)
            kinds = list(
                itertools.product(odds / (1 + odds), (0, 1) if LAWS[law].power > 1 else (0,), (0, 1))
            )
            rows += [
                (law, 0.0, 0, 0, _PURE_PRIOR),
                *((law, *kind, (1 - _PURE_PRIOR) / len(kinds)) for kind in kinds),
            ]
        return Shapes(*map(np.array, zip(*rows, strict=True)))

    @staticmethod
    def free(prior: float) -> "Shapes":
        return Shapes(np.array([FREE]), np.zeros(1), np.zeros(1), np.zeros(1), np.array([prior]))

    def take(self, which: Ints) -> "Shapes":
        return Shapes(
            self.law[which],
            self.lesser[which],
            self.lesser_power[which],
            self.shared[which],
            self.prior[which],
        )

    def logs(self, sizes: Floats, levels: Floats, smallest: float, largest: float) -> Floats:
        """A row for each size. `levels` is the log of each row's cost at the largest size over the typical one."""
        share = np.minimum(self.lesser * np.exp(-levels[:, None] * self.shared), 0.99)
        lesser = share * (sizes[:, None] / largest) ** self.lesser_power
        return np.asarray(np.log(lesser + (1 - share) * _growing(self.law, sizes, smallest, largest)))


def _growing(law: Ints, sizes: Floats, smallest: float, largest: float) -> Floats:
    # A logarithm needs a count, so fractions are counted in halves of the smallest.
    unit = 1.0 if smallest >= 1 else smallest / 2
    logarithm = np.log(np.maximum(sizes / unit, 2)) / np.log(max(largest / unit, 2))
    return np.asarray((sizes[:, None] / largest) ** _POWERS[law] * logarithm[:, None] ** _LOGARITHMS[law])
