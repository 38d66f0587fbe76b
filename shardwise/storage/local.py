"""Local files, without Beam, whose import takes longer than the quick commands do."""

import errno
import glob
import os
import shutil
import stat
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from shardwise.storage.backend import File
from shardwise.storage.patterns import covers

_NOT_THERE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG)
_CANNOT_SYNC = (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS, errno.EROFS)  # As some network and FUSE mounts answer.


class LocalFiles:
    def stat(self, path: str) -> File | None:
        try:
            status = os.stat(path)
        except OSError as error:
            if error.errno not in _NOT_THERE:
                raise
            # A dangling link is listed, so that it is reported when it fails to open.
            return File(path, 0, 0.0) if os.path.islink(path) else None
        return File(path, status.st_size, status.st_mtime) if stat.S_ISREG(status.st_mode) else None

    def walk(self, folder: str) -> Iterator[File]:
        if not os.path.isdir(folder):
            return
        visited = set()
        unlistable: list[OSError] = []
        for parent, folders, names in os.walk(folder, onerror=unlistable.append, followlinks=True):
            if (identity := self.identity(parent)) in visited:  # Links can form a loop.
                folders.clear()
                continue
            visited.add(identity)
            folders.sort(key=lambda name: (os.path.islink(os.path.join(parent, name)), name))
            yield from filter(None, (self._listed(os.path.join(parent, name)) for name in names))
        yield from (File(error.filename, 0, 0.0) for error in unlistable)

    def glob(self, folder: str, pattern: str) -> Iterator[File]:
        # Python's own `**` follows links round their loops, so from there on the folders are walked.
        steps = pattern.split("/")
        depth = steps.index("**") if "**" in steps else len(steps)
        for match in glob.iglob("/".join(steps[:depth]), root_dir=folder) if depth else ["."]:
            path = os.path.normpath(os.path.join(folder, match))
            if depth < len(steps):
                below = "/".join(steps[depth:])
                yield from (file for file in self.walk(path) if covers(below, file.path[len(path) :].lstrip("/")))
            else:
                file = self._listed(path)
                yield from [file] if file else self.walk(path)

    def _listed(self, path: str) -> File | None:
        """A name that a folder holds but that cannot be examined is kept, to be reported when it fails to open."""
        try:
            return self.stat(path)
        except OSError:
            return File(path, 0, 0.0)

    def identity(self, path: str) -> object:
        return os.path.realpath(path)

    def open(self, path: str) -> IO[bytes]:
        return open(path, "rb", buffering=0)

    @contextmanager
    def create(self, path: str, *, durable: bool = True) -> Iterator[IO[bytes]]:
        folder = os.path.dirname(path)
        os.makedirs(folder, exist_ok=True)
        draft = os.path.join(folder, f".shardwise-{uuid.uuid4().hex}")
        try:
            with open(draft, "wb") as file:
                yield file
                if durable:
                    file.flush()
                    _sync(file.fileno())
            os.replace(draft, path)
            if durable:
                _sync_folders([folder])
        except OSError as error:
            if error.filename in (None, draft):
                error.filename = path
            raise
        finally:
            self.delete([draft])

    def move(self, moves: Iterable[tuple[str, str]]) -> None:
        changed: set[str] = set()
        for source, target in moves:
            changed.update(map(os.path.dirname, (source, target)))
            os.makedirs(os.path.dirname(target), exist_ok=True)
            try:
                os.replace(source, target)
            except OSError as error:
                if error.errno != errno.EXDEV:
                    raise
                with self.open(source) as old, self.create(target) as new:  # The target is on another disk.
                    shutil.copyfileobj(old, new)
                os.remove(source)
        _sync_folders(changed)

    def delete(self, paths: Iterable[str]) -> None:
        for path in paths:
            with suppress(FileNotFoundError):
                os.remove(path)

    def prune(self, folder: str) -> None:
        for parent, _, _ in os.walk(folder, topdown=False):
            with suppress(OSError):
                os.rmdir(parent)


def _sync_folders(folders: Iterable[str]) -> None:
    """Their parents too, since any of them may be new. One that has nothing to write costs next to nothing."""
    for folder in sorted({each for path in map(Path, folders) for each in (path, *path.parents)}, reverse=True):
        with suppress(FileNotFoundError, PermissionError):  # It has been pruned, or may be entered but not listed.
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                _sync(descriptor)
            finally:
                os.close(descriptor)


def _sync(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in _CANNOT_SYNC:
            raise
