"""Picks out every record that a finding names, where the report has only the first few."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shardwise.errors import ShardwiseError
from shardwise.records.batch import Batch
from shardwise.records.columns import KIND_CODES, Column, FeatureId, Kind, offsets_of
from shardwise.records.faults import QUIRKS
from shardwise.records.positions import cell_rows
from shardwise.records.tally import Tally
from shardwise.state.feature import Axis
from shardwise.state.rules import RecordRule, Rows, RuleKey, apply_rules
from shardwise.state.shard import ShardProfile

Selector: TypeAlias = Callable[[Batch], Rows]  # It travels to workers, so it is a small frozen value.


class CountedSelector(Protocol):
    """A selector of records that the scanner already counts, so that no rule need look at them again."""

    def __call__(self, batch: Batch) -> Rows: ...

    def __hash__(self) -> int: ...

    def tally(self, shard: ShardProfile) -> Tally:
        """The same records, from the shard's counts."""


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

    def tally(self, shard: ShardProfile) -> Tally:
        return shard.profile.feature(self.feature).keyed


@dataclass(frozen=True)
class Absent:
    """The records of these splits that have a feature under none of its names. No record has it under two."""

    names: tuple[FeatureId, ...]
    splits: frozenset[str]

    def __call__(self, batch: Batch) -> Rows:
        is_absent = np.full(len(batch), batch.shard.split in self.splits)
        for column in filter(None, map(batch.column, self.names)):
            is_absent[column.rows if column.feature.is_list else column.rows[column.kinds != 0]] = False
        return np.flatnonzero(is_absent)

    def tally(self, shard: ShardProfile) -> Tally:
        if shard.shard.split not in self.splits:
            return Tally()
        held = [shard.profile.features[name] for name in self.names if name in shard.profile.features]
        if len(held) < 2:
            return held[0].absence if held else shard.profile.records
        first = sorted(set.intersection(*(set(counts.absence.first) for counts in held)))
        return Tally(max(shard.records - sum(counts.present for counts in held), 0), tuple(first))


@dataclass(frozen=True)
class OtherKind:
    feature: FeatureId
    usual: Kind

    def __call__(self, batch: Batch) -> Rows:
        column = batch.column(self.feature)
        return rows_of_cells(column, ~np.isin(column.kinds, [0, KIND_CODES[self.usual]])) if column else NO_ROWS

    def tally(self, shard: ShardProfile) -> Tally:
        return Tally.merge(
            each for kind, each in shard.profile.feature(self.feature).kinds.items() if kind != self.usual
        )


@dataclass(frozen=True)
class OtherLength:
    feature: FeatureId
    axis: Axis
    usual: int
    splits: frozenset[str]

    def __call__(self, batch: Batch) -> Rows:
        if batch.shard.split not in self.splits or not (column := batch.column(self.feature)):
            return NO_ROWS
        if self.axis == "steps":
            return np.asarray(column.rows[column.steps != self.usual])
        return rows_of_cells(column, (column.kinds != 0) & (column.lengths != self.usual))

    def tally(self, shard: ShardProfile) -> Tally:
        """Of a feature list's values, it counts steps."""
        sizes = shard.profile.feature(self.feature).sizes(self.axis) if shard.shard.split in self.splits else {}
        return Tally.merge(each for size, each in sizes.items() if size != self.usual)


@dataclass(frozen=True)
class NotFinite:
    feature: FeatureId

    def __call__(self, batch: Batch) -> Rows:
        if not (column := batch.column(self.feature)):
            return NO_ROWS
        starts = offsets_of(column.lengths * (column.kinds == KIND_CODES["float"]))
        return rows_of_cells(column, np.diff(offsets_of(~np.isfinite(column.floats))[starts]) > 0)

    def tally(self, shard: ShardProfile) -> Tally:
        return shard.profile.feature(self.feature).marked("non_finite")


def unparsable(batch: Batch) -> Rows:
    return union(map(batch.rows_with, QUIRKS))


def union(parts: Iterable[Rows]) -> Rows:
    return np.asarray(np.unique(np.concatenate([NO_ROWS, *parts])))


def rows_of_cells(column: Column, is_odd: NDArray[np.bool_]) -> Rows:
    """The rows that have any of these cells."""
    return union([cell_rows(column)[is_odd]])
