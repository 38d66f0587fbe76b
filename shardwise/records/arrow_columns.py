"""Decoded records as the columns of a table, with one name and one Arrow type for each feature."""

import itertools
from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shardwise.records.columns import Columns, FeatureId, Kind
from shardwise.wording import storable

_NUMBERS = {"int64": pa.int64(), "float": pa.float32()}


class TableColumn(NamedTuple):
    name: str
    feature: FeatureId
    kind: Kind
    is_text: bool
    is_scalar: bool
    nulls_have_keys: bool  # Whether every null is a key with no kind.
    is_of_items: bool  # Whether its steps are the items of ranking lists.

    @property
    def type(self) -> pa.DataType:
        value = _NUMBERS.get(self.kind, pa.string() if self.is_text else pa.binary())
        return value if self.is_scalar else pa.list_(pa.list_(value) if self.feature.is_list else value)


def column_names(features: list[FeatureId]) -> list[str]:
    """DuckDB and Spark ignore case. Each of the names that differ only in it is numbered, so none gets the other."""
    names: dict[str, None] = {}
    for feature in features:
        name = storable(feature.name) or "_"
        while name in names:  # A feature list may have a feature's name.
            name += "_list"
        names[name] = None
    alike = Counter(name.lower() for name in names)

    def numbered(name: str) -> str:
        free = next(each for number in itertools.count(1) if (each := f"{name}_{number}").lower() not in alike)
        alike[free.lower()] = 1
        return free

    return [numbered(name) if alike[name.lower()] > 1 else name for name in names]


class SparseColumn(NamedTuple):
    """A column without its nulls, which in Arrow take as much memory as numbers do."""

    rows: NDArray[np.int32]  # Ascending.
    values: pa.Array  # One for each of the rows.

    @staticmethod
    def of(records: Columns, wanted: TableColumn) -> "SparseColumn":
        if not (column := records.column(wanted.feature)):
            return SparseColumn(np.empty(0, np.int32), pa.array([], wanted.type))
        if wanted.is_scalar:
            return SparseColumn(column.rows[column.holds(wanted.kind)], column.values(wanted.kind).cast(wanted.type))
        rows, lists = column.rows, column.to_arrow(wanted.kind)
        if lists.null_count:
            rows, lists = rows[lists.is_valid().to_numpy(zero_copy_only=False)], lists.drop_null()
        return SparseColumn(rows, lists.cast(wanted.type))

    def dense(self, start: int, stop: int) -> pa.Array:
        """The rows from `start` up to `stop`, with their nulls. It is many times faster than Arrow's `take`."""
        first, end = np.searchsorted(self.rows, (start, stop)).tolist()
        rows, values, length = self.rows[first:end] - start, self.values[first:end], stop - start
        if len(rows) == length:
            return values
        if not len(rows):
            return pa.nulls(length, values.type)
        is_valid = np.zeros(length, np.bool_)
        is_valid[rows] = True
        validity = pa.py_buffer(np.packbits(is_valid, bitorder="little"))
        if pa.types.is_primitive(values.type):
            numbers = np.zeros(length, values.type.to_pandas_dtype())
            numbers[rows] = values.to_numpy()
            return pa.Array.from_buffers(values.type, length, [validity, pa.py_buffer(numbers)])
        offsets = np.frombuffer(values.buffers()[1], np.int32, len(values) + 1, 4 * values.offset)
        buffers = [validity, pa.py_buffer(np.repeat(offsets, np.diff(rows, prepend=-1, append=length)))]
        if pa.types.is_list(values.type):
            return pa.Array.from_buffers(values.type, length, buffers, children=[values.values])
        return pa.Array.from_buffers(values.type, length, [*buffers, values.buffers()[2]])


def column_array(records: Columns, column: TableColumn) -> pa.Array:
    """A value for each row, which is null where the feature is absent or has no kind."""
    return SparseColumn.of(records, column).dense(0, len(records))
