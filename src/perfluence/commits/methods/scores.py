"""How wrong forecasts were. The four errors have different units, so each is reported by itself."""

import math
from typing import NamedTuple

import numpy as np

from perfluence.core.types import Bools, Floats

# A commit moved the time if its step is this many times the usual step, and at least this share.
_USUAL_STEPS, _LEAST_MOVE = 3.0, 0.05
_COMMITS_AROUND_MOVE = 3


class Errors(NamedTuple):
    rmse: float
    mse: float
    mae: float
    rmsle: float

    @property
    def paper_mean(self) -> float:
        """The PACE paper's headline figure. It mixes units, and serves only to compare with the paper."""
        return sum(self) / len(self)


def errors(actual: Floats | float, predicted: Floats) -> Errors:
    missed = predicted - actual
    log_missed = np.log1p(np.maximum(predicted, 0.0)) - np.log1p(actual)
    mse = float(np.mean(missed**2))
    return Errors(math.sqrt(mse), mse, float(np.mean(np.abs(missed))), math.sqrt(np.mean(log_missed**2)))


def really_moved(seconds: Floats) -> Bools:
    """For each commit but the first: whether the time took a step beyond the noise, and stayed there.

    This looks at later commits, so it may sort forecasts into groups but never inform one.
    """
    logs = np.log(np.maximum(seconds, 1e-9))
    steps = np.diff(logs)
    least = max(_USUAL_STEPS * float(np.median(np.abs(steps))), math.log1p(_LEAST_MOVE))
    span = _COMMITS_AROUND_MOVE
    shifts = np.array(
        [
            np.median(logs[at : at + span]) - np.median(logs[max(0, at - span) : at])
            for at in range(1, len(logs))
        ]
    )
    moved: Bools = (np.abs(steps) > least) & (shifts * np.sign(steps) > least)
    return moved
