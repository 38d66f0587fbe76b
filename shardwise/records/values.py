"""A column's single values, each with its row: as they are, or as hashes that are the same on every machine."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwise.records.columns import KIND_CODES, Column, Kind, offsets_of
from shardwise.records.positions import cell_rows, value_rows
from shardwise.scanner.value_hashes import hash_strings

Hashes = NDArray[np.uint64]
Integers = NDArray[np.int64]


def whole_numbers(column: Column) -> tuple[Integers, Integers]:
    """The rows and values of its integers, and of its floats that are whole."""
    rows = value_rows(column, "int64").astype(np.int64)
    if not len(column.floats):
        return rows, column.ints
    is_whole = _is_whole(column.floats)
    return np.append(rows, value_rows(column, "float")[is_whole]), np.append(
        column.ints, column.floats[is_whole].astype(np.int64)
    )


def hot_positions(column: Column) -> tuple[Integers, Integers]:
    """The rows and positions of the ones in one-hot or multi-hot vectors."""
    found = []
    kinds: tuple[tuple[Kind, NDArray[Any]], ...] = (("int64", column.ints), ("float", column.floats))
    for kind, values in kinds:
        starts, places = offsets_of(column.lengths * (column.kinds == KIND_CODES[kind])), np.flatnonzero(values == 1)
        cells = starts.searchsorted(places, "right") - 1
        found.append([cell_rows(column)[cells], places - starts[cells]])
    rows, positions = np.concatenate(found, axis=1)
    return rows, positions


def hashed_values(column: Column) -> tuple[Integers, Hashes]:
    """The row and the hash of every value. A whole float is hashed as the integer."""
    rows, numbers = whole_numbers(column)
    parts: list[tuple[NDArray[Any], Hashes]] = [(rows, hash_numbers(numbers))]
    if len(column.floats):
        is_other = ~_is_whole(column.floats)
        parts.append((value_rows(column, "float")[is_other], ~hash_numbers(column.floats[is_other].view(np.int32))))
    if len(column.data_offsets) > 1:
        parts.append((value_rows(column, "bytes"), string_hashes(column)))
    return np.concatenate([rows for rows, _ in parts]), np.concatenate([hashes for _, hashes in parts])


def string_hashes(column: Column) -> Hashes:
    return _hashed(column.data, column.data_offsets)


def hash_numbers(numbers: NDArray[Any]) -> Hashes:
    data = np.ascontiguousarray(numbers, "<i8").view(np.uint8)
    return ~_hashed(data, np.arange(0, len(data) + 1, 8))  # Inverted, so that no string of 8 bytes equals a number.


def once_a_row(rows: NDArray[Any], values: NDArray[Any]) -> NDArray[np.intp] | slice:
    """The places of the values that their row has not had before."""
    if (rows[1:] > rows[:-1]).all():
        return slice(None)
    order = np.lexsort((values, rows))
    rows, values = rows[order], values[order]
    return np.asarray(order[np.append(True, (rows[1:] != rows[:-1]) | (values[1:] != values[:-1]))])


def _hashed(data: NDArray[np.uint8], offsets: Integers) -> Hashes:
    hashes = np.empty(len(offsets) - 1, np.uint64)
    hash_strings(data, offsets, hashes)
    return hashes


def _is_whole(floats: NDArray[np.float32]) -> NDArray[np.bool_]:
    with np.errstate(invalid="ignore"):  # A signalling NaN.
        return np.asarray((np.abs(floats) < 2**62) & (floats == np.trunc(floats)))


EMPTY_STRING = _hashed(np.zeros(0, np.uint8), np.zeros(2, np.int64))[0]
MINUS_ONE, ZERO = hash_numbers(np.array([-1, 0]))
