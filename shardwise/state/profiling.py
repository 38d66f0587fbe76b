"""Profiles a dataset on threads: `ProfileShards` and `MergeProfiles` without Beam."""

import itertools
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from shardwise.cores import available_cores
from shardwise.inputs import Listing, Shard
from shardwise.meter import Meter, OnProgress
from shardwise.records.batch import Batch
from shardwise.records.chunks import Chunk
from shardwise.records.compression import TENSORFLOW_COMPRESSIONS
from shardwise.records.source import CHUNK_SIZE, read_chunks
from shardwise.state.dataset import DatasetProfile
from shardwise.state.inventory import ShardEntry
from shardwise.state.plan import ProfilePlan
from shardwise.state.shard import ShardProfile, profile_shard

_SHARDS_AT_ONCE = 64


@dataclass(frozen=True)
class ProfiledDataset:
    """What a spec is written from. `inventory` is in the order of the paths."""

    dataset: DatasetProfile
    inventory: list[ShardEntry]
    root: str
    is_sample: bool = False

    @property
    def is_array_record(self) -> bool:
        return self.dataset.commonest_compression == "array-record"

    def can_load(self, entry: ShardEntry) -> bool:
        """Whether the reader that suits most of the files, TensorFlow's or ArrayRecord's, reads this one to its end."""
        compressions = ["array-record"] if self.is_array_record else TENSORFLOW_COMPRESSIONS
        return entry.is_readable and not entry.table and entry.compression in compressions


def profile_shards(
    listing: Listing,
    plan: ProfilePlan,
    workers: int | None = None,
    sample: int | None = None,
    on_progress: OnProgress | None = None,
) -> Iterator[ShardProfile]:
    """In the listing's order. With `sample`, about that many records are read, from the start of every shard."""
    meter = Meter(listing.size, on_progress)

    def batches(shard: Shard) -> Iterator[Batch]:
        chunks = read_chunks(shard, plan.limits, CHUNK_SIZE // 16 if sample else CHUNK_SIZE)
        for chunk in _first(chunks, -(-sample // len(listing.shards))) if sample else chunks:
            meter.advance(chunk.stored_size)
            yield Batch(chunk, plan.limits)

    pool = ThreadPoolExecutor(workers or available_cores())
    try:
        yield from pool.map(lambda shard: profile_shard(batches(shard), plan), listing.shards)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def merge_profiles(shards: Iterable[ShardProfile], max_names: int) -> tuple[DatasetProfile, list[ShardEntry]]:
    """The merged profile and each shard's entry. Only a few shards' profiles are held at a time."""
    dataset, remaining = DatasetProfile(), iter(shards)
    inventory: list[ShardEntry] = []
    while group := list(itertools.islice(remaining, _SHARDS_AT_ONCE)):
        inventory += map(ShardEntry.of, group)
        dataset = DatasetProfile.merge([dataset, *(DatasetProfile.of(shard, max_names) for shard in group)])
    return dataset, inventory


def _first(chunks: Iterable[Chunk], records: int) -> Iterator[Chunk]:
    """The chunks as they would be if the shard ended after this many records."""
    left = records
    for chunk in chunks:
        if len(chunk.frames) >= left:
            yield replace(chunk, frames=chunk.frames[:left], span_records=records)
            return
        left -= len(chunk.frames)
        yield chunk
