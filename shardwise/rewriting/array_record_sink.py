"""Writes ArrayRecord, whose library takes only a local path."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from shardwise import storage
from shardwise.records.frames import FramedRecords
from shardwise.rewriting.drafts import Draft
from shardwise.storage.temporary import NO_ROOM, naming_temporary_folder


@dataclass(frozen=True)
class ArrayRecordSink:
    is_compressed: bool
    scratch: str

    def write(self, parts: Iterable[FramedRecords], draft: Draft) -> int:
        from array_record.python.array_record_module import ArrayRecordWriter

        count = 0
        with self._local_path() as path:
            # Grain reads records at random, for which each must be a group of its own.
            writer = ArrayRecordWriter(path, f"group_size:1,{'zstd' if self.is_compressed else 'uncompressed'}")
            for part in parts:
                for payload in part.payloads():
                    writer.write(bytes(payload))
                count += len(part.frames)
            writer.close()
            with open(path, "rb") as file:
                shutil.copyfileobj(file, draft, 1 << 20)
        return count

    @contextmanager
    def _local_path(self) -> Iterator[str]:
        """It is on the output's disk, if that is local."""
        is_remote = storage.is_remote(self.scratch)
        with (
            naming_temporary_folder() if is_remote else nullcontext(),
            tempfile.TemporaryDirectory(dir=None if is_remote else self.scratch) as folder,
        ):
            try:
                yield f"{folder}/file"
            except RuntimeError as error:  # The library has only text for the system's errors.
                for code in NO_ROOM:
                    if os.strerror(code) in str(error):
                        raise OSError(code, os.strerror(code)) from None
                raise
