"""Audits the records in a user's own pipeline."""

import atexit
import os
import shutil
import tempfile
import uuid
from collections.abc import Mapping
from functools import partial
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import GoogleCloudOptions

from shardwise import storage
from shardwise.checks.any_message import without_features
from shardwise.checks.inspection import context_for
from shardwise.checks.planning import plan_profiles
from shardwise.config import CheckSettings, Config
from shardwise.config.execution import Execution
from shardwise.errors import ShardwiseError
from shardwise.inputs import Listing, Shard
from shardwise.inputs.splits import DEFAULT_SPLIT, check_split_name
from shardwise.outputs.report.result import AuditResult
from shardwise.outputs.stored.report import Report
from shardwise.state.plan import ProfilePlan
from shardwise.state.staged_records import list_staged, split_folder, stage_record
from shardwise.storage.spill import Spool
from shardwise.tfdv.loading import load_for_statistics
from shardwise.transforms.check import CheckShards
from shardwise.transforms.duplicates import FindDuplicates
from shardwise.transforms.profile import MergeProfiles, ProfileShards
from shardwise.transforms.read import ReadBatches
from shardwise.transforms.spilling import Spill
from shardwise.transforms.statistics import CollectStatistics, ComputeStatistics, FinishStatistics, MergeStatistics

_OF_FILES = ("shard-outlier", "uneven-shards", "unshuffled")  # These would judge how the runner bundled the records.


class AuditRecords(beam.PTransform):
    """From a bounded PCollection of serialized records, or a dict of those by split, to one `Report`.

    The records wait in scratch shards, which a finding's places name. With `scratch`, those stay in a new folder there,
    and are the caller's to remove. Otherwise they go in the pipeline's temp location or the temporary folder, and are
    removed at the end. Making the transform raises ShardwiseError if the config cannot be used.
    """

    def __init__(self, *, config: Config | None = None, scratch: str | os.PathLike[str] | None = None) -> None:
        super().__init__()
        config = config or Config()
        if config.history:
            raise ShardwiseError(
                "AuditRecords cannot record a night in a history. Audit the files once they are written."
            )
        checks = {code: CheckSettings(severity="off") for code in _OF_FILES} | config.checks
        config = config.model_copy(update={"checks": checks, "state": None, "beam_args": ()})  # Those may hold secrets.
        self._config = without_features(config) if config.any_message else config
        self._kept_in = scratch
        load_for_statistics(self._config)
        # So that a bad setting fails now, and not after the user's own steps.
        context_for(Listing(()), self._config, _plan(Listing(()), self._config))

    def expand(self, records: Any) -> beam.PCollection[Report]:
        by_split = records if isinstance(records, Mapping) else {DEFAULT_SPLIT: records}
        config, splits = self._config, sorted(map(check_split_name, by_split))
        pipeline = by_split[splits[0]].pipeline
        folder = self._folder(pipeline)
        staged = [
            by_split[split]
            | f"Window {split}" >> beam.WindowInto(beam.window.GlobalWindows())
            | f"Stage {split}"
            >> beam.ParDo(Spill(partial(Spool, split_folder(folder, split), stage_record))).with_output_types(str)
            for split in splits
        ]
        listing = staged | beam.Flatten() | beam.combiners.ToList() | "List" >> beam.Map(list_staged, folder, splits)
        plan, scratch = listing | "Plan" >> beam.Map(_plan, config), f"{folder}/.shardwise"

        batches = pipeline | ReadBatches((), config.limits, 1, listing | "Shards" >> beam.FlatMap(_shards))
        shards = batches | ProfileShards(config=config, scratch=scratch, plan=plan)
        dataset = shards | MergeProfiles(config=config, scratch=scratch)
        statistics = duplicates = None
        if config.statistics.enabled and config.statistics.stock_tfdv:
            statistics = batches | ComputeStatistics(dataset, config=config, splits=splits, scratch=scratch)
        elif config.statistics.enabled:
            pieces = (
                batches
                | CollectStatistics(config.statistics)
                | MergeStatistics(Execution.of(config, scratch).group_scratch)
            )
            statistics = pieces | FinishStatistics(dataset, config.statistics)
        if config.duplicates.enabled:
            duplicates = batches | FindDuplicates(listing, config=config, scratch=scratch, plan=plan)
        result = shards | CheckShards(listing, dataset, statistics, duplicates, config=config, plan=plan)
        return result | "Report" >> beam.Map(_report, scratch if self._kept_in else folder)

    def _folder(self, pipeline: beam.Pipeline) -> str:
        temp_location = pipeline.options.view_as(GoogleCloudOptions).temp_location
        if shared := self._kept_in or self._config.scratch or temp_location:
            return f"{storage.absolute(shared)}/shardwise-{uuid.uuid4().hex}"
        private = tempfile.mkdtemp(prefix="shardwise-")
        atexit.register(shutil.rmtree, private, ignore_errors=True)  # For a pipeline that fails, or never runs.
        return private


def _plan(listing: Listing, config: Config) -> ProfilePlan:
    return ProfilePlan(config.limits, any_message=True) if config.any_message else plan_profiles(listing, config)


def _shards(listing: Listing) -> tuple[Shard, ...]:
    return listing.shards


def _report(result: AuditResult, spent: str) -> Report:
    files = storage.at(spent)
    files.delete([file.path for file in files.walk(spent)])
    files.prune(spent)
    return result.report
