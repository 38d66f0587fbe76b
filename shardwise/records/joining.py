"""Reads small shards in groups, and joins their batches, since much of the work on a batch is the same at any size."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from shardwise.inputs import Shard
from shardwise.records.batch import Batch

SMALL_SIZE = 256 << 10  # Above it, decoding a shard again in a joined batch costs more than joining saves.
_MAX_SHARDS = 64
_MAX_SIZE = 4 << 20
_GROUPS_A_READER = 4  # So that the readers finish together.


class JoinedBatch(Batch):
    """The records of several whole, sound shards of one split, in the order of `parts`.

    `shard` is the first of them, and the frames' offsets are in the joined window. So only the parts can locate a row.
    """

    def __init__(self, parts: Sequence[Batch]) -> None:
        chunks = [part.chunk for part in parts]
        frames = np.concatenate([chunk.frames for chunk in chunks])
        starts = np.cumsum([0, *(len(chunk.window) for chunk in chunks[:-1])])
        shifts = starts - [chunk.offset for chunk in chunks]
        frames["offset"] = frames["offset"].astype(np.int64) + np.repeat(shifts, [len(part) for part in parts])
        window = np.concatenate([chunk.window for chunk in chunks])
        super().__init__(replace(chunks[0], window=window, offset=0, frames=frames), parts[0].limits)
        self.parts = parts

    def __reduce__(self) -> tuple[Any, tuple[Any, ...]]:
        return JoinedBatch, (self.parts,)


def parts_of(batch: Batch) -> Sequence[Batch]:
    """The batch as batches of one shard each."""
    return batch.parts if isinstance(batch, JoinedBatch) else [batch]


def reading_groups(shards: Sequence[Shard], readers: int) -> list[list[Shard]]:
    """Each shard in one group, the largest groups first. Only small shards of one split share a group."""
    groups = [[shard] for shard in shards if shard.size > SMALL_SIZE]
    small = sorted((shard for shard in shards if shard.size <= SMALL_SIZE), key=lambda shard: shard.split)
    most = min(_MAX_SHARDS, 1 + len(small) // (readers * _GROUPS_A_READER))
    for _, alike in itertools.groupby(small, lambda shard: shard.split):
        while group := list(itertools.islice(alike, most)):
            groups.append(group)
    return sorted(groups, key=lambda group: -sum(shard.size for shard in group))


def joined(batches: Iterable[Batch]) -> Iterator[Batch]:
    """The records of one split's batches, with the small and sound shards among them joined."""
    waiting: list[Batch] = []
    size = 0
    for batch in batches:
        if not _can_join(batch):
            yield batch
            continue
        waiting.append(batch)
        size += len(batch.chunk.window)
        if size >= _MAX_SIZE:
            yield from _as_one(waiting)
            waiting, size = [], 0
    yield from _as_one(waiting)


def _can_join(batch: Batch) -> bool:
    chunk = batch.chunk
    is_small = chunk.is_whole_shard and len(chunk.window) <= SMALL_SIZE and chunk.shard.table is None
    return is_small and not chunk.faults and not batch.fault_codes.any() and batch.has_kinds()


def _as_one(parts: list[Batch]) -> list[Batch]:
    """Shards stay apart if they have more feature names together than a batch may have."""
    if len(parts) > 1 and (whole := JoinedBatch(parts)).table.first_row_over_limit is None:
        return [whole]
    return parts
