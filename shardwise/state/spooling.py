"""Keeps shards' profiles in scratch files, since the local runner holds several copies of a collection in memory."""

import pickle
from dataclasses import dataclass

from shardwise.inputs import Shard
from shardwise.records.compression import Compression
from shardwise.state.shard import ShardProfile
from shardwise.storage.spill import SpilledRange, SpillFile, Spool, read_extents

MAX_HELD = 8 << 20


@dataclass(frozen=True)
class SpooledProfile:
    """A profile's public attributes, and where the rest of it is."""

    shard: Shard
    compression: Compression
    records: int
    extent: SpilledRange


AnyProfile = ShardProfile | SpooledProfile


class ProfileSpiller:
    """Passes the first few profiles on as they are, and writes the others to a file under `scratch`."""

    def __init__(self, scratch: str) -> None:
        self._spool = Spool(scratch, _write)
        self._held = 0

    def add(self, profile: ShardProfile) -> list[AnyProfile]:
        if self._held <= MAX_HELD:
            self._held += len(pickle.dumps(profile))
        return [profile] if self._held <= MAX_HELD else self._spool.add(profile)

    def close(self) -> list[AnyProfile]:
        return self._spool.close()


def load_profile(profile: AnyProfile) -> ShardProfile:
    """Call it in the step that uses the profile, so that the runner never holds the result."""
    if isinstance(profile, ShardProfile):
        return profile
    (packed,) = read_extents([profile.extent])
    loaded: ShardProfile = pickle.loads(packed)
    return loaded


def _write(profile: ShardProfile, file: SpillFile) -> list[AnyProfile]:
    return [SpooledProfile(profile.shard, profile.compression, profile.records, file.append(pickle.dumps(profile)))]
