"""A large value on its way through a pipeline. It is never stored."""

import pickle
from typing import Generic, TypeVar

import zstandard

T = TypeVar("T")


class Parcel(Generic[T]):
    """Runners copy an element several times at each step. This one is small, and is opened only where it is used."""

    def __init__(self, value: T) -> None:
        self._packed = zstandard.compress(pickle.dumps(value), 1)

    def open(self) -> T:
        """A new copy each time."""
        value: T = pickle.loads(zstandard.decompress(self._packed))
        return value
