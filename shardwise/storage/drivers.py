"""Any other file system, such as HDFS or Azure's, through its fsspec driver. Settings are in fsspec's own config."""

import errno
import ftplib
import io
import posixpath
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cache
from typing import IO, Any, cast

from shardwise.errors import ShardwiseError
from shardwise.storage.backend import File
from shardwise.storage.patterns import covers, is_pattern
from shardwise.storage.ranges import RangeReader
from shardwise.storage.temporary import upload_buffer

_COPY_SIZE = 8 << 20
_PASSWORD = re.compile(r"^([^/]*//[^/:]*:)[^/]*@")
# Drivers agree on a file's name, size and type, and on nothing else.
_TIME_KEYS = ("mtime", "last_modified", "LastModified", "updated", "modificationTime", "modify")
_VERSION_KEYS = ("etag", "ETag")


def check(path: str) -> None:
    """Raises ShardwiseError unless a driver can be given this URL. Nothing is contacted."""
    scheme = path.partition("://")[0]
    if _PASSWORD.match(path):
        shown = _PASSWORD.sub(r"\1...@", path)
        raise ShardwiseError(
            f"{shown} has a password, and paths are written into reports."
            f" Give it in fsspec's config, such as the variable FSSPEC_{scheme.upper()}_PASSWORD."
        )
    if "::" in path:
        raise ShardwiseError(f"{path}: URLs that are chained with :: are not supported.")
    try:
        import fsspec
    except ImportError:
        raise ShardwiseError(f"{path}: {scheme}:// needs fsspec and its driver. Run: pip install fsspec") from None
    try:
        fsspec.get_filesystem_class(scheme)
    except ImportError as error:
        raise ShardwiseError(f"{path}: fsspec's driver for {scheme}:// is not installed. {error}") from None
    except ValueError:
        raise ShardwiseError(
            f"{path}: {scheme}:// is not supported. Use a local path, gs://, s3:// or a scheme that fsspec knows."
        ) from None


class DriverFiles:
    """fsspec's own `find`, `glob` and `rm` pass over errors or take paths for patterns, so they are not used."""

    def stat(self, path: str) -> File | None:
        with suppress(FileNotFoundError, NotADirectoryError), _reaching(path) as (system, name):
            info = system.info(name)
            return None if info["type"] == "directory" else _timed(_file(path, info))
        return None

    def walk(self, folder: str) -> Iterator[File]:
        return self.glob(folder, "**")

    def glob(self, folder: str, pattern: str) -> Iterator[File]:
        folder, steps = folder.rstrip("/"), pattern.split("/")
        steps = steps[: steps.index("**") + 1] if "**" in steps else steps
        waiting = [folder]
        while waiting:
            for path, info in _entries(waiting.pop()):
                below = path[len(folder) + 1 :]
                if info["type"] == "directory":
                    waiting += [path] if covers("/".join(steps[: below.count("/") + 1]), below) else []
                elif covers(pattern, below) and info["type"] == "file":
                    yield _timed(_file(path, info))
                elif covers(pattern, below):  # A link. One that leads to no file is reported when it fails to open.
                    yield self.stat(path) or File(path, 0, 0.0)

    def identity(self, path: str) -> object:
        return path

    def open(self, path: str) -> IO[bytes]:
        @cache
        def measure() -> int:
            with _reaching(path) as (system, name):
                return _file(path, system.info(name)).size

        def fetch(start: int, size: int | None) -> bytes:
            if size is None:
                with _reaching(path) as (system, name):
                    return bytes(system.cat_file(name)[start:])
            end = min(start + size, measure())  # Some servers refuse a range that goes past the end.
            return _read_range(path, start, end) if start < end else b""

        return cast(IO[bytes], RangeReader(fetch, measure))

    @contextmanager
    def create(self, path: str, *, durable: bool = True) -> Iterator[IO[bytes]]:
        if is_pattern(path):
            raise OSError(errno.EINVAL, "fsspec cannot move a file whose path has *, ? or [", path)
        draft = f"{posixpath.dirname(path)}/.shardwise-{uuid.uuid4().hex}"
        with upload_buffer() as content:
            yield content
            content.seek(0, io.SEEK_SET)
            try:
                with _reaching(draft, about=path) as (system, name):
                    system.makedirs(posixpath.dirname(name), exist_ok=True)
                    with system.open(name, "wb") as file:
                        shutil.copyfileobj(content, file, _COPY_SIZE)
                self.move([(draft, path)])
            except BaseException:
                with suppress(OSError):
                    self.delete([draft])
                raise

    def move(self, moves: Iterable[tuple[str, str]]) -> None:
        for source, target in moves:
            if source == target:
                continue
            with suppress(OSError):
                _rename(source, target)
                if not self.stat(source):
                    continue
            # HDFS and SFTP do not rename a file over another, and WebHDFS does not say that it has not.
            if self.stat(source):
                self.delete([target])
            _rename(source, target)
            if self.stat(source):
                raise OSError(errno.EIO, f"The file system did not move it to {target}", source)

    def delete(self, paths: Iterable[str]) -> None:
        for path in filter(self.stat, paths):  # Not every driver says that a missing file is missing.
            with suppress(FileNotFoundError), _reaching(path) as (system, name):
                system.rm_file(name)

    def prune(self, folder: str) -> None:
        with suppress(OSError):
            for path, info in _entries(folder):
                if info["type"] == "directory":
                    self.prune(path)
            if not _entries(folder):  # Some drivers' rmdir removes what a folder holds.
                with _reaching(folder) as (system, name):
                    system.rmdir(name)


