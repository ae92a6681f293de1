"""Which of the best configuration's changes from the default are worth making."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from perfluence.core.types import Codes, Floats
from perfluence.learning.examples import Examples, Failures
from perfluence.reporting.analysis.option_effects import Predict
from perfluence.spaces.factors import Factor, find_factors
from perfluence.spaces.space import Space

# Changes are left out while they are expected to gain less than this share of the value, all together,
_NEGLIGIBLE = 0.02
# and less than this share of what the best gains over the default.
_PART_OF_GAIN = 0.1
_ROUNDS = 12


def fewest_changes(
    best: Codes,
    default: Codes,
    examples: Examples,
    failures: Failures,
    predict: Predict,
    unclear: Collection[str] = (),
) -> Codes:
    """`best`, with all options back as in `default` that the model expects little of. Both are one row.

    What it expects of the `unclear` options may be its own error, so that counts only if it is much of the gain.
    """
    space, sign = examples.space, examples.metric.sign
    factors = find_factors(space, np.vstack([examples.codes, default]))
    at_best, at_default = sign * predict(np.vstack([best, default])).predicted
    most = _PART_OF_GAIN * max(at_default - at_best, 0)

    def losses(rows: Codes) -> Floats:
        allowed = space.valid(rows) & ~failures.suspect(rows)
        return np.where(allowed, sign * predict(rows).predicted, np.inf)

    doubtful = [factor for factor in factors if factor.options[0] in unclear]
    row = _put_back(space, best[0], default, doubtful, losses, at_best + most)
    reached = float(sign * predict(row[None]).predicted[0])
    limit = min(reached + _NEGLIGIBLE * abs(reached), at_best + most)
    return _put_back(space, row, default, factors, losses, limit)[None]


def _put_back(
    space: Space,
    row: Codes,
    default: Codes,
    factors: Sequence[Factor],
    losses: Callable[[Codes], Floats],
    limit: float,
) -> Codes:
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
    return row
