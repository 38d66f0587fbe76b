"""Groups of shards whose state is kept together. Sketches cost too much to keep for each of many small shards."""

import hashlib
import itertools
import os
import posixpath
import uuid
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from shardwise import storage
from shardwise.inputs import Shard

MAX_BYTES = 256 << 20  # A group's limits, which bound how much is read again when one shard changes.
MAX_SHARDS = 1000


class ShardGroup(NamedTuple):
    """Shards of one folder and split. `name` is a hash of the plan and of each shard's key."""

    name: str
    shards: tuple[Shard, ...]
    keys: tuple[str, ...]
    selection: str = ""  # If it is stored: which of its strings must have been counted, as `vocabularies` hashes them.

    @property
    def label(self) -> str:
        """The key of its state in the pipeline. It cannot collide with a split's name, which has no slash."""
        return f"{self.shards[0].split}/{self.name}"


def split_of(label: str) -> str:
    return label.partition("/")[0]


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def key_of(shard: Shard) -> str:
    """It changes whenever the shard's state could, as when another file widens the kind of one of a table's columns."""
    manifest_entry, is_indexed = tuple(shard.manifest_entry or ()), bool(shard.indexes)
    return digest(shard.path, shard.split, shard.size, _version(shard), manifest_entry, shard.table, is_indexed)


def new_groups(shards: Iterable[tuple[Shard, str]], fingerprint: str) -> Iterator[ShardGroup]:
    """Given each shard with its key. A folder is commonly a partition, which is added or replaced as a whole."""

    def partition(member: tuple[Shard, str]) -> tuple[str, str]:
        return posixpath.dirname(member[0].path), member[0].split

    for _, members in itertools.groupby(sorted(shards, key=partition), partition):
        group: list[tuple[Shard, str]] = []
        size = 0
        for shard, key in members:
            if group and (size + shard.size > MAX_BYTES or len(group) == MAX_SHARDS):
                yield _group(group, fingerprint)
                group, size = [], 0
            group.append((shard, key))
            size += shard.size
        yield _group(group, fingerprint)


def _group(members: Sequence[tuple[Shard, str]], fingerprint: str) -> ShardGroup:
    shards, keys = zip(*members, strict=True)
    return ShardGroup(digest(fingerprint, keys), shards, keys)


def _version(shard: Shard) -> object:
    """An object's generation or ETag. A local file's modification time can be set back, and its change time cannot.

    Files that were written together share both times, so it takes the inode to see that a link leads to another.
    """
    if storage.is_remote(shard.path):
        return shard.version or shard.modified or uuid.uuid4().hex  # With neither, a change could not be seen.
    try:
        status = os.stat(shard.path)
    except OSError:
        return None  # Its read will fail too, and then no state is kept.
    return shard.modified, status.st_ctime_ns, status.st_ino, os.path.realpath(shard.path)
