"""Compares the records of two datasets."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import apache_beam as beam
import numpy as np
from apache_beam.pvalue import AsSingleton
from numpy.typing import NDArray

from shardwise.config import Config, Limits
from shardwise.config.execution import Execution
from shardwise.duplicates import edits, multisets
from shardwise.duplicates.buckets import bucket_count
from shardwise.duplicates.edits import HashedRecords
from shardwise.duplicates.multisets import DiffCounts, MatchedBucket
from shardwise.inputs import Shard
from shardwise.records.batch import Batch
from shardwise.records.columns import FeatureId
from shardwise.rewriting.damage import damage_in_diff
from shardwise.transforms.exchange import Exchange
from shardwise.transforms.merging import Merge

_Indexes: TypeAlias = tuple[int, NDArray[np.int64]]  # A shard's number, and the indexes of some of its records.


class CompareSides(beam.PTransform):
    """From the batches of both sides, whose shards take `size` bytes, to their counts and the edited features."""

    def __init__(self, size: int, config: Config, execution: Execution) -> None:
        super().__init__()
        self._buckets = bucket_count(size)
        self._limits = config.limits
        self._skips_damage = config.rewrite.skip_damaged
        self._execution = execution

    def expand(self, batches: beam.PCollection[Batch]) -> beam.PCollection[tuple[DiffCounts, list[FeatureId]]]:
        matched = (
            batches
            | "Fingerprint" >> beam.FlatMap(multisets.fingerprint_batch, self._buckets)
            | Exchange(self._execution)
            | "Match" >> beam.Map(_match)
        )
        unmatched = matched | "CountUnmatched" >> beam.Map(_counts)
        totals = (
            batches
            | "Checksum" >> beam.Map(_count_batch, self._skips_damage)
            | "MergeTotals" >> beam.CombineGlobally(Merge(DiffCounts.merge))
        )
        counts = (unmatched, totals) | beam.Flatten() | "MergeCounts" >> beam.CombineGlobally(Merge(DiffCounts.merge))

        shards = batches | "FindShards" >> beam.FlatMap(_numbered_shard)
        sample = (
            counts
            | "Sample" >> beam.FlatMap(_sampled)
            | "HashSample" >> _HashRecords(shards, self._limits)
            | "JoinSample" >> beam.CombineGlobally(Merge(HashedRecords.join))
        )
        pairings = (
            matched
            | "Candidates" >> beam.FlatMap(_candidates, AsSingleton(counts))
            | "HashCandidates" >> _HashRecords(shards, self._limits)
            | "Pair" >> beam.Map(_pair, AsSingleton(sample))
            | "MergePairings" >> beam.CombineGlobally(Merge(edits.merge_pairings))
        )
        return counts | "NameEdits" >> beam.Map(_with_edits, AsSingleton(pairings))


class _HashRecords(beam.PTransform):
    """From records' indexes to the hashes of their features. Only the shards that hold them are read again."""

    def __init__(self, shards: beam.PCollection[tuple[int, Shard]], limits: Limits) -> None:
        super().__init__()
        self._shards = shards
        self._limits = limits

    def expand(self, indexes: beam.PCollection[_Indexes]) -> beam.PCollection[HashedRecords]:
        return (self._shards, indexes) | beam.CoGroupByKey() | beam.Values() | beam.FlatMap(_hash_records, self._limits)


def _count_batch(batch: Batch, may_skip: bool) -> DiffCounts:
    return multisets.count_batch(batch, damage_in_diff(batch.shard.path, batch.chunk.faults, may_skip))


def _match(bucket: tuple[int, Iterable[bytes]]) -> MatchedBucket:
    return multisets.match_bucket(bucket[1])


def _counts(bucket: MatchedBucket) -> DiffCounts:
    return bucket.counts


def _numbered_shard(batch: Batch) -> list[tuple[int, Shard]]:
    return [] if batch.chunk.span_records is None else [(batch.shard.number, batch.shard)]


def _sampled(counts: DiffCounts) -> list[_Indexes]:
    sample = counts.only_in(counts.side_to_pair).sample if counts.side_to_pair else ()
    return [(shard, np.array([index])) for _, shard, index in sample]


def _candidates(bucket: MatchedBucket, counts: DiffCounts) -> list[_Indexes]:
    return [(shard, indexes) for side, shard, indexes in bucket.indexes if counts.side_to_pair not in (None, side)]


def _hash_records(joined: Any, limits: Limits) -> Iterator[HashedRecords]:
    shards, indexes = map(list, joined)
    return edits.hash_records(shards[0], np.concatenate(indexes), limits) if indexes else iter(())


def _pair(candidates: HashedRecords, sample: HashedRecords) -> edits.Pairings:
    return edits.pair(candidates, sample)


def _with_edits(counts: DiffCounts, pairings: edits.Pairings) -> tuple[DiffCounts, list[FeatureId]]:
    return counts, edits.edited_features(pairings) if counts.side_to_pair else counts.edited_features
