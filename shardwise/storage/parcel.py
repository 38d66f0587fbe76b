"""A large mapping on its way through a pipeline. It is never stored."""

import pickle
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TypeVar

import zstandard

K = TypeVar("K")
V = TypeVar("V")


class Parcel(Mapping[K, V]):
    """Runners copy an element several times at each step. This one is small, and is opened only where it is used."""

    def __init__(self, contents: Mapping[K, V]) -> None:
        self._packed = zstandard.compress(pickle.dumps(contents), 1)

    def __getstate__(self) -> dict[str, bytes]:
        return {"_packed": self._packed}

    def open(self) -> Mapping[K, V]:
        """A copy, which the parcel does not keep."""
        contents: Mapping[K, V] = pickle.loads(zstandard.decompress(self._packed))
        return contents

    @cached_property
    def _contents(self) -> Mapping[K, V]:
        return self.open()

    def __getitem__(self, key: K) -> V:
        return self._contents[key]

    def __iter__(self) -> Iterator[K]:
        return iter(self._contents)

    def __len__(self) -> int:
        return len(self._contents)
