"""Finds the copies that their own hashes would put in different splits, so that they can follow the first of them.

Every other record's split then depends on that record alone, whatever is added to the data or guessed about it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shardwise.records.batch import Batch
from shardwise.rewriting.block import Block
from shardwise.rewriting.normalizing.editing import normalize_batch
from shardwise.rewriting.normalizing.plan import NormalizePlan
from shardwise.rewriting.outcomes import RecordOutcomes
from shardwise.rewriting.splitting import Moves, Splitter, by_bucket
from shardwise.state.occurrences import is_first

_ENTRY = np.dtype([("unit", "u8"), ("shard", "u4"), ("record", "i8"), ("split", "u4")])


@dataclass(frozen=True)
class CopyJoiner:
    splitter: Splitter
    buckets: int

    def scatter(self, batch: Batch, plan: NormalizePlan | None) -> Iterator[tuple[int, bytes]]:
        """By bucket, each unit's first record in each split that the batch would give it."""
        outcomes = RecordOutcomes(len(batch.chunk.frames))
        block = normalize_batch(batch, plan, outcomes) if plan else Block.of(batch.chunk, outcomes.is_kept)
        kept, entries = np.flatnonzero(outcomes.is_kept), np.zeros(len(block), _ENTRY)
        entries["unit"], _ = self.splitter.units(batch, kept, block, plan or NormalizePlan())
        entries["shard"], entries["record"] = batch.shard.number, batch.chunk.frames["index"][kept]
        entries["split"] = self.splitter.own_splits(block, batch.limits)
        entries = entries[np.lexsort((entries["split"], entries["unit"]))]
        entries = entries[is_first(entries["unit"], entries["split"])]
        return by_bucket(entries, self.buckets)


def moves_of(bucket: tuple[int, Iterable[bytes]]) -> Moves:
    entries: NDArray[np.void] = np.frombuffer(b"".join(bucket[1]), _ENTRY)
    entries = entries[np.lexsort((entries["record"], entries["shard"], entries["unit"]))]
    starts = np.flatnonzero(is_first(entries["unit"]))
    splits = entries["split"].astype(np.intp)
    parted = starts[np.minimum.reduceat(splits, starts) != np.maximum.reduceat(splits, starts)]
    return Moves(entries["unit"][parted].astype(np.uint64), splits[parted])
