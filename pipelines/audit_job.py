"""The audit: one graph that reads the shards and writes every output."""

import os
import posixpath

import apache_beam as beam

from shardwise import storage
from shardwise.checks.any_message import without_features
from shardwise.checks.context import Context
from shardwise.checks.contracts.spec_file import SpecLocation
from shardwise.checks.inspection import context_for
from shardwise.checks.planning import plan_profiles
from shardwise.config import Config
from shardwise.config.execution import Execution
from shardwise.errors import ShardwiseError
from shardwise.inputs import Inputs, Listing
from shardwise.meter import OnProgress
from shardwise.outputs.report.folder import AuditFolder
from shardwise.outputs.report.junit import is_junit, junit_xml
from shardwise.outputs.stored.report import Report, load_report
from shardwise.pipelines.history_setup import find_shards_as_before, with_checked_history
from shardwise.pipelines.job import check_writable, claimed, running
from shardwise.pipelines.runners import runner_for
from shardwise.pipelines.runners.runner import Runner
from shardwise.records.batch import Batch
from shardwise.records.joining import parts_of
from shardwise.state.dataset import DatasetProfile
from shardwise.state.incremental.reuse import Reuse, plan_reuse
from shardwise.state.plan import ProfilePlan
from shardwise.storage.nesting import is_inside
from shardwise.tfdv.loading import load_for_statistics
from shardwise.transforms import (
    CheckShards,
    ComputeStatistics,
    FindDuplicates,
    InferSchema,
    MergeProfiles,
    ProfileShards,
    WriteAudit,
)
from shardwise.transforms.incremental import IncrementalSteps
from shardwise.transforms.night import night_parts
from shardwise.transforms.profile import ProfileAndMerge
from shardwise.transforms.read import ReadBatches
from shardwise.transforms.statistics import CollectStatistics, FinishStatistics, MergeStatistics, PoolStatistics


def audit(
    inputs: Inputs, out: str | os.PathLike[str], config: Config | None = None, *, on_progress: OnProgress | None = None
) -> Report | None:
    """Audit the inputs into the folder `out`, replacing any earlier audit there, and return the report.

    Bad data is a finding in the report. Bad usage raises ShardwiseError, before anything is read or removed.
    `on_progress` is called with the bytes read so far and the total bytes. With `wait=False` it returns None.
    """
    config = config or Config()
    runner = runner_for(without_features(config) if config.any_message else config)
    config = runner.config
    folder = AuditFolder(storage.absolute(out))
    _refuse_values_inside(folder, config)
    listing = find_shards_as_before(inputs, config)
    runner.preflight([folder.path, *(shard.path for shard in listing.shards)])
    _refuse_to_replace_inputs(folder, listing, config)
    config = with_checked_history(listing, folder.path, runner)
    # Checked first, so that a bad code or schema does not remove the earlier audit.
    context = context_for(listing, config, ProfilePlan())
    if context.baseline:
        runner.preflight([context.baseline.folder])
    junit = _checked_junit_path(config)
    check_writable(folder.path)
    _prepare_tfdv(config, has_local_workers=not runner.outlives_launcher)
    plan = ProfilePlan(config.limits, any_message=True) if config.any_message else plan_profiles(listing, config)
    reuse = _checked_reuse(listing, plan, runner, context)
    to_read = reuse.shards_to_read if reuse else listing.shards
    with running(sum(shard.size for shard in to_read), on_progress), claimed(folder, runner):
        if reuse:
            reuse.folder.prune([*reuse.stored, *reuse.unread])
        if junit:
            storage.at(junit).delete([junit])
        # Of a job that is not waited for, only a report that appears can show the end. But a second table on one
        # date is refused only once it has been read, and must not cost the first its audit.
        if not config.wait and not (context.history and not config.replace_night and context.history.recorded()):
            folder.clear()
        pipeline = runner.pipeline()
        _build(pipeline, listing, plan, reuse, folder, config, context)
        runner.run(pipeline)
        if not config.wait:
            return None
        report = load_report(folder.path)
    if junit:
        storage.write(junit, junit_xml(report, config.fail_on))
    return report


def _refuse_to_replace_inputs(folder: AuditFolder, listing: Listing, config: Config) -> None:
    read = [shard.path for shard in listing.shards]
    if config.schema_file:
        read.append(storage.absolute(config.schema_file))
    if config.spec:
        read.append(storage.absolute(SpecLocation.parse(config.spec).path))
    folder.check(read)
    if config.baseline:
        baseline = storage.absolute(config.baseline)
        if storage.at(baseline).identity(baseline) == storage.at(folder.path).identity(folder.path):
            raise ShardwiseError("The audit would replace its own baseline. Give each audit an --out of its own.")


