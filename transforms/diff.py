"""Compares the records of two datasets."""

from collections.abc import Iterable

import apache_beam as beam

from shardwise.config.execution import Execution
from shardwise.duplicates import multisets, repeats
from shardwise.duplicates.multisets import Balance
from shardwise.records.batch import Batch
from shardwise.rewriting.damage import check_sound
from shardwise.transforms.exchange import Exchange
from shardwise.transforms.merging import Merge


class WeighSides(beam.PTransform):
    """From the batches of both sides, whose shards take `size` bytes, to one `Balance`."""

    def __init__(self, size: int, execution: Execution) -> None:
        super().__init__()
        self._buckets = repeats.bucket_count(size)
        self._execution = execution

    def expand(self, batches: beam.PCollection[Batch]) -> beam.PCollection[Balance]:
        excess = (
            batches
            | "Fingerprint" >> beam.FlatMap(multisets.fingerprint_batch, self._buckets)
            | Exchange(self._execution)
            | "Match" >> beam.Map(_weigh_bucket)
        )
        totals = (
            batches | "Checksum" >> beam.Map(_weigh_batch) | "MergeTotals" >> beam.CombineGlobally(Merge(Balance.merge))
        )
        return (excess, totals) | beam.Flatten() | "MergeBalances" >> beam.CombineGlobally(Merge(Balance.merge))


def _weigh_batch(batch: Batch) -> Balance:
    check_sound(batch.shard.path, batch.chunk.faults)
    return multisets.weigh_batch(batch)


def _weigh_bucket(bucket: tuple[int, Iterable[bytes]]) -> Balance:
    return multisets.weigh_bucket(bucket[1])
