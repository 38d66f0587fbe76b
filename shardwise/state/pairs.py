"""Two features that may be parts of one ragged or sparse tensor, and how many records agree with that."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwise.records.chunks import locate
from shardwise.records.columns import KIND_CODES, Columns, FeatureId, offsets_of
from shardwise.records.decoder import DecodedRecords
from shardwise.records.tally import Tally

Role = Literal["row_lengths", "row_splits", "indices"]
Grounds = Literal["config", "names", "arithmetic"]

_IMPOSSIBLE = -1


class Pair(NamedTuple):
    """`guide` holds the row lengths, row splits or indices of `values`. Both are features, not feature lists."""

    values: str
    guide: str
    role: Role
    grounds: Grounds


class PairCounts(NamedTuple):
    """Records in which neither feature has a value count neither for nor against the pair."""

    agreeing: int = 0
    broken: Tally = Tally()

    @staticmethod
    def of(pair: Pair, batch: DecodedRecords) -> "PairCounts":
        lengths = lengths_by_row(batch, pair.values)
        is_broken = implied_lengths(batch, pair.guide, pair.role) != lengths
        has_values = (lengths > 0) | (lengths_by_row(batch, pair.guide) > 0)
        return PairCounts(int((has_values & ~is_broken).sum()), locate(batch.origin, batch.frames[is_broken]))

    @staticmethod
    def merge(parts: Sequence["PairCounts"]) -> "PairCounts":
        return PairCounts(sum(part.agreeing for part in parts), Tally.merge(part.broken for part in parts))

    def is_clear(self, grounds: Grounds) -> bool:
        """Whether the pair is clearly intended, so that a record that breaks it is at fault."""
        if grounds == "arithmetic":
            return self.agreeing >= 20 * self.broken.total and self.agreeing > 0
        return grounds == "config" or self.agreeing >= max(self.broken.total, 1)


def lengths_by_row(batch: Columns, name: str) -> NDArray[np.int64]:
    """The feature's number of values in each record."""
    lengths = np.zeros(len(batch), np.int64)
    if column := batch.column(FeatureId(name)):
        lengths[column.rows] = column.lengths
    return lengths


def implied_lengths(batch: Columns, guide: str, role: Role) -> NDArray[np.int64]:
    """How many values the guide calls for in each record, or -1 where it cannot play its role."""
    implied = np.zeros(len(batch), np.int64)
    column = batch.column(FeatureId(guide))
    if column is None:
        return implied
    is_int = column.kinds == KIND_CODES["int64"]
    counts = column.lengths * is_int
    offsets, numbers = offsets_of(counts), column.ints

    def sums(terms: NDArray[np.generic]) -> NDArray[np.int64]:
        return np.diff(offsets_of(terms)[offsets])

    if role == "row_splits":
        steps = np.diff(numbers, prepend=0)
        starts = offsets[:-1][counts > 0]
        steps[starts] = np.where(numbers[starts] == 0, 0, -1)
        numbers = steps
    is_wrong = (numbers < 0) if role == "indices" else (numbers < 0) | (numbers >= 2**31)
    lengths = counts.astype(np.int64) if role == "indices" else sums(numbers)
    implied[column.rows] = np.where((sums(is_wrong) > 0) | (~is_int & (column.lengths > 0)), _IMPOSSIBLE, lengths)
    return implied
