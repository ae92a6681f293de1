"""Which of the best configuration's changes from the default are worth making."""

import numpy as np

from perfluence.core.types import Codes, Floats
from perfluence.learning.examples import Examples, Failures
from perfluence.reporting.analysis.option_effects import Predict
from perfluence.spaces.factors import find_factors

# Changes are left out while they are expected to gain less than this share of the value, all together,
_NEGLIGIBLE = 0.02
# and less than this share of what the best gains over the default.
_PART_OF_GAIN = 0.1
_ROUNDS = 12


def fewest_changes(
    best: Codes, default: Codes, examples: Examples, failures: Failures, predict: Predict
) -> Codes:
    """`best`, with all options back as in `default` that the model expects little of. Both are one row."""
    space, sign = examples.space, examples.metric.sign
    factors = find_factors(space, np.vstack([examples.codes, default]))
    at_best, at_default = sign * predict(np.vstack([best, default])).predicted
    limit = at_best + min(_NEGLIGIBLE * abs(at_best), _PART_OF_GAIN * max(at_default - at_best, 0))

    def losses(rows: Codes) -> Floats:
        allowed = space.valid(rows) & ~failures.suspect(rows)
        return np.where(allowed, sign * predict(rows).predicted, np.inf)

    row = best[0]
    for _ in range(_ROUNDS):
        changed = [list(f.columns) for f in factors if (row != default[0])[list(f.columns)].any()]
        if not changed:
            break
        back = np.array([np.isin(np.arange(len(row)), columns) for columns in changed])
        singly = space.settled(np.where(back, default, row))
        order = np.argsort(np.where((singly != row).any(axis=1), losses(singly), np.inf))
        # The cheapest, then the two cheapest, and so on: the most that stay within the limit go back.
        together = space.settled(np.where(np.logical_or.accumulate(back[order]), default, row))
        fitting = together[(losses(together) <= limit) & (together != row).any(axis=1)]
        if not len(fitting):
            break
        row = fitting[-1]
    return np.asarray(row[None])
