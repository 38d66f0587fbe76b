"""Picks out every record that a finding names, where the report has only the first few."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from shardwise.checks.features.lengths import Axis
from shardwise.errors import ShardwiseError
from shardwise.profiles.pairs import Pair, implied_lengths, lengths_by_row
from shardwise.profiles.rules import RecordRule, Rows, RuleKey, apply_rules
from shardwise.records.batch import Batch
from shardwise.records.columns import KIND_CODES, Column, FeatureId, Kind, offsets_of
from shardwise.records.faults import QUIRKS
from shardwise.records.positions import cell_rows

Selector: TypeAlias = Callable[[Batch], Rows]  # It travels to workers, so it is a small frozen value.

NO_ROWS: Rows = np.empty(0, np.int64)


@dataclass(frozen=True)
class Labelled:
    """The rows to which record rules give any of these keys."""

    rules: tuple[RecordRule, ...]
    keys: frozenset[RuleKey]

    def __call__(self, batch: Batch) -> Rows:
        return union(rows for key, rows in apply_rules(self.rules, batch) if key in self.keys)


@dataclass(frozen=True)
class InShards:
    """Every row of these shards, or those that `inner` picks there."""

    paths: frozenset[str]
    inner: Selector | None = None
    is_whole: bool = True  # A finding keeps only its first paths.

    def __call__(self, batch: Batch) -> Rows:
        if not self.is_whole:
            raise ShardwiseError(
                f"A finding names more than {len(self.paths):,} whole shards. Run on part of the input at a time."
            )
        if batch.shard.path not in self.paths:
            return NO_ROWS
        return self.inner(batch) if self.inner else np.arange(len(batch))


@dataclass(frozen=True)
class HasKey:
    feature: FeatureId

    def __call__(self, batch: Batch) -> Rows:
        column = batch.column(self.feature)
        return column.rows if column else NO_ROWS


@dataclass(frozen=True)
class Absent:
    feature: FeatureId
    splits: frozenset[str]

    def __call__(self, batch: Batch) -> Rows:
        is_absent = np.full(len(batch), batch.shard.split in self.splits)
        if column := batch.column(self.feature):
            is_absent[column.rows if self.feature.is_list else column.rows[column.kinds != 0]] = False
        return np.flatnonzero(is_absent)


@dataclass(frozen=True)
class OtherKind:
    feature: FeatureId
    usual: Kind

    def __call__(self, batch: Batch) -> Rows:
        column = batch.column(self.feature)
        return _rows(column, ~np.isin(column.kinds, [0, KIND_CODES[self.usual]])) if column else NO_ROWS


@dataclass(frozen=True)
class OtherLength:
    feature: FeatureId
    axis: Axis
    usual: int

    def __call__(self, batch: Batch) -> Rows:
        if not (column := batch.column(self.feature)):
            return NO_ROWS
        if self.axis == "steps":
            return np.asarray(column.rows[column.steps != self.usual])
        return _rows(column, (column.kinds != 0) & (column.lengths != self.usual))


@dataclass(frozen=True)
class NotFinite:
    feature: FeatureId

    def __call__(self, batch: Batch) -> Rows:
        if not (column := batch.column(self.feature)):
            return NO_ROWS
        starts = offsets_of(column.lengths * (column.kinds == KIND_CODES["float"]))
        return _rows(column, np.diff(offsets_of(~np.isfinite(column.floats))[starts]) > 0)


@dataclass(frozen=True)
class BreaksPair:
    pair: Pair

    def __call__(self, batch: Batch) -> Rows:
        pair = self.pair
        return np.flatnonzero(implied_lengths(batch, pair.guide, pair.role) != lengths_by_row(batch, pair.values))


def unparsable(batch: Batch) -> Rows:
    return union(map(batch.rows_with, QUIRKS))


def union(parts: Iterable[Rows]) -> Rows:
    return np.asarray(np.unique(np.concatenate([NO_ROWS, *parts])))


def _rows(column: Column, is_odd: NDArray[np.bool_]) -> Rows:
    """The rows that have any of these cells."""
    return union([cell_rows(column)[is_odd]])
