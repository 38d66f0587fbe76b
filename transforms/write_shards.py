"""Writes the drafts of a rewrite's shards and of its rejects. Both wait until the rewrite has been checked."""

from collections.abc import Iterable, Iterator
from functools import partial

import apache_beam as beam
from apache_beam.pvalue import AsList, AsSingleton

from shardwise.rewriting import rejects
from shardwise.rewriting.block import Block, RunKey
from shardwise.rewriting.commit import CheckedRewrite
from shardwise.rewriting.job import RewriteJob
from shardwise.rewriting.sharding import Boundaries, PlacedBlock, Sharding, ShardKey, assign_run, total_run
from shardwise.rewriting.sinks import WrittenShard, write_shard
from shardwise.rewriting.staging import StagedTotals
from shardwise.storage.spill import Spool
from shardwise.transforms import counters
from shardwise.transforms.progress import Progress
from shardwise.transforms.spilling import Spill
from shardwise.transforms.staging import StageBlocks


class WriteShards(beam.PTransform):
    """Stages the blocks. Once their totals are known, each output shard reads its own range of them."""

    def __init__(self, job: RewriteJob, checked: beam.PCollection[CheckedRewrite], progress: Progress) -> None:
        super().__init__()
        self._job = job
        self._checked = checked
        self._progress = progress

    def expand(self, blocks: beam.PCollection[Block]) -> beam.PCollection[WrittenShard]:
        stage = StageBlocks(self._job.folder.scratch, bool(self._job.config.rewrite.shard_size))
        runs = blocks | stage | "GroupRuns" >> beam.GroupByKey()
        sharding = self._checked | "Cut" >> beam.Map(_cut, AsList(runs | "Total" >> beam.Map(total_run)))
        assigned = runs | "Assign" >> beam.FlatMap(assign_run, AsSingleton(sharding))
        return (
            (assigned, sharding | "NameShards" >> beam.FlatMap(_every_shard))
            | beam.CoGroupByKey()
            | "Write" >> beam.Map(_write, AsSingleton(sharding), self._job, self._progress)
        )


def _cut(checked: CheckedRewrite, runs: list[tuple[RunKey, StagedTotals]]) -> Sharding:
    return Sharding.of(runs, checked.counts, checked.job.config.rewrite, checked.columns)


def _every_shard(sharding: Sharding) -> Iterator[tuple[ShardKey, bool]]:
    """So that a shard with no records is written too."""
    return ((shard, True) for shard in sharding.shards())


def _write(
    shard: tuple[ShardKey, tuple[Iterable[PlacedBlock], Iterable[bool]]],
    sharding: Sharding,
    job: RewriteJob,
    progress: Progress,
) -> WrittenShard:
    progress.advance(0)
    key, (blocks, _) = shard
    written = write_shard(key, blocks, sharding, job.folder.scratch, job.config)
    counters.RECORDS_WRITTEN.inc(written.file.records)
    counters.BYTES_WRITTEN.inc(written.file.size)
    return written


class WriteRejects(beam.PTransform):
    """Puts the rejects of all splits, in the order of the input, into files of records and files of reasons."""

    def __init__(self, job: RewriteJob, checked: beam.PCollection[CheckedRewrite]) -> None:
        super().__init__()
        self._scratch = job.rejects_scratch
        self._checked = checked

    def expand(self, rejected: beam.PCollection[rejects.Rejects]) -> beam.PCollection[rejects.WrittenRejects]:
        stage = beam.ParDo(Spill(partial(Spool, self._scratch, rejects.stage_rejects)))
        runs = (
            rejected
            | "Stage" >> stage.with_output_types(tuple[int, rejects.StagedRejects])
            | "GroupRuns" >> beam.GroupByKey()
        )
        totals = runs | "Total" >> beam.Map(rejects.total_rejects)
        boundaries = AsSingleton(self._checked | "Cut" >> beam.Map(_cut_rejects, AsList(totals)))
        return (
            runs
            | "Assign" >> beam.FlatMap(rejects.assign_rejects, boundaries)
            | "GroupFiles" >> beam.GroupByKey()
            | "Write" >> beam.Map(rejects.write_reject_files, boundaries, self._scratch)
        )


def _cut_rejects(_: CheckedRewrite, runs: list[tuple[int, StagedTotals]]) -> Boundaries:
    return rejects.reject_boundaries(runs)
