"""Decides what normalizing will do."""

from collections.abc import Iterable
from dataclasses import replace

import apache_beam as beam
from apache_beam.pvalue import AsSingleton

from shardwise.checks.context import Context
from shardwise.checks.evidence import Evidence
from shardwise.checks.selection import context_for_selecting, needs_matches
from shardwise.config import Config
from shardwise.config.execution import Execution
from shardwise.duplicates.aliases import Aliases
from shardwise.duplicates.repeats import Matches
from shardwise.errors import ShardwiseError
from shardwise.inputs import Listing
from shardwise.rewriting.choosing import RecordChoice, profile_chosen
from shardwise.rewriting.clusters import Clusters
from shardwise.rewriting.normalizing.plan import NormalizePlan
from shardwise.rewriting.normalizing.planning import plan_normalization, with_findings
from shardwise.rewriting.normalizing.shard_facts import ShardFacts
from shardwise.state.dataset import DatasetProfile
from shardwise.state.identity import Identity
from shardwise.state.plan import ProfilePlan
from shardwise.state.sampling import Sample
from shardwise.state.spooling import AnyProfile, load_profile
from shardwise.summary.identity_plan import plan_identity
from shardwise.summary.schemas.curated import given_schema
from shardwise.transforms.check import ObserveShards
from shardwise.transforms.duplicates import FindDuplicates
from shardwise.transforms.merging import Merge
from shardwise.transforms.near_duplicates import FindNearCopies
from shardwise.transforms.profile import MergeProfiles, ProfileShards, merge_datasets
from shardwise.transforms.read import ReadShards
from shardwise.transforms.side_inputs import optional_side_input


class _Planning(beam.PTransform):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self._config = config.model_copy(update={"beam_args": ()})  # Those may hold secrets.
        self._choice = RecordChoice.of(config)
        self._schema = given_schema(self._config)

    def _plan(
        self,
        shards: beam.PCollection[AnyProfile],
        dataset: beam.PCollection[DatasetProfile],
        chosen: AsSingleton | None,
        choice: AsSingleton | RecordChoice,
    ) -> beam.PCollection[NormalizePlan]:
        facts = (
            shards
            | "CheckDamage" >> beam.Map(_facts, self._config.rewrite.skip_damaged)
            | "MergeFacts" >> beam.CombineGlobally(Merge(ShardFacts.merge))
        )
        arguments = (chosen, AsSingleton(facts), choice, self._config, self._schema)
        return dataset | "Plan" >> beam.Map(plan_normalization, *arguments)


class PlanNormalization(_Planning):
    """From `ShardProfile`s to one plan for `RewriteShards`, by the config's rules and schema.

    The pipeline fails with a ShardwiseError on damage, or on a loss of information, that the config does not allow.
    `normalize.reject` and `respell` take a read of their own, so they are only for `shardwise.pipelines.normalize`.
    """

    def __init__(self, *, config: Config | None = None) -> None:
        super().__init__(config or Config())
        if self._config.normalize.needs_checks:
            raise ShardwiseError(
                "PlanNormalization cannot apply normalize.reject or respell. Use shardwise.pipelines.normalize."
            )

    def expand(self, shards: beam.PCollection[AnyProfile]) -> beam.PCollection[NormalizePlan]:
        return self._plan(shards, shards | MergeProfiles(config=self._config), None, self._choice)


class ReadToPlan(_Planning):
    """Reads the listed shards, and emits the plan. `normalize.reject` takes two reads: to check, then to plan."""

    def __init__(self, listing: Listing, config: Config, scratch: str | None = None) -> None:
        super().__init__(config)
        settings = config.normalize
        self._context = context_for_selecting(listing, settings.reject, config) if settings.needs_checks else None
        self._listing = listing
        self._scratch = scratch

    def expand(self, begin: beam.pvalue.PBegin) -> beam.PCollection[NormalizePlan]:
        config, context = self._config, self._context
        batches = begin | ReadShards(self._listing, config=config)
        counted = context.plan if context else ProfilePlan(config.limits)
        shards = batches | ProfileShards(config=config, scratch=self._scratch, plan=counted)
        dataset = shards | MergeProfiles(config=config, scratch=self._scratch)
        choice, chosen, matches, first_read = self._choice, None, None, batches
        if context:
            evidence = shards | ObserveShards(context, dataset)
            if needs_matches(config.normalize.reject, config):
                matches = batches | FindDuplicates(
                    self._listing, config=config, scratch=self._scratch, plan=context.plan, lists_all=True
                )
            found = (AsSingleton(dataset), optional_side_input(matches))
            choice = AsSingleton(evidence | "Select" >> beam.Map(_select, context, *found, choice))
            batches = begin | "ReadAgain" >> ReadShards(self._listing, config=config)
        if context or self._choice.where:
            profiles = batches | "ProfileChosen" >> beam.Map(profile_chosen, choice)
            chosen = AsSingleton(profiles | "MergeChosen" >> merge_datasets(Execution.of(config, self._scratch)))
        plan = self._plan(shards, dataset, chosen, choice)
        deals_copies = config.rewrite.split and config.rewrite.split_key is None
        if not (config.duplicates.near and (config.rewrite.dedupe or deals_copies)):
            return plan
        if context and context.plan.identity and matches is not None:
            identity, aliases = context.plan.identity, matches | "TakeAliases" >> beam.Map(_aliases)
        else:
            identity = plan_identity(Sample(self._listing.shards, config.limits), config)
            aliases = first_read | FindNearCopies(self._listing, identity, config, self._scratch)
        return plan | "AddClusters" >> beam.Map(_with_clusters, identity, AsSingleton(aliases))


def _aliases(matches: Matches) -> Aliases:
    return matches.aliases


def _with_clusters(plan: NormalizePlan, identity: Identity, aliases: Aliases) -> NormalizePlan:
    return replace(plan, clusters=Clusters(identity, aliases))


def _facts(shard: AnyProfile, may_skip_damage: bool) -> ShardFacts:
    return ShardFacts.of(load_profile(shard), may_skip_damage)


def _select(
    evidence: Evidence, context: Context, dataset: DatasetProfile, matches: Iterable[Matches], choice: RecordChoice
) -> RecordChoice:
    return with_findings(choice, evidence, replace(context, dataset=dataset, all_matches=next(iter(matches), None)))
