"""A shard's bytes as they are stored, read through passing errors."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import IO, TypeVar

from shardwise import storage
from shardwise.inputs import Shard
from shardwise.scanner import native

T = TypeVar("T")

RETRY_DELAYS = (0.05, 0.2, 1.0, 3.0)
_LASTING = (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError)


class StoredBytes:
    """Reads forwards. After an error it reopens the file where it left off, so that no byte is given twice."""

    def __init__(self, shard: Shard, start: int = 0, crc32c: int = 0) -> None:
        self.position = start
        self.crc32c = crc32c  # Of the bytes before `position`, if a manifest has one to compare it with.
        self._shard = shard
        self._file: IO[bytes] | None = None
        self._peeked = b""

    def peek(self, size: int) -> bytes:
        """The next `size` bytes, or all that are left, which stay to be read."""
        while len(self._peeked) < size and (more := self._fetch(size - len(self._peeked))):
            self._peeked += more
        return self._peeked[:size]

    def read(self, size: int) -> bytes:
        """At most `size` bytes, and none only at the end."""
        data, self._peeked = self._peeked[:size], self._peeked[size:]
        data = data or self._fetch(size)
        self.position += len(data)
        if self._shard.promise:
            self.crc32c = native.crc32c(data, self.crc32c)
        return data

    def has_changed(self) -> bool:
        """Whether the file is no longer as it was listed."""
        listed = self._shard
        now = self._retrying(lambda: storage.at(listed.path).stat(listed.path))
        if now is None or now.size != listed.size:
            return True
        return now.version != listed.version if now.version and listed.version else now.modified != listed.modified

    def close(self) -> None:
        if self._file is not None:
            with suppress(OSError):
                self._file.close()
            self._file = None

    def _fetch(self, size: int) -> bytes:
        def attempt() -> bytes:
            if self._file is None:
                self._file = storage.at(self._shard.path).open(self._shard.path)
                if resume_at := self.position + len(self._peeked):
                    self._file.seek(resume_at)
            return self._file.read(size)

        return self._retrying(attempt)

    def _retrying(self, attempt: Callable[[], T]) -> T:
        for delay in RETRY_DELAYS:
            try:
                return attempt()
            except _LASTING:
                raise
            except OSError:
                self.close()
                time.sleep(delay)
        return attempt()
