"""Runs the checks, and gathers an audit's results."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import apache_beam as beam

from shardwise.checks.applied_rules import check_applied, rule_ids
from shardwise.checks.context import Context
from shardwise.checks.evidence import Evidence
from shardwise.checks.inspection import Inspection, context_for, merge_evidence
from shardwise.checks.planning import plan_profiles
from shardwise.config import Config
from shardwise.cores import PYTHON_TURN
from shardwise.duplicates.repeats import Matches
from shardwise.errors import ShardwiseError
from shardwise.inputs import Listing
from shardwise.outputs.report.result import AuditResult, conclude
from shardwise.outputs.statistics.exports import Exports, FinishedSplit
from shardwise.state.dataset import DatasetProfile
from shardwise.state.plan import ProfilePlan
from shardwise.state.row_sample import RowSample
from shardwise.state.spooling import AnyProfiles, load_profiles
from shardwise.summary.feature import Summaries
from shardwise.transforms.merging import Merge
from shardwise.transforms.night import NightParts
from shardwise.transforms.side_inputs import Given, as_argument, derived, optional_side_input
from shardwise.transforms.statistics import AnyStatistics


class CheckShards(beam.PTransform):
    """From `ShardProfile`s to one result, whose `report` has the findings.

    `listing` is what `find_shards` gave `ReadShards`, and `dataset` the output of `MergeProfiles`. `statistics` and
    `duplicates` are those of `ComputeStatistics` and `FindDuplicates`, if any. The config's schema is read now.
    `plan` is the one that `ProfileShards` was given, if any. `pooled` is the output of `PoolStatistics`, which is
    needed only if the baseline or the history holds the listing's splits as one. `night` is what `night_parts` gives.

    The pipeline fails with a ShardwiseError if the config has rules or a schema that `ProfileShards` did not apply.
    """

    def __init__(
        self,
        listing: Given[Listing],
        dataset: beam.PCollection[DatasetProfile],
        statistics: beam.PCollection[AnyStatistics] | None = None,
        duplicates: beam.PCollection | None = None,
        *,
        config: Config | None = None,
        plan: Given[ProfilePlan] | None = None,
        pooled: beam.PCollection[AnyStatistics] | None = None,
        night: NightParts | None = None,
    ) -> None:
        super().__init__()
        config = config or Config()
        ran = {
            "statistics": config.statistics.model_copy(update={"enabled": statistics is not None}),
            "duplicates": config.duplicates.model_copy(update={"enabled": duplicates is not None}),
        }
        plan = plan or derived("Plan", plan_profiles, listing, config)
        self._context = derived("Context", context_for, listing, config.model_copy(update=ran), plan)
        needs_pooling = isinstance(self._context, Context) and self._context.needs_pooling
        if statistics is not None and pooled is None and needs_pooling:
            raise ShardwiseError(
                "The baseline or the history holds these splits as one. Set find_splits=False to read them as it did."
            )
        self._pooled = pooled
        self._night = night or NightParts()
        self._duplicates = duplicates
        self._dataset = dataset
        self._statistics = statistics

    def expand(self, shards: beam.PCollection[AnyProfiles]) -> beam.PCollection[AuditResult]:
        dataset = beam.pvalue.AsSingleton(self._dataset)
        paths = None if self._duplicates is None else shards | "Number" >> beam.FlatMap(_numbered_paths)
        optional = map(optional_side_input, (self._statistics, self._pooled, self._duplicates, paths, *self._night))
        return (
            shards
            | ObserveShards(self._context, self._dataset, self._night.profile)
            | "Conclude" >> beam.Map(_conclude, as_argument(self._context), dataset, *optional)
        )


class ObserveShards(beam.PTransform):
    """From shards' profiles to the merged evidence of all the checks."""

    def __init__(
        self,
        context: Given[Context],
        dataset: beam.PCollection[DatasetProfile],
        partition: beam.PCollection[DatasetProfile] | None = None,
    ) -> None:
        super().__init__()
        self._context = context
        self._partition = partition
        self._dataset = dataset

    def expand(self, shards: beam.PCollection[AnyProfiles]) -> beam.PCollection[Evidence]:
        dataset = self._dataset | "Trim" >> beam.Map(DatasetProfile.without_identities)
        known = as_argument(self._context), beam.pvalue.AsSingleton(dataset), optional_side_input(self._partition)
        return (
            shards
            | "Observe" >> beam.ParDo(_Observe(), *known)
            | "MergeEvidence" >> beam.CombineGlobally(Merge(merge_evidence, 20_000, len))
        )


class _Observe(beam.DoFn):
    def __init__(self) -> None:
        self._rule_ids = frozenset[int]()
        self._inspection: Inspection | None = None

    def process(
        self, shards: AnyProfiles, context: Context, dataset: DatasetProfile, partition: Iterable[DatasetProfile]
    ) -> Iterator[Evidence]:
        with PYTHON_TURN:
            if self._inspection is None:
                self._rule_ids = rule_ids(context.plan)
                known = replace(context, dataset=dataset, partition=next(iter(partition), None))
                self._inspection = Inspection(known)
            profiles = load_profiles(shards)
            for profile in profiles:
                check_applied(self._rule_ids, profile)
            evidence = merge_evidence(map(self._inspection.observe, profiles))
        if evidence:
            yield evidence


def _numbered_paths(shards: AnyProfiles) -> list[tuple[int, bytes]]:
    """As bytes, because Beam encodes a string as strict UTF-8, which a file's name need not be."""
    return [(each.shard.number, each.shard.path.encode(errors="surrogateescape")) for each in load_profiles(shards)]


def _conclude(
    evidence: Evidence,
    context: Context,
    dataset: DatasetProfile,
    statistics: Iterable[AnyStatistics],
    pooled: Iterable[AnyStatistics],
    repeats: Iterable[Matches],
    paths: Iterable[tuple[int, bytes]],
    samples: Iterable[tuple[str, RowSample]],
    partition: Iterable[DatasetProfile],
    partition_statistics: Iterable[AnyStatistics],
) -> AuditResult:
    numbered = {number: path.decode(errors="surrogateescape") for number, path in paths}
    context = replace(
        context, dataset=dataset, all_matches=next((replace(each, paths=numbered) for each in repeats), None)
    )
    (summaries, exports), (pooled_summaries, pooled_exports) = _separated(statistics), _separated(pooled)
    context = replace(context, summaries=summaries, pooled_summaries=pooled_summaries, pooled_statistics=pooled_exports)
    context = replace(context, samples=dict(samples), partition=next(iter(partition), None))
    context = replace(context, partition_summaries=_separated(partition_statistics)[0])
    return conclude(evidence, context, exports)


def _separated(statistics: Iterable[AnyStatistics]) -> tuple[Summaries, Exports]:
    splits = dict(statistics)
    return {split: each.summary for split, each in splits.items() if isinstance(each, FinishedSplit)}, Exports(splits)
