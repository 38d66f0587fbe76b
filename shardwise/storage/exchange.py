"""Groups bulk bytes by key through scratch files, so that a runner groups only their extents."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Generic, NamedTuple, TypeVar

from shardwise.storage.spill import SpilledRange, SpillFile, read_extents

K = TypeVar("K", bound=Hashable)

BUFFER_SIZE = 128 << 20


class SpilledValues(NamedTuple):
    """Some of one key's values, end to end."""

    extent: SpilledRange
    sizes: list[int]


class KeyedSpiller(Generic[K]):
    """Buffers values, and writes each key's together, so that they can be fetched in few reads."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._buffered: dict[K, list[bytes]] = defaultdict(list)
        self._size = 0

    def add(self, keyed: tuple[K, bytes]) -> list[tuple[K, SpilledValues]]:
        key, value = keyed
        self._buffered[key].append(value)
        self._size += len(value) + 64
        return self.close() if self._size >= BUFFER_SIZE else []

    def close(self) -> list[tuple[K, SpilledValues]]:
        if not self._size:
            return []
        file = SpillFile(self._folder)
        spilled = [
            (key, SpilledValues(file.append(b"".join(values)), list(map(len, values))))
            for key, values in self._buffered.items()
        ]
        file.close()
        self._buffered.clear()
        self._size = 0
        return spilled


def fetch(grouped: tuple[K, Iterable[SpilledValues]]) -> tuple[K, Iterable[bytes]]:
    """The key, and its values as they were before they were spilt."""
    key, spilled = grouped[0], sorted(grouped[1])
    values = []
    for data, (_, sizes) in zip(read_extents(each.extent for each in spilled), spilled, strict=True):
        start = 0
        for size in sizes:
            values.append(data[start : start + size])
            start += size
    return key, values
