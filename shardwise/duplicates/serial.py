"""Finds every match on one thread: `FindDuplicates` without Beam."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from shardwise.config import Config
from shardwise.duplicates.aliases import Aliases
from shardwise.duplicates.buckets import bucket_count, identity_buckets
from shardwise.duplicates.near.plan import plan_near
from shardwise.duplicates.near.serial import near_aliases
from shardwise.duplicates.repeats import Matches, find_matches
from shardwise.inputs import Listing
from shardwise.records.batch import Batch, read_batches
from shardwise.state.identity import Identity
from shardwise.state.occurrences import joined


def find_all(listing: Listing, identity: Identity | None, config: Config, lists_all: bool = False) -> Matches:
    """It holds 60 bytes for each record."""

    def batches() -> Iterator[Batch]:
        return (batch for shard in listing.shards for batch in read_batches(shard, config.limits))

    aliases = near_aliases(plan_near(listing, identity, config), batches()) if config.duplicates.near else Aliases()
    count, buckets = 1 if len(aliases.hashes) else bucket_count(listing.size), defaultdict(list)
    for batch in batches():
        for number, packed in identity_buckets(listing.splits, count, identity, batch):
            buckets[number].append(packed)
    parts = [find_matches(aliases.renamed(joined(each)), listing.splits, lists_all) for each in buckets.values()]
    return replace(Matches.merge(parts), paths={shard.number: shard.path for shard in listing.shards}, aliases=aliases)
