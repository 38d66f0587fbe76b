"""The rewrites: one graph that reads, stages, cuts and commits."""

import importlib.util
import os
import sys
from contextlib import nullcontext, suppress
from pathlib import Path

import apache_beam as beam

from shardwise import storage
from shardwise.config import Config
from shardwise.config.rewriting import NormalizeSettings, OutputFormat
from shardwise.errors import ShardwiseError
from shardwise.inputs import Inputs
from shardwise.inputs.splits import pooling_warning
from shardwise.meter import OnProgress
from shardwise.outputs.stored.manifest import Manifest, load_manifest
from shardwise.pipelines.job import claimed, running
from shardwise.pipelines.runners import runner_for
from shardwise.rewriting.job import TABLES
from shardwise.summary.tables import find_records
from shardwise.transforms import RewriteShards
from shardwise.transforms.plan import ReadToPlan


def normalize(
    inputs: Inputs, out: str | os.PathLike[str], config: Config | None = None, *, on_progress: OnProgress | None = None
) -> Manifest | None:
    """Rewrite the inputs' records to one schema in the folder `out`, and return the manifest.

    With `wait=False` it returns None.
    Raises ShardwiseError, and leaves `out` as it was, on any damage or loss that the config does not allow.
    """
    return _rewrite(inputs, storage.absolute(out), _writing(config, None), on_progress, normalizes=True)


def reshard(
    inputs: Inputs, out: str | os.PathLike[str], config: Config | None = None, *, on_progress: OnProgress | None = None
) -> Manifest | None:
    """Copy the inputs' records, byte for byte, into new shards in the folder `out`, and return the manifest.

    With `wait=False` it returns None.
    Raises ShardwiseError, and leaves `out` as it was, on damage that the config does not allow.
    """
    return _rewrite(inputs, storage.absolute(out), _writing(config, None), on_progress, normalizes=False)


def convert(
    inputs: Inputs,
    out: str | os.PathLike[str],
    config: Config | None = None,
    *,
    to: OutputFormat | None = None,
    on_progress: OnProgress | None = None,
) -> Manifest | None:
    """Write the inputs' records in the format `to`, or the config's `rewrite.to`, and return the manifest.

    A record is changed only by a rule, or to have a given schema's kinds. Otherwise it works like `normalize`.
    """
    config = config or Config()
    if (to := to or config.rewrite.to) is None:
        raise ShardwiseError("No format was given. Add --to parquet, jsonl, array-record or tfrecord.")
    if to == "array-record" and importlib.util.find_spec("array_record") is None:
        raise ShardwiseError("Writing ArrayRecord files needs their library. Run: pip install array-record")
    config = _writing(config, to)
    # Without a plan, records of any message are copied byte for byte.
    needs_plan = to in TABLES or config.has_schema or config.normalize != NormalizeSettings()
    return _rewrite(inputs, storage.absolute(out), config, on_progress, normalizes=needs_plan)


def _writing(config: Config | None, to: OutputFormat | None) -> Config:
    """One config can serve every command, so each sets the format for itself."""
    config = config or Config()
    settings = config.rewrite.model_dump(exclude_unset=True) | {"to": to}
    checked = Config(rewrite=settings, normalize=config.normalize)
    return config.model_copy(update={"rewrite": checked.rewrite})


def _rewrite(
    inputs: Inputs, out: str, config: Config, on_progress: OnProgress | None, normalizes: bool
) -> Manifest | None:
    is_dry_run = normalizes and config.normalize.dry_run
    if is_dry_run and not config.wait:
        raise ShardwiseError("A dry run writes no output files, so it cannot be used with --no-wait.")
    runner = runner_for(config)
    config = runner.config
    listing = find_records(inputs, config, "written")
    if listing.split_hints.pooled:  # Before the work starts, and even if the job is not waited for.
        print(f"warning: {pooling_warning(listing.split_hints.pooled)}", file=sys.stderr)
    folders = [out, *([storage.absolute(config.rewrite.rejects)] if config.rewrite.rejects else [])]
    runner.preflight([*folders, *(shard.path for shard in listing.shards)])
    passes = 1 + normalizes * (1 + config.normalize.needs_checks) + (config.rewrite.shuffle and not is_dry_run)
    passes += config.rewrite.stratify is not None or bool(config.rewrite.split and config.rewrite.split_key is None)
    local = [Path(folder) for folder in folders if not storage.is_remote(folder)]
    new_folders = {path for folder in local for path in (folder, *folder.parents) if not path.exists()}
    with running(passes * listing.size, on_progress):
        pipeline = runner.pipeline()
        plan = (lambda scratch: pipeline | ReadToPlan(listing, config, scratch)) if normalizes else None
        rewrite = RewriteShards(listing, out, plan, config=config)
        manifest = pipeline | rewrite
        if is_dry_run:
            _ = manifest | "HandToLauncher" >> beam.Map(_save, rewrite.folder.scratch)
        try:
            apart = claimed(rewrite.rejects_folder, runner) if rewrite.rejects_folder else nullcontext()
            with claimed(rewrite.folder, runner), apart:
                runner.run(pipeline)
                return load_manifest(rewrite.folder.scratch if is_dry_run else out) if config.wait else None
        finally:
            for folder in sorted(new_folders, reverse=True):
                with suppress(OSError):  # A folder that is not empty stays.
                    os.rmdir(folder)


def _save(manifest: Manifest, folder: str) -> None:
    storage.write(f"{folder}/manifest.json", manifest.model_dump_json())
