"""A global shuffle: sort the records by a seeded hash of where they came from, one bucket of hashes at a time."""

import pickle
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from shardwise.config import Limits
from shardwise.inputs import Shard
from shardwise.records.columns import offsets_of
from shardwise.records.fingerprints import mixed
from shardwise.records.source import read_chunks
from shardwise.rewriting.block import Block, RunKey

BUCKET_SIZE = 48 << 20


def inflated_size(shard: Shard, limits: Limits, on_read: Callable[[int], None] = lambda _: None) -> int:
    """A table or a compressed shard is read in full to measure this. `on_read` is called with the stored bytes read."""
    size = 0
    for chunk in read_chunks(shard, limits):
        if chunk.compression == "none" and not shard.table:
            on_read(shard.size)
            return shard.size
        on_read(chunk.stored_size)
        size += len(chunk.window)
    return size


def scatter(block: Block, seed: int, input_size: int) -> Iterator[tuple[RunKey, bytes]]:
    """The block's records by split and bucket, packed with their keys.

    A seed must give the same order in every release. The keys depend on where blocks start, and so on the reader's
    CHUNK_SIZE and, after `--dedupe`, on staging's STAGED_SIZE.
    """
    buckets = 1 + input_size // BUCKET_SIZE  # So that each fits in memory. The order does not depend on their number.
    keys = random_words(seed, block.run, np.arange(block.place, block.place + len(block), dtype=np.uint64))
    order = np.argsort(keys)
    keys, block = keys[order], block.take(order)
    numbers, starts = np.unique((keys >> np.uint64(32)) * np.uint64(buckets) >> np.uint64(32), return_index=True)
    offsets = offsets_of(block.sizes)
    for bucket, start, end in zip(numbers.tolist(), starts.tolist(), [*starts[1:].tolist(), len(block)], strict=True):
        parts = (keys[start:end].tobytes(), block.sizes[start:end].tobytes(), block.data[offsets[start] : offsets[end]])
        yield (block.split, bucket), pickle.dumps((block.run, *parts))


def collect(grouped: tuple[RunKey, Iterable[bytes]]) -> Block:
    """One bucket's records in the order of their keys. The rare tie goes to the earlier shard."""
    (split, bucket), packed = grouped
    _, keys, sizes, data = map(list, zip(*sorted(map(pickle.loads, packed), key=lambda part: part[0]), strict=True))
    joined = Block(split, bucket, 0, b"".join(data), np.frombuffer(b"".join(sizes), np.int64))
    data.clear()
    return joined.take(np.argsort(np.frombuffer(b"".join(keys), np.uint64), kind="stable"))


def random_words(seed: int, shard: int, indexes: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """One for each of a shard's records, which is the same whoever reads it."""
    return mixed(mixed(mixed(np.array([seed], np.uint64)) + np.uint64(shard)) + indexes)
