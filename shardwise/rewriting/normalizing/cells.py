"""One feature of a batch in one kind, in a form in which edits move indexes and not values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shardwise.records.columns import KIND_CODES, Column, FeatureId, Kind, offsets_of
from shardwise.rewriting.normalizing.casting import ARROW_TYPES, Scalar, cast
from shardwise.scanner.rewriting import Splicer

Ints: TypeAlias = NDArray[np.int64]

UNTYPED = -1


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """The numbers of each range, end to end."""
    offsets = offsets_of(lengths)
    numbers: Ints = np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
    return numbers


@dataclass(frozen=True)
class FeatureCells:
    """Each of `rows` has `steps` cells, which for a feature is one. A cell is a range of `pool`, or is UNTYPED."""

    kind: Kind
    rows: Ints
    steps: Ints
    starts: Ints
    lengths: Ints
    pool: pa.Array

    @staticmethod
    def constant(kind: Kind, rows: Ints, values: Sequence[Scalar]) -> "FeatureCells":
        ones = np.ones(len(rows), np.int64)
        return FeatureCells(kind, rows, ones, ones * 0, ones * len(values), pa.array(values, ARROW_TYPES[kind]))

    @property
    def owners(self) -> Ints:
        """The row of each cell."""
        return np.repeat(self.rows, self.steps)

    def values(self) -> pa.Array:
        return self.pool.take(ranges(self.starts, np.maximum(self.lengths, 0)))

    def rows_with(self, values: NDArray[np.bool_]) -> Ints:
        """The rows that hold one of these values of the pool."""
        before = offsets_of(values)
        return np.compress(before[self.starts + np.maximum(self.lengths, 0)] > before[self.starts], self.owners)

    def select(self, which: NDArray[Any]) -> "FeatureCells":
        """Some of the rows, by a mask over them or by their places."""
        cells = ranges(offsets_of(self.steps)[:-1][which], self.steps[which])
        return FeatureCells(
            self.kind, self.rows[which], self.steps[which], self.starts[cells], self.lengths[cells], self.pool
        )

    def plus(self, other: "FeatureCells") -> "FeatureCells":
        """The rows of both, which must have none in common."""
        joined = FeatureCells(
            self.kind,
            np.concatenate([self.rows, other.rows]),
            np.concatenate([self.steps, other.steps]),
            np.concatenate([self.starts, other.starts + len(self.pool)]),
            np.concatenate([self.lengths, other.lengths]),
            pa.concat_arrays([self.pool, other.pool]),
        )
        return joined.select(np.argsort(joined.rows))

    def filled(self, values: Sequence[Scalar]) -> "FeatureCells":
        """With these values in every cell that has no kind."""
        is_untyped = self.lengths == UNTYPED
        return replace(
            self,
            starts=np.where(is_untyped, len(self.pool), self.starts),
            lengths=np.where(is_untyped, len(values), self.lengths),
            pool=self._pool_with(values),
        )

    def padded(self, length: int, value: Scalar) -> "FeatureCells":
        had = np.maximum(self.lengths, 0)
        lengths = np.where(self.lengths == UNTYPED, 0, np.maximum(had, length))
        places = ranges(self.starts, lengths)
        places[places >= np.repeat(self.starts + had, lengths)] = len(self.pool)
        starts, pool = offsets_of(lengths)[:-1], self._pool_with([value]).take(places)
        return replace(self, starts=starts, lengths=np.where(self.lengths == UNTYPED, UNTYPED, lengths), pool=pool)

    def put(self, splicer: Splicer, feature: FeatureId) -> None:
        """Have these cells written as the feature, in place of what their rows had."""
        values = self.values()
        *_, offsets, data = values.buffers()
        byte_offsets = np.frombuffer(offsets, np.int64) if self.kind == "bytes" else np.empty(0, np.int64)
        raw = np.frombuffer(data or b"", np.uint8)
        code = KIND_CODES[self.kind]
        splicer.put(feature.wire_name, feature.is_list, code, self.rows, self.steps, self.lengths, raw, byte_offsets)

    def _pool_with(self, values: Sequence[Scalar]) -> pa.Array:
        return pa.concat_arrays([self.pool, pa.array(values, ARROW_TYPES[self.kind])])


class CastColumn(NamedTuple):
    cells: FeatureCells
    inexact: Ints  # The rows with a value that was rounded.
    impossible: Ints  # The rows with a value that has no counterpart in the kind.


def cast_column(column: Column, kind: Kind) -> CastColumn:
    """The column with all its values in one kind."""
    rows = column.rows.astype(np.int64)
    steps = column.steps.astype(np.int64) if column.feature.is_list else np.ones(len(rows), np.int64)
    casts = {source: cast(column.values(source), source, kind) for source in KIND_CODES}
    starts, base = np.zeros(len(column.kinds), np.int64), 0
    for source, code in KIND_CODES.items():
        is_source = column.kinds == code
        starts[is_source] = base + offsets_of(column.lengths[is_source])[:-1]
        base += len(casts[source].values)
    pool, inexact, impossible = zip(*casts.values(), strict=True)
    lengths = np.where(column.kinds == 0, UNTYPED, column.lengths.astype(np.int64))
    cells = FeatureCells(kind, rows, steps, starts, lengths, pa.concat_arrays(pool))
    return CastColumn(cells, cells.rows_with(np.concatenate(inexact)), cells.rows_with(np.concatenate(impossible)))
