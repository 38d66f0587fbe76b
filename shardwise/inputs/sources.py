"""One INPUT, resolved to files: a file, a folder, `name@N` or a glob."""

import glob
import posixpath
import re
from dataclasses import dataclass

from shardwise import storage
from shardwise.errors import ShardwiseError
from shardwise.storage import File
from shardwise.storage.patterns import covers, is_pattern

_SHARDED = re.compile(r"(?P<stem>.+)@(?P<total>\d+)(?P<suffix>\.[^/]*)?")


@dataclass(frozen=True)
class Source:
    """The files below `folder` that `pattern` covers. A file named outright has no pattern."""

    folder: str
    pattern: str | None
    files: tuple[File, ...]
    takes_tables: bool = False  # Whether tables are its data, and not side files.

    def relative(self, path: str) -> str:
        return path[len(self.folder) :].lstrip("/")

    @property
    def parent(self) -> str | None:
        """The folder that holds it, if it is one file or one folder."""
        return {None: self.folder, "**": posixpath.dirname(self.folder)}.get(self.pattern)

    def would_cover(self, path: str) -> bool:
        is_below = path.startswith(self.folder.rstrip("/") + "/")
        return self.pattern is not None and is_below and covers(self.pattern, self.relative(path))


def resolve(given: str) -> Source:
    """A path that exists takes priority over a pattern, so brackets and `@` in real names need no escaping."""
    if not given:
        raise ShardwiseError("An input is empty. Is it an unset variable?")
    try:
        source = _resolve(storage.absolute(given))
    except OSError as error:
        raise ShardwiseError(f"Cannot list {given}: {error.strerror or error}") from None
    if not source.files:
        hint = " To name a split, use --input NAME=INPUT." if re.match(r"[\w-]+=", given) else ""
        raise ShardwiseError(f"No file matches {given}.{hint}")
    return source


def _resolve(path: str) -> Source:
    try:
        return _by_name(path) or _by_pattern(path)
    except PermissionError:
        # A policy for `train-*` covers the shards of `train@4`, but not that literal name.
        if (source := _by_pattern(path)).files:
            return source
        raise


def _by_name(path: str) -> Source | None:
    files = storage.at(path)
    if file := files.stat(path):
        return Source(posixpath.dirname(path), None, (file,))
    inside = tuple(files.walk(path))
    return Source(path, "**", inside) if inside else None


def _by_pattern(path: str) -> Source:
    files = storage.at(path)
    folder, pattern = posixpath.split(path)
    if sharded := _SHARDED.fullmatch(pattern):
        total, suffix = int(sharded["total"]), glob.escape(sharded["suffix"] or "")
        pattern = f"{glob.escape(sharded['stem'])}-[0-9]*-of-{total:05d}{suffix or '*'}"
    while is_pattern(folder) and not _has_files(folder):
        folder, name = posixpath.split(folder)
        pattern = f"{name}/{pattern}"
    return Source(folder, pattern, tuple(files.glob(folder, pattern)) if is_pattern(pattern) else ())


def _has_files(folder: str) -> bool:
    try:
        return any(storage.at(folder).walk(folder))
    except PermissionError:  # If the pattern's own listing is denied too, that is reported.
        return False
