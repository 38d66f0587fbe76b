"""Holds blocks in scratch files until it is known how many records there are, and so where each belongs."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from zlib_ng import zlib_ng

from shardwise.records.frames import FRAME
from shardwise.rewriting.block import Block
from shardwise.scanner import native
from shardwise.storage.spill import Extent, SpillFile

PIECE_SIZE = 1 << 20  # The most that the writer of a shard reads in vain at each end.
FILE_SIZE = 256 << 20

_SAMPLE_SIZE = 1 << 17


class Piece(NamedTuple):
    """Some staged records. Pieces sort into the order of their records within a run."""

    place: tuple[int, int]
    records: int
    extent: Extent
    largest: int  # Record.
    compressed: int  # An estimate of its size once deflated, if the shards are to have a size.


class Totals(NamedTuple):
    records: int = 0
    size: int = 0
    largest: int = 0
    compressed: int = 0

    @staticmethod
    def of(pieces: Iterable[Piece]) -> "Totals":
        return Totals.merge(
            Totals(piece.records, piece.extent.size, piece.largest, piece.compressed) for piece in pieces
        )

    @staticmethod
    def merge(parts: Iterable["Totals"]) -> "Totals":
        records, sizes, largest, compressed = zip(Totals(), *parts, strict=True)
        return Totals(sum(records), sum(sizes), max(largest), sum(compressed))


Staged = tuple[tuple[str, int], Piece]  # By split and run.


class Stage:
    """Both methods give only pieces whose file is closed."""

    def __init__(self, folder: str, estimates_size: bool) -> None:
        self._folder = folder
        self._estimates_size = estimates_size
        self._file: SpillFile | None = None
        self._pending: list[Staged] = []

    def add(self, block: Block) -> list[Staged]:
        self._file = self._file or SpillFile(self._folder)
        path, start, _ = self._file.append(block.data)
        sample = block.data[:_SAMPLE_SIZE]
        ratio = len(zlib_ng.compress(sample)) / len(sample) if self._estimates_size else 1
        largest = int(block.sizes.max())
        for offset, size, records in block.slices(PIECE_SIZE):
            piece = Piece(
                (block.place, offset), records, Extent(path, start + offset, size), largest, round(size * ratio)
            )
            self._pending.append(((block.split, block.run), piece))
        return self.close() if self._file.size >= FILE_SIZE else []

    def close(self) -> list[Staged]:
        if self._file:
            self._file.close()
        closed, self._file, self._pending = self._pending, None, []
        return closed


def record_offsets(data: bytes, piece: Piece) -> NDArray[np.int64]:
    """Where each record of a piece that was read back starts, and where the last ends. It checks their checksums."""
    packed, gaps, _, _ = native.Framer(0, 0, len(data), len(data)).scan(data, True)
    offsets = np.append(np.frombuffer(packed, FRAME)["offset"], len(data)).astype(np.int64)
    if gaps or len(offsets) != piece.records + 1:
        raise OSError(f"The scratch file {piece.extent.path} was damaged")
    return offsets
