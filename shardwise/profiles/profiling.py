"""Profiles a dataset on threads, without Beam, for the commands that must answer quickly."""

import itertools
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from shardwise.config import Config
from shardwise.cores import available_cores
from shardwise.inputs import Listing, Shard
from shardwise.meter import Meter, OnProgress
from shardwise.profiles.candidates import propose_pairs
from shardwise.profiles.dataset import DatasetProfile
from shardwise.profiles.inventory import Entry
from shardwise.profiles.shard import ShardProfile, profile_shard
from shardwise.records.batch import Batch
from shardwise.records.chunks import Chunk
from shardwise.records.source import CHUNK_SIZE, read_chunks

_SHARDS_AT_ONCE = 64


@dataclass(frozen=True)
class ProfiledDataset:
    """What a spec is written from. `inventory` is in the order of the paths."""

    dataset: DatasetProfile
    inventory: list[Entry]
    root: str
    is_sample: bool = False


def profile_dataset(
    listing: Listing, config: Config, sample: int | None, on_progress: OnProgress | None = None
) -> ProfiledDataset:
    """With `sample`, about that many records are read: an equal number from the start of every shard."""
    meter = Meter(listing.size, on_progress)
    pairs = propose_pairs(listing.shards, config)

    def batches(shard: Shard) -> Iterator[Batch]:
        chunks = read_chunks(shard, config.limits, CHUNK_SIZE // 16 if sample else CHUNK_SIZE)
        for chunk in _first(chunks, -(-sample // len(listing.shards))) if sample else chunks:
            meter.advance(chunk.stored_size)
            yield Batch(chunk, config.limits)

    def profile(shard: Shard) -> ShardProfile:
        return profile_shard(batches(shard), pairs)

    dataset = DatasetProfile()
    inventory: list[Entry] = []
    workers = config.workers or available_cores()
    pool = ThreadPoolExecutor(workers)
    try:
        profiles = pool.map(profile, listing.shards)
        while group := list(itertools.islice(profiles, _SHARDS_AT_ONCE)):
            inventory += map(Entry.of, group)
            lifted = [DatasetProfile.of(shard, config.limits.feature_names) for shard in group]
            dataset = DatasetProfile.merge([dataset, *lifted])
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return ProfiledDataset(dataset, inventory, listing.root, bool(sample))


def _first(chunks: Iterable[Chunk], records: int) -> Iterator[Chunk]:
    """The chunks as they would be if the shard ended after this many records."""
    left = records
    for chunk in chunks:
        if len(chunk.frames) >= left:
            yield replace(chunk, frames=chunk.frames[:left], span_records=records)
            return
        left -= len(chunk.frames)
        yield chunk
