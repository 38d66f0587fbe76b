"""Finds repeated records for an audit."""

from collections.abc import Iterable, Mapping

import apache_beam as beam

from shardwise.config import Config
from shardwise.config.execution import Execution
from shardwise.duplicates import repeats
from shardwise.inputs import Listing
from shardwise.records.batch import Batch
from shardwise.transforms.exchange import Exchange
from shardwise.transforms.merging import Merge


class FindDuplicates(beam.PTransform):
    """From `Batch`es to one account of the records that repeat within and across splits, for `CheckShards`.

    Locally and on Flink, a `scratch` folder keeps the fingerprints out of memory. Its files are the caller's to remove.
    """

    def __init__(self, listing: Listing, *, config: Config | None = None, scratch: str | None = None) -> None:
        super().__init__()
        config = config or Config()
        self._arguments = (listing.splits, config.duplicates.keys, repeats.bucket_count(listing.size))
        self._exchange = Exchange(Execution.of(config, scratch))

    def expand(self, batches: beam.PCollection[Batch]) -> beam.PCollection[repeats.NamedRepeats]:
        return (
            batches
            | "Fingerprint" >> beam.FlatMap(repeats.fingerprint_batch, *self._arguments)
            | self._exchange
            | "Match" >> beam.Map(_match)
            | "MergeRepeats" >> beam.CombineGlobally(Merge(repeats.merge_repeats))
            | "NameSplits" >> beam.Map(repeats.name_splits, self._arguments[0])
        )


def _match(bucket: tuple[int, Iterable[bytes]]) -> Mapping[tuple[int, int], repeats.Repeats]:
    return repeats.find_repeats(bucket[1])
