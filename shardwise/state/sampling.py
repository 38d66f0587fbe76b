"""The first records of a few shards, from which a job makes its plan."""

import copy
import heapq
import math
import posixpath
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import islice

import numpy as np
import xxhash

from shardwise.config import Limits
from shardwise.inputs import Shard
from shardwise.records.chunks import Chunk
from shardwise.records.columns import Column, FeatureId
from shardwise.records.personal_strings import PersonalStrings
from shardwise.records.source import read_chunks
from shardwise.scanner import native

_SHARDS = 32
_RECORDS = 3200  # Of all the shards together.
_BYTES_A_SHARD = 1 << 19
_MAX_RECORD_SIZE = 16 << 20
_MAX_NAMES = 10_000


class Sample:
    """Records of several shards as one set of columns. It only suggests what to look for; the full read decides."""

    def __init__(self, shards: Sequence[Shard], limits: Limits) -> None:
        limits = limits.model_copy(update={"record_size": min(limits.record_size, _MAX_RECORD_SIZE)})
        chosen = _choose(shards)
        self._table = native.Table(_MAX_NAMES)
        self._original: Sample | None = None
        pool = ThreadPoolExecutor(8, thread_name_prefix="sample")
        self.size = 0  # About the bytes that the records take in their files.
        seen = set()  # A copy of a shard would make its rare values look common.
        try:
            for chunk in pool.map(lambda shard: _start_of(shard, limits, _RECORDS // len(chosen)), chosen):
                if chunk and (digest := xxhash.xxh3_128_intdigest(chunk.window.data)) not in seen:
                    seen.add(digest)
                    self.size += _stored_size(chunk)
                    self._table.decode(chunk.window, chunk.offset, chunk.frames.view(np.uint8), limits.nesting)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # An interrupt must not wait for a read that has stalled.

    def __len__(self) -> int:
        return self._table.rows

    def masked(self) -> "Sample":
        """As `Batch.masked` has the same records."""
        if not (strings := PersonalStrings(self._table)).features:
            return self
        masked = copy.copy(self)
        masked._table, masked._original = strings.masked_table(), self
        return masked

    @property
    def original(self) -> "Sample":
        return self if self._original is None else self._original

    @property
    def table(self) -> native.Table:
        return self._table

    @property
    def is_of_ranking_lists(self) -> bool:
        return 2 * len(np.frombuffer(self._table.item_counts, np.uint32)) > len(self)

    def column(self, feature: FeatureId) -> Column | None:
        return Column.of(self._table, feature)

    def columns(self) -> Iterator[Column]:
        """In the order of their names."""
        return filter(None, (self.column(FeatureId.from_wire(*key)) for key in sorted(self._table.keys())))


def _stored_size(chunk: Chunk) -> int:
    """Of its records, if they compress as the rest of the chunk does."""
    size = int(chunk.frames["length"].sum()) + native.FRAMING_SIZE * len(chunk.frames)
    return math.ceil(size * min(chunk.stored_size / len(chunk.window), 1)) or size


def _choose(shards: Sequence[Shard]) -> list[Shard]:
    """Some of each split, by a hash of name and size, so that adding or moving shards mostly keeps the choice."""
    splits = sorted({shard.split for shard in shards})
    each = math.ceil(_SHARDS / max(len(splits), 1))

    def draw(shard: Shard) -> int:
        return xxhash.xxh3_64_intdigest(posixpath.basename(shard.path).encode(errors="surrogateescape"), shard.size)

    drawn = (heapq.nsmallest(each, (shard for shard in shards if shard.split == split), key=draw) for split in splits)
    return [shard for some in drawn for shard in some][: 4 * _SHARDS]


def _start_of(shard: Shard, limits: Limits, records: int) -> Chunk | None:
    with closing(read_chunks(shard, limits, _BYTES_A_SHARD)) as chunks:
        # The second chunk is for a first record that is larger than the first.
        found = (replace(chunk, frames=chunk.frames[:records]) for chunk in islice(chunks, 2) if len(chunk.frames))
        return next(found, None)
