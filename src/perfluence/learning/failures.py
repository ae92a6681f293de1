"""Where runs failed or timed out. A model knows nothing of this, since such runs have no value."""

from dataclasses import dataclass

import numpy as np

from perfluence.core.types import Bools, Codes
from perfluence.data.dataset import Dataset
from perfluence.data.run import Status
from perfluence.regression.conditions.fit import common_conditions
from perfluence.spaces.condition import Condition
from perfluence.spaces.rows import find_rows
from perfluence.spaces.space import Space


@dataclass(frozen=True, eq=False)
class Failures:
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
