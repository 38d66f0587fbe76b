"""Removes repeated records from a rewrite."""

from collections.abc import Iterable, Iterator
from typing import Any

import apache_beam as beam
import numpy as np
from numpy.typing import NDArray

from shardwise.comparing import repeats
from shardwise.config import Config
from shardwise.config.execution import Execution
from shardwise.inputs import Listing
from shardwise.rewriting import deduping
from shardwise.rewriting.block import Block
from shardwise.rewriting.counts import RewriteCounts
from shardwise.transforms.exchange import Exchange
from shardwise.transforms.staging import StageBlocks

_INDEXES_A_VALUE = 1 << 16  # Each value of a GroupByKey must fit Flink's sort buffer.


class DropDuplicates(beam.PTransform):
    """From blocks to the same blocks with only the first of equal records in each split, and ledgers of the others."""

    def __init__(self, listing: Listing, config: Config, scratch: str) -> None:
        super().__init__()
        self._splits = sorted(config.rewrite.split or listing.splits)
        self._buckets = repeats.bucket_count(listing.size)
        self._config = config
        self._scratch = scratch

    def expand(self, blocks: beam.PCollection) -> Any:
        sighted = blocks | "Fingerprint" >> beam.FlatMap(
            _sight_block, self._splits, self._config, self._buckets
        ).with_outputs("repeats", "ledgers", main="occurrences")
        later = (
            sighted.occurrences
            | Exchange(Execution.of(self._config, self._scratch))
            | "Match" >> beam.FlatMap(_later_copies, self._splits)
        )
        grouped = (blocks | StageBlocks(self._scratch), sighted.repeats, later) | beam.Flatten() | beam.GroupByKey()
        dropped = grouped | "Drop" >> beam.FlatMap(_drop).with_outputs("ledgers", main="blocks")
        return dropped.blocks, (dropped.ledgers, sighted.ledgers) | "FlattenCounts" >> beam.Flatten()


def _sight_block(block: Block, splits: list[str], config: Config, buckets: int) -> Iterator[Any]:
    occurrences, own_repeats, keyless = deduping.sight_block(block, splits.index(block.split), config)
    yield from repeats.scatter(occurrences, buckets)
    if keyless:
        yield beam.pvalue.TaggedOutput("ledgers", RewriteCounts(keyless=keyless))
    for value in _in_parts((block.split, block.run), own_repeats):
        yield beam.pvalue.TaggedOutput("repeats", value)


def _later_copies(bucket: tuple[Any, Iterable[bytes]], splits: list[str]) -> Iterator[tuple[Any, Any]]:
    for (split, run), indexes in repeats.later_copies(bucket[1]):
        yield from _in_parts((splits[split], run), indexes)


def _in_parts(run: tuple[str, int], indexes: NDArray[np.int64]) -> Iterator[tuple[Any, Any]]:
    return ((run, indexes[start : start + _INDEXES_A_VALUE]) for start in range(0, len(indexes), _INDEXES_A_VALUE))


def _drop(grouped: tuple[Any, Iterable[Any]]) -> Iterator[Any]:
    (split, run), members = grouped
    pieces: list[Any] = []
    indexes = [np.empty(0, np.int64)]
    for member in members:
        (indexes if isinstance(member, np.ndarray) else pieces).append(member)
    dropped = np.concatenate(indexes)
    yield from deduping.without(split, run, pieces, dropped)
    yield beam.pvalue.TaggedOutput("ledgers", RewriteCounts(passed=-len(dropped), duplicates=len(dropped)))
