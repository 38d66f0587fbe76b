"""Finds the records from which TensorFlow fails to build a RaggedFeature's tensor.

Without `validate=True` it checks very little, and builds a malformed tensor instead. With it, it checks each record as
a whole, so the steps of a feature list can make up for each other.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shardwise.checks.contracts.spec_entries import Partition, SpecEntry
from shardwise.records.batch import Batch
from shardwise.records.columns import KIND_CODES, FeatureId, Kind, offsets_of

_Integers: TypeAlias = NDArray[np.int64]
_Mask: TypeAlias = NDArray[np.bool_]


class Cells(NamedTuple):
    """One feature in every row. A row has one cell, even if it lacks the key, or else one a step or an item."""

    counts: _Integers  # Of cells, by row.
    starts: _Integers  # By cell: how many items of its row come before it.
    lengths: _Integers  # By cell.
    totals: _Integers  # Of items, by row.
    integers: _Integers

    @staticmethod
    def of(batch: Batch, feature: FeatureId, kind: Kind) -> "Cells":
        """A cell of another kind counts as empty."""
        counts, column = (
            batch.item_counts() if feature.is_list else np.ones(len(batch), np.int64),
            batch.column(feature),
        )
        if column and feature.is_list:
            counts[column.rows] = column.steps
        lengths, integers = np.zeros(counts.sum(), np.int64), column.ints if column else np.empty(0, np.int64)
        if column:
            has_key = np.zeros(len(batch), bool)
            has_key[column.rows] = True
            lengths[np.repeat(has_key, counts)] = column.lengths * (column.kinds == KIND_CODES[kind])
        return Cells(counts, _before_in_group(lengths, counts), lengths, _sums(lengths, counts), integers)


def fails_to_build(batch: Batch, entry: SpecEntry, kind: Kind) -> _Mask:
    """For each row. The partitions are applied from the innermost, and each one's rows are the next one's items."""
    items, fails, is_flat = Cells.of(batch, entry.values, kind), np.zeros(len(batch), bool), True
    steps = items.counts
    for partition in reversed(entry.partitions):
        if partition.form == "UniformRowLength":
            if is_flat or entry.validates:
                fails |= items.totals % partition.length != 0
            items = items._replace(starts=items.starts // partition.length, totals=items.totals // partition.length)
            continue
        positions = Cells.of(batch, FeatureId(partition.key, entry.is_list), "int64")
        if entry.has_narrow_splits:
            positions = positions._replace(integers=positions.integers.astype(np.int32).astype(np.int64))
        if entry.validates:
            fails |= positions.counts != steps
        failed, items = _apply(partition, positions, items, entry.validates)
        fails, is_flat = fails | failed, False
    return fails


def _apply(partition: Partition, positions: Cells, items: Cells, validates: bool) -> tuple[_Mask, Cells]:
    """The rows that fail, and the cells of the partition's rows."""
    if partition.form == "RowSplits":  # TensorFlow drops each first split unread.
        is_kept = _before_in_group(np.ones_like(positions.integers), positions.lengths) > 0
        positions = _with_lengths(positions, np.maximum(positions.lengths - 1, 0))._replace(
            integers=positions.integers[is_kept]
        )
    numbers, sizes = positions.integers, positions.totals
    if partition.form == "RowLengths":
        return validates & ((_sums(numbers < 0, sizes) > 0) | (_sums(numbers, sizes) != items.totals)), positions
    if partition.form == "ValueRowIds":
        return _apply_row_ids(positions, items, validates)

    is_aligned = positions.counts == items.counts
    starts = np.zeros_like(positions.starts)
    starts[np.repeat(is_aligned, positions.counts)] = items.starts[np.repeat(is_aligned, items.counts)]
    numbers = numbers + np.repeat(starts, positions.lengths)
    first, last = _ends(numbers, sizes)
    if partition.form == "RowStarts":
        is_bad = (sizes > 0) & ((first != 0) | (last > items.totals))
    else:
        is_bad = (first < 0) | (last != items.totals)
    return ~is_aligned | (validates & (is_bad | _decreases(numbers, sizes))), positions


def _apply_row_ids(positions: Cells, items: Cells, validates: bool) -> tuple[_Mask, Cells]:
    lengths = np.zeros_like(positions.lengths)
    np.maximum.at(lengths, np.repeat(np.arange(len(lengths)), positions.lengths), positions.integers + 1)
    rows = _with_lengths(positions, lengths)
    ids = positions.integers + np.repeat(rows.starts, positions.lengths)
    fails = (positions.totals != items.totals) | (_sums(ids < 0, positions.totals) > 0)
    if validates:
        highest = np.where(positions.totals > 0, _ends(ids, positions.totals)[1], -1)
        fails |= _decreases(ids, positions.totals) | (highest + 1 != rows.totals)
    return fails, rows


def _with_lengths(cells: Cells, lengths: _Integers) -> Cells:
    starts, totals = _before_in_group(lengths, cells.counts), _sums(lengths, cells.counts)
    return cells._replace(starts=starts, lengths=lengths, totals=totals)


def _sums(numbers: NDArray[np.generic], sizes: _Integers) -> _Integers:
    """Here and below, the numbers come in consecutive groups of these sizes."""
    return np.diff(offsets_of(numbers)[offsets_of(sizes)])


def _before_in_group(numbers: _Integers, sizes: _Integers) -> _Integers:
    running = offsets_of(numbers)
    return np.asarray(running[:-1] - np.repeat(running[offsets_of(sizes)[:-1]], sizes))


def _ends(numbers: _Integers, sizes: _Integers) -> tuple[_Integers, _Integers]:
    """Each group's first and last number, or 0 for an empty group."""
    padded, offsets = np.append(numbers, 0), offsets_of(sizes)
    return padded[offsets[:-1]] * (sizes > 0), padded[offsets[1:] - 1] * (sizes > 0)


def _decreases(numbers: _Integers, sizes: _Integers) -> _Mask:
    is_later = _before_in_group(np.ones_like(numbers), sizes) > 0
    return _sums(is_later & (np.diff(numbers, prepend=0) < 0), sizes) > 0
