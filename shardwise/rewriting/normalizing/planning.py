"""From what the first reads found to the whole plan."""

from dataclasses import replace

from tensorflow_metadata.proto.v0 import schema_pb2

from shardwise.checks.context import Context
from shardwise.checks.evidence import Evidence
from shardwise.checks.selection import select_records
from shardwise.checks.values.rare_spelling import RareSpelling
from shardwise.config import Config
from shardwise.rewriting.choosing import RecordChoice
from shardwise.rewriting.normalizing.plan import NormalizePlan, make_plan
from shardwise.rewriting.normalizing.repairs import AfterRepairs
from shardwise.rewriting.normalizing.shard_facts import ShardFacts
from shardwise.state.dataset import DatasetProfile
from shardwise.summary.roles import unmatched_roles
from shardwise.summary.tables import kinds_in
from shardwise.wording import listed, printable


def with_findings(choice: RecordChoice, evidence: Evidence, context: Context) -> RecordChoice:
    """With the records to reject and the spellings to mend, given a context with the input's merged profile."""
    settings = context.config.normalize
    selection = select_records(evidence, context, settings.reject)
    spellings = RareSpelling(context).spellings() if settings.respells else {}
    rejected = AfterRepairs.of(selection, context.dataset, settings, spellings)
    return replace(choice, rejected=rejected, idle=selection.idle, spellings=spellings)


def plan_normalization(
    dataset: DatasetProfile,
    chosen: DatasetProfile | None,
    facts: ShardFacts,
    choice: RecordChoice,
    config: Config,
    schema: schema_pb2.Schema | None,
) -> NormalizePlan:
    """`dataset` is the profile of the input, and `chosen` that of the records that `choice` keeps, if known."""
    if choice.where and not dataset.whole.is_capped:
        choice.where.check_names(dataset.whole.features)
    # With no record left the run will stop, and should say why and not that its patterns match nothing.
    kept = chosen if chosen and chosen.whole.records.total else dataset
    settings = config.normalize
    converts = config.rewrite.to is not None  # A conversion takes only the kinds from a schema.
    only_by_rule = settings.only_listed or converts
    kinds = kinds_in(schema) if converts else None
    plan = make_plan(
        kept, facts, settings, None if only_by_rule else schema, choice.spellings, only_by_rule, kinds=kinds
    )
    notes = [f"--reject {printable(name)} found no record to reject." for name in choice.idle]
    notes += unmatched_roles(config, dataset.whole)
    codes = {name.partition(":")[0] for name in settings.reject}
    if idle := [name for name in config.rules if name not in settings.reject and "rule-violation" not in codes]:
        notes.append(f"No record was checked against {listed(idle)}. A rule rejects records only with --reject NAME.")
    return replace(plan, choice=choice, notes=(*plan.notes, *notes))
