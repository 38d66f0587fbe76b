"""Cuts each split into balanced shards, and writes them."""

import math
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shardwise import storage
from shardwise.config.rewriting import RewriteSettings
from shardwise.records.compression import Compression, Deflater
from shardwise.records.frames import FRAMING_SIZE, HEADER_SIZE
from shardwise.rewriting import layouts
from shardwise.rewriting.block import REASONS, REJECTS
from shardwise.rewriting.counts import RewriteCounts
from shardwise.rewriting.staging import Piece, Totals, record_offsets
from shardwise.scanner import native
from shardwise.storage.spill import read_extents

_REJECTS_A_FILE = 100_000


@dataclass(frozen=True)
class Cut:
    """One split's shards. A record's position is its index, or if `is_by_size`, that of its first byte."""

    shards: int
    is_by_size: bool
    length: int  # The position at which the split ends.
    starts: Mapping[int, int]  # The position of each run.
    compression: Compression

    def start_of(self, shard: int) -> int:
        return -(-shard * self.length // self.shards)

    def shard_at(self, position: int) -> int:
        return position * self.shards // self.length


class Written(NamedTuple):
    path: str  # Below the output folder.
    draft: str  # Where it waits for the commit.
    split: str
    records: int
    size: int
    crc32c: int


def plan_cuts(
    runs: Iterable[tuple[tuple[str, int], Totals]], ledger: RewriteCounts, settings: RewriteSettings
) -> dict[str, Cut]:
    by_split: dict[str, dict[int, Totals]] = defaultdict(dict)
    for (split, run), totals in sorted(runs):
        by_split[split][run] = totals
    cuts = {}
    for split, its_runs in by_split.items():
        compression = layouts.compression_for(split, settings, ledger.commonest_compression)
        is_by_size = bool(settings.shard_size) and split not in (REJECTS, REASONS)
        starts, length = {}, 0
        for run, totals in its_runs.items():
            starts[run] = length
            length += totals.size if is_by_size else totals.records
        shards = _shard_count(split, Totals.merge(its_runs.values()), compression, ledger, settings)
        cuts[split] = Cut(shards, is_by_size, length, starts, compression)
    return cuts


def _shard_count(
    split: str, totals: Totals, compression: Compression, ledger: RewriteCounts, settings: RewriteSettings
) -> int:
    if split in (REJECTS, REASONS):
        return math.ceil(totals.records / _REJECTS_A_FILE)
    if settings.shard_size:
        stored = totals.size if compression == "none" else totals.compressed
        return max(1, min(math.ceil(stored / settings.shard_size), totals.size // totals.largest))
    if settings.shards and settings.layout != "tfds":  # TFDS cannot read an empty shard.
        return settings.shards
    had = sum(count for (name, _), count in ledger.shards.items() if settings.split or name == split)
    return min(settings.shards or math.ceil(had * settings.split.get(split, 1)), totals.records)


def assign(run: int, pieces: Iterable[Piece], cut: Cut) -> Iterator[tuple[int, tuple[int, Piece]]]:
    """Each shard that a piece of the run may have records for, with the piece and its position."""
    position = cut.starts[run]
    for piece in sorted(pieces):
        end = position + (piece.extent.size if cut.is_by_size else piece.records)
        for shard in range(cut.shard_at(position), cut.shard_at(end - 1) + 1):
            yield shard, (position, piece)
        position = end


def write_shard(
    split: str, number: int, pieces: Iterable[tuple[int, Piece]], cut: Cut, scratch: str, settings: RewriteSettings
) -> Written:
    """Write the shard under a name of its own in the scratch folder, so that a retry duplicates nothing."""
    draft = f"{scratch}/{uuid.uuid4().hex}"
    deflater = None if cut.compression == "none" else Deflater(cut.compression)
    in_order = sorted(pieces)
    records = size = checksum = 0
    with storage.at(draft).create(draft) as file:

        def write(data: bytes | memoryview) -> None:
            nonlocal size, checksum
            file.write(data)
            size, checksum = size + len(data), native.crc32c(data, checksum)

        for (position, piece), data in zip(in_order, read_extents(piece.extent for _, piece in in_order), strict=True):
            kept, count = _own_records(
                data, piece, cut.start_of(number) - position, cut.start_of(number + 1) - position, cut
            )
            kept = _without_framing(kept) if split == REASONS else kept
            write(deflater.compress(kept) if deflater else kept)
            records += count
        if deflater:
            write(deflater.flush())
    path = layouts.shard_path(split, number, cut.shards, cut.compression, settings)
    return Written(path, draft, split, records, size, checksum)


def _own_records(data: bytes, piece: Piece, start: int, end: int, cut: Cut) -> tuple[memoryview, int]:
    """The piece's records whose positions in it are from `start` up to `end`, and how many they are."""
    offsets = record_offsets(data, piece)
    first, last = np.searchsorted(offsets[:-1] if cut.is_by_size else np.arange(piece.records), [start, end])
    return memoryview(data)[offsets[first] : offsets[last]], int(last - first)


def _without_framing(data: memoryview) -> memoryview:
    payloads = []
    while data:
        length = int.from_bytes(data[:8], "little")
        payloads.append(data[HEADER_SIZE : HEADER_SIZE + length])
        data = data[length + FRAMING_SIZE :]
    return memoryview(b"".join(payloads))
