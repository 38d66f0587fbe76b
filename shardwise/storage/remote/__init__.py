"""Object stores. Beam's options and credentials apply, but its file systems do not do the work.

They make a new client for every call, cannot write an empty file to S3, and publish what a failed writer leaves.
"""

import errno
import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import IO, TypeVar, cast

from shardwise.storage.backend import File
from shardwise.storage.patterns import covers
from shardwise.storage.ranges import RangeReader
from shardwise.storage.remote.clients import store_for
from shardwise.storage.remote.store import Address, Store
from shardwise.storage.temporary import upload_buffer

T = TypeVar("T")

_THREADS = 8  # Within the ten connections that both clients keep open.


class RemoteFiles:
    def stat(self, path: str) -> File | None:
        try:
            with _reaching(path) as (store, address):
                return store.stat(address) if address.key and not address.key.endswith("/") else None
        except FileNotFoundError:
            return None
        except PermissionError:
            # A policy for `data/*` does not cover the key `data`, which is then known only as a folder.
            is_listed = _is_listed(path)
            if is_listed or (is_listed is None and _is_listed(f"{path}/") is None):
                raise
            return None

    def walk(self, folder: str) -> Iterator[File]:
        return _starting_with(f"{folder.rstrip('/')}/")

    def glob(self, folder: str, pattern: str) -> Iterator[File]:
        candidates = _starting_with(f"{folder}/" + re.split(r"[*?\[]", pattern)[0])
        return (file for file in candidates if covers(pattern, file.path[len(folder) + 1 :]))

    def identity(self, path: str) -> object:
        return path

    def open(self, path: str) -> IO[bytes]:
        def fetch(start: int, size: int | None) -> bytes:
            try:
                with _reaching(path) as (store, address):
                    return store.read(address, start, size)
            except PermissionError as error:
                if _is_listed(path) is False:
                    raise _missing(path) from error
                raise

        def measure() -> int:
            with _reaching(path) as (store, address):
                return store.stat(address).size

        return cast(IO[bytes], RangeReader(fetch, measure))

    @contextmanager
    def create(self, path: str, *, durable: bool = True) -> Iterator[IO[bytes]]:
        # Nothing is sent until the file is whole, so a failure leaves no half upload to publish or to pay for.
        with upload_buffer() as draft:
            yield draft
            size = draft.seek(0, io.SEEK_END)
            draft.seek(0)
            with _reaching(path) as (store, address):
                store.write(address, draft, size)

    def move(self, moves: Iterable[tuple[str, str]]) -> None:
        _for_each(_move, [(source, target) for source, target in moves if source != target])

    def delete(self, paths: Iterable[str]) -> None:
        _for_each(_delete, list(paths))

    def prune(self, folder: str) -> None:
        """An object store has no folders."""


def decoded(path: str, content: bytes) -> bytes:
    """An object's whole content, inflated if its Content-Encoding says so."""
    if not content.startswith(b"\x1f\x8b"):
        return content
    with _reaching(path) as (store, address):
        encodings = re.findall(r"[\w-]+", store.content_encoding(address).lower())
    try:
        return gzip.decompress(content) if {"gzip", "x-gzip"} & set(encodings) else content
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise OSError(errno.EIO, f"Its Content-Encoding is gzip, but it does not inflate ({error})", path) from None


def _is_listed(path: str) -> bool | None:
    """Whether a listing has this object, or None if listing is denied.

    To a caller who may list only some prefixes, S3 answers a request for a missing key with a denial.
    """
    try:
        first = next(_starting_with(path), None)  # A key sorts before all those that it is a prefix of.
    except PermissionError:
        return None
    return first is not None and first.path == path


def _missing(path: str) -> OSError:
    return OSError(errno.ENOENT, "No such object or bucket", path)


@contextmanager
def _reaching(path: str) -> Iterator[tuple[Store, Address]]:
    """The store that holds the path. Whatever its client raises in the block becomes an OSError about the path."""
    address = Address.of(path)
    store = store_for(address.scheme)
    try:
        yield store, address
    except store.failures as error:
        status, detail = store.describe(error)
        if status == 404:
            raise _missing(path) from error
        if status in (401, 403):
            raise OSError(errno.EACCES, f"Permission denied ({detail})", path) from error
        raise OSError(errno.EIO, detail, path) from error


def _starting_with(prefix: str) -> Iterator[File]:
    try:
        with _reaching(prefix) as (store, address):
            # Consoles mark a folder with an empty object whose name ends in a slash.
            yield from (file for file in store.list(address) if not file.path.endswith("/"))
    except FileNotFoundError:
        return


def _move(move: tuple[str, str]) -> None:
    with _reaching(move[0]) as (store, source):
        store.copy(source, Address.of(move[1]))
    _delete(move[0])


def _delete(path: str) -> None:
    try:
        with _reaching(path) as (store, address):
            store.delete(address)
    except FileNotFoundError:
        return


def _for_each(action: Callable[[T], None], items: list[T]) -> None:
    with ThreadPoolExecutor(_THREADS) as pool:
        list(pool.map(action, items))
