"""manifest.json. docs/rewriting.md describes it for users."""

import os
from typing import Any, Literal

from pydantic import Field, ValidationError

from shardwise import storage
from shardwise.config.rewriting import OutputFormat
from shardwise.errors import ShardwiseError
from shardwise.outputs.stored.finding import Example
from shardwise.outputs.stored.model import Stored
from shardwise.records.compression import Compression


class OutputShard(Stored):
    path: str
    split: str
    compression: Compression
    records: int
    bytes: int
    crc32c: int


class ChangeCount(Stored):
    feature: str | None
    is_list: bool
    action: str
    records: int


class SkippedDamage(Stored):
    shard: str
    fault: str
    count: int
    skipped_bytes: int
    examples: list[Example]


class RecordedInput(Stored):
    path: str
    split: str | None  # If the user named one.


class JsonColumn(Stored):
    """What JSON cannot say of a column, and reading it back as the same records needs."""

    name: str
    feature: str  # Percent-encoded, since a name may be any bytes.
    kind: Literal["int64", "float", "bytes"]
    is_base64: bool
    nulls_have_keys: bool
    is_of_items: bool


class Manifest(Stored):
    """The result of a rewrite. A dry run's has no shards, and counts as written the records that would be."""

    format_version: Literal[1] = 1
    shardwise_version: str
    command: Literal["normalize", "reshard", "convert"]
    format: OutputFormat = "tfrecord"
    layout: Literal["plain", "tfx", "tfds"]
    seed: int | None
    inputs: list[RecordedInput] = Field(default_factory=list)
    input_shards: int | None = None
    input_bytes: int | None = None
    config: dict[str, Any] | None = None  # Manifests from before 0.3.0 have neither this nor the inputs.
    config_withheld: list[str] = Field(default_factory=list)
    records_read: int
    records_written: int
    records_rejected: int
    records_duplicate: int
    records_filtered: int = 0
    shards: list[OutputShard]
    columns: list[JsonColumn] = Field(default_factory=list)  # Only of JSON lines.
    other_files: list[str]
    changes: list[ChangeCount]
    rejections: dict[str, int]
    damage: list[SkippedDamage]
    notes: list[str]

    @property
    def is_clean(self) -> bool:
        """Whether no record was rejected and no damage skipped."""
        return not self.records_rejected and not self.damage

    @property
    def paths(self) -> list[str]:
        return [*(shard.path for shard in self.shards), *self.other_files]


def load_manifest(folder: str | os.PathLike[str]) -> Manifest:
    """The manifest of the finished rewrite in this folder."""
    path = f"{storage.absolute(folder)}/manifest.json"
    try:
        return Manifest.model_validate_json(storage.read_given(path, "manifest"))
    except ValidationError:
        raise ShardwiseError(f"{path} is not a manifest that this version of Shardwise reads.") from None
