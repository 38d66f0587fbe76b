"""A feature's values of one kind, a record at a time."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwise.records.columns import KIND_CODES, Columns, FeatureId, Kind, offsets_of
from shardwise.records.positions import cell_rows
from shardwise.state.media import BoolArray


class RowValues(NamedTuple):
    """Row `i` holds `values[offsets[i] : offsets[i + 1]]`. A feature list's steps are joined, and so are strings."""

    values: NDArray[Any]
    offsets: NDArray[np.int64]
    is_present: BoolArray  # Whether the row has a list of this kind, however short.

    @staticmethod
    def of(records: Columns, feature: FeatureId, kind: Kind) -> "RowValues":
        is_present = np.zeros(len(records), bool)
        if not (column := records.column(feature)):
            return RowValues(np.empty(0, np.int64), np.zeros(len(records) + 1, np.int64), is_present)
        is_kind = column.kinds == KIND_CODES[kind]
        rows = cell_rows(column)[is_kind]
        is_present[rows] = True
        offsets = offsets_of(np.bincount(rows, column.lengths[is_kind], len(records)).astype(np.int64))
        if kind == "bytes":
            return RowValues(column.data, column.data_offsets[offsets], is_present)
        return RowValues(column.ints if kind == "int64" else column.floats, offsets, is_present)

    @staticmethod
    def of_numbers(records: Columns, feature: FeatureId) -> "RowValues":
        """Of whichever kind has more values."""
        column = records.column(feature)
        return RowValues.of(records, feature, "float" if column and len(column.floats) > len(column.ints) else "int64")

    @property
    def sizes(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def row(self, row: int) -> NDArray[Any]:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    def are_all(self, value: float) -> BoolArray:
        """For each row, whether it has values and all are this one. Most rows are ruled out by their first."""
        found, rows = np.zeros(len(self.is_present), bool), np.flatnonzero(self.sizes)
        starts = self.offsets[rows]
        if (self.values[starts] == value).any():
            found[rows] = ~np.logical_or.reduceat(self.values[: self.offsets[-1]] != value, starts)
        return found
