"""Profiles shards, and merges their profiles."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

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
from shardwise.transforms.merging import BundleMerger, Merge
from shardwise.transforms.side_inputs import Given, derived, given
from shardwise.transforms.spilling import Spill

_FEATURES_WAITING = 20_000

_Profiles: TypeAlias = beam.PCollection[ShardProfile]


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
        return self._together(*self._profiles(batches))

    def _profiles(self, batches: beam.PCollection[Batch]) -> tuple[_Profiles, _Profiles]:
        """Those of the shards that are one batch, and those of the others."""
        profile = given(beam.FlatMap, _profile, derived("NumberRules", _with_rule_ids, self._plan))
        profiled = batches | "Profile" >> profile.with_outputs("parts", main="whole")
        join = Merge(partial(ShardProfile.merge, max_names=self._max_names), 8)
        return profiled.whole, profiled.parts | "JoinParts" >> beam.CombinePerKey(join) | "Settle" >> beam.Map(_settled)

    def _together(self, whole: _Profiles, joined: _Profiles) -> beam.PCollection[AnyProfile]:
        if self._scratch:
            spool = beam.ParDo(Spill(partial(ProfileSpiller, self._scratch)))
            whole |= "Spool" >> spool.with_output_types(AnyProfile)
        return (whole, joined) | beam.Flatten()


class ProfileAndMerge(ProfileShards):
    """Gives the outputs of both `ProfileShards` and `MergeProfiles`.

    Small shards are merged in the step that profiles them. What only the merge needs then travels no further.
    """

    def expand(self, batches: beam.PCollection[Batch]) -> tuple[beam.PCollection, beam.PCollection]:
        whole, joined = self._profiles(batches)
        merge = beam.ParDo(Spill(partial(BundleMerger, _merge_of_datasets())))
        parts = (
            whole | "LiftWhole" >> beam.Map(_lift, self._max_names) | "MergeBundle" >> merge,
            joined | "LiftJoined" >> beam.Map(_lift, self._max_names),
        )
        dataset = parts | "AllParts" >> beam.Flatten() | "Merge" >> merge_datasets()
        trim = ShardProfile.without_identities
        return self._together(whole | "TrimWhole" >> beam.Map(trim), joined | "TrimJoined" >> beam.Map(trim)), dataset


def _settled(joined: tuple[int, ShardProfile]) -> ShardProfile:
    return joined[1].settled()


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
    return beam.CombineGlobally(_merge_of_datasets())


def _merge_of_datasets() -> Merge:
    return Merge(DatasetProfile.merge, _FEATURES_WAITING, _weight)


def _weight(dataset: DatasetProfile) -> int:
    return 1 + sum(len(profile.features) for profile in dataset.splits.values())
