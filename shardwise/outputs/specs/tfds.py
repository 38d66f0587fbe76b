"""TensorFlow Datasets' view of the data: its FeaturesDict, and the two files that let it load existing shards."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from shardwise.outputs.specs.decoding import image_channels
from shardwise.outputs.specs.literals import string
from shardwise.records.columns import Kind
from shardwise.state.inventory import ShardEntry
from shardwise.summary.schemas.inference import FeatureSchema, Schema
from shardwise.wording import listed

SHARD_NAME = re.compile(
    r"(?P<name>[a-zA-Z]\w*)-(?P<split>[\w-]+)\.(?P<format>tfrecord|array_record)-(?P<number>\d{5,})-of-(?P<total>\d{5,})"
)

_DTYPES: dict[Kind, tuple[str, str]] = {
    "int64": ("np.int64", "int64"),
    "float": ("np.float32", "float32"),
    "bytes": ("np.str_", "string"),
}
_RESHARD = "Copy the shards with: shardwise reshard INPUT --out DIR --layout tfds"


class _Connector(NamedTuple):
    """A tfds.features class, as Python and as features.json has it."""

    code: str
    stored: dict[str, Any]


def features_dict(schema: Schema, obstacles: Sequence[str], is_sample: bool) -> str:
    lines = ["# Inferred from a SAMPLE: other records may differ."] * is_sample
    lines += ["import numpy as np", "import tensorflow_datasets as tfds", ""]
    lines += [f"# Left out: {feature}, because {reason}." for feature, reason in schema.left_out.items()]
    lines += [f"# TFDS cannot load the shards as they are: {obstacle}" for obstacle in obstacles]
    lines += ["FEATURES = tfds.features.FeaturesDict(", "    {"]
    for feature, inferred in schema.features.items():
        if not feature.is_list:
            # TFDS raises on a missing scalar, or makes one up.
            note = "" if inferred.is_required else "  # Empty in records that lack it."
            lines.append(f"        {string(feature.name)}: {_connector(inferred).code},{note}")
    return "\n".join([*lines, "    }", ")", ""])


def metadata_files(schema: Schema, inventory: Sequence[ShardEntry]) -> dict[str, str]:
    """The text of features.json and dataset_info.json, for shards that have no obstacle."""
    splits = defaultdict(list)
    for entry in inventory:
        splits[_parts(entry)["split"]].append(entry)
    info = {
        "name": _parts(inventory[0])["name"],
        "version": "1.0.0",
        "fileFormat": _parts(inventory[0])["format"],
        "splits": [
            {
                "name": split,
                "shardLengths": [str(entry.examples) for entry in entries],
                "numBytes": str(sum(entry.size for entry in entries)),
                "filepathTemplate": "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}",
            }
            for split, entries in splits.items()
        ],
    }
    stored = {feature.name: _connector(inferred).stored for feature, inferred in schema.features.items()}
    features = _stored("features_dict.FeaturesDict", featuresDict={"features": stored})
    return {"features.json": json.dumps(features, indent=1), "dataset_info.json": json.dumps(info, indent=1)}


def schema_obstacles(schema: Schema) -> Iterator[str]:
    """Why TFDS could not read such records, each with what to do."""
    if schema.has_lists:
        yield "it reads no SequenceExample or ranking list. Use the tf.data module that `shardwise spec` prints."
    if schema.left_out:
        names = listed([feature.name for feature in schema.left_out])
        yield f"it cannot parse {names}. Fix the data with: shardwise normalize INPUT --out DIR --layout tfds"


def needs_filling(inferred: FeatureSchema) -> bool:
    """TFDS parses ArrayRecord with NumPy, which gives None for a missing Tensor but raises on other gaps."""
    return "no_kind" in inferred.counts.marks or (not inferred.is_required and _element(inferred) is not None)


def file_obstacles(inventory: Sequence[ShardEntry]) -> Iterator[str]:
    """Why TFDS could not read these files, each with what to do."""
    if not all(entry.is_readable for entry in inventory):
        yield "some are damaged, or hold no Examples. `shardwise audit` says which."
    if any(entry.compression == "array-record" for entry in inventory):
        yield f"the metadata that `spec` writes is for TFRecord files, and these are ArrayRecord files. {_RESHARD}"
    elif any(entry.compression != "none" for entry in inventory):
        yield f"it reads no compressed shard. {_RESHARD}"
    elif not _are_named_for_tfds(inventory):
        yield f"it needs one folder of whole sets of <dataset>-<split>.tfrecord-NNNNN-of-MMMMM. {_RESHARD}"


def shard_numbers(number: int, count: int) -> str:
    """The NNNNN-of-MMMMM of a shard's name. From 100,000 shards, TFDS expects a number as wide as the count."""
    return f"{number:0{max(5, len(str(count)))}d}-of-{count:05d}"


def _parts(entry: ShardEntry) -> dict[str, str]:
    match = SHARD_NAME.fullmatch(posixpath.basename(entry.path))
    return match.groupdict() if match else {}


def _are_named_for_tfds(inventory: Sequence[ShardEntry]) -> bool:
    names = list(map(_parts, inventory))
    if not all(names) or len({(posixpath.dirname(entry.path), _parts(entry)["name"]) for entry in inventory}) > 1:
        return False
    splits = defaultdict(list)
    for name in names:
        splits[name["split"]].append(f"{name['number']}-of-{name['total']}")
    return "all" not in splits and all(
        found == [shard_numbers(i, len(found)) for i in range(len(found))] for found in splits.values()
    )


def _connector(inferred: FeatureSchema) -> _Connector:
    length = inferred.fixed_length
    if (element := _element(inferred)) is None:
        code, dtype = _DTYPES[inferred.kind]
        if length == 1:
            return _Connector(f"tfds.features.Scalar({code})", _stored("scalar.Scalar", tensor=_tensor([], dtype)))
        stored = _stored("tensor_feature.Tensor", tensor=_tensor([length], dtype))
        return _Connector(f"tfds.features.Tensor(shape=({length},), dtype={code})", stored)
    if length == 1:
        return element
    stored = _stored("sequence_feature.Sequence", sequence={"feature": element.stored, "length": str(length or -1)})
    return _Connector(f"tfds.features.Sequence({element.code}{f', length={length}' if length else ''})", stored)


def _element(inferred: FeatureSchema) -> _Connector | None:
    """The class that says what each bytes value holds, if there is one."""
    contents = inferred.counts.contents
    formats = {form.format for form in contents}
    if formats and formats <= {"text", "empty"}:
        return _Connector("tfds.features.Text()", _stored("text_feature.Text", text={}))
    if len(contents) != 1 or not formats <= {"jpeg", "png"}:
        return None
    ((form, seen),) = contents.items()
    shape, dtype = (*seen.shape[:2], image_channels(form, seen)), form.dtype or "uint8"
    if form.is_unsupported or (form.format == "png" and seen.shape[2] is None):
        return None
    image = {**_tensor(shape, dtype), "encodingFormat": form.format}
    del image["encoding"]
    code = f'tfds.features.Image(shape={shape}, dtype=np.{dtype}, encoding_format="{form.format}")'
    return _Connector(code, _stored("image_feature.Image", image=image))


def _tensor(shape: Sequence[int | None], dtype: str) -> dict[str, Any]:
    return {"shape": {"dimensions": [str(size or -1) for size in shape]}, "dtype": dtype, "encoding": "none"}


def _stored(class_name: str, **content: Any) -> dict[str, Any]:
    return {"pythonClassName": f"tensorflow_datasets.core.features.{class_name}", **content}
