"""Profiles shards, and merges their profiles."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import apache_beam as beam
from apache_beam.pvalue import TaggedOutput

from shardwise.checks.applied_rules import rule_ids
from shardwise.checks.planning import plan_profiles
from shardwise.config import Config
from shardwise.config.execution import Execution
from shardwise.inputs import Listing
from shardwise.records.batch import Batch
from shardwise.state.dataset import DatasetProfile
from shardwise.state.lifting import profile_part, profile_whole_shards
from shardwise.state.plan import ProfilePlan
from shardwise.state.shard import ShardProfile
from shardwise.state.spooling import AnyProfile, ProfileSpiller, SpooledGroup, as_group, load_profile
from shardwise.transforms.merging import BundleMerger, Merge
from shardwise.transforms.side_inputs import Given, derived, given
from shardwise.transforms.spilling import Spill

_FEATURES_WAITING = 20_000

_Planned: TypeAlias = tuple[ProfilePlan, frozenset[int]]  # With the numbers of its rules.


class ProfileShards(beam.PTransform):
    """From `Batch`es to one `ShardProfile` a shard.

    Given the `listing` that is read, it makes a plan now from the start of a few shards, such as which features may
    form ragged or sparse tensors, and then applies it to every record. A job that already has a `plan` passes that
    instead. A `scratch` folder keeps the profiles of many small shards out of the local runner's memory, and large ones
    out of Flink's sort buffers. Its files are the caller's to remove.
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
        self._execution = Execution.of(config, scratch)

    def expand(self, batches: beam.PCollection[Batch]) -> beam.PCollection[AnyProfile]:
        profiled = batches | "Profile" >> self._step(_profile).with_outputs("parts", main="whole")
        return (self._spooled(profiled.whole, AnyProfile), self._joined(profiled.parts)) | beam.Flatten()

    def _step(self, profile: Callable[[_Planned, Batch], Iterator[Any]]) -> beam.PTransform:
        return given(beam.FlatMap, profile, derived("NumberRules", _with_rule_ids, self._plan))

    def _joined(self, parts: beam.PCollection) -> beam.PCollection[ShardProfile]:
        join = Merge(partial(ShardProfile.merge, max_names=self._max_names), 8, scratch=self._execution.value_scratch)
        return parts | "JoinParts" >> beam.CombinePerKey(join) | "Settle" >> beam.Map(_settled)

    def _spooled(self, whole: beam.PCollection, kind: object) -> beam.PCollection:
        if not (scratch := self._execution.collection_scratch):
            return whole
        return whole | "Spool" >> beam.ParDo(Spill(partial(ProfileSpiller, scratch))).with_output_types(kind)


class ProfileAndMerge(ProfileShards):
    """Gives the outputs of both `ProfileShards` and `MergeProfiles`, of one shard or more. It takes `JoinedBatch`es.

    What only the merge needs is merged in the step that counts it. Small shards travel on in groups.
    """

    def expand(self, batches: beam.PCollection[Batch]) -> Any:
        profiled = batches | "Profile" >> self._step(_profile_and_lift).with_outputs("parts", "lifted", main="whole")
        joined = self._joined(profiled.parts)
        # The sample of identities takes megabytes, which the local runner would copy some twenty times on its way.
        merge = _merge_of_datasets(self._execution.value_scratch or self._execution.collection_scratch)
        lifted = (
            profiled.lifted | "MergeBundle" >> beam.ParDo(Spill(partial(BundleMerger, merge))),
            joined | "Lift" >> beam.Map(_lift, self._max_names),
        )
        # Flink refuses a graph in which one output of a step goes both to a Flatten and to another step.
        shards = self._spooled(profiled.whole, SpooledGroup), joined | "AsGroup" >> beam.Map(_alone)
        dataset = lifted | "AllLifted" >> beam.Flatten() | "Merge" >> beam.CombineGlobally(merge).without_defaults()
        return shards | "AllShards" >> beam.Flatten(), dataset


def _with_rule_ids(plan: ProfilePlan) -> _Planned:
    return plan, rule_ids(plan)


def _profile(planned: _Planned, batch: Batch) -> Iterator[Any]:
    plan, applied = planned
    profile = replace(ShardProfile.of(batch, plan), rule_ids=applied)
    # A small shard is one batch, and needs no shuffle.
    yield profile.settled() if batch.chunk.is_whole_shard else TaggedOutput("parts", (batch.shard.number, profile))


def _profile_and_lift(planned: _Planned, batch: Batch) -> Iterator[Any]:
    plan, _ = planned
    if batch.chunk.is_whole_shard:
        shards, dataset = profile_whole_shards(batch, plan)
        yield as_group(shards)
    else:
        part, dataset = profile_part(batch, plan)
        yield TaggedOutput("parts", (batch.shard.number, part))
    yield TaggedOutput("lifted", dataset)


def _alone(shard: ShardProfile) -> SpooledGroup:
    return as_group([shard])


def _settled(joined: tuple[int, ShardProfile]) -> ShardProfile:
    return joined[1].settled()


class MergeProfiles(beam.PTransform):
    """From `ShardProfile`s to one `DatasetProfile`, which has each split's profile and their merge.

    A `scratch` folder keeps a large profile out of Flink's sort buffers. Its files are the caller's to remove.
    """

    def __init__(self, *, config: Config | None = None, scratch: str | None = None) -> None:
        super().__init__()
        config = config or Config()
        self._max_names = config.limits.feature_names
        self._execution = Execution.of(config, scratch)

    def expand(self, shards: beam.PCollection[AnyProfile]) -> beam.PCollection[DatasetProfile]:
        return shards | "Lift" >> beam.Map(_lift, self._max_names) | "Merge" >> merge_datasets(self._execution)


def _lift(shard: AnyProfile, max_names: int) -> DatasetProfile:
    return DatasetProfile.of(load_profile(shard), max_names)


def merge_datasets(execution: Execution) -> beam.CombineGlobally:
    return beam.CombineGlobally(_merge_of_datasets(execution.value_scratch))


def _merge_of_datasets(scratch: str | None) -> Merge:
    return Merge(_merged, _FEATURES_WAITING, _weight, scratch)


def _merged(datasets: Sequence[DatasetProfile]) -> DatasetProfile:
    return DatasetProfile.merge(datasets).trimmed()


def _weight(dataset: DatasetProfile) -> int:
    """In features, each of which takes about a kilobyte."""
    sampled = sum(len(each.identities.packed) for each in dataset.splits.values() if each.identities)
    return 1 + sum(len(profile.features) for profile in dataset.splits.values()) + sampled // 1024
