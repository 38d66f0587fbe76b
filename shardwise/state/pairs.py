"""Two features that may be parts of one ragged or sparse tensor, and how many records agree with that."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwise import thresholds
from shardwise.records.chunks import locate
from shardwise.records.columns import KIND_CODES, Columns, FeatureId, offsets_of
from shardwise.records.decoder import DecodedRecords
from shardwise.records.tally import Tally

PairKind = Literal["row_lengths", "row_splits", "indices"]
PairSource = Literal["config", "names", "arithmetic"]

_IMPOSSIBLE = -1


class Pair(NamedTuple):
    """`positions` holds the row lengths, row splits or indices of `values`. Both are features, not feature lists."""

    values: str
    positions: str
    kind: PairKind
    source: PairSource
    dimensions: tuple[str, ...] = ()  # Of a sparse tensor, all its features of indices. Only the first pair has them.


class PairMasks(NamedTuple):
    """How each record of a batch stands to a pair. At most one mask is true of a record, and none if it is empty."""

    agreeing: NDArray[np.bool_]
    broken: NDArray[np.bool_]
    repeated: NDArray[np.bool_]  # The lengths agree, but two values have the same index in every dimension.
    padded: NDArray[np.bool_]  # The lengths agree, but an index is -1, or 0 repeats. The config's pairs have none.

    @staticmethod
    def of(pair: Pair, batch: Columns) -> "PairMasks":
        lengths = lengths_by_row(batch, pair.values)
        is_guess = pair.source != "config"
        broken = implied_lengths(batch, pair.positions, pair.kind) != lengths
        repeated, padded = np.zeros((2, len(batch)), bool)
        if pair.kind == "indices":
            rows, indices = _integers(batch, pair.positions)
            broken[rows[indices < (-1 if is_guess else 0)]] = True
            padded[rows[indices == -1]] = True
            rows, indices = _repeats(batch, pair.dimensions, lengths)
            repeated[rows] = True
            padded[rows[(indices == 0) & is_guess]] = True
        has_values = (lengths > 0) | (lengths_by_row(batch, pair.positions) > 0)
        agreeing = has_values & ~(broken | repeated | padded)
        return PairMasks(agreeing, broken, repeated & ~broken & ~padded, padded & ~broken)


class PairCounts(NamedTuple):
    """The records of each of `PairMasks`."""

    agreeing: int = 0
    broken: Tally = Tally()
    repeated: Tally = Tally()
    padded: int = 0

    @staticmethod
    def of(pair: Pair, batch: DecodedRecords) -> "PairCounts":
        masks = PairMasks.of(pair, batch)
        broken, repeated = (locate(batch.origin, batch.frames[mask]) for mask in (masks.broken, masks.repeated))
        return PairCounts(int(masks.agreeing.sum()), broken, repeated, int(masks.padded.sum()))

    @staticmethod
    def merge(parts: Sequence["PairCounts"]) -> "PairCounts":
        agreeing, broken, repeated, padded = zip(PairCounts(), *parts, strict=True)
        return PairCounts(sum(agreeing), Tally.merge(broken), Tally.merge(repeated), sum(padded))

    @property
    def total(self) -> int:
        return self.agreeing + self.broken.total + self.repeated.total + self.padded

    def is_intended(self, source: PairSource) -> bool:
        """Whether the two belong together, so that a record in which their lengths disagree is at fault."""
        most = thresholds.SURE_GUESS_FAULTS if source == "arithmetic" else thresholds.MAJORITY
        return source == "config" or (self.total > 0 and self.broken.total <= most * self.total)


def lengths_by_row(batch: Columns, name: str) -> NDArray[np.int64]:
    """The feature's number of values in each record."""
    lengths = np.zeros(len(batch), np.int64)
    if column := batch.column(FeatureId(name)):
        lengths[column.rows] = column.lengths
    return lengths


def implied_lengths(batch: Columns, positions: str, kind: PairKind) -> NDArray[np.int64]:
    """How many values the feature calls for in each record, or -1 where it cannot be of that kind."""
    implied = np.zeros(len(batch), np.int64)
    column = batch.column(FeatureId(positions))
    if column is None:
        return implied
    is_int = column.kinds == KIND_CODES["int64"]
    counts = column.lengths * is_int
    offsets, numbers = offsets_of(counts), column.ints

    def sums(terms: NDArray[np.generic]) -> NDArray[np.int64]:
        return np.diff(offsets_of(terms)[offsets])

    if kind == "row_splits":
        steps = np.diff(numbers, prepend=0)
        starts = offsets[:-1][counts > 0]
        steps[starts] = np.where(numbers[starts] == 0, 0, -1)
        numbers = steps
    lengths = counts.astype(np.int64)
    if kind != "indices":
        lengths = np.where(sums((numbers < 0) | (numbers >= 2**31)) > 0, _IMPOSSIBLE, sums(numbers))
    implied[column.rows] = np.where(~is_int & (column.lengths > 0), _IMPOSSIBLE, lengths)
    return implied


def _integers(batch: Columns, name: str) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The row of each of the feature's integers, and the integers."""
    if not (column := batch.column(FeatureId(name))):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    return np.repeat(column.rows, column.lengths * (column.kinds == KIND_CODES["int64"])).astype(np.int64), column.ints


def _repeats(
    batch: Columns, dimensions: Sequence[str], lengths: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The row and the largest coordinate of each repeated index, in the records whose lengths all agree."""
    if not dimensions:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    found = [_integers(batch, name) for name in dimensions]
    is_whole = np.all([np.bincount(rows, minlength=len(batch)) == lengths for rows, _ in found], axis=0)
    rows = np.repeat(np.arange(len(batch)), lengths * is_whole)
    table = np.stack([*(indices[is_whole[owners]] for owners, indices in found), rows])
    # Most writers put indices in order, which saves the sort.
    if not ((np.diff(table[0]) > 0) | (np.diff(rows) > 0)).all():
        table = table[:, np.lexsort(table)]
    repeats = table[:, 1:][:, (table[:, 1:] == table[:, :-1]).all(axis=0)]
    return repeats[-1], repeats[:-1].max(axis=0)
