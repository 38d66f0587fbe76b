"""Cuts staged records into balanced output files, whatever their format."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shardwise.config.rewriting import RewriteSettings
from shardwise.records.arrow_columns import TableColumn
from shardwise.records.compression import Compression
from shardwise.records.frames import FramedRecords, ends_of
from shardwise.rewriting import layouts
from shardwise.rewriting.block import RunKey
from shardwise.rewriting.counts import RewriteCounts
from shardwise.rewriting.staging import StagedBlock, StagedTotals, read_staged

ShardKey = tuple[str, int]  # A split, and the number of an output shard in it.


class PlacedBlock(NamedTuple):
    position: int
    block: StagedBlock


@dataclass(frozen=True)
class Boundaries:
    """Of the files of some runs. A record's position is its index, or if `is_by_size`, that of its first byte."""

    files: int
    is_by_size: bool
    length: int  # The position at which the last run ends.
    starts: Mapping[int, int]  # The position of each run.

    @staticmethod
    def of(runs: Mapping[int, StagedTotals], files: int, is_by_size: bool = False) -> "Boundaries":
        starts, length = {}, 0
        for run, totals in sorted(runs.items()):
            starts[run] = length
            length += totals.size if is_by_size else totals.records
        return Boundaries(files, is_by_size, length, starts)

    def assign(self, run: int, blocks: Iterable[StagedBlock]) -> Iterator[tuple[int, PlacedBlock]]:
        """Each of the run's blocks, once for each file that it may have records for."""
        position = self.starts[run]
        for block in sorted(blocks):
            end = position + (block.extent.size if self.is_by_size else block.records)
            for file in range(position * self.files // self.length, (end - 1) * self.files // self.length + 1):
                yield file, PlacedBlock(position, block)
            position = end

    def range_in(self, file: int, placed: PlacedBlock) -> tuple[int, int]:
        """The positions, counted from the block's start, from which and up to which the file has its records."""
        start, end = (-(-number * self.length // self.files) - placed.position for number in (file, file + 1))
        return max(start, 0), end

    def read(self, file: int, blocks: Sequence[PlacedBlock]) -> Iterator[FramedRecords]:
        """The file's own records from these blocks, which are in order. Each window holds nothing but its records."""
        for placed, (window, _, frames) in zip(blocks, read_staged([each.block for each in blocks]), strict=True):
            positions = frames["offset" if self.is_by_size else "index"]
            first, last = np.searchsorted(positions, self.range_in(file, placed))
            if len(own := frames[first:last]):
                start, end = int(own["offset"][0]), int(ends_of(own[-1:])[0])
                yield FramedRecords(window[start:end], start, own)


@dataclass(frozen=True)
class Sharding:
    """The output shards of every split that has records."""

    splits: Mapping[str, Boundaries]
    compression: Compression
    columns: tuple[TableColumn, ...] = ()  # If they are tables.

    @staticmethod
    def of(
        runs: Iterable[tuple[RunKey, StagedTotals]],
        counts: RewriteCounts,
        settings: RewriteSettings,
        columns: tuple[TableColumn, ...],
    ) -> "Sharding":
        compression = layouts.compression_for(settings, counts.commonest_compression)
        by_split: dict[str, dict[int, StagedTotals]] = defaultdict(dict)
        for (split, run), totals in sorted(runs):
            by_split[split][run] = totals
        splits = {}
        for split, its_runs in by_split.items():
            shards = _shard_count(split, StagedTotals.merge(its_runs.values()), compression, counts, settings)
            splits[split] = Boundaries.of(its_runs, shards, bool(settings.shard_size))
        return Sharding(splits, compression, columns)

    def shards(self) -> Iterator[ShardKey]:
        """Those that get no record too."""
        return ((split, shard) for split, boundaries in self.splits.items() for shard in range(boundaries.files))


def total_run(run: tuple[RunKey, Iterable[StagedBlock]]) -> tuple[RunKey, StagedTotals]:
    return run[0], StagedTotals.of(run[1])


def assign_run(run: tuple[RunKey, Iterable[StagedBlock]], sharding: Sharding) -> Iterator[tuple[ShardKey, PlacedBlock]]:
    (split, number), blocks = run
    return (((split, shard), placed) for shard, placed in sharding.splits[split].assign(number, blocks))


def _shard_count(
    split: str, totals: StagedTotals, compression: Compression, counts: RewriteCounts, settings: RewriteSettings
) -> int:
    if settings.shard_size:
        stored = totals.size if compression == "none" else totals.compressed
        return max(1, min(math.ceil(stored / settings.shard_size), totals.size // totals.largest))
    if settings.shards and settings.layout != "tfds":  # TFDS cannot read an empty shard.
        return settings.shards
    had = sum(count for (name, _), count in counts.shards.items() if settings.split or name == split)
    return min(settings.shards or math.ceil(had * settings.split.get(split, 1)), totals.records)
