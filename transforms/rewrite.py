"""Rewrites records into new shards. No record passes through a GroupByKey, except in a shuffle on Dataflow."""

import os
from collections.abc import Callable
from functools import partial

import apache_beam as beam
from apache_beam.pvalue import AsList, AsSingleton

from shardwise.config import Config
from shardwise.config.execution import Execution
from shardwise.inputs import Listing
from shardwise.outputs.stored.manifest import Manifest
from shardwise.rewriting.block import Block, RunKey
from shardwise.rewriting.commit import check_rewrite, commit, describe
from shardwise.rewriting.counts import RewriteCounts
from shardwise.rewriting.deduping import Copies, count_copies
from shardwise.rewriting.job import RewriteJob, profile_block
from shardwise.rewriting.normalizing.plan import NormalizePlan
from shardwise.rewriting.rejects import Rejects
from shardwise.rewriting.routing import Routed, route
from shardwise.state.dataset import DatasetProfile
from shardwise.state.plan import ProfilePlan
from shardwise.transforms import counters
from shardwise.transforms.dedupe import DropCopies, FindCopies
from shardwise.transforms.join_copies import JoinCopies
from shardwise.transforms.merging import Merge
from shardwise.transforms.profile import merge_datasets
from shardwise.transforms.progress import Progress
from shardwise.transforms.read import ReadBatches
from shardwise.transforms.shuffle import ShuffleBlocks
from shardwise.transforms.stratify import Stratify
from shardwise.transforms.write_shards import WriteRejects, WriteShards


class RewriteShards(beam.PTransform):
    """Reads the listed shards, writes their records into `out` by the config, and emits the committed `Manifest`.

    With the `plan` from `PlanNormalization` it normalizes them, and otherwise copies them byte for byte. Making it
    raises ShardwiseError if `out` holds an input, or files that may not be replaced.
    """

    def __init__(
        self,
        listing: Listing,
        out: str | os.PathLike[str],
        plan: beam.PCollection[NormalizePlan] | Callable[[str], beam.PCollection[NormalizePlan]] | None = None,
        *,
        config: Config | None = None,
    ) -> None:
        super().__init__()
        self._job = RewriteJob.prepare(listing, out, config or Config(), normalizes=plan is not None)
        self.folder = self._job.folder
        self.rejects_folder = None if self._job.is_dry_run else self._job.rejects_folder
        self._execution = Execution.of(self._job.config, self.folder.scratch)
        self._listing = listing
        self._plan = plan(self.folder.scratch) if callable(plan) else plan  # Planning may need the scratch folder too.
        self._progress = Progress.current()

    def expand(self, begin: beam.pvalue.PBegin) -> beam.PCollection[Manifest]:
        job, config, execution = self._job, self._job.config, self._execution
        plan = None if self._plan is None else AsSingleton(self._plan)
        read = ReadBatches(self._listing.shards, config.limits, 1 if job.reads_shards_whole else execution.workers)
        moves = None
        first_read = "ReadFirst" >> ReadBatches(self._listing.shards, config.limits, execution.workers)
        if stratifier := job.stratifier:
            moves = AsSingleton(begin | first_read | Stratify(stratifier, plan, execution))
        elif joiner := job.copy_joiner:
            moves = AsSingleton(begin | first_read | JoinCopies(joiner, plan, execution))
        routed = begin | "ReadShards" >> read | "Route" >> beam.Map(route, job, plan, moves)
        blocks, counts = routed | "Blocks" >> beam.FlatMap(_blocks), [routed | "Counts" >> beam.Map(_counts)]
        if config.rewrite.dedupe:
            copies = blocks | FindCopies(job.copy_finder, execution)
            blocks |= DropCopies(copies, self.folder.scratch)
            counts.append(copies | "CountCopies" >> beam.Map(_count_copies))

        output = None
        if job.output_profile:
            profiles = blocks | "ProfileOutput" >> beam.Map(partial(_profile_block, job.output_profile))
            output = AsSingleton(profiles | "MergeProfiles" >> merge_datasets(execution))
        checked = (
            counts
            | "FlattenCounts" >> beam.Flatten()
            | "MergeCounts" >> beam.CombineGlobally(Merge(RewriteCounts.merge))
            | "Check" >> beam.Map(check_rewrite, job, plan, output)
        )
        if job.is_dry_run:
            return checked | "Describe" >> beam.Map(describe)

        if config.rewrite.shuffle:
            blocks |= ShuffleBlocks(self._listing, job, execution, self._progress)
        shards, rejects = AsList(blocks | WriteShards(job, checked, self._progress)), ()
        if job.may_reject:
            rejects = AsList(routed | "Rejects" >> beam.FlatMap(_rejects) | WriteRejects(job, checked))
        return checked | "Commit" >> beam.Map(commit, shards, rejects)


def _profile_block(plan: ProfilePlan, block: Block) -> DatasetProfile:
    return profile_block(block, plan)


def _blocks(routed: Routed) -> list[Block]:
    return routed.blocks


def _rejects(routed: Routed) -> list[Rejects]:
    return [routed.rejects] if routed.rejects else []


def _counts(routed: Routed) -> RewriteCounts:
    counters.RECORDS_REJECTED.inc(routed.counts.rejected)
    return routed.counts


def _count_copies(copies: tuple[RunKey, Copies]) -> RewriteCounts:
    counts = count_copies(copies)
    counters.RECORDS_DUPLICATE.inc(counts.duplicates)
    return counts
