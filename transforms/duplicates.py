"""Finds repeated records for an audit."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import apache_beam as beam
import numpy as np

from shardwise.comparing import repeats
from shardwise.config import Config
from shardwise.config.execution import Execution
from shardwise.inputs import Listing
from shardwise.records.batch import Batch
from shardwise.records.fingerprints import fingerprints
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

    def expand(self, batches: beam.PCollection) -> beam.PCollection:
        return (
            batches
            | "Fingerprint" >> beam.FlatMap(_fingerprint, *self._arguments)
            | self._exchange
            | "Match" >> beam.Map(_match)
            | "MergeRepeats" >> beam.CombineGlobally(Merge(repeats.merge_repeats))
            | "NameSplits" >> beam.Map(_name_splits, self._arguments[0])
        )


def _fingerprint(batch: Batch, splits: list[str], keys: Sequence[str], buckets: int) -> Iterator[tuple[int, bytes]]:
    words, has_key = fingerprints(batch.records, keys, batch.limits.nesting)
    places = np.stack([batch.chunk.frames["index"], batch.chunk.frames["offset"]], -1).astype(np.int64)
    occurrences, _ = repeats.occurrences_of(
        words[has_key], places[has_key], splits.index(batch.shard.split), batch.shard.number
    )
    return repeats.scatter(occurrences, buckets)


def _match(bucket: tuple[int, Iterable[bytes]]) -> Any:
    return repeats.find_repeats(bucket[1])


def _name_splits(found: Any, splits: list[str]) -> Any:
    return {(splits[split], splits[other]): each for (split, other), each in found.items()}
