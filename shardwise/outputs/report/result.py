"""From profiles to an audit's report: `CheckShards` without Beam."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from shardwise.checks.comparisons.acceptance import settle_night
from shardwise.checks.context import Context
from shardwise.checks.distributions import roles_of, with_statistics
from shardwise.checks.evidence import Evidence
from shardwise.checks.inspection import Inspection, merge_evidence
from shardwise.checks.verdicts import Problem
from shardwise.config import CheckSettings
from shardwise.drift.history.judged_night import JudgedNight
from shardwise.outputs.report.findings import as_finding
from shardwise.outputs.report.html.map_plan import MapPlan
from shardwise.outputs.report.summaries import build_report
from shardwise.outputs.statistics.protos import Statistics
from shardwise.outputs.statistics.reading import read_split
from shardwise.outputs.stored.report import Report
from shardwise.state.dataset import DatasetProfile
from shardwise.state.shard import ShardProfile
from shardwise.summary.feature import Summaries
from shardwise.summary.schemas.curated import CODE
from shardwise.summary.schemas.proto import to_text
from shardwise.summary.schemas.updating import update_schema
from shardwise.summary.summarizing import completed
from shardwise.withholding import Withheld


@dataclass(frozen=True)
class AuditResult:
    """The report, and what it was concluded from."""

    report: Report
    context: Context
    problems: Sequence[Problem]
    updated_schema: str | None = None  # The given schema made to fit the data, as text.

    def map_plan(self) -> MapPlan:
        return MapPlan.of(self.report, self.context.dataset.whole)


def check_shards(
    shards: Iterable[ShardProfile], context: Context, dataset: DatasetProfile, statistics: Statistics
) -> AuditResult:
    """`dataset` is the shards' merged profile."""
    context = replace(context, dataset=dataset)
    return conclude(merge_evidence(map(Inspection(context).observe, shards)), context, statistics)


def conclude(evidence: Evidence, context: Context, statistics: Statistics) -> AuditResult:
    """The last step, given the merged evidence and a context with the merged profile."""
    if (profiled := sum(context.dataset.files.values())) != context.shard_count:
        raise RuntimeError(f"{context.shard_count} shards were listed, but {profiled} were profiled")
    context = replace(context, summaries=_summaries(context.dataset, context.summaries, statistics))
    if context.needs_pooling:
        pooled = context.dataset.pooled(context.split_hints)
        context = replace(
            context, pooled_summaries=_summaries(pooled, context.pooled_summaries, context.pooled_statistics)
        )
    context = with_statistics(context, statistics)
    if history := context.history:
        if context.partition:
            context = replace(
                context, partition_summaries=_summaries(context.partition, context.partition_summaries, {})
            )
        own = context.partition_summaries if context.partition else context.summaries
        night = context.partition or context.dataset, own, context.pooled_summaries, context.samples
        tonight = JudgedNight.of(history, *night, roles_of(context), context.config)
        context = replace(context, tonight=tonight)
    problems, skips = Inspection(context).conclude(evidence)
    if context.tonight:
        tonight, problems = settle_night(context.tonight, problems, context.config)
        context = replace(context, tonight=tonight)
    report = build_report(context, list(map(as_finding, problems)), skips)
    result = AuditResult(report, replace(context, dataset=context.dataset.without_identities()), problems)
    return _with_updated_schema(result) if context.schema and CODE not in result.report.skipped_checks else result


def _summaries(dataset: DatasetProfile, known: Summaries, statistics: Statistics) -> Summaries:
    """Stock TFDV and a user's own pipeline give only protos, which are opened here."""
    if known:
        return known
    return {
        split: read_split(dataset, split, statistics[split]) if split in statistics else completed(dataset, split, {})
        for split in dataset.splits
    }


def _with_updated_schema(result: AuditResult) -> AuditResult:
    report, context = result.report, result.context
    if context.dataset.whole.is_capped:
        note = "The given schema was not updated, because there are more names than limits.feature_names."
        return replace(result, report=report.model_copy(update={"notes": [note, *report.notes]}))
    ignore = context.config.checks.get(CODE, CheckSettings()).ignore
    withheld = Withheld.of(context.config)
    updated = update_schema(context.schema, context.dataset, context.summaries, ignore, withheld)
    if updated is None:
        note = (
            "There is no updated_schema.pbtxt, because it would hold values that --no-samples withholds, and without"
            " them it would check less than your schema. To get one, audit without that flag."
            if withheld
            else "There is no updated_schema.pbtxt, because a string domain would list personal data."
        )
        return replace(result, report=report.model_copy(update={"notes": [note, *report.notes]}))
    report = report.model_copy(update={"schema_updates": updated.changes})
    return replace(result, report=report, updated_schema=to_text(updated.schema, {}))
