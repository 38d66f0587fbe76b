"""Every file system behind one interface. Beam and fsspec are imported only once a path needs them."""

import os
import re

from shardwise.errors import ShardwiseError
from shardwise.storage import drivers
from shardwise.storage.backend import Backend, File
from shardwise.storage.local import LocalFiles

__all__ = ["File", "absolute", "at", "is_remote", "needs_driver", "read", "read_given", "write"]

_SCHEME = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]*)://")


def is_remote(path: str) -> bool:
    return _SCHEME.match(path) is not None


def needs_driver(path: str) -> bool:
    """Whether the path is reached through fsspec."""
    return is_remote(path) and not path.startswith(("gs://", "s3://"))


def absolute(path: str | os.PathLike[str]) -> str:
    """The path in the form that workers can use, with no slash at its end."""
    text = os.fspath(path).removeprefix("file://")
    if not text:
        raise ShardwiseError("A path is empty. Is it an unset variable?")
    if needs_driver(text):
        drivers.check(text)
    if is_remote(text):
        return text.rstrip("/")
    return os.path.abspath(os.path.expanduser(text))


def at(path: str) -> Backend:
    """The file system that holds the path."""
    if not is_remote(path):
        return LocalFiles()
    if needs_driver(path):
        return drivers.DriverFiles()
    from shardwise.storage.remote import RemoteFiles

    return RemoteFiles()


def read(path: str) -> bytes:
    """A whole file, inflated if a store holds it with `Content-Encoding: gzip`. `open` gives the bytes as stored."""
    with at(path).open(path) as file:
        content = file.read()
    if not is_remote(path) or needs_driver(path):
        return content
    from shardwise.storage.remote import decoded

    return decoded(path, content)


def read_given(path: str, role: str) -> bytes:
    """The bytes of a file that the user named, such as a config. A failure to read it is a ShardwiseError."""
    try:
        return read(absolute(path))
    except OSError as error:
        raise ShardwiseError(f"Cannot read the {role} {path}: {error.strerror or error}.") from None


def write(path: str, content: bytes | str, *, durable: bool = True) -> None:
    """Write a file that appears whole or not at all. Only one that is of no use after a crash need not be durable."""
    with at(path).create(path, durable=durable) as file:
        file.write(content.encode() if isinstance(content, str) else content)
