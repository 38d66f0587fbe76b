"""How output shards are named. A new layout is a line here, and one in the config."""

import re
from collections.abc import Iterable

from shardwise.config.rewriting import RewriteSettings
from shardwise.errors import ShardwiseError
from shardwise.inputs.splits import DEFAULT_SPLIT
from shardwise.outputs.specs import tfds
from shardwise.records.compression import Compression, for_tensorflow

_SUFFIXES = {"none": "", "gzip": ".gz", "zlib": ".zz"}
_NAMES = {
    "plain": "Split-{split}/part-{numbers}.{extension}{suffix}",
    "tfx": "Split-{split}/data_tfrecord-{numbers}.gz",
    "tfds": "{dataset}-{split}.{extension}-{numbers}",
}
_COMPRESSIONS: dict[str, Compression] = {"tfx": "gzip", "tfds": "none"}

# Whatever any rewrite might write, relative to its folder.
OUTPUT_PATHS = re.compile(
    r"(Split-[^/]+/(part|data_tfrecord)|[^/]+\.(tfrecord|array_record)|rejects/(records|reasons))-\d{5,}-of-\d{5,}[^/]*"
    r"|index/(Split-[^/]+/part|[^/]+\.tfrecord)-\d{5,}-of-\d{5,}(\.tfrecord)?\.idx"
    r"|manifest\.json|schema/schema\.pbtxt|features\.json|dataset_info\.json"
)
REJECTS = "rejects/"  # Inside the output. In a folder of their own, the files have the same names without it.
REJECTS_PATHS = re.compile(r"(records|reasons)-\d{5,}-of-\d{5,}\.(tfrecord|jsonl)|rejects\.json")


def compression_for(settings: RewriteSettings, commonest: Compression) -> Compression:
    """Of the files as wholes. Parquet and ArrayRecord compress their parts."""
    if settings.to not in (None, "tfrecord"):
        return (settings.to == "jsonl" and settings.compression) or "none"
    by_default = "none" if settings.index else for_tensorflow(commonest)
    return _COMPRESSIONS.get(settings.layout) or settings.compression or by_default


def extension_of(settings: RewriteSettings) -> str:
    return (settings.to or "tfrecord").replace("-", "_")


def split_name(split: str, settings: RewriteSettings) -> str:
    """TFDS keeps the name `all` for all its splits together."""
    return "train" if settings.layout == "tfds" and split == DEFAULT_SPLIT else split


def shard_path(split: str, number: int, count: int, compression: Compression, settings: RewriteSettings) -> str:
    return _NAMES[settings.layout].format(
        split=split_name(split, settings),
        numbers=tfds.shard_numbers(number, count) if settings.layout == "tfds" else _numbers(number, count),
        extension=extension_of(settings),
        suffix=_SUFFIXES[compression],
        dataset=settings.dataset_name or "dataset",
    )


def index_path(shard: str) -> str:
    """Not beside the shard, where TFX, TFDS and a glob such as `Split-train/*` would read it as records."""
    return f"index/{shard}.idx"


def reject_paths(number: int, count: int) -> tuple[str, str]:
    """A file of rejected records, and the file of their reasons."""
    return f"{REJECTS}records-{_numbers(number, count)}.tfrecord", f"{REJECTS}reasons-{_numbers(number, count)}.jsonl"


def _numbers(number: int, count: int) -> str:
    return f"{number:05d}-of-{count:05d}"


def check_splits(splits: Iterable[str], settings: RewriteSettings) -> None:
    """Raises ShardwiseError if the layout cannot name these splits."""
    names = [split_name(split, settings) for split in splits]
    if len(set(names)) < len(names):
        raise ShardwiseError("In the tfds layout the split `all` becomes `train`, which the input also has.")
    if settings.layout == "tfds" and (
        odd := [name for name in names if not re.fullmatch(r"[a-zA-Z]\w*", name, re.ASCII)]
    ):
        raise ShardwiseError(f"TFDS cannot name the split {odd[0]}. Name it with --input, using letters, digits and _.")
