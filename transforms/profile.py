"""Profiles shards, and merges their profiles."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import apache_beam as beam

from shardwise.checks.applied_rules import rule_ids
from shardwise.checks.planning import plan_profiles
from shardwise.config import Config
from shardwise.config.execution import Execution
from shardwise.inputs import Listing
from shardwise.records.batch import Batch
from shardwise.state.dataset import DatasetProfile
from shardwise.state.plan import ProfilePlan
from shardwise.state.shard import ShardProfile
from shardwise.state.spooling import AnyProfile, ProfileSpiller, load_profile
from shardwise.transforms.merging import Merge
from shardwise.transforms.side_inputs import Given, derived, given
from shardwise.transforms.spilling import Spill

_FEATURES_WAITING = 20_000


class ProfileShards(beam.PTransform):
    """From `Batch`es to one `ShardProfile` a shard.

    Given the `listing` that is read, it makes a plan now from the start of a few shards, such as which features may
    form ragged or sparse tensors, and then applies it to every record. A job that already has a `plan` passes that
    instead. On the local runner, a local `scratch` folder keeps the profiles of many small shards out of memory. Its
    files are the caller's to remove.
    """

    def __init__(
        self,
        listing: Listing | None = None,
        *,
        config: Config | None = None,
        scratch: str | None = None,
        plan: Given[ProfilePlan] | None = None,
    ) -> None:
        super().__init__()
        config = config or Config()
        self._max_names = config.limits.feature_names
        self._plan = plan or plan_profiles(listing or Listing(()), config)
        self._scratch = Execution.of(config, scratch).collection_scratch

    def expand(self, batches: beam.PCollection[Batch]) -> beam.PCollection[AnyProfile]:
        profile = given(beam.FlatMap, _profile, derived("NumberRules", _with_rule_ids, self._plan))
        profiled = batches | "Profile" >> profile.with_outputs("parts", main="whole")
        joined = (
            profiled.parts
            | "JoinParts" >> beam.CombinePerKey(Merge(partial(ShardProfile.merge, max_names=self._max_names), 8))
            | beam.Values()
            | "Settle" >> beam.Map(ShardProfile.settled)
        )
        whole = profiled.whole
        if self._scratch:
            whole |= "Spool" >> beam.ParDo(Spill(partial(ProfileSpiller, self._scratch))).with_output_types(AnyProfile)
        return (whole, joined) | beam.Flatten()


def _with_rule_ids(plan: ProfilePlan) -> tuple[ProfilePlan, frozenset[int]]:
    return plan, rule_ids(plan)


def _profile(planned: tuple[ProfilePlan, frozenset[int]], batch: Batch) -> Iterator[Any]:
    plan, applied = planned
    profile = replace(ShardProfile.of(batch, plan), rule_ids=applied)
    # A small shard is one batch, and needs no shuffle.
    yield (
        profile.settled()
        if batch.chunk.is_whole_shard
        else beam.pvalue.TaggedOutput("parts", (batch.shard.number, profile))
    )


class MergeProfiles(beam.PTransform):
    """From `ShardProfile`s to one `DatasetProfile`, which has each split's profile and their merge."""

    def __init__(self, *, config: Config | None = None) -> None:
        super().__init__()
        self._max_names = (config or Config()).limits.feature_names

    def expand(self, shards: beam.PCollection[AnyProfile]) -> beam.PCollection[DatasetProfile]:
        return shards | "Lift" >> beam.Map(_lift, self._max_names) | "Merge" >> merge_datasets()


def _lift(shard: AnyProfile, max_names: int) -> DatasetProfile:
    return DatasetProfile.of(load_profile(shard), max_names)


def merge_datasets() -> beam.PTransform:
    return beam.CombineGlobally(Merge(DatasetProfile.merge, _FEATURES_WAITING, _weight))


def _weight(dataset: DatasetProfile) -> int:
    return 1 + sum(len(profile.features) for profile in dataset.splits.values())
