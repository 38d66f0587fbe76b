"""Keeps shards' profiles out of the local runner's hands, which would pickle each at every step and hold the copies."""

import pickle
from dataclasses import dataclass, replace

from shardwise.inputs import Shard
from shardwise.records.compression import Compression
from shardwise.state.shard import ShardProfile
from shardwise.storage.spill import SpilledRange, SpillFile, Spool, read_extents

MAX_HELD = 8 << 20


@dataclass(frozen=True)
class SpooledGroup:
    """The pickle of a list of profiles, or where that is."""

    pickled: bytes | SpilledRange


@dataclass(frozen=True)
class SpooledProfile(SpooledGroup):
    """A group of one, with the profile's public attributes."""

    shard: Shard
    compression: Compression
    records: int


AnyProfile = ShardProfile | SpooledProfile
AnyProfiles = ShardProfile | list[ShardProfile] | SpooledGroup


class ProfileSpiller:
    """Passes the pickles of the first few profiles on, and writes the others to a file under `scratch`."""

    def __init__(self, scratch: str) -> None:
        self._spool = Spool(scratch, _write)
        self._held = 0

    def add(self, given: ShardProfile | list[ShardProfile]) -> list[SpooledGroup]:
        held = SpooledGroup(pickled := pickle.dumps(load_profiles(given)))
        if isinstance(given, ShardProfile):
            held = SpooledProfile(pickled, given.shard, given.compression, given.records)
        self._held += len(pickled)
        return [held] if self._held <= MAX_HELD else self._spool.add((held, pickled))

    def close(self) -> list[SpooledGroup]:
        return self._spool.close()


def load_profiles(given: AnyProfiles) -> list[ShardProfile]:
    """Call it in the step that uses the profiles, so that the runner never holds the result."""
    if not isinstance(given, SpooledGroup):
        return [given] if isinstance(given, ShardProfile) else given
    (pickled,) = [given.pickled] if isinstance(given.pickled, bytes) else read_extents([given.pickled])
    loaded: list[ShardProfile] = pickle.loads(pickled)
    return loaded


def load_profile(profile: AnyProfile) -> ShardProfile:
    return load_profiles(profile)[0]


def _write(item: tuple[SpooledGroup, bytes], file: SpillFile) -> list[SpooledGroup]:
    held, pickled = item
    return [replace(held, pickled=file.append(pickled))]
