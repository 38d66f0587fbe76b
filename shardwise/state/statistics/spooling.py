"""Merges packed statistics states in bounded memory, and keeps large ones out of the runner's."""

import uuid
from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Generic, TypeAlias, TypeVar

from shardwise import storage
from shardwise.state.statistics.state import merge_packed
from shardwise.storage.spill import SpilledRange

Key = TypeVar("Key", bound=Hashable)
Spooled: TypeAlias = bytes | SpilledRange  # A packed state, or the scratch file that holds it.

MAX_HELD = 16 << 20


class StateSpiller(Generic[Key]):
    """Merges the states of each key. What it cannot hold goes to a file for each key, which its next merge replaces.

    Without a `scratch` folder that is passed on instead, and then a key may come out several times.
    """

    def __init__(self, scratch: str | None) -> None:
        self._scratch = scratch
        self._waiting: dict[Key, list[Spooled]] = defaultdict(list)
        self._held = 0
        self._paths: dict[Key, str] = {}

    def add(self, item: tuple[Key, Spooled]) -> list[tuple[Key, Spooled]]:
        key, state = item
        self._waiting[key].append(state)
        self._held += len(state) if isinstance(state, bytes) else 0
        return self._make_room() if self._held > MAX_HELD else []

    def close(self) -> list[tuple[Key, Spooled]]:
        return [(key, self._merged(key)) for key in list(self._waiting)]

    def _make_room(self) -> list[tuple[Key, Spooled]]:
        """Half is left free, so that the same states are not merged again at once."""
        passed_on: list[tuple[Key, Spooled]] = []
        self._held = 0
        for key in list(self._waiting):
            state = self._merged(key)
            if isinstance(state, SpilledRange):
                self._waiting[key] = [state]
            elif self._held + len(state) <= MAX_HELD // 2:
                self._waiting[key] = [state]
                self._held += len(state)
            elif self._scratch:
                self._waiting[key] = [self._spill(key, state)]
            else:
                passed_on.append((key, state))
        return passed_on

    def _merged(self, key: Key) -> Spooled:
        """It stays in a file if a part of it was in one."""
        states = self._waiting.pop(key)
        if len(states) == 1:
            return states[0]
        packed = merge_spooled(states)
        return self._spill(key, packed) if any(isinstance(each, SpilledRange) for each in states) else packed

    def _spill(self, key: Key, packed: bytes) -> SpilledRange:
        path = self._paths.setdefault(key, f"{self._scratch}/{uuid.uuid4().hex}")
        storage.write(path, packed, durable=False)
        return SpilledRange(path, 0, len(packed))


def load_state(state: Spooled) -> bytes:
    return state if isinstance(state, bytes) else storage.read(state.path)


def merge_spooled(states: Iterable[Spooled]) -> bytes:
    """It takes any number, and holds only a few megabytes of them at a time."""
    waiting, held = [], 0
    for packed in map(load_state, states):
        waiting.append(packed)
        if (held := held + len(packed)) > MAX_HELD // 4 and len(waiting) > 1:
            waiting, held = [merge_packed(waiting)], 0
    return waiting[0] if len(waiting) == 1 else merge_packed(waiting)
