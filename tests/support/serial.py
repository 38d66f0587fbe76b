"""The rewriting transforms without Beam: the same steps on one thread, with their collections in memory."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from shardwise.checks.inspection import Inspection, merge_evidence
from shardwise.checks.selection import context_for_selecting, needs_matches
from shardwise.config import Config
from shardwise.duplicates.serial import find_all
from shardwise.inputs import Listing
from shardwise.outputs.stored.manifest import Manifest
from shardwise.records.batch import read_batches
from shardwise.rewriting import rejects, shuffling
from shardwise.rewriting.block import Block, RunKey
from shardwise.rewriting.choosing import RecordChoice, profile_chosen
from shardwise.rewriting.commit import CheckedRewrite, check_rewrite, commit, describe
from shardwise.rewriting.counts import RewriteCounts
from shardwise.rewriting.deduping import Copies, CopyFinder, count_copies, without_copies
from shardwise.rewriting.job import RewriteJob, profile_block
from shardwise.rewriting.joining import moves_of
from shardwise.rewriting.normalizing import planning
from shardwise.rewriting.normalizing.plan import NormalizePlan
from shardwise.rewriting.normalizing.shard_facts import ShardFacts
from shardwise.rewriting.routing import route, survey
from shardwise.rewriting.sharding import Sharding, assign_run, total_run
from shardwise.rewriting.sinks import WrittenShard, write_shard
from shardwise.rewriting.splitting import Moves
from shardwise.rewriting.staging import stage_block
from shardwise.state.dataset import DatasetProfile
from shardwise.state.profiling import merge_profiles, profile_shards
from shardwise.storage.spill import Spool, spill_all
from shardwise.summary.schemas.curated import given_schema

K = TypeVar("K")
V = TypeVar("V")


def plan_normalization(listing: Listing, config: Config) -> NormalizePlan:
    context = context_for_selecting(listing, config.normalize.reject, config)
    shards = list(profile_shards(listing, context.plan, workers=1))
    context = replace(context, dataset=merge_profiles(shards, config.limits.feature_names)[0])
    if needs_matches(config.normalize.reject, config):
        context = replace(context, all_matches=find_all(listing, context.plan.identity, config, lists_all=True))
    choice = RecordChoice.of(config)
    if config.normalize.needs_checks:
        choice = planning.with_findings(choice, merge_evidence(map(Inspection(context).observe, shards)), context)
    batches = (batch for shard in listing.shards for batch in read_batches(shard, config.limits))
    chosen = DatasetProfile.merge([profile_chosen(batch, choice) for batch in batches])
    facts = ShardFacts.merge([ShardFacts.of(shard, config.rewrite.skip_damaged) for shard in shards])
    return planning.plan_normalization(context.dataset, chosen, facts, choice, config, given_schema(config))


def rewrite_shards(listing: Listing, out: str, plan: NormalizePlan | None, config: Config) -> Manifest:
    job = RewriteJob.prepare(listing, out, config, normalizes=plan is not None)
    batches = [batch for shard in listing.shards for batch in read_batches(shard, config.limits)]
    moves = job.stratifier and stratify(batches, job.stratifier, plan)
    moves = moves or (job.copy_joiner and join_copies(batches, job.copy_joiner, plan))
    routed = [route(batch, job, plan, moves) for batch in batches]
    blocks, counts = [block for each in routed for block in each.blocks], [each.counts for each in routed]
    if config.rewrite.dedupe:
        copies = find_copies(blocks, job.copy_finder)
        blocks = drop_copies(blocks, copies, job.folder.scratch)
        counts += map(count_copies, copies)
    profiles = [profile_block(block, job.output_profile) for block in blocks] if job.output_profile else []
    checked = check_rewrite(RewriteCounts.merge(counts), job, plan, DatasetProfile.merge(profiles))
    if job.is_dry_run:
        return describe(checked)
    if config.rewrite.shuffle:
        blocks = shuffle_blocks(blocks, listing, job)
    rejected = write_rejects([each.rejects for each in routed if each.rejects], job)
    return commit(checked, write_shards(blocks, checked), rejected)


def join_copies(batches, joiner, plan):
    buckets = defaultdict(list)
    for batch in batches:
        for number, packed in joiner.scatter(batch, plan):
            buckets[number].append(packed)
    return Moves.merge(list(map(moves_of, buckets.items())))


def stratify(batches, stratifier, plan):
    surveyed = [survey(batch, stratifier, plan) for batch in batches]
    buckets = _group_by_key(bucket for each in surveyed for bucket in each.buckets)
    return stratifier.settle([name for each in surveyed for name in each.names], map(stratifier.sift, buckets.items()))


def find_copies(blocks: Iterable[Block], finder: CopyFinder) -> list[tuple[RunKey, Copies]]:
    found = list(map(finder.fingerprint, blocks))
    buckets = _group_by_key(bucket for each in found for bucket in each.buckets)
    within_blocks = [copies for each in found for copies in each.copies]
    return within_blocks + [copies for bucket in buckets.items() for copies in finder.match(bucket)]


def drop_copies(blocks: Iterable[Block], copies: Iterable[tuple[RunKey, Copies]], scratch: str) -> list[Block]:
    runs, dropped = _group_by_key(spill_all(Spool(scratch, stage_block), blocks)), _group_by_key(copies)
    return [block for run, staged in runs.items() for block in without_copies((run, (staged, dropped[run])))]


def shuffle_blocks(blocks: Iterable[Block], listing: Listing, job: RewriteJob) -> list[Block]:
    size = sum(shuffling.inflated_size(shard, job.config.limits) for shard in listing.shards)
    scattered = (some for block in blocks for some in shuffling.scatter(block, job.config.rewrite.seed or 0, size))
    return list(map(shuffling.collect, _group_by_key(scattered).items()))


def write_shards(blocks: Iterable[Block], checked: CheckedRewrite) -> list[WrittenShard]:
    job = checked.job
    settings, scratch = job.config.rewrite, job.folder.scratch
    stage = partial(stage_block, estimates_size=bool(settings.shard_size))
    runs = _group_by_key(spill_all(Spool(scratch, stage), blocks)).items()
    sharding = Sharding.of(map(total_run, runs), checked.counts, settings, checked.columns)
    assigned = _group_by_key(placed for run in runs for placed in assign_run(run, sharding))
    return [write_shard(shard, assigned[shard], sharding, scratch, job.config) for shard in sharding.shards()]


def write_rejects(rejected: Iterable[rejects.Rejects], job: RewriteJob) -> list[rejects.WrittenRejects]:
    runs = _group_by_key(spill_all(Spool(job.rejects_scratch, rejects.stage_rejects), rejected)).items()
    boundaries = rejects.reject_boundaries(map(rejects.total_rejects, runs))
    files = _group_by_key(placed for run in runs for placed in rejects.assign_rejects(run, boundaries))
    return [rejects.write_reject_files(file, boundaries, job.rejects_scratch) for file in files.items()]


def _group_by_key(pairs: Iterable[tuple[K, V]]) -> defaultdict[K, list[V]]:
    grouped = defaultdict(list)
    for key, value in pairs:
        grouped[key].append(value)
    return grouped
