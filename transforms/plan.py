"""Decides what normalizing will do."""

from collections.abc import Iterator

import apache_beam as beam
from tensorflow_metadata.proto.v0 import schema_pb2

from shardwise.config import Config
from shardwise.config.rewriting import NormalizeSettings
from shardwise.profiles.dataset import DatasetProfile
from shardwise.profiles.shard import ShardProfile
from shardwise.rewriting.damage import check_damage, refusal
from shardwise.rewriting.normalizing.plan import Plan, make_plan
from shardwise.schemas.curated import load_schema
from shardwise.transforms.profile import MergeProfiles


class PlanNormalization(beam.PTransform):
    """From `ShardProfile`s to one plan for `RewriteShards`, by the config's rules and schema.

    The pipeline fails with a ShardwiseError on damage, or on a loss of information, that the config does not allow.
    """

    def __init__(self, *, config: Config | None = None) -> None:
        super().__init__()
        self._config = config or Config()
        self._schema = load_schema(self._config.schema_file) if self._config.schema_file else None

    def expand(self, shards: beam.PCollection) -> beam.PCollection:
        others = shards | "CheckDamage" >> beam.FlatMap(_check, self._config.rewrite.skip_damaged)
        rewritten = shards | "FindManifests" >> beam.Map(_is_in_manifest) | "AnyManifest" >> beam.CombineGlobally(any)
        sides = beam.pvalue.AsList(others), beam.pvalue.AsSingleton(rewritten)
        return (
            shards
            | MergeProfiles(config=self._config)
            | "Plan" >> beam.Map(_plan, self._config.normalize, self._schema, *sides)
        )


def _is_in_manifest(shard: ShardProfile) -> bool:
    return shard.shard.manifest_entry is not None


def _check(shard: ShardProfile, may_skip: bool) -> Iterator[ShardProfile]:
    check_damage(shard.shard.path, shard.faults, may_skip)
    if shard.sound.total and not shard.profile.records.total:
        if not may_skip:
            raise refusal(f"{shard.shard.path} holds records that are not Examples")
        yield shard


def _plan(
    dataset: DatasetProfile,
    settings: NormalizeSettings,
    schema: schema_pb2.Schema | None,
    others: list[ShardProfile],
    is_rewritten: bool,
) -> Plan:
    return make_plan(dataset, settings, schema, [other.shard.path for other in others], is_rewritten)
