"""What Shardwise needs from a file system."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from typing import IO, NamedTuple, Protocol


class File(NamedTuple):
    path: str
    size: int
    modified: float
    version: str = ""  # What identifies the content, in a store where `modified` does not.


class Backend(Protocol):
    """Paths are literal, never patterns. Failures are OSErrors, or a StoreOutage."""

    def stat(self, path: str) -> File | None:
        """The file at this path, or None if there is none or it is a folder."""

    def walk(self, folder: str) -> Iterator[File]:
        """Every file at any depth, and nothing if there is no such folder."""

    def glob(self, folder: str, pattern: str) -> Iterator[File]:
        """The files below `folder` that match the pattern, or that are in a folder that does."""

    def identity(self, path: str) -> object:
        """A value that two paths share only if they lead to one file."""

    def open(self, path: str) -> IO[bytes]: ...

    def create(self, path: str, *, durable: bool = True) -> AbstractContextManager[IO[bytes]]:
        """A new file, which appears at `path` whole or not at all. If durable, it then outlasts a power cut."""

    def move(self, moves: Iterable[tuple[str, str]]) -> None:
        """Once this returns, the new names outlast a power cut."""

    def delete(self, paths: Iterable[str]) -> None:
        """Remove the files that exist."""

    def prune(self, folder: str) -> None:
        """Remove the folder, and those in it, as far as they hold no file."""
