"""Framed records on their way to an output shard."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwise.inputs import Shard
from shardwise.records.chunks import Chunk
from shardwise.records.columns import offsets_of
from shardwise.records.frames import FRAME, FRAMING_SIZE
from shardwise.scanner.rewriting import gather

# Rejected records, and a note on each, travel as two more splits. No real split can have these names.
REJECTS = "/rejects"
REASONS = "/reasons"


@dataclass(frozen=True)
class Block:
    """Records that stay together. Within a split, blocks are in the order of their `run`, and then their `place`."""

    split: str
    run: int  # The number of the input shard, or after a shuffle, of the bucket.
    place: int
    data: bytes
    sizes: NDArray[np.int64]  # Of each record, with its framing.
    keys: NDArray[np.uint64] | None = None  # Fingerprints of `duplicates.keys`, until repeats are dropped.

    @staticmethod
    def of(chunk: Chunk) -> "Block":
        """The chunk's sound records, byte for byte."""
        offsets, sizes = chunk.frames["offset"].astype(np.int64), chunk.frames["length"].astype(np.int64) + FRAMING_SIZE
        place = int(chunk.frames["index"][0]) if len(sizes) else 0
        return Block(
            chunk.shard.split, chunk.shard.number, place, gather(chunk.window, offsets - chunk.offset, sizes), sizes
        )

    def __len__(self) -> int:
        return len(self.sizes)

    def take(self, rows: NDArray[Any]) -> "Block":
        """The records at these indexes, or where this mask is true."""
        sizes = self.sizes[rows]
        data = gather(self.data, offsets_of(self.sizes)[:-1][rows], sizes)
        return replace(self, data=data, sizes=sizes, keys=None if self.keys is None else self.keys[rows])

    def slices(self, size: int) -> Iterator[tuple[int, int, int]]:
        """Runs of records of about `size` bytes: the first byte, the number of bytes, and the number of records."""
        offsets = offsets_of(self.sizes)
        first = 0
        while first < len(self):
            end = min(int(np.searchsorted(offsets, offsets[first] + size)), len(self))
            yield int(offsets[first]), int(offsets[end] - offsets[first]), end - first
            first = end

    def as_chunk(self) -> Chunk:
        """The block as if it had been read from a shard, so that it can be decoded."""
        frames = np.empty(len(self), FRAME)
        frames["index"] = self.place + np.arange(len(self))
        frames["offset"], frames["length"] = offsets_of(self.sizes)[:-1], self.sizes - FRAMING_SIZE
        shard = Shard(f"{self.split}/{self.run}", self.split, len(self.data), 0.0, self.run)
        return Chunk(shard, "none", np.frombuffer(self.data, np.uint8), 0, frames, {}, 0, True, len(self))
