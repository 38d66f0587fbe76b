"""Keeps shards' profiles out of the local runner's hands, which would pickle each at every step and hold the copies."""

import pickle
from dataclasses import dataclass, replace

from shardwise.cores import PYTHON_TURN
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
AnyProfiles = ShardProfile | SpooledGroup


class ProfileSpiller:
    """Passes the pickles of the first few profiles on, and writes the others to a file under `scratch`."""

    def __init__(self, scratch: str) -> None:
        self._spool = Spool(scratch, _write)
        self._held = 0

    def add(self, given: AnyProfiles) -> list[SpooledGroup]:
        if isinstance(given, ShardProfile):
            given = SpooledProfile(as_group([given]).pickled, given.shard, given.compression, given.records)
        self._held += len(pickled := _pickle_of(given))
        return [given] if self._held <= MAX_HELD else self._spool.add((given, pickled))

    def close(self) -> list[SpooledGroup]:
        return self._spool.close()


def as_group(profiles: list[ShardProfile]) -> SpooledGroup:
    with PYTHON_TURN:
        return SpooledGroup(pickle.dumps(profiles))


def load_profiles(given: AnyProfiles) -> list[ShardProfile]:
    """Call it in the step that uses the profiles, so that the runner never holds the result."""
    return [given] if isinstance(given, ShardProfile) else list(pickle.loads(_pickle_of(given)))


def load_profile(profile: AnyProfile) -> ShardProfile:
    return load_profiles(profile)[0]


def _pickle_of(group: SpooledGroup) -> bytes:
    return group.pickled if isinstance(group.pickled, bytes) else b"".join(read_extents([group.pickled]))


def _write(item: tuple[SpooledGroup, bytes], file: SpillFile) -> list[SpooledGroup]:
    held, pickled = item
    return [replace(held, pickled=file.append(pickled))]
