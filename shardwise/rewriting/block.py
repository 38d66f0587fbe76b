"""Framed records on their way to an output shard."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwise.records.chunks import Chunk
from shardwise.records.columns import offsets_of
from shardwise.records.frames import FRAME, FRAMING_SIZE, FramedRecords
from shardwise.scanner.rewriting import gather

RunKey = tuple[str, int]  # A split, and the number of a run in it.


@dataclass(frozen=True)
class Block:
    """Records that stay together. Within a split, blocks are in the order of their `run`, and then their `place`."""

    split: str
    run: int  # The number of the input shard, or after a shuffle, of the bucket.
    place: int
    data: bytes
    sizes: NDArray[np.int64]  # Of each record, with its framing.
    keys: NDArray[np.uint64] | None = None  # Fingerprints of `duplicates.keys`, until repeats are dropped.
    leaders: NDArray[np.uint64] | None = None  # Likewise, those of `Clusters`.

    @staticmethod
    def of(chunk: Chunk, rows: NDArray[Any]) -> "Block":
        """The chunk's records at these indexes, or where this mask is true, byte for byte."""
        records = chunk.records._replace(frames=chunk.frames[rows])
        return Block.gathered(chunk.shard.split, chunk.shard.number, chunk.first_index, records)

    @staticmethod
    def gathered(split: str, run: int, place: int, records: FramedRecords) -> "Block":
        window, offset, frames = records
        sizes = frames["length"].astype(np.int64) + FRAMING_SIZE
        return Block(split, run, place, gather(window, frames["offset"].astype(np.int64) - offset, sizes), sizes)

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def records(self) -> FramedRecords:
        frames = np.empty(len(self), FRAME)
        frames["index"] = self.place + np.arange(len(self))
        frames["offset"], frames["length"] = offsets_of(self.sizes)[:-1], self.sizes - FRAMING_SIZE
        return FramedRecords(np.frombuffer(self.data, np.uint8), 0, frames)

    def take(self, rows: NDArray[Any]) -> "Block":
        """The records at these indexes, or where this mask is true."""
        starts = offsets_of(self.sizes)[:-1]
        if np.array_equal(starts[rows], starts):
            return self
        sizes = self.sizes[rows]
        data = gather(self.data, starts[rows], sizes)
        keys, leaders = (None if each is None else each[rows] for each in (self.keys, self.leaders))
        return replace(self, data=data, sizes=sizes, keys=keys, leaders=leaders)

    def slices(self, size: int) -> Iterator[tuple[int, int, int]]:
        """Consecutive records of about `size` bytes: the first byte, the number of bytes, and the number of records."""
        offsets = offsets_of(self.sizes)
        first = 0
        while first < len(self):
            end = min(int(np.searchsorted(offsets, offsets[first] + size)), len(self))
            yield int(offsets[first]), int(offsets[end] - offsets[first]), end - first
            first = end
