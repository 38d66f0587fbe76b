"""The comparison of two datasets: one graph, whose result comes back through a scratch file."""

import sys
import tempfile
import uuid

import apache_beam as beam

from shardwise import storage
from shardwise.config import Config
from shardwise.config.execution import Execution
from shardwise.duplicates.multisets import MAX_PAIRED, SIDES, DiffCounts
from shardwise.errors import ShardwiseError
from shardwise.inputs import Inputs, Listing, Shard
from shardwise.meter import OnProgress
from shardwise.outputs.stored.difference import Difference, Side
from shardwise.outputs.stored.finding import Example
from shardwise.pipelines.job import running
from shardwise.pipelines.runners import runner_for
from shardwise.records.columns import FeatureId
from shardwise.summary.tables import find_records
from shardwise.transforms import ReadShards
from shardwise.transforms.diff import CompareSides
from shardwise.wording import listed, storable


def diff(
    old: Inputs, new: Inputs, config: Config | None = None, *, on_progress: OnProgress | None = None
) -> Difference:
    """Whether both hold the same records, in any order, sharding and encoding. Splits are not compared.

    Raises ShardwiseError if both are empty, or on damage unless the config has `rewrite.skip_damaged`.
    """
    runner = runner_for(config or Config())
    config = runner.config
    if not config.wait:
        raise ShardwiseError("diff writes no output files, so it cannot be used with --no-wait.")
    sides = [(side, shard) for side, inputs in zip(SIDES, (old, new), strict=True) for shard in _shards(inputs, config)]
    listing = Listing(tuple(shard._replace(split=side, number=number) for number, (side, shard) in enumerate(sides)))
    default = config.dataflow.temp_location if config.runner == "dataflow" else None
    scratch = f"{storage.absolute(config.scratch or default or tempfile.gettempdir())}/.shardwise-{uuid.uuid4().hex}"
    runner.preflight([scratch, *(shard.path for shard in listing.shards)])
    files = storage.at(scratch)
    try:
        with running(listing.size, on_progress):
            pipeline = runner.pipeline()
            _ = (
                pipeline
                | ReadShards(listing, config=config)
                | CompareSides(listing.size, config, Execution.of(config, scratch))
                | "HandToLauncher" >> beam.Map(_save, f"{scratch}/result")
            )
            runner.run(pipeline)
        found = Difference.model_validate_json(storage.read(f"{scratch}/result"))
        if not found.old.records and not found.new.records:
            raise ShardwiseError("Neither input has any records, so there is nothing to compare.")
        return _with_paths(found, listing)
    finally:
        files.delete([file.path for file in files.walk(scratch)])
        files.prune(scratch)


def _shards(inputs: Inputs, config: Config) -> tuple[Shard, ...]:
    listing = find_records(inputs, config, "compared")
    if tables := [path for path, reason in listing.skipped if reason == "table"]:
        print(f"warning: Tables beside the shards were not compared: {listed(tables)}.", file=sys.stderr)
    return listing.shards


def _save(result: tuple[DiffCounts, list[FeatureId]], path: str) -> None:
    """Save the result with numbers in place of shard paths, which keeps the paths out of the graph."""
    counts, edited = result

    def side(name: str) -> Side:
        only, first, _ = counts.only_in(name)
        examples = [Example(shard=str(number), record=record, offset=offset) for number, record, offset in first]
        return Side(
            records=counts.records.get(name, 0), only=only, examples=examples, damage=counts.damage.get(name, 0)
        )

    features, lists = ([storable(each.name) for each in edited if each.is_list == is_list] for is_list in (False, True))
    old, new = map(side, SIDES)
    sampled = MAX_PAIRED if counts.side_to_pair and min(old.only, new.only) > MAX_PAIRED else None
    found = Difference(old=old, new=new, features=features, feature_lists=lists, sampled=sampled)
    storage.write(path, found.model_dump_json())


def _with_paths(found: Difference, listing: Listing) -> Difference:
    def located(side: Side) -> Side:
        examples = [
            each.model_copy(update={"shard": storable(listing.shards[int(each.shard)].path)}) for each in side.examples
        ]
        return side.model_copy(update={"examples": examples})

    return found.model_copy(update={"old": located(found.old), "new": located(found.new)})
