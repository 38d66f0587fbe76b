"""What only the history needs of an audit: a sample of the night's records and, of a growing table, its new part."""

from typing import NamedTuple

import apache_beam as beam

from shardwise.config import Config
from shardwise.config.execution import Execution
from shardwise.records.batch import Batch
from shardwise.state.row_sample import RowSample
from shardwise.state.spooling import AnyProfile
from shardwise.transforms.merging import Merge
from shardwise.transforms.profile import MergeProfiles
from shardwise.transforms.statistics import CollectStatistics, FinishStatistics, MergeStatistics


class NightParts(NamedTuple):
    samples: beam.PCollection | None = None  # Each split's name and `RowSample`.
    profile: beam.PCollection | None = None  # Of the new shards, as are the statistics.
    statistics: beam.PCollection | None = None


def night_parts(
    batches: beam.PCollection, shards: beam.PCollection, partition: frozenset[int] | None, config: Config, scratch: str
) -> NightParts:
    """`partition` has the numbers of the new shards, all of which must be among the batches."""
    profile = statistics = samples = None
    execution = Execution.of(config, scratch)
    if partition is not None:
        batches |= "NewBatches" >> beam.Filter(_is_in, partition).with_output_types(Batch)
        new = shards | "NewShards" >> beam.Filter(_is_in, partition).with_output_types(AnyProfile)
        profile = new | "MergeNewProfiles" >> MergeProfiles(config=config, scratch=scratch)
    if config.statistics.enabled:
        sampled = batches | "SampleRows" >> beam.Map(_sampled)
        samples = sampled | "MergeRowSamples" >> beam.CombinePerKey(
            Merge(RowSample.merge, 8, scratch=execution.value_scratch)
        )
    if config.statistics.enabled and profile is not None:
        statistics = (
            batches
            | "CollectNew" >> CollectStatistics(config.statistics)
            | "MergeNew" >> MergeStatistics(execution.group_scratch)
            | "FinishNew" >> FinishStatistics(profile, config.statistics)
        )
    return NightParts(samples, profile, statistics)


def _is_in(part: Batch | AnyProfile, partition: frozenset[int]) -> bool:
    return part.shard.number in partition


def _sampled(batch: Batch) -> tuple[str, RowSample]:
    return batch.shard.split, RowSample.of(batch)
