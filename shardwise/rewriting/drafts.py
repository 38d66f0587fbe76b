"""Output files before the commit. Each has a name of its own in the scratch folder, so a retry duplicates nothing."""

import uuid
from collections.abc import Callable
from typing import IO, NamedTuple

from shardwise import storage
from shardwise.scanner import native


class WrittenFile(NamedTuple):
    path: str  # Below the output folder.
    draft: str  # Where it waits for the commit.
    records: int
    size: int
    crc32c: int


class Draft:
    """Takes a file's bytes in order, and keeps their size and checksum for the manifest."""

    def __init__(self, file: IO[bytes]) -> None:
        self.size = self.crc32c = 0
        self._file = file

    def write(self, data: bytes | memoryview) -> None:
        self._file.write(data)
        self.size, self.crc32c = self.size + len(data), native.crc32c(data, self.crc32c)


def write_draft(path: str, scratch: str, fill: Callable[[Draft], int]) -> WrittenFile:
    """`fill` writes the content, and returns the number of records in it."""
    place = f"{scratch}/{uuid.uuid4().hex}"
    with storage.at(place).create(place) as file:
        draft = Draft(file)
        records = fill(draft)
    return WrittenFile(path, place, records, draft.size, draft.crc32c)
