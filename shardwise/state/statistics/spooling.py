"""Keeps large statistics states in scratch files, since the local runner holds several copies of what it groups."""

import uuid
from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Generic, TypeAlias, TypeVar

from shardwise import storage
from shardwise.state.statistics.state import merge_packed

Key = TypeVar("Key", bound=Hashable)
Spooled: TypeAlias = bytes | str  # A packed state, or the name of the scratch file that holds it.

MAX_HELD = 1 << 20
_MERGED_AT_ONCE = 6


class StateSpiller(Generic[Key]):
    """Merges the packed states of each key. A large result goes to a file, which the key's next merge replaces."""

    def __init__(self, scratch: str) -> None:
        self._scratch = scratch
        self._waiting: dict[Key, list[Spooled]] = defaultdict(list)
        self._files: dict[Key, str] = {}

    def add(self, item: tuple[Key, bytes]) -> list[tuple[Key, Spooled]]:
        key, packed = item
        self._waiting[key].append(packed)
        if len(self._waiting[key]) >= _MERGED_AT_ONCE:
            self._waiting[key] = [self._merged(key)]
        return []

    def close(self) -> list[tuple[Key, Spooled]]:
        return [(key, self._merged(key)) for key in list(self._waiting)]

    def _merged(self, key: Key) -> Spooled:
        packed = merge_spooled(self._waiting.pop(key), self._scratch)
        if len(packed) <= MAX_HELD:
            return packed
        name = self._files.setdefault(key, uuid.uuid4().hex)
        storage.write(f"{self._scratch}/{name}", packed, durable=False)
        return name


def merge_spooled(states: Iterable[Spooled], scratch: str) -> bytes:
    packed = [state if isinstance(state, bytes) else storage.read(f"{scratch}/{state}") for state in states]
    return packed[0] if len(packed) == 1 else merge_packed(packed)
