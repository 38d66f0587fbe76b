"""How many records have each class together with each value of another feature."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwise.records.batch import Batch
from shardwise.records.columns import Column, Columns, FeatureId
from shardwise.records.positions import value_rows
from shardwise.records.values import EMPTY_STRING, hash_numbers, hashed_values
from shardwise.state.class_counts import ClassFeature
from shardwise.state.key_counts import KeyCounts, run_starts

Reading = Literal["number", "category", "presence"]
Codes = NDArray[np.uint64]  # Of 32 bits. For a feature, 0 means that a record has no value.

MAX_CELLS = 1 << 14
PRESENCE = 32  # The coarseness at which only a value's presence is left.

_HALF, _LOW = np.uint64(32), np.uint64(2**32 - 1)
_COARSENESS = (0, 4, 8, 10, 12, 14, 16, 18, 20)  # Low bits that a float32 gives up, in turn, until the cells fit.
_TEXT = 1 << _COARSENESS[-1]  # The code of a string among numbers. It is below them all, and never becomes 0.
_UNTHINNED = 2048  # Records at the start of each shard.
_THINNING = 32


class Predictor(NamedTuple):
    feature: FeatureId
    reading: Reading

    def codes(self, records: Columns) -> Codes:
        """For each row, a code of its first value. Numbers' codes are in their order. NaN and "" are no value."""
        codes = np.zeros(len(records), np.uint64)
        if not (column := records.column(self.feature)):
            return codes
        if self.reading == "category":
            holders, hashes = hashed_values(column)
            firsts = run_starts(holders)
            codes[holders[firsts]] = np.where(hashes == EMPTY_STRING, np.uint64(0), hashes >> _HALF | np.uint64(1))[
                firsts
            ]
            return codes
        if len(column.data_offsets) > 1:
            codes[value_rows(column, "bytes")[np.diff(column.data_offsets) > 0]] = _TEXT
        rows, numbers = numbers_of(column)
        bits = (numbers + np.float32(0)).view(np.uint32)  # The sum makes -0 into 0.
        firsts = run_starts(rows)
        codes[rows[firsts]] = np.where(numbers < 0, ~bits, bits | np.uint32(2**31))[firsts]
        return codes if self.reading == "number" else np.minimum(codes, np.uint64(1))


def numbers_of(column: Column) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """The rows and values of its numbers, other than NaN."""
    rows, numbers = value_rows(column, "int64"), column.ints.astype(np.float32)
    if len(column.floats):
        is_number = ~np.isnan(column.floats)
        rows = np.append(rows, value_rows(column, "float")[is_number])
        numbers = np.append(numbers, column.floats[is_number])
    return rows, numbers


class Target(NamedTuple):
    """A label, and the features that are counted with it."""

    label: ClassFeature
    cuts: tuple[float, ...] = ()  # If the label is a quantity, these divide it into classes.
    predictors: tuple[Predictor, ...] = ()
    usual: int | None = None  # A class so common that, late in a large shard, only a sample of it is counted.

    def classes(self, records: Columns) -> tuple[NDArray[np.int64], Codes]:
        """The rows that have one class, and its code."""
        if self.cuts and (column := records.column(self.label.feature)):
            holders, numbers = numbers_of(column)
            rows, hashes = holders.astype(np.int64), hash_numbers(np.searchsorted(self.cuts, numbers))
        else:
            rows, hashes = self.label.hashed(records)
        is_single = (np.bincount(rows)[rows] == 1) & (hashes != EMPTY_STRING)
        return rows[is_single], hashes[is_single] >> _HALF

    def joints(self, batch: Batch) -> Iterator[tuple[FeatureId, "JointCounts"]]:
        rows, classes = self.classes(batch)
        weights = np.ones(len(rows), np.int64)
        if self.usual is not None:
            indexes = batch.frames["index"][rows].astype(np.int64)
            is_thinned = (classes == np.uint64(self.usual)) & (indexes >= _UNTHINNED)
            weights[is_thinned] = _THINNING * (hash_numbers(indexes[is_thinned]) % np.uint64(_THINNING) == 0)
            rows, classes, weights = rows[weights > 0], classes[weights > 0], weights[weights > 0]
        for predictor in self.predictors:
            cells = KeyCounts.of(classes << _HALF | predictor.codes(batch)[rows], weights)
            yield predictor.feature, JointCounts(cells, predictor.reading == "number").fitted()


@dataclass(frozen=True)
class JointCounts:
    """A key is the code of a class, and then that of a value. Values are as fine as MAX_CELLS allows."""

    cells: KeyCounts
    is_ordered: bool
    coarseness: int = 0

    @staticmethod
    def merge(parts: Sequence["JointCounts"]) -> "JointCounts":
        coarseness = max(part.coarseness for part in parts)
        cells = KeyCounts.merge([part.coarsened(coarseness).cells for part in parts])
        return JointCounts(cells, parts[0].is_ordered, coarseness).fitted()

    def fitted(self) -> "JointCounts":
        fitted = self
        for coarseness in (*(_COARSENESS if self.is_ordered else ()), PRESENCE):
            if len(fitted.cells) > MAX_CELLS:
                fitted = fitted.coarsened(coarseness)
        return fitted

    def coarsened(self, coarseness: int) -> "JointCounts":
        if coarseness <= self.coarseness:
            return self
        keys = self.cells.keys >> np.uint64(coarseness) << np.uint64(coarseness)
        if coarseness == PRESENCE:
            keys |= np.minimum(self.values, np.uint64(1))
        return JointCounts(KeyCounts.of_sorted(keys, self.cells.counts), self.is_ordered, coarseness)

    @property
    def classes(self) -> Codes:
        return np.asarray(self.cells.keys >> _HALF)

    @property
    def values(self) -> Codes:
        return np.asarray(self.cells.keys & _LOW)
