"""A shard's bytes as they are stored, with retries for transient errors and bad reads."""

import errno
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, NamedTuple, TypeVar

from shardwise import storage
from shardwise.inputs import Shard
from shardwise.scanner import native

T = TypeVar("T")

RETRY_DELAYS = (0.05, 0.2, 1.0, 3.0)
_LASTING = (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError)
_MAX_COMPARISONS = 5


class Checkpoint(NamedTuple):
    """A place in a file, and the checksum of the bytes that were read before it."""

    position: int
    crc32c: int
    is_end: bool = False


class ShardFile:
    """Reads forwards. After an error it reopens the file where it left off, so that no byte is given twice."""

    def __init__(self, shard: Shard, start: Checkpoint) -> None:
        self.position, self.crc32c, self._is_at_end = start
        self._shard = shard
        self._file = _ReopeningFile(shard.path)
        self._peeked = b""

    @property
    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self.position, self.crc32c, self._is_at_end)

    @property
    def left(self) -> int:
        """The bytes after `position`, by the size that was listed."""
        return self._shard.size - self.position

    def peek(self, size: int) -> bytes:
        """The next `size` bytes, or all that are left, which stay to be read."""
        while len(self._peeked) < size and (
            more := self._fetch(self.position + len(self._peeked), size - len(self._peeked))
        ):
            self._peeked += more
        return self._peeked[:size]

    def read(self, size: int) -> bytes:
        """At most `size` bytes, and none only at the end."""
        data, self._peeked = self._peeked[:size], self._peeked[size:]
        data = data or self._fetch(self.position, size)
        self._count(data)
        return data

    def has_changed(self) -> bool:
        """Whether the file is no longer as it was listed."""
        listed = self._shard
        now = _retrying(lambda: storage.at(listed.path).stat(listed.path))
        if now is None or now.size != listed.size:
            return True
        return now.version != listed.version if now.version and listed.version else now.modified != listed.modified

    def close(self) -> None:
        self._file.close()

    def _fetch(self, start: int, size: int) -> bytes:
        return self._file.read(start, size)

    def _count(self, data: bytes) -> None:
        self.position += len(data)
        self.crc32c = native.crc32c(data, self.crc32c)
        self._is_at_end = not data


class TwiceReadFile(ShardFile):
    """Gives only bytes that two reads agree on, and counts the reads that gave others.

    `earlier` are the checkpoints of a first read, in order. `differs_by` is the first that these bytes do not match.
    """

    def __init__(self, shard: Shard, start: Checkpoint, earlier: Sequence[Checkpoint]) -> None:
        super().__init__(shard, start)
        self.differs_by: int | None = None
        self._disagreements = 0
        self._earlier = [checkpoint for checkpoint in reversed(earlier) if checkpoint.position >= start.position]
        self._second = _ReopeningFile(shard.path)

    @property
    def bad_reads(self) -> int:
        return self._disagreements + (self.differs_by is not None)

    def close(self) -> None:
        super().close()
        self._second.close()

    def _fetch(self, start: int, size: int) -> bytes:
        seen: list[bytes] = []
        for _ in range(_MAX_COMPARISONS):
            for file in (self._file, self._second):
                data = file.read_fully(start, size)
                if data in seen:
                    self._disagreements += len(seen) - 1
                    return data
                seen.append(data)
            self.close()  # Either may hold more wrong bytes in its buffer.
        raise OSError(errno.EIO, f"{len(seen)} reads of the same bytes all differed")

    def _count(self, data: bytes) -> None:
        end = self.position + len(data)
        while self._earlier and (self._earlier[-1].position < end or not data):
            position, crc32c, was_end = self._earlier.pop()
            now = Checkpoint(min(position, end), native.crc32c(data[: position - self.position], self.crc32c))
            if now != Checkpoint(position, crc32c) or (was_end and data):
                self._differ(position)
        super()._count(data)
        if self._earlier and self._earlier[-1].position == end and self._earlier[-1].crc32c != self.crc32c:
            self._differ(end)

    def _differ(self, position: int) -> None:
        self.differs_by = position
        self._earlier.clear()


class _ReopeningFile:
    def __init__(self, path: str) -> None:
        self._path = path
        self._file: IO[bytes] | None = None
        self._position = 0

    def read(self, start: int, size: int) -> bytes:
        def attempt() -> bytes:
            if self._file is None:
                self._file, self._position = storage.at(self._path).open(self._path), 0
            if self._position != start:
                self._file.seek(start)
            data = self._file.read(size)
            self._position = start + len(data)
            return data

        return _retrying(attempt, self.close)

    def read_fully(self, start: int, size: int) -> bytes:
        data = self.read(start, size)
        while 0 < len(data) < size and (more := self.read(start + len(data), size - len(data))):
            data += more
        return data

    def close(self) -> None:
        if self._file is not None:
            with suppress(OSError):
                self._file.close()
            self._file = None


def _retrying(attempt: Callable[[], T], reset: Callable[[], None] = lambda: None) -> T:
    for delay in RETRY_DELAYS:
        try:
            return attempt()
        except _LASTING:
            raise
        except OSError:
            reset()
            time.sleep(delay)
    return attempt()