def _refuse_values_inside(folder: AuditFolder, config: Config) -> None:
    for flag, given in {"--history": config.history, "--state": config.state}.items():
        if given and not config.samples and is_inside(storage.absolute(given), folder.path):
            raise ShardwiseError(
                f"{flag} holds values from the data, so under --no-samples it cannot be inside --out. Choose another."
            )


def _splits_of(listing: Listing) -> set[str]:
    return {shard.split for shard in listing.shards}


def _prepare_tfdv(config: Config, has_local_workers: bool) -> None:
    """Import TFDV now if the job will need it in this process, and validate its options."""
    load_for_statistics(config, has_local_workers)
    if config.statistics.stock_tfdv:
        from shardwise.tfdv.stock import stats_options

        stats_options(config)


def _checked_reuse(listing: Listing, plan: ProfilePlan, runner: Runner, context: Context) -> Reuse | None:
    if not runner.config.state:
        return None
    runner.preflight([storage.absolute(runner.config.state)])
    reuse = plan_reuse(listing, plan, runner.config, (context.history and context.history.partition) or ())
    check_writable(reuse.folder.path)
    return reuse


def _checked_junit_path(config: Config) -> str | None:
    """The launcher writes this one file, so that it can be beside the CI job that asked for it."""
    if not config.junit:
        return None
    if not config.wait:
        raise ShardwiseError("--junit is written when the job ends, so it cannot be used with --no-wait.")
    path = storage.absolute(config.junit)
    check_writable(posixpath.dirname(path))
    files = storage.at(path)
    if any(files.walk(path)) or (files.stat(path) and not is_junit(path)):
        raise ShardwiseError(
            f"--junit names the file to write, but {config.junit} exists and is not a JUnit report of an audit."
        )
    return path


def _build(
    pipeline: beam.Pipeline,
    listing: Listing,
    plan: ProfilePlan,
    reuse: Reuse | None,
    folder: AuditFolder,
    config: Config,
    context: Context,
) -> None:
    state = IncrementalSteps(pipeline, reuse, config, folder.scratch) if reuse else None
    if state:
        batches = read = state.read()
        profiled = batches | ProfileShards(config=config, scratch=folder.scratch, plan=plan)
        shards = state.with_stored(profiled)
        merged = shards | MergeProfiles(config=config, scratch=folder.scratch)
    else:
        read, batches = _read(pipeline, listing, config)
        shards, merged = read | ProfileAndMerge(config=config, scratch=folder.scratch, plan=plan)
    dataset = merged | "Trim" >> beam.Map(DatasetProfile.without_identities)
    statistics = duplicates = pieces = by_split = pooled = None
    if config.statistics.enabled and state and not config.statistics.stock_tfdv:
        pieces = state.collect(batches)
        by_split = state.by_split(pieces)
        statistics = by_split | FinishStatistics(dataset, config.statistics)
    elif config.statistics.enabled and not config.statistics.stock_tfdv:
        by_split = read | CollectStatistics(config.statistics)
        scratch = Execution.of(config, folder.scratch).group_scratch
        statistics = by_split | MergeStatistics(scratch) | FinishStatistics(dataset, config.statistics)
    elif config.statistics.enabled:
        splits = _splits_of(listing)
        statistics = batches | ComputeStatistics(dataset, config=config, splits=splits, scratch=folder.scratch)
    if config.statistics.enabled and context.needs_pooling:
        by_split = batches | CollectStatistics(config.statistics) if by_split is None else by_split
        pooled = by_split | PoolStatistics(dataset, listing.split_hints, config, folder.scratch)
    if config.duplicates.enabled:
        duplicates = batches | FindDuplicates(listing, config=config, scratch=folder.scratch, plan=plan)
    schema = dataset | InferSchema(statistics, config=config)
    night = night_parts(batches, shards, context.history.partition, config, folder.scratch) if context.history else None
    result = shards | CheckShards(
        listing, merged, statistics, duplicates, config=config, plan=plan, pooled=pooled, night=night
    )
    if state:
        state.save(profiled, pieces)
        result = state.report(result)
    _ = result | WriteAudit(folder, shards, dataset, schema)


def _read(pipeline: beam.Pipeline, listing: Listing, config: Config) -> tuple[beam.PCollection, beam.PCollection]:
    """The batches with small shards joined, and for the steps that need it, the same records with each shard apart."""
    joins = not config.any_message and not config.rules  # A rule in SQL can ask for a record's file.
    read = pipeline | "ReadShards" >> ReadBatches(
        listing.shards, config.limits, Execution.of(config).workers, joins=joins
    )
    if config.duplicates.enabled or config.history or config.statistics.stock_tfdv:
        return read, read | "Part" >> beam.FlatMap(parts_of).with_output_types(Batch)
    return read, read
