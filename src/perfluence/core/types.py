"""Type aliases shared by every layer."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Bools: TypeAlias = NDArray[np.bool_]
Ints: TypeAlias = NDArray[np.int64]
# Configurations as rows: each cell is an index into that option's values, or INACTIVE.
Codes: TypeAlias = NDArray[np.int32]
Json: TypeAlias = dict[str, Any]

INACTIVE = -1
