"""How many records have each class of a label."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from shardwise.records.columns import Column, Columns, FeatureId
from shardwise.records.positions import value_rows
from shardwise.records.values import (
    Hashes,
    Integers,
    hash_numbers,
    hashed_values,
    hot_positions,
    once_a_row,
    string_hashes,
    whole_numbers,
)
from shardwise.state.key_counts import KeyCounts

MAX_CLASSES = 250_000
MAX_NAME_SIZE = 200

_NO_NUMBERS, _NO_NAMES = KeyCounts.of(np.zeros(0, np.int64)), KeyCounts.of(np.zeros(0, "S1"))


class ClassFeature(NamedTuple):
    """Its values are classes. In one-hot and multi-hot vectors, the positions of the ones are."""

    feature: FeatureId
    is_hot: bool = False

    def hashed(self, records: Columns) -> tuple[Integers, Hashes]:
        """Each class of each record once: the row, and a hash of the class."""
        if not (column := records.column(self.feature)):
            return np.zeros(0, np.int64), np.zeros(0, np.uint64)
        if self.is_hot:
            rows, positions = hot_positions(column)
            hashes = hash_numbers(positions)
        else:
            rows, hashes = hashed_values(column)
        kept = once_a_row(rows, hashes)
        return rows[kept], hashes[kept]


@dataclass(frozen=True)
class ClassCounts:
    """`ClassCounts()` is that of no records. A record counts once for each class that it has."""

    numbers: KeyCounts = _NO_NUMBERS
    names: KeyCounts = _NO_NAMES  # Cut to MAX_NAME_SIZE.
    is_capped: bool = False  # If so, there were too many classes, and none is kept.

    @staticmethod
    def of(column: Column, is_hot: bool) -> "ClassCounts":
        rows, numbers = hot_positions(column) if is_hot else whole_numbers(column)
        names = _names(column) if len(column.data_offsets) > 1 else _NO_NAMES
        return ClassCounts(KeyCounts.of(numbers[once_a_row(rows, numbers)]), names)._capped()

    @staticmethod
    def merge(parts: Sequence["ClassCounts"]) -> "ClassCounts":
        if any(part.is_capped for part in parts):
            return ClassCounts(is_capped=True)
        numbers, names = [part.numbers for part in parts], [part.names for part in parts]
        return ClassCounts(KeyCounts.merge(numbers), KeyCounts.merge(names))._capped()

    def _capped(self) -> "ClassCounts":
        return ClassCounts(is_capped=True) if len(self.numbers) + len(self.names) > MAX_CLASSES else self

    def by_class(self) -> dict[int | str, int]:
        names = (name.decode(errors="surrogateescape") for name in self.names.keys.tolist())
        counts = [*self.numbers.counts.tolist(), *self.names.counts.tolist()]
        return dict(zip([*self.numbers.keys.tolist(), *names], counts, strict=True))


def _names(column: Column) -> KeyCounts:
    hashes = string_hashes(column)
    places = np.arange(len(hashes))[once_a_row(value_rows(column, "bytes"), hashes)]
    _, firsts, counts = np.unique(hashes[places], return_index=True, return_counts=True)
    names = column.values("bytes").take(pa.array(places[firsts])).to_pylist()
    return KeyCounts.of(np.array([name[:MAX_NAME_SIZE] for name in names], "S"), counts)
