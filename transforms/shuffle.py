"""Shuffles blocks of records."""

from collections.abc import Iterable, Iterator
from typing import Any

import apache_beam as beam

from shardwise.config import Config, Limits
from shardwise.config.execution import Execution
from shardwise.inputs import Listing, Shard
from shardwise.records.source import read_chunks
from shardwise.rewriting import shuffling
from shardwise.rewriting.block import Block
from shardwise.transforms.exchange import Exchange
from shardwise.transforms.progress import Progress
from shardwise.transforms.read import CreateCompressed


class ShuffleBlocks(beam.PTransform):
    """Puts each split's records, which come from the listed shards, in an order that depends only on the seed."""

    def __init__(self, listing: Listing, config: Config, scratch: str) -> None:
        super().__init__()
        self._shards = CreateCompressed(listing.shards, Shard)
        self._config = config
        self._scratch = scratch
        self._progress = Progress.current()

    def expand(self, blocks: beam.PCollection) -> beam.PCollection:
        size = (
            blocks.pipeline
            | self._shards
            | "Measure" >> beam.Map(_inflated_size, self._config.limits, self._progress)
            | "SumSizes" >> beam.CombineGlobally(sum)
        )
        return (
            blocks
            | "Scatter" >> beam.FlatMap(_scatter, self._config.rewrite.seed or 0, beam.pvalue.AsSingleton(size))
            | Exchange(Execution.of(self._config, self._scratch))
            | "Collect" >> beam.Map(_collect)
        )


def _inflated_size(shard: Shard, limits: Limits, progress: Progress) -> int:
    size = 0
    for chunk in read_chunks(shard, limits):
        if chunk.compression == "none":
            progress.advance(shard.size)
            return shard.size
        progress.advance(chunk.stored_size)
        size += len(chunk.window)
    return size


def _scatter(block: Block, seed: int, size: int) -> Iterator[Any]:
    return shuffling.scatter(block, seed, shuffling.bucket_count(size))


def _collect(grouped: tuple[Any, Iterable[bytes]]) -> Block:
    (split, bucket), packed = grouped
    return shuffling.collect(split, bucket, packed)
