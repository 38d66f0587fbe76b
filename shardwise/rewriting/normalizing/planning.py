"""From what the first reads found to the whole plan."""

from dataclasses import replace

from tensorflow_metadata.proto.v0 import schema_pb2

from shardwise.config import Config
from shardwise.profiles.dataset import DatasetProfile
from shardwise.rewriting.choosing import RecordChoice
from shardwise.rewriting.normalizing.plan import Plan, make_plan
from shardwise.rewriting.normalizing.shard_facts import ShardFacts
from shardwise.wording import listed, printable


def plan_normalization(
    dataset: DatasetProfile,
    chosen: DatasetProfile | None,
    facts: ShardFacts,
    choice: RecordChoice,
    config: Config,
    schema: schema_pb2.Schema | None,
) -> Plan:
    """`dataset` is the profile of the input, and `chosen` that of the records that `choice` keeps, if known."""
    if choice.where and not dataset.whole.is_capped:
        choice.where.check_names(dataset.whole.features)
    # With no record left the run will stop, and should say why and not that its patterns match nothing.
    kept = chosen if chosen and chosen.whole.records.total else dataset
    plan = make_plan(kept, facts, config.normalize, schema, only_by_rule=config.rewrite.to is not None)
    notes = [f"--reject {printable(name)} found no record to reject." for name in choice.rejected.idle]
    if idle := [name for name in config.rules if not {name, "rule-violation"}.intersection(config.normalize.reject)]:
        notes.append(f"No record was checked against {listed(idle)}. A rule rejects records only with --reject NAME.")
    return replace(plan, choice=choice, notes=(*plan.notes, *notes))
