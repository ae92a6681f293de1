"""Beyond the measured values of an option that is no size, nothing says how its effect goes on."""

from collections.abc import Callable

import numpy as np

from perfluence.core.types import Codes, Floats
from perfluence.learning.examples import Examples
from perfluence.learning.growth.curves import numbers_of
from perfluence.spaces.space import Space

_ROWS_PROBED = 30
# An option with no effect so far may yet have one: this slope of log cost over log value.
_LEAST_SLOPE = 0.1
# The trend may go on or turn round, and grow steeper by this factor.
_MARGIN = 1.5


def added_reach(
    examples: Examples,
    name: str,
    space: Space,
    codes: Codes,
    measured: Codes,
    predict: Callable[[Codes], Floats],
) -> Floats:
    """On the link scale: the distance from the measured values, times the steepest slope among those."""
    known, asked = numbers_of(space, measured, name), numbers_of(space, codes, name)
    measured, known = measured[np.isfinite(known)], known[np.isfinite(known)]
    values, first = np.unique(known, return_index=True)
    if not len(values) or not ((asked < values[0]) | (asked > values[-1])).any():
        return np.zeros(len(codes))
    # Like a logarithm among positive values, but defined at 0 and below.
    unit = np.abs(values[values != 0]).min(initial=np.inf) / 2 if values.any() else 1.0
    places, place = np.arcsinh(values / unit), np.arcsinh(asked / unit)
    distance = np.nan_to_num(np.abs(place - np.clip(place, places[0], places[-1])))
    probed = np.unique(np.linspace(0, len(values) - 1, 4).round().astype(int))
    rows = measured[:: len(measured) // _ROWS_PROBED + 1]
    probes = np.tile(rows, (len(probed), 1))
    probes[:, space.index(name)] = np.repeat(measured[first[probed], space.index(name)], len(rows))
    linked = examples.link(predict(probes)).reshape(len(probed), -1)
    slopes = np.sqrt(np.mean(np.diff(linked, axis=0) ** 2, axis=1)) / np.diff(places[probed])
    least = _LEAST_SLOPE * (1.0 if examples.positive else np.abs(examples.values).mean())
    return np.asarray(_MARGIN * slopes.max(initial=least) * distance)
