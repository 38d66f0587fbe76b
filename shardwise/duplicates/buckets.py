"""Deals the hashes of all the records into buckets that fit in memory, so that equal records meet."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from shardwise import thresholds
from shardwise.duplicates.aliases import Aliases
from shardwise.records.batch import Batch
from shardwise.records.fingerprints import fingerprints
from shardwise.state.identity import Identity
from shardwise.state.occurrences import Occurrences, condensed, joined, occurrences_at, occurrences_of

_INPUT_A_BUCKET = 32 << 20


def bucket_count(input_size: int) -> int:
    return 4 + input_size // _INPUT_A_BUCKET


def identity_buckets(
    splits: Sequence[str], buckets: int, identity: Identity | None, batch: Batch
) -> Iterator[tuple[int, bytes]]:
    """Messages that have no features are compared whole, and so is everything if there is no `identity`."""
    if identity and (identity.keys or batch.has_kinds()):
        found = identity.hashes(batch)
        rows = occurrences_of(batch, found, found.is_compared)
        rows["low"] = identity.hashes(batch, seed=1).inputs[found.is_compared]
    else:
        rows = whole_records(batch)
        rows["is_telling"] = batch.chunk.frames["length"].astype(np.int64) >= thresholds.TELLING_MESSAGE_BYTES
    return buckets_of(rows, splits.index(batch.shard.split), buckets)


def whole_records(batch: Batch) -> Occurrences:
    """By all that their payloads hold, even what is no feature."""
    words, _ = fingerprints(batch.records, (), batch.limits.nesting)
    rows = occurrences_at(batch.chunk.frames, words[:, 0], batch.shard.number)
    rows["low"] = words[:, 1]
    return rows


def buckets_of(rows: Occurrences, split: int, buckets: int) -> Iterator[tuple[int, bytes]]:
    rows["split"] = split
    return scatter(condensed(rows), buckets)


def scatter(rows: Occurrences, buckets: int) -> Iterator[tuple[int, bytes]]:
    numbers = (rows["high"] >> np.uint64(32)) * np.uint64(buckets) >> np.uint64(32)
    order = np.argsort(numbers.astype(np.uint16 if buckets < 2**16 else np.uint32), kind="stable")
    used, starts = np.unique(numbers[order], return_index=True)
    return zip(used.tolist(), (part.tobytes() for part in np.split(rows.take(order), starts[1:])), strict=False)


def realiased(bucket: tuple[int, Iterable[bytes]], aliases: Aliases, buckets: int) -> Iterator[tuple[int, bytes]]:
    """One bucket's records, with each near copy moved to the bucket of its representative."""
    return scatter(aliases.renamed(joined(bucket[1])), buckets)