@contextmanager
def _reaching(path: str, about: str | None = None) -> Iterator[tuple[Any, str]]:
    """The file system, and its name for the path. Whatever the driver raises in the block becomes an OSError."""
    import fsspec

    about = about or path
    # A URL's query or fragment would start at these, but here they are part of a name.
    head, *rest = re.split(r"(?=[?#])", path, maxsplit=1)
    try:
        system, name = fsspec.url_to_fs(f"{head}_" if rest else head)
        system.invalidate_cache()  # Locks and the search for changed shards need listings as they are now.
        yield system, name.removesuffix("_") + rest[0] if rest else name
    except FileNotFoundError as error:
        raise OSError(errno.ENOENT, "No such file or folder", about) from error
    except Exception as error:
        reason = (getattr(error, "strerror", None) or str(error).strip() or type(error).__name__).splitlines()[0]
        kinds: dict[type, int] = {PermissionError: errno.EACCES, NotADirectoryError: errno.ENOTDIR}
        raise OSError(kinds.get(type(error), errno.EIO), reason, about) from error


def _entries(folder: str) -> list[tuple[str, Mapping[str, Any]]]:
    """What a folder holds, and nothing if it is no folder. The listing of a file is that file."""
    with suppress(FileNotFoundError, NotADirectoryError), _reaching(folder) as (system, name):
        names = ((info["name"].strip("/"), info) for info in system.ls(name, detail=True))
        return [(f"{folder}/{posixpath.basename(found)}", info) for found, info in names if found != name.strip("/")]
    return []


def _read_range(path: str, start: int, end: int) -> bytes:
    """Not with `cat_file`, whose range HDFS's driver ignores or fails on, according to its version."""
    data = b""
    with _reaching(path) as (system, name), system.open(name, "rb", cache_type="none") as file:
        file.seek(start)
        while len(data) < end - start and (more := file.read(end - start - len(data))):
            data += more
    if len(data) != end - start:
        raise OSError(errno.EIO, f"The server sent {len(data):,} bytes for a range of {end - start:,}", path)
    return data


def _timed(file: File) -> File:
    """An FTP server without MLSD lists times to the minute or the day, in its own zone. MDTM gives the exact one."""
    if file.modified or not file.path.startswith("ftp://"):
        return file
    with _reaching(file.path) as (system, name), suppress(ftplib.error_perm):
        return file._replace(modified=_seconds("modify", system.ftp.sendcmd(f"MDTM {name}").split()[-1]))
    return file


def _rename(source: str, target: str) -> None:
    with _reaching(target) as (system, new):
        system.makedirs(posixpath.dirname(new), exist_ok=True)
    with _reaching(source) as (system, old):
        system.mv(old, new)


def _file(path: str, info: Mapping[str, Any]) -> File:
    if info["size"] is None:
        raise OSError(errno.EIO, "The server does not give its size", path)
    version = next((str(info[key]).strip('"') for key in _VERSION_KEYS if info.get(key)), "")
    modified = next((_seconds(key, info[key]) for key in _TIME_KEYS if info.get(key)), 0.0)
    return File(path, int(info["size"]), modified, version)


def _seconds(key: str, time: datetime | float | str) -> float:
    if isinstance(time, str):
        try:  # FTP's is like 20260131235959.
            time = datetime.fromisoformat(re.sub(r"^(\d{8})(?=\d)", r"\1T", time))
        except ValueError:
            return 0.0
    if isinstance(time, datetime):
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    return time / 1000 if key == "modificationTime" else time
