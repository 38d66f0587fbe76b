"""The little that is kept of every shard, for outputs that list them all."""

from typing import NamedTuple

from shardwise.inputs.table_file import TableFile
from shardwise.records.compression import Compression
from shardwise.records.faults import Fault
from shardwise.state.shard import ShardProfile


class ShardEntry(NamedTuple):
    path: str
    split: str
    compression: Compression
    size: int
    examples: int
    is_readable: bool  # To its end, as Examples, by a reader that knows its compression.
    table: TableFile | None = None

    @staticmethod
    def of(profile: ShardProfile) -> "ShardEntry":
        shard, examples = profile.shard, profile.profile.records.total
        is_readable = examples == profile.sound.total and profile.faults.keys() <= {
            Fault.TOO_MANY_NAMES,
            Fault.UNLIKE_MANIFEST,
            Fault.BAD_READ,
        }
        return ShardEntry(shard.path, shard.split, profile.compression, shard.size, examples, is_readable, shard.table)
