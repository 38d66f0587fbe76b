"""What a feature's name stands for in each record of a batch."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shardwise.records.batch import Batch
from shardwise.records.columns import KIND_CODES, Column, FeatureId, Kind, SourceValues, offsets_of
from shardwise.sql.places import PLACES, place_array


class Holds(IntEnum):
    """The type of a record's values. It is that record's own, so that no answer depends on the rest of the batch."""

    NOTHING = 0
    INT64 = 1
    FLOAT = 2
    TEXT = 3
    BLOB = 4
    MIXED = 5  # The steps of a feature list are of several kinds.


_HOLDS: dict[Kind, Holds] = {"int64": Holds.INT64, "float": Holds.FLOAT, "bytes": Holds.BLOB}


class Operand(NamedTuple):
    """A feature, or in the records that lack it, the feature list of its name with the steps joined.

    `_split`, `_shard` and `_record` stand for a record's place, unless it has a feature of that name.
    """

    holds: NDArray[np.uint8]  # For each record.
    counts: NDArray[np.int64]
    places: NDArray[np.int64]  # In the `lists` of what the record holds.
    lists: dict[Holds, pa.Array]

    @staticmethod
    def of(batch: Batch, name: str) -> "Operand":
        size = len(batch)
        operand = Operand(np.zeros(size, np.uint8), np.zeros(size, np.int64), np.zeros(size, np.int64), {})
        if name in PLACES:
            operand._add_place(place_array(name, batch.shard, batch.frames["index"].astype(np.int64)))
        for is_list in (True, False):
            if column := batch.column(FeatureId(name, is_list)):
                operand._add(column, batch.source_values(column.feature))
        return operand

    def values(self, rows: NDArray[np.int64], holds: Holds, are_all_wanted: bool, as_text: bool) -> pa.Array:
        """Of rows that all hold the same type: their lists, or the one value of each."""
        lists = self.lists[Holds.BLOB if holds == Holds.TEXT else holds].take(self.places[rows])
        if holds == Holds.TEXT and as_text:
            lists = lists.cast(pa.large_list(pa.large_string()))
        return lists if are_all_wanted else lists.flatten()

    def _add_place(self, values: pa.Array) -> None:
        is_text = pa.types.is_string(values.type)
        self.holds[:], self.counts[:], self.places[:] = (
            Holds.TEXT if is_text else Holds.INT64,
            1,
            np.arange(len(values)),
        )
        self.lists[Holds.BLOB if is_text else Holds.INT64] = pa.LargeListArray.from_arrays(
            np.arange(len(values) + 1), values.cast(pa.large_binary()) if is_text else values
        )

    def _add(self, column: Column, source: SourceValues | None) -> None:
        """A condition on a table sees the table's own values, which the records may hold rounded."""
        if column.feature.name in PLACES and not column.feature.is_list:
            self.holds[column.rows] = self.counts[column.rows] = 0  # A key with no value hides the place too.
        cells = offsets_of(column.steps) if column.feature.is_list else np.arange(len(column.rows) + 1)
        is_taken = np.zeros(len(column.rows), bool)
        for kind, holds in _HOLDS.items():
            values = column.values(kind)
            if not len(values):
                continue
            offsets = offsets_of(column.lengths * (column.kinds == KIND_CODES[kind]))[cells]
            if source:
                sizes = np.zeros(len(column.rows), np.int64)
                sizes[np.searchsorted(column.rows, source.rows)] = source.lists.value_lengths()
                values, offsets = source.lists.values, offsets_of(sizes)
                if pa.types.is_decimal256(values.type):  # DuckDB has no such type.
                    values = values.cast(pa.float64(), safe=False)
            counts, types = np.diff(offsets), np.full(len(column.rows), holds, np.uint8)
            if holds == Holds.BLOB:
                types[np.diff(offsets_of(_is_not_utf8(values))[offsets]) == 0] = Holds.TEXT
            types[is_taken] = Holds.MIXED
            is_taken |= counts > 0
            lists = [
                *([self.lists[holds]] if holds in self.lists else []),
                pa.LargeListArray.from_arrays(offsets, values),
            ]
            self.lists[holds] = pa.concat_arrays(lists) if len(lists) > 1 else lists[0]
            having = np.flatnonzero(counts)
            rows = column.rows[having]
            self.holds[rows], self.counts[rows] = types[having], counts[having]
            self.places[rows] = having + len(self.lists[holds]) - len(counts)


def _is_not_utf8(values: pa.Array) -> NDArray[np.bool_]:
    try:
        values.cast(pa.large_string())
    except pa.ArrowInvalid:
        return np.array(
            [value.decode(errors="ignore").encode() != value for value in values.fill_null(b"").to_pylist()]
        )
    return np.zeros(len(values), bool)
