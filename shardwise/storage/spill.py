"""Scratch files that hold bulk data between two steps, so that only small references pass through the runner."""

import hashlib
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import groupby
from typing import IO, Generic, NamedTuple, Protocol, TypeVar

from shardwise import storage

T_contra = TypeVar("T_contra", contravariant=True)
R = TypeVar("R")

FILE_SIZE = 256 << 20
MAX_CARRIED = 1 << 20  # Of one value in a shuffle. Flink needs all of a key's values to fit a sort buffer.


class SpilledRange(NamedTuple):
    path: str
    offset: int
    size: int


class SpilledIfLarge(NamedTuple):
    """Some bytes, or their digest and the scratch file that holds them."""

    carried: bytes
    path: str | None = None

    @staticmethod
    def of(content: bytes, scratch: str | None, most_carried: int = MAX_CARRIED) -> "SpilledIfLarge":
        if scratch is None or len(content) <= most_carried:
            return SpilledIfLarge(content)
        storage.write(path := f"{scratch}/{uuid.uuid4().hex}", content, durable=False)
        return SpilledIfLarge(hashlib.sha256(content).digest(), path)

    def content(self) -> bytes:
        """It may be a pickle, and others may be able to write to the store, so the file must be as it was written."""
        if self.path is None:
            return self.carried
        if hashlib.sha256(content := storage.read(self.path)).digest() != self.carried:
            raise OSError(f"The scratch file {self.path} was changed while the job ran")
        return content


class SpillFile:
    """It has a name of its own and appears only when closed, so a retried bundle never meets its first attempt."""

    def __init__(self, folder: str) -> None:
        self.size = 0
        self._path = f"{folder}/{uuid.uuid4().hex}"
        self._stack = ExitStack()
        self._file: IO[bytes] = self._stack.enter_context(storage.at(folder).create(self._path, durable=False))

    def append(self, data: bytes | memoryview) -> SpilledRange:
        try:
            self._file.write(data)
        except BaseException:
            with self._stack:  # Lets the file system discard the file, and name it in the error.
                raise
        self.size += len(data)
        return SpilledRange(self._path, self.size - len(data), len(data))

    def close(self) -> None:
        self._stack.close()


class Spiller(Protocol[T_contra, R]):
    """Turns items into small references to scratch files. Both methods refer only to files that are closed."""

    def add(self, item: T_contra, /) -> list[R]: ...

    def close(self) -> list[R]: ...


class Spool(Generic[T_contra, R]):
    """The spiller that has `write` append each item to a file as it comes, and starts a new file at FILE_SIZE."""

    def __init__(self, folder: str, write: Callable[[T_contra, SpillFile], Iterable[R]]) -> None:
        self._folder = folder
        self._write = write
        self._file: SpillFile | None = None
        self._pending: list[R] = []

    def add(self, item: T_contra) -> list[R]:
        self._file = self._file or SpillFile(self._folder)
        self._pending += self._write(item, self._file)
        return self.close() if self._file.size >= FILE_SIZE else []

    def close(self) -> list[R]:
        if self._file:
            self._file.close()
        closed, self._file, self._pending = self._pending, None, []
        return closed


def spill_all(spiller: Spiller[T_contra, R], items: Iterable[T_contra]) -> list[R]:
    return [*(reference for item in items for reference in spiller.add(item)), *spiller.close()]


def read_extents(extents: Iterable[SpilledRange]) -> Iterator[bytes]:
    """The bytes of each extent. Neighbours in one file are read in one pass."""
    for path, neighbours in groupby(extents, lambda extent: extent.path):
        with storage.at(path).open(path) as file:
            position = 0
            for _, offset, size in neighbours:
                if offset != position:
                    file.seek(offset)
                data = file.read(size)
                while len(data) < size and (more := file.read(size - len(data))):
                    data += more
                if len(data) < size:
                    raise OSError(f"The scratch file {path} was cut short")
                position = offset + size
                yield data
