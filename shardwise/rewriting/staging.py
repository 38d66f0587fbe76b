"""Holds blocks in scratch files until it is known how many records there are, and so where each belongs."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from zlib_ng import zlib_ng

from shardwise.records.frames import FRAME, FramedRecords
from shardwise.rewriting.block import Block, RunKey
from shardwise.scanner import native
from shardwise.storage.spill import SpilledRange, SpillFile, read_extents

STAGED_SIZE = 1 << 20  # Bounds how many bytes the writer of a shard reads and discards at each end of its range.

_SAMPLE_SIZE = 1 << 17


class StagedBlock(NamedTuple):
    """Records in a scratch file. Staged blocks sort into the order of their records within a run."""

    place: tuple[int, int]  # That of the block that they came from, and their offset in it.
    records: int
    extent: SpilledRange
    largest: int  # Record.
    compressed: int  # An estimate of its size once deflated, if the shards are to have a size.


class StagedTotals(NamedTuple):
    records: int = 0
    size: int = 0
    largest: int = 0
    compressed: int = 0

    @staticmethod
    def of(blocks: Iterable[StagedBlock]) -> "StagedTotals":
        return StagedTotals.merge(
            StagedTotals(each.records, each.extent.size, each.largest, each.compressed) for each in blocks
        )

    @staticmethod
    def merge(parts: Iterable["StagedTotals"]) -> "StagedTotals":
        records, sizes, largest, compressed = zip(StagedTotals(), *parts, strict=True)
        return StagedTotals(sum(records), sum(sizes), max(largest), sum(compressed))


def stage_block(block: Block, file: SpillFile, estimates_size: bool = False) -> Iterator[tuple[RunKey, StagedBlock]]:
    """Append the block to the file, as staged blocks of about STAGED_SIZE."""
    path, start, _ = file.append(block.data)
    sample = block.data[:_SAMPLE_SIZE]
    ratio = len(zlib_ng.compress(sample)) / len(sample) if estimates_size else 1
    largest = int(block.sizes.max())
    for offset, size, records in block.slices(STAGED_SIZE):
        extent = SpilledRange(path, start + offset, size)
        yield (
            (block.split, block.run),
            StagedBlock((block.place, offset), records, extent, largest, round(size * ratio)),
        )


def read_staged(blocks: Sequence[StagedBlock]) -> Iterator[FramedRecords]:
    """Each one's records, with indexes and offsets from 0. Raises OSError if their checksums fail."""
    for block, data in zip(blocks, read_extents(block.extent for block in blocks), strict=True):
        packed, gaps, _, _ = native.Framer(0, 0, len(data), len(data)).scan(data, True)
        frames = np.frombuffer(packed, FRAME)
        if gaps or len(frames) != block.records:
            raise OSError(f"The scratch file {block.extent.path} was damaged")
        yield FramedRecords(np.frombuffer(data, np.uint8), 0, frames)
