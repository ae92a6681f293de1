"""What the user of a model or a prediction should be told."""

from collections.abc import Iterator

import numpy as np

from perfluence.core.errors import listed
from perfluence.core.types import INACTIVE, Codes
from perfluence.data.dataset import Dataset
from perfluence.data.run import Status
from perfluence.learning.examples import Examples, penalised_timeouts
from perfluence.learning.validation import Accuracy
from perfluence.spaces.option import Kind
from perfluence.spaces.rows import recoded
from perfluence.spaces.space import Space

# With fewer configurations, even the error is a rough guess.
_FEW = 10


def caveats(data: Dataset, examples: Examples, error: Accuracy, baseline: Accuracy) -> Iterator[str]:
    name = examples.metric.name
    penalised = penalised_timeouts(data, examples.metric)
    if penalised.any():
        penalty = f"{data.timeout_penalty:g} × the limit of {data.timeout_limit:g}"
        yield f"timed-out runs ({penalised.sum():,}) count as {penalty}"
    reasons = {
        "failed": data.status == Status.FAILED,
        "timed out": (data.status == Status.TIMEOUT) & ~penalised,
        f"lack {name}": (data.status == Status.OK) & ~np.isfinite(data.values[name]),
    }
    if counts := [f"{rows.sum():,} {reason}" for reason, rows in reasons.items() if rows.any()]:
        yield f"of {len(data):,} runs, {' and '.join(counts)}; the model leaves them out"
    if zeros := int((examples.values == 0).sum()):
        yield f"{name} is 0 in {zeros:,} configurations; errors there are shares of its mean size"
    if len(examples) < _FEW:
        yield f"with only {len(examples)} configurations, the model and its error are rough"
    elif error.value >= baseline.value > 0:
        yield f"the model predicts {name} no better than its median: the options hardly matter, or runs are too few"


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
