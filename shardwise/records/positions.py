"""Which record each cell and each value of a column belongs to."""

import numpy as np
from numpy.typing import NDArray

from shardwise.records.columns import KIND_CODES, Column, Kind


def cell_rows(column: Column) -> NDArray[np.int32]:
    """For each cell, its row."""
    return np.repeat(column.rows, column.steps) if column.feature.is_list else column.rows


def value_rows(column: Column, kind: Kind) -> NDArray[np.int32]:
    """For each value of this kind, its row."""
    return np.repeat(cell_rows(column), column.lengths * (column.kinds == KIND_CODES[kind]))
