"""shardwise spec"""

import posixpath
from typing import TYPE_CHECKING, Any

import click

from shardwise.errors import ShardwiseError
from shardwise.pipelines.cli.help import Command
from shardwise.pipelines.cli.options import configure, input_options, variable_length_option
from shardwise.wording import listed, printable

if TYPE_CHECKING:
    from shardwise.state.profiling import ProfiledDataset
    from shardwise.summary.schemas.inference import Schema


@click.command(
    cls=Command,
    everyday=["--format", "--sample", "--variable-length", "--write-tfds"],
    short_help="Print the feature dictionary that parses these files.",
)
@input_options
@click.option(
    "--format",
    "form",
    type=click.Choice(["python", "tfds", "pbtxt", "json"]),
    default="python",
    help="Default: python.",
)
@variable_length_option
@click.option(
    "--sample", type=click.IntRange(min=1), metavar="N", help="Read about N records, from the start of every shard."
)
@click.option(
    "--write-tfds", is_flag=True, help="Write features.json and dataset_info.json beside the shards, for TFDS."
)
def spec(form: str, sample: int | None, write_tfds: bool, **flags: Any) -> None:
    """Read every record, and print what parses them: a tf.data module, TFDS features, a TFX schema or JSON."""
    from shardwise.checks.planning import plan_profiles
    from shardwise.pipelines.cli.console import progress_bar
    from shardwise.state.profiling import ProfiledDataset, merge_profiles, profile_shards
    from shardwise.summary.schemas.inference import infer_schema
    from shardwise.summary.tables import find_records

    config, inputs = configure(flags)
    config = config.model_copy(update={"decode": False})  # It would change nothing in a spec.
    if sample and write_tfds:
        raise ShardwiseError("--write-tfds needs exact shard lengths, so it cannot be used with --sample.")
    # A shared config may name a schema or a spec that this command is about to write.
    without_contracts = config.model_copy(update={"schema_file": None, "spec": None})
    listing = find_records(inputs, without_contracts, "read")
    plan = plan_profiles(listing, without_contracts)
    with progress_bar("Reading") as on_progress:
        shards = profile_shards(listing, plan, config.workers, sample, on_progress)
        found = ProfiledDataset(*merge_profiles(shards, config.limits.feature_names), listing.root, bool(sample))
    if not found.dataset.whole.records.total:
        raise ShardwiseError("The input holds no Example or SequenceExample. `shardwise audit` says what it does hold.")
    schema = infer_schema(found.dataset.whole)
    if write_tfds:
        _write_tfds(found, schema)
    print(_render(form, found, schema, config.as_ragged), end="")
    _warn(found, schema)


def _render(form: str, found: "ProfiledDataset", schema: "Schema", as_ragged: bool) -> str:
    from shardwise.outputs.specs import as_json, python, tfds
    from shardwise.summary.schemas.proto import to_proto, to_text

    if form == "tfds":
        obstacles = [*tfds.schema_obstacles(schema), *tfds.file_obstacles(found.inventory)]
        return tfds.features_dict(schema, obstacles, found.is_sample)
    if form == "pbtxt":
        label = "# Inferred from a SAMPLE: other records may differ.\n" if found.is_sample else ""
        return label + to_text(to_proto(schema, found.dataset, {}, as_ragged), schema.left_out)
    return as_json.json_spec(found) if form == "json" else python.python_spec(found, as_ragged)


def _write_tfds(found: "ProfiledDataset", schema: "Schema") -> None:
    from shardwise import storage
    from shardwise.outputs.specs import tfds

    if obstacles := [*tfds.schema_obstacles(schema), *tfds.file_obstacles(found.inventory)]:
        raise ShardwiseError("\n".join(f"TFDS cannot load these shards: {obstacle}" for obstacle in obstacles))
    folder = posixpath.dirname(found.inventory[0].path)
    files = {f"{folder}/{name}": text for name, text in tfds.metadata_files(schema, found.inventory).items()}
    try:
        for path, text in files.items():
            if storage.at(path).stat(path) and storage.read(path) != text.encode():
                raise ShardwiseError(f"{path} exists, and says something else. Remove it to write a new one.")
        for path, text in files.items():
            storage.write(path, text)
    except OSError as error:
        raise ShardwiseError(f"Cannot write to {folder}: {error.strerror or error}.") from None
    click.echo(
        f"Wrote features.json and dataset_info.json. Load them with tfds.builder_from_directory({folder!r}).", err=True
    )


def _warn(found: "ProfiledDataset", schema: "Schema") -> None:
    warnings = [f"left out {feature}, because {reason}" for feature, reason in schema.left_out.items()]
    unloadable = [entry for entry in found.inventory if not found.can_load(entry)]
    if any(entry.table for entry in unloadable):
        warnings.append("this parses the records that `shardwise convert --to tfrecord` makes, and not the tables")
    unloadable = [entry for entry in unloadable if not (entry.table and entry.is_readable)]
    if unreadable := [entry.path.removeprefix(found.root) for entry in unloadable]:
        reader = "ArrayRecordReader" if found.is_array_record else "TensorFlow"
        warnings.append(f"{reader} cannot read {listed(unreadable)} as Examples; `shardwise audit` says why")
    if found.dataset.whole.mixes_lists:
        warnings.append("ranking lists are mixed with Examples, and no spec parses both; `shardwise audit` says where")
    if found.dataset.whole.is_capped:
        warnings.append("there are more names than limits.feature_names, so some features are missing")
    for warning in warnings:
        click.echo(f"warning: {printable(warning)}.", err=True)
