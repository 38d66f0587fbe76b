"""Keeps shards' profiles out of the local runner's hands, which would pickle each at every step and hold the copies."""

import pickle
from dataclasses import dataclass, replace

from shardwise.inputs import Shard
from shardwise.records.compression import Compression
from shardwise.state.shard import ShardProfile
from shardwise.storage.spill import SpilledRange, SpillFile, Spool, read_extents

MAX_HELD = 8 << 20


@dataclass(frozen=True)
class SpooledProfile:
    """A profile's public attributes, and its pickle or where that is."""

    shard: Shard
    compression: Compression
    records: int
    pickled: bytes | SpilledRange


AnyProfile = ShardProfile | SpooledProfile


class ProfileSpiller:
    """Passes the pickles of the first few profiles on, and writes the others to a file under `scratch`."""

    def __init__(self, scratch: str) -> None:
        self._spool = Spool(scratch, _write)
        self._held = 0

    def add(self, profile: ShardProfile) -> list[AnyProfile]:
        pickled = pickle.dumps(profile)
        held = SpooledProfile(profile.shard, profile.compression, profile.records, pickled)
        self._held += len(pickled)
        return [held] if self._held <= MAX_HELD else self._spool.add((held, pickled))

    def close(self) -> list[AnyProfile]:
        return self._spool.close()


def load_profile(profile: AnyProfile) -> ShardProfile:
    """Call it in the step that uses the profile, so that the runner never holds the result."""
    if isinstance(profile, ShardProfile):
        return profile
    (pickled,) = [profile.pickled] if isinstance(profile.pickled, bytes) else read_extents([profile.pickled])
    loaded: ShardProfile = pickle.loads(pickled)
    return loaded


def _write(item: tuple[SpooledProfile, bytes], file: SpillFile) -> list[AnyProfile]:
    held, pickled = item
    return [replace(held, pickled=file.append(pickled))]
