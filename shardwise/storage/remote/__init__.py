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
from contextlib import contextmanager, suppress
from typing import IO, TypeVar, cast

from shardwise.storage.backend import File
from shardwise.storage.patterns import covers
from shardwise.storage.ranges import RangeReader
from shardwise.storage.remote.asking import ask, missing
from shardwise.storage.remote.store import Address, Store
from shardwise.storage.temporary import upload_buffer

T = TypeVar("T")

_THREADS = 8  # Within the ten connections that both clients keep open.


class RemoteFiles:
    def stat(self, path: str) -> File | None:
        try:
            return ask(path, _stat)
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
                return ask(path, lambda store, address: store.read(address, start, size))
            except PermissionError as error:
                if _is_listed(path) is False:
                    raise missing(path) from error
                raise

        def measure() -> int:
            return ask(path, lambda store, address: store.stat(address).size)

        return cast(IO[bytes], RangeReader(fetch, measure))

    @contextmanager
    def create(self, path: str, *, durable: bool = True) -> Iterator[IO[bytes]]:
        # Nothing is sent until the file is whole, so a failure leaves no half upload to publish or to pay for.
        with upload_buffer() as draft:
            yield draft
            size = draft.seek(0, io.SEEK_END)
            ask(path, lambda store, address: store.write(address, draft, size))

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
    encodings = re.findall(r"[\w-]+", ask(path, lambda store, address: store.content_encoding(address)).lower())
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


def _stat(store: Store, address: Address) -> File | None:
    return store.stat(address) if address.key and not address.key.endswith("/") else None


def _starting_with(prefix: str) -> Iterator[File]:
    given: set[str] = set()
    listing: Iterator[File] | None = None

    def following(store: Store, address: Address) -> File | None:
        nonlocal listing
        rest, listing = listing or store.list(address), None  # One that fails is begun again.
        # Consoles mark a folder with an empty object whose name ends in a slash.
        file = next((file for file in rest if file.path not in given and not file.path.endswith("/")), None)
        listing = rest
        return file

    with suppress(FileNotFoundError):
        while file := ask(prefix, following):
            given.add(file.path)
            yield file


def _move(move: tuple[str, str]) -> None:
    ask(move[0], lambda store, source: store.copy(source, Address.of(move[1])))
    _delete(move[0])


def _delete(path: str) -> None:
    with suppress(FileNotFoundError):
        ask(path, lambda store, address: store.delete(address))


def _for_each(action: Callable[[T], None], items: list[T]) -> None:
    with ThreadPoolExecutor(_THREADS) as pool:
        list(pool.map(action, items))
