"""Decides what normalizing will do."""

import apache_beam as beam

from shardwise.config import Config
from shardwise.profiles.spooling import AnyProfile, load_profile
from shardwise.rewriting.normalizing.plan import Plan, make_plan
from shardwise.rewriting.normalizing.shard_facts import ShardFacts
from shardwise.schemas.curated import load_schema
from shardwise.transforms.merging import Merge
from shardwise.transforms.profile import MergeProfiles


class PlanNormalization(beam.PTransform):
    """From `ShardProfile`s to one plan for `RewriteShards`, by the config's rules and schema.

    The pipeline fails with a ShardwiseError on damage, or on a loss of information, that the config does not allow.
    """

    def __init__(self, *, config: Config | None = None) -> None:
        super().__init__()
        self._config = config or Config()
        self._schema = load_schema(self._config.schema_file) if self._config.schema_file else None

    def expand(self, shards: beam.PCollection[AnyProfile]) -> beam.PCollection[Plan]:
        facts = (
            shards
            | "CheckDamage" >> beam.Map(_facts, self._config.rewrite.skip_damaged)
            | "MergeFacts" >> beam.CombineGlobally(Merge(ShardFacts.merge))
        )
        return (
            shards
            | MergeProfiles(config=self._config)
            | "Plan" >> beam.Map(make_plan, beam.pvalue.AsSingleton(facts), self._config.normalize, self._schema)
        )


def _facts(shard: AnyProfile, may_skip_damage: bool) -> ShardFacts:
    return ShardFacts.of(load_profile(shard), may_skip_damage)
