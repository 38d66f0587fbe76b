from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwise.scanner.native import Table

# The hash that a feature adds to. A MEASURED feature is an input whose detail is counted too.
INPUTS: int
LABELS: int
OTHERS: int
NONE: int
MEASURED: int

MAX_FILLED: int
ROW: np.dtype[np.void]

def hash_rows(
    table: Table, uses: Iterable[tuple[bytes, bool, int]], default: int, seed: int = 0, enough_detail: int = 0
) -> NDArray[Any]:
    """A ROW for each row; see row_hashes.h. `uses` has a name, whether it is a feature list's, and its use."""
