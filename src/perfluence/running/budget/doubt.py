"""How unsure a model is about some candidates, and how much of that they share with the space at large."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from perfluence.core.types import Codes, Floats
from perfluence.learning.borrowing.transfer import Transfer
from perfluence.regression.gaussian_process.process import GaussianProcess


class Doubt(NamedTuple):
    """Variances are in a unit of the model's own."""

    shared: Floats  # each candidate's covariance with each reference
    variance: Floats
    scatter: Floats
    unit: float
    with_candidate: Callable[[int, bool], Floats]  # the covariances with one; True says that many will follow

    @staticmethod
    def of(process: GaussianProcess, rows: Floats, references: Floats) -> "Doubt":
        among, warp = cache(lambda: process.covariance(rows, rows)), process.hyperparameters.warp
        return Doubt(
            process.covariance(rows, references),
            process.predict(rows)[1],
            process.scatter(rows),
            warp.deviation * warp.unit,
            lambda at, many: among()[at] if many else process.covariance(rows, rows[[at]])[:, 0],
        )

    @staticmethod
    def despite_sources(transfer: Transfer, codes: Codes, references: Codes) -> "Doubt":
        """What is left after borrowing: where the newest version differs, and where the sources are unsure."""
        points, others = (transfer.points(transfer.examples.space, each) for each in (codes, references))
        among = cache(lambda: transfer.covariance(points, points))
        return Doubt(
            transfer.covariance(points, others),
            transfer.belief(points)[1],
            transfer.scatter(points),
            transfer.unit,
            lambda at, _: np.asarray(among()[at]),
        )
