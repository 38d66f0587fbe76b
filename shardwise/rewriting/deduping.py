"""Finds the records that repeat an earlier one of their split, and removes them from staged blocks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwise.duplicates import repeats
from shardwise.records.fingerprints import fingerprints
from shardwise.records.frames import FramedRecords
from shardwise.rewriting.block import Block, RunKey
from shardwise.rewriting.counts import RewriteCounts
from shardwise.rewriting.staging import StagedBlock, read_staged

_INDEXES_AT_ONCE = 1 << 16  # Each value of a GroupByKey must fit Flink's sort buffer.


class Copies(NamedTuple):
    """Some records of one run that repeat an earlier record."""

    indexes: NDArray[np.int64]


@dataclass(frozen=True)
class Fingerprinted:
    buckets: list[tuple[int, bytes]]  # The block's distinct records, by their bucket of fingerprints.
    copies: list[tuple[RunKey, Copies]]  # Its records that repeat one in the same block.


@dataclass(frozen=True)
class CopyFinder:
    splits: tuple[str, ...]
    buckets: int
    max_nesting: int

    def fingerprint(self, block: Block) -> Fingerprinted:
        if block.keys is None:
            words, has_key = fingerprints(block.records, (), self.max_nesting)
        else:
            words, has_key = block.keys, np.any(block.keys, axis=1)
        indexes = block.place + np.flatnonzero(has_key)
        places, split = np.stack([indexes, indexes], -1), self.splits.index(block.split)
        distinct, copies = repeats.occurrences_of(words[has_key], places, split, block.run)
        return Fingerprinted(
            list(repeats.scatter(distinct, self.buckets)),
            list(_in_parts((block.split, block.run), copies[:, 0])),
        )

    def match(self, bucket: tuple[int, Iterable[bytes]]) -> Iterator[tuple[RunKey, Copies]]:
        """The records of one bucket of fingerprints that repeat one in an earlier block."""
        for (split, run), indexes in repeats.later_copies(bucket[1]):
            yield from _in_parts((self.splits[split], run), indexes)


def count_copies(copies: tuple[RunKey, Copies]) -> RewriteCounts:
    """To be added to the counts from routing, in which these records passed."""
    count = len(copies[1].indexes)
    return RewriteCounts(passed=-count, duplicates=count)


def without_copies(run: tuple[RunKey, tuple[Iterable[StagedBlock], Iterable[Copies]]]) -> Iterator[Block]:
    (split, number), (blocks, copies) = run
    dropped = np.sort(np.concatenate([np.empty(0, np.int64), *(each.indexes for each in copies)]))
    in_order, index = sorted(blocks), 0
    for staged, (window, _, frames) in zip(in_order, read_staged(in_order), strict=True):
        place, offset = staged.place
        index = index if offset else place
        is_kept = np.ones(staged.records, bool)
        first, last = np.searchsorted(dropped, [index, index + staged.records])
        is_kept[dropped[first:last] - index] = False
        if is_kept.any():
            yield Block.gathered(split, number, index, FramedRecords(window, 0, frames[is_kept]))
        index += staged.records


def _in_parts(run: RunKey, indexes: NDArray[np.int64]) -> Iterator[tuple[RunKey, Copies]]:
    return ((run, Copies(indexes[at : at + _INDEXES_AT_ONCE])) for at in range(0, len(indexes), _INDEXES_AT_ONCE))
