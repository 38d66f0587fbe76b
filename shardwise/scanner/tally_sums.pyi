from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

def sum_tallies(parts: Iterable[tuple[NDArray[np.int64], Iterable[int], Iterable[int]]]) -> bytearray:
    """One row for each label of each feature, in order. See state/count_tables.py.

    Each part is rows of tallies, the new number of each of their features, and that of each of their paths. Paths must
    keep their order. A feature whose new number is -1 is left out.
    """
