"""shardwise normalize, reshard and convert"""

from typing import Any

import click

from shardwise.pipelines.cli.help import Command
from shardwise.pipelines.cli.options import (
    check_options,
    configure,
    pipeline_options,
    reference_options,
    stacked,
    variable_length_option,
)
from shardwise.pipelines.cli.starting import load_job


def _option(flag: str, text: str, **settings: Any) -> Any:
    return click.option(f"--{flag}", f"rewrite__{flag.replace('-', '_')}", default=None, help=text, **settings)


_rewrite_options = stacked(
    pipeline_options,
    _option("shards", "Shards for each split. Default: as many as it has.", type=click.IntRange(min=1), metavar="N"),
    _option("shard-size", "Instead of --shards: the size of a shard on disk, such as 200MB.", metavar="SIZE"),
    _option(
        "compression",
        "The output's compression. Default for TFRecords: the input's most common.",
        type=click.Choice(["none", "gzip", "zlib"], case_sensitive=False),
    ),
    _option("layout", "How files are named. Default: plain.", type=click.Choice(["plain", "tfx", "tfds"])),
    _option("index", "Write uncompressed shards, each with a .idx file in index/, for DALI or PyTorch.", is_flag=True),
    _option("shuffle", "Shuffle each split as a whole. Otherwise the order is kept.", is_flag=True),
    _option("seed", "Make the shuffle repeatable, or draw another sample.", type=click.IntRange(min=0), metavar="N"),
    _option("split", "Make new splits by a stable hash, such as train=0.9,eval=0.1.", metavar="SHARES"),
    _option(
        "split-key", "Hash this feature and not the record, so that a group stays in one split.", metavar="FEATURE"
    ),
    _option("stratify", "With --split: give each split its share of each class of this feature.", metavar="FEATURE"),
    _option("dedupe", "Remove duplicate records from each split, keeping the first.", is_flag=True),
    _option("skip-damaged", "Skip and report damage, which otherwise stops the run.", is_flag=True),
    _option("rejects", "Put rejected records here, and not inside the output.", metavar="DIR"),
    _option("overwrite", "Replace an earlier rewrite in the output folder, and in --rejects.", is_flag=True),
)
_filter_options = stacked(
    click.option(
        "--where",
        "normalize__where",
        multiple=True,
        metavar="SQL",
        help="Keep only the records that meet every such condition.",
    ),
    click.option(
        "--keep",
        "normalize__keep",
        multiple=True,
        metavar="PATTERN",
        help="Keep only the features that match. Repeatable.",
    ),
    click.option("--sample", "normalize__sample", metavar="SHARE", help="Keep this share of the records, such as 0.1."),
)


@click.command(
    cls=Command,
    everyday=["--out", "--config", "--dry-run"],
    short_help="Apply an audit's fixes, or rewrite records to one schema.",
)
@_rewrite_options
@click.option("--schema", metavar="FILE", help="The text or binary schema to conform to. Default: the inferred one.")
@check_options
@reference_options
@click.option(
    "--reject",
    "normalize__reject",
    multiple=True,
    metavar="CODE[:FEATURE]",
    help="Reject the records of this finding or rule.",
)
@_filter_options
@variable_length_option
@click.option(
    "--dry-run", "normalize__dry_run", is_flag=True, default=None, help="Count what would change; write nothing."
)
def normalize(**flags: Any) -> int:
    """Rewrite records to one schema. By default it makes only changes that lose nothing; rules in the config do more.

    To apply every safe fix of an audit: shardwise normalize --config AUDIT/fix.yaml --out DIR. With --reject, give the
    flags for checks that the audit had.

    INPUT is a file, a folder, a glob or name@N. Whatever follows `--` is passed to Beam.
    """
    return _run("normalize", flags)


@click.command(cls=Command, everyday=["--out"], short_help="Copy records, byte for byte, into new shards.")
@_rewrite_options
def reshard(**flags: Any) -> int:
    """Copy records of any type, byte for byte, into balanced shards.

    INPUT is a file, a folder, a glob or name@N. Whatever follows `--` is passed to Beam.
    """
    return _run("reshard", flags)


@click.command(
    cls=Command,
    everyday=["--to", "--out", "--schema"],
    short_help="Convert between records and tables, or to and from ArrayRecord.",
)
@click.option(
    "--to",
    "rewrite__to",
    type=click.Choice(["parquet", "jsonl", "array-record", "tfrecord"]),
    help="The format to write.",
)
@_rewrite_options
@click.option("--schema", metavar="FILE", help="Give the features this text or binary schema's kinds.")
@_filter_options
def convert(**flags: Any) -> int:
    """Write records in another format, or make TFRecords from CSV, JSON lines or Parquet.

    INPUT is a file, a folder, a glob or name@N. Whatever follows `--` is passed to Beam.
    """
    return _run("convert", flags)


def _run(job: str, flags: dict[str, Any]) -> int:
    from shardwise.pipelines.cli.console import progress_bar, show
    from shardwise.rewriting.terminal import summary

    # Either flag also wins over the other's key in the config.
    sizes = ("rewrite__shards", "rewrite__shard_size")
    if any(flags[name] for name in sizes):
        flags |= {name: flags[name] or ... for name in sizes}
    config, inputs = configure(flags)
    with progress_bar("Rewriting") as on_progress:
        manifest = load_job(job, config)(inputs, str(config.out), config, on_progress=on_progress)
    if manifest is None:
        return 0
    show(summary(manifest, str(config.out), job != "reshard" and config.normalize.dry_run) + "\n")
    return int(not manifest.is_clean)
