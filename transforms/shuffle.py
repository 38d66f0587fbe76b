"""Shuffles blocks of records."""

import apache_beam as beam

from shardwise.config.execution import Execution
from shardwise.inputs import Listing, Shard
from shardwise.rewriting import shuffling
from shardwise.rewriting.block import Block
from shardwise.rewriting.job import RewriteJob
from shardwise.transforms.exchange import Exchange
from shardwise.transforms.progress import Progress
from shardwise.transforms.read import CreateCompressed


class ShuffleBlocks(beam.PTransform):
    """Puts each split's records, which come from the listed shards, in an order that depends only on the seed."""

    def __init__(self, listing: Listing, job: RewriteJob, execution: Execution, progress: Progress) -> None:
        super().__init__()
        self._shards = CreateCompressed(listing.shards, Shard)
        self._config = job.config
        self._execution = execution
        self._progress = progress

    def expand(self, blocks: beam.PCollection[Block]) -> beam.PCollection[Block]:
        size = (
            blocks.pipeline
            | self._shards
            | "Measure" >> beam.Map(shuffling.inflated_size, self._config.limits, self._progress.advance)
            | "SumSizes" >> beam.CombineGlobally(sum).with_output_types(int)
        )
        return (
            blocks
            | "Scatter"
            >> beam.FlatMap(shuffling.scatter, self._config.rewrite.seed or 0, beam.pvalue.AsSingleton(size))
            | Exchange(self._execution)
            | "Collect" >> beam.Map(shuffling.collect)
        )
