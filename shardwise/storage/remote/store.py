"""What Shardwise needs from an object store's client."""

import errno
import re
from collections.abc import Iterator
from typing import IO, NamedTuple, Protocol, Self

from shardwise.storage.backend import File


class Address(NamedTuple):
    scheme: str
    bucket: str
    key: str

    @classmethod
    def of(cls, path: str) -> Self:
        parts = re.fullmatch(r"(\w+)://(\w(?:[\w.-]*\w)?)(?:/(.*))?", path, re.DOTALL | re.ASCII)
        if not parts:
            raise OSError(errno.EINVAL, "That is not a bucket's name", path)
        return cls(parts[1], parts[2], parts[3] or "")

    def path_of(self, key: str) -> str:
        """The path of another object in this bucket."""
        return f"{self.scheme}://{self.bucket}/{key}"


class Store(Protocol):
    """Each method raises one of `failures` when the store refuses, has no such object, or cannot be reached."""

    failures: tuple[type[Exception], ...]

    def describe(self, error: Exception) -> tuple[int | None, str]:
        """A failure's HTTP status, and its reason in one line."""

    def is_unanswered(self, error: Exception) -> bool:
        """Whether a failure that has no status is the network's."""

    def stat(self, address: Address) -> File: ...

    def list(self, prefix: Address) -> Iterator[File]: ...

    def read(self, address: Address, start: int, size: int | None) -> bytes:
        """`size` bytes in one request, or as many as are left."""

    def content_encoding(self, address: Address) -> str:
        """The object's Content-Encoding, or "" if it has none."""

    def write(self, address: Address, content: IO[bytes], size: int) -> None:
        """Upload `content` from its start, and leave it open."""

    def copy(self, source: Address, target: Address) -> None: ...

    def delete(self, address: Address) -> None: ...
