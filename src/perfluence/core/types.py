"""Type aliases shared by every layer."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas

Floats: TypeAlias = NDArray[np.float64]
Bools: TypeAlias = NDArray[np.bool_]
Ints: TypeAlias = NDArray[np.int64]
# Configurations as rows: each cell is an index into that option's values, or INACTIVE.
Codes: TypeAlias = NDArray[np.int32]
Json: TypeAlias = dict[str, Any]
# pandas is optional, so this is only a name until a table is asked for.
DataFrame: TypeAlias = "pandas.DataFrame"

INACTIVE = -1


def as_list(given: str | Iterable[str] | None) -> list[str]:
    """For an argument that takes one text or several."""
    return [given] if isinstance(given, str) else list(given or ())
